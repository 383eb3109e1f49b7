"""The relaxed lasso, and the learners built on scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pytest
from learners.smooth_cases import AWKWARD, mean
from scipy.special import expit

from plasmode.errors import InputError
from plasmode.learners import library, svm
from plasmode.learners.discriminant import LDAClassifier, QDAClassifier
from plasmode.learners.lasso import LassoClassifier, LassoRegressor
from plasmode.learners.lasso_path import PathSolver, lasso_path
from plasmode.learners.mean import MeanClassifier
from plasmode.learners.relaxed_lasso import RelaxedLassoClassifier, RelaxedLassoRegressor
from plasmode.learners.ridge import RidgeClassifier, RidgeRegressor
from plasmode.learners.svm import SVMClassifier, SVMRegressor

R = json.loads((Path(__file__).parents[1] / "reference/marker_learners.json").read_text())
LONG = R["long"]
X, Y, EVENT, NEW_X = (np.array(LONG[key], dtype=float) for key in ("x", "y", "event", "new_x"))


def correlated(n, p, seed=0):
    """Columns that share one factor, which all but separates the classes."""
    rng = np.random.default_rng(seed)
    event = (rng.random(n) < 0.5).astype(float)
    x = rng.normal(size=(n, 1)) * 2 + np.outer(event, rng.random(p)) + rng.normal(0, 0.5, (n, p))
    return x, event


@pytest.mark.parametrize(
    ("data", "case", "target", "learner"),
    [
        ("long", "linear", "y", RelaxedLassoRegressor()),
        ("wide", "linear", "y", RelaxedLassoRegressor()),
        ("long", "logistic", "event", RelaxedLassoClassifier()),
        ("long", "probability", "event", RelaxedLassoClassifier(logistic=False)),
    ],
)
def test_relaxed_lasso_matches_glmnet_on_the_same_folds(data, case, target, learner):
    given, glmnet = R[data], R[data][f"relaxed_{case}"]
    fit = learner.fit(given["x"], given[target], groups=given["fold"])
    expected = np.clip(glmnet["predictions"], *((0, 1) if target == "event" else (-99, 99)))
    np.testing.assert_allclose(mean(fit, given["new_x"]), expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(80, 30), (25, 90)])
def test_active_sets_give_the_lasso_and_its_refit_at_every_penalty(shape):
    x, y = correlated(*shape)
    x = np.column_stack([x, x[:, :3], x[:, 3] - x[:, 4]])
    training = np.arange(len(y)) % 4 != np.arange(-1, 2)[:, None]
    solver = PathSolver(x, y, False, training, active_set=True)
    for penalty in solver.penalties():
        solver.advance(penalty)
        for rows, lasso, refit in zip(
            training, solver.coefficients, solver.least_squares(), strict=True
        ):
            own = (x[rows] - x[rows].mean(axis=0)) / x[rows].std(axis=0)
            intercept, slopes = solver.in_data_units(lasso)
            pull = (y - intercept - x @ slopes)[rows] @ own / rows.sum()
            used = np.abs(slopes) > 1e-5
            assert np.abs(pull).max() < penalty + 1e-5
            np.testing.assert_allclose(pull[used], penalty * np.sign(slopes[used]), atol=1e-5)
            intercept, slopes = solver.in_data_units(refit)
            residuals = (y - intercept - x @ slopes)[rows]
            np.testing.assert_allclose([residuals.sum(), *residuals @ own[:, used]], 0, atol=1e-7)


@pytest.mark.parametrize(("learner", "y"), [(LassoRegressor, Y), (LassoClassifier, EVENT)])
def test_the_two_solvers_agree(learner, y):
    fits = [mean(learner(solver=name).fit(X, y), NEW_X) for name in ("descent", "active_set")]
    np.testing.assert_allclose(*fits, atol=0.01)


def test_a_logistic_step_that_runs_away_is_taken_back():
    x, y = correlated(200, 30)
    solver = PathSolver(x, y, True, np.ones((1, 200), dtype=bool), rough=True)
    penalties = solver.penalties()
    for penalty in penalties[:60]:
        solver.advance(penalty)
    solver.curvature[:, 1:, 1:] /= 1e4
    solver.advance(penalties[60])
    assert solver.cheap_steps == 0
    intercept, slopes = solver.in_data_units(solver.coefficients[0])
    precise = lasso_path(x, y, True, penalties[:61])
    expected = expit(precise.intercepts[-1] + x @ precise.slopes[-1])
    np.testing.assert_allclose(expit(intercept + x @ slopes), expected, atol=0.01)


def test_ridge_matches_mass():
    fit = RidgeRegressor(min_penalty=1, max_penalty=20).fit(X, Y)
    assert fit.penalty_ == pytest.approx(LONG["ridge"]["penalty"], abs=0.1)
    np.testing.assert_allclose(fit.predict(NEW_X), LONG["ridge"]["predictions"], atol=2e-3)


def test_ridge_with_more_columns_than_rows_minimises_the_generalised_error():
    x, y = (np.array(R["wide"][key]) for key in "xy")
    z = (x - x.mean(axis=0)) / x.std(axis=0)

    def error(penalty):
        hat = 1 / len(y) + z @ np.linalg.solve(z.T @ z + penalty * np.eye(z.shape[1]), z.T)
        return np.sum((y - hat @ y) ** 2) / (len(y) - hat.trace()) ** 2

    best = RidgeRegressor().fit(x, y).penalty_
    assert error(best) < min(error(best * factor) for factor in (0.01, 0.8, 1.25, 100))


def test_logistic_ridge_is_close_to_the_true_risks():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2200, 40))
    risk = expit(x.sum(axis=1) / 6 - 1)
    fit = RidgeClassifier().fit(x[:200], rng.random(200) < risk[:200])
    assert np.mean((mean(fit, x[200:]) - risk[200:]) ** 2) < 0.7 * risk.var()


def test_copies_of_a_row_do_not_leak_into_tuning():
    rng = np.random.default_rng(2)
    rows = np.repeat(np.arange(50), 4)
    x, y = rng.normal(size=(50, 40))[rows], (rng.random(50) < 0.5)[rows]
    assert RidgeRegressor().fit(x, y, rows).penalty_ > 10 * RidgeRegressor().fit(x, y).penalty_
    assert mean(SVMClassifier().fit(x, y, rows), x).std() < 0.3
    assert mean(SVMClassifier().fit(x, y), x).std() > 0.4


@pytest.mark.parametrize(("name", "learner"), [("lda", LDAClassifier), ("qda", QDAClassifier)])
def test_discriminant_analysis_matches_mass(name, learner):
    np.testing.assert_allclose(mean(learner().fit(X, EVENT), NEW_X), LONG[name], atol=1e-6)


def test_qda_refuses_classes_without_a_covariance_matrix():
    with pytest.raises(ValueError, match="more rows than there are columns"):
        QDAClassifier().fit(X[:15], EVENT[:15])
    with pytest.raises(ValueError, match="within a class"):
        QDAClassifier().fit(np.column_stack([X, X[:, 0] * EVENT]), EVENT)


@pytest.mark.parametrize("most_rows", [0, 1000])
def test_support_vector_machines_match_e1071(most_rows, monkeypatch):
    monkeypatch.setattr(svm, "MOST_ROWS_FOR_WHOLE_KERNEL", most_rows)
    fitted = SVMRegressor().fit(X, Y).predict(NEW_X)
    np.testing.assert_allclose(fitted, LONG["svm_linear"], atol=0.01)
    risks = [mean(SVMClassifier(random_state=seed).fit(X, EVENT), NEW_X) for seed in range(10)]
    np.testing.assert_allclose(np.mean(risks, axis=0), LONG["svm_probability"], atol=0.02)


def test_svm_fits_a_rare_class():
    rare = np.quantile(Y, 0.9) < Y
    risks = mean(SVMClassifier().fit(X, rare), X)
    assert risks[rare].mean() > 3 * risks[~rare].mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "learner",
    [
        MeanClassifier,
        RelaxedLassoRegressor,
        RelaxedLassoClassifier,
        RidgeRegressor,
        RidgeClassifier,
    ],
)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_fit_no_worse_than_the_mean(learner, case):
    x, y = AWKWARD[case]
    assert np.mean((y - mean(learner().fit(x, y), x)) ** 2) <= y.var() + 1e-6


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("lda", "list it under treatment_library"),
        ({"ridge": {"min_penalty": 1}}, "both of min_penalty and max_penalty"),
        ({"svm": {"nu": 0}}, "nu must be"),
        ({"svm": {"cost": -1}}, "cost must be"),
        ({"lasso": {"solver": "lars"}}, "'descent' or 'active_set'"),
    ],
)
def test_bad_choices_are_refused_before_any_fit(learner, message):
    [candidate] = library.candidates(library.canonical(learner), binary=False)
    with pytest.raises(InputError, match=message):
        library.check(candidate, binary=False)

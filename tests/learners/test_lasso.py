import numpy as np
import pytest
from learners.smooth_cases import PATHS, R, mean
from scipy.special import expit

from plasmode.learners.lasso import LassoClassifier, LassoRegressor
from plasmode.learners.lasso_path import lasso_path

BOTH = [LassoRegressor, LassoClassifier]


@pytest.mark.parametrize("name", PATHS)
def test_path_matches_glmnet(name):
    glmnet = PATHS[name]
    x, y, steps = glmnet["x"], glmnet["y"], glmnet["steps"].astype(int)
    path = lasso_path(x, y, binary="logistic" in name)
    np.testing.assert_allclose(path.penalties[steps], glmnet["penalties"], rtol=1e-6)
    # Near saturation the wide problems are almost flat, so slopes are less well determined.
    tolerance = 0.03 if "wide" in name else 0.003
    spread = x.std(axis=0)
    ours, theirs = path.slopes[steps], glmnet["slopes"]
    np.testing.assert_allclose(ours * spread, theirs * spread, atol=tolerance)
    np.testing.assert_allclose(
        path.intercepts[steps] + ours @ x.mean(axis=0),
        glmnet["intercepts"] + theirs @ x.mean(axis=0),
        atol=tolerance,
    )


@pytest.mark.parametrize("binary", [False, True])
def test_very_wide_path_is_optimal_at_given_penalties(binary):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(59, 5000))
    y = (x[:, 0] + rng.normal(size=59) > 0).astype(float)
    path = lasso_path(x, y, binary, np.array([0.2, 0.05, 0.02]))
    for penalty, intercept, slopes in zip(
        path.penalties, path.intercepts, path.slopes, strict=True
    ):
        linear = intercept + x @ slopes
        pull = (y - (expit(linear) if binary else linear)) @ x / 59 / x.std(axis=0)
        assert np.abs(pull).max() < penalty + 1e-3
        used = slopes != 0
        np.testing.assert_allclose(pull[used], penalty * np.sign(slopes[used]), atol=1e-3)


def test_tuned_fits_match_cv_glmnet():
    linear = LassoRegressor().fit(R["x"], R["y"]).predict(R["new_x"])
    assert np.std(linear - R["glmnet_linear"]) < 0.05 * R["y"].std()
    risk = mean(LassoClassifier().fit(R["x"], R["event"]), R["new_x"])
    assert np.abs(risk - R["glmnet_logistic"]).mean() < 0.02


@pytest.mark.parametrize("learner", BOTH)
def test_copies_of_a_row_do_not_leak_into_tuning(learner):
    rng = np.random.default_rng(2)
    rows = np.repeat(np.arange(50), 4)
    x, y = rng.normal(size=(50, 40))[rows], (rng.random(50) < 0.5)[rows]
    assert learner().fit(x, y, rows).penalty_ > 10 * learner().fit(x, y).penalty_


@pytest.mark.parametrize("learner", BOTH)
def test_units_do_not_matter(learner):
    x, y = R["x"], R["event"]
    rescaled = x * [1e-200, 1e200, 1, 1, -1] + [0, 0, 1e8, 0, 0]
    expected = mean(learner().fit(x, y), x)
    np.testing.assert_allclose(mean(learner().fit(rescaled, y), rescaled), expected, atol=1e-4)


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_constant_target(value):
    fit = LassoRegressor().fit(R["x"], np.full(600, value))
    np.testing.assert_allclose(fit.predict(R["new_x"]), value)


def test_random_state_alone_decides_the_folds():
    x, y = PATHS["wide_linear"]["x"], PATHS["wide_linear"]["y"]
    first, second = (
        [LassoRegressor(folds=3, random_state=seed).fit(x, y).penalty_ for seed in range(4)]
        for _ in range(2)
    )
    assert first == second
    assert len(set(first)) > 1


@pytest.mark.parametrize("folds", [1, 2.5, "ten"])
def test_bad_folds_are_refused(folds):
    with pytest.raises(ValueError, match="folds"):
        LassoRegressor(folds=folds).fit(R["x"], R["y"])


@pytest.mark.parametrize(("rows", "others"), [(1000, 8), (2000, 80), (6000, 80)])
@pytest.mark.parametrize("binary", [False, True])
def test_columns_that_help_only_together_are_found(binary, rows, others):
    """Far from zero, a column and its square enter long after held-out loss first turns up."""
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=rows), rng.normal(size=(rows, others))
    sodium = 138 + 5 * z
    x, linear = np.c_[noise, sodium, sodium**2], 0.8 * (z**2 - 1) + 0.3 * noise[:, 0]
    y = 1.0 * (rng.random(rows) < expit(linear)) if binary else linear + rng.normal(size=rows)
    fit = (LassoClassifier if binary else LassoRegressor)().fit(x, y)
    assert np.corrcoef(x @ fit.coef_, linear)[0, 1] > 0.8

from functools import partial

import numpy as np
import pytest
from learners.smooth_cases import R, mean
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from plasmode.learners.mars import SEARCHES, MarsClassifier, MarsRegressor

BOTH = [MarsRegressor, MarsClassifier]


def basis(fit, x):
    grid = fit.model_.grid
    columns = np.column_stack([np.ones(len(x)), (x - grid.centre) / grid.scale])
    column, knot = np.divmod(fit.model_.terms[1:], grid.floors.shape[1])
    return np.maximum(columns[:, column], grid.floors[column, knot]).prod(axis=2)


@pytest.mark.parametrize(
    ("peer", "settings"),
    [
        ("polymars", {}),
        ("earth", {"max_terms": 121, "penalty": 2.5, "min_gain": 0.001}),
        ("earth", {"search": "earth"}),
    ],
)
def test_regressor_predicts_as_well_as_r(peer, settings):
    ours = MarsRegressor(**settings).fit(R["x"], R["y"]).predict(R["new_x"])
    noise = 1.0
    loss, peer_loss = (noise + np.mean((p - R["truth"]) ** 2) for p in (ours, R[peer]))
    assert loss < 1.02 * peer_loss


def test_regressor_is_about_as_large_as_polymars():
    assert abs(len(MarsRegressor().fit(R["x"], R["y"]).model_.terms) - R["polymars_size"]) <= 2


def test_classifier_predicts_as_well_as_polyclass():
    risk = expit(R["truth"])

    def loss(p):
        return -np.mean(risk * np.log(p) + (1 - risk) * np.log1p(-p))

    fits = [MarsClassifier(random_state=seed).fit(R["x"], R["event"]) for seed in range(5)]
    assert np.median([loss(mean(fit, R["new_x"])) for fit in fits]) < 1.05 * loss(R["polyclass"])


def test_coefficients_maximise_the_likelihood_of_the_chosen_terms():
    x = R["x"]
    fit = MarsRegressor().fit(x, R["y"])
    exact = LinearRegression().fit(basis(fit, x), R["y"]).predict(basis(fit, x))
    np.testing.assert_allclose(fit.predict(x), exact, atol=1e-8)
    fit = MarsClassifier().fit(x, R["event"])
    exact = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    exact.fit(basis(fit, x), R["event"])
    np.testing.assert_allclose(mean(fit, x), exact.predict_proba(basis(fit, x))[:, 1], atol=1e-3)


def test_a_product_is_recovered_and_extrapolated_exactly():
    def surface(x):
        return 3 + x[:, 0] - x[:, 1] + x[:, 0] * x[:, 1] / 2

    fit, far = MarsRegressor().fit(R["x"], surface(R["x"])), 10 * R["new_x"]
    np.testing.assert_allclose(fit.predict(far), surface(far), atol=1e-6)


def test_a_u_shape_without_a_trend_is_found():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 10))
    truth = x[:, 0] + np.abs(x[:, 1])
    fit = MarsRegressor().fit(x, truth + rng.normal(size=2000))
    assert np.mean((fit.predict(x) - truth) ** 2) < 0.05


@pytest.mark.parametrize("learner", BOTH)
def test_degree_and_size_are_respected(learner):
    x, y = R["x"], R["event"]
    assert learner().fit(x, y).model_.terms[:, 1].any()
    assert not learner(degree=1).fit(x, y).model_.terms[:, 1].any()
    assert len(learner(max_terms=3).fit(x, y).model_.terms) == 3


def test_copies_of_a_row_do_not_leak_into_tuning():
    rng = np.random.default_rng(2)
    rows = np.repeat(np.arange(80), 4)
    x, y = rng.normal(size=(80, 10))[rows], (rng.random(80) < 0.25)[rows]
    grouped, leaky = MarsClassifier().fit(x, y, rows), MarsClassifier().fit(x, y)
    assert len(grouped.model_.terms) < len(leaky.model_.terms) / 2


@pytest.mark.parametrize("search", SEARCHES)
def test_least_squares_is_the_regressors_fit_kept_to_probabilities(search):
    raw = MarsRegressor(search=search).fit(R["x"], R["event"]).predict(R["new_x"])
    fit = MarsClassifier(search=search, least_squares=True).fit(R["x"], R["event"])
    assert raw.min() < 0
    np.testing.assert_array_equal(mean(fit, R["new_x"]), raw.clip(0, 1))


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("learner", BOTH)
def test_units_do_not_matter(learner, search):
    learner = partial(learner, search=search)
    x, y = R["x"], R["event"]
    rescaled = x * [1e-200, 1e200, 1, 1, 1] + [0, 0, 1e6, 0, 0]
    expected = mean(learner().fit(x, y), x)
    np.testing.assert_allclose(mean(learner().fit(rescaled, y), rescaled), expected, atol=1e-4)


def test_constant_target():
    fit = MarsRegressor().fit(R["x"], np.full(600, 0.1))
    np.testing.assert_allclose(fit.predict(R["new_x"]), 0.1)


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        (MarsRegressor, "max_terms", 0),
        (MarsRegressor, "degree", 3),
        (MarsRegressor, "penalty", -1),
        (MarsRegressor, "min_gain", float("nan")),
        (MarsRegressor, "search", "mda"),
        (MarsClassifier, "folds", 1),
        (MarsClassifier, "penalty", 2),
    ],
)
def test_bad_settings_are_refused(learner, name, value):
    with pytest.raises(ValueError, match=name):
        learner(**{name: value}).fit(R["x"], R["event"])


@pytest.mark.parametrize("rows", [2000, 7000])
def test_a_dose_that_few_people_get_can_bend(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3))
    x[:, 2] = (rng.random(rows) < 0.04) * rng.exponential(size=rows)
    truth = x[:, 0] + np.minimum(5 * x[:, 2], 2)
    spline_error, line_error = (
        np.mean((fit.fit(x, truth + rng.normal(size=rows)).predict(x) - truth) ** 2)
        for fit in (MarsRegressor(), LinearRegression())
    )
    assert spline_error < line_error / 3

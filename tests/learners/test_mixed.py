import numpy as np
import pytest
from clustered import DESIGN, EVENT, LEVEL, LME4, ROW, WEIGHTS, J, X
from scipy.optimize import approx_fprime
from scipy.special import expit

from plasmode.learners.mixed import MixedLogit, fit_mixed
from plasmode.learners.regression import regress


@pytest.mark.parametrize(
    "name", ["logistic", "logistic_empty", "linear", "linear_empty", "linear_weighted"]
)
def test_fits_agree_with_lme4(name):
    rows, binary = ROW <= 10 + J, "logistic" in name
    x, y = X[rows, : 0 if "empty" in name else 3], (EVENT if binary else LEVEL)[rows]
    weights = WEIGHTS[rows] if "weighted" in name else None
    fit = fit_mixed(x, y, J[rows] - 1, binary, np.cos(ROW[rows]) / 2, weights)
    fixed = [fit.regression.intercept, *fit.regression.slopes]
    assert fixed == pytest.approx(np.ravel(LME4[name]["fixed"]), abs=2e-5)
    assert fit.sd == pytest.approx(LME4[name]["sd"], abs=2e-5)
    assert fit.effects == pytest.approx(LME4[name]["effects"], abs=2e-5)
    assert fit.sd**2 * (1 - fit.reliability) == pytest.approx(LME4[name]["variances"], abs=2e-5)


@pytest.mark.parametrize(
    ("counted", "expected"),
    [
        (WEIGHTS * (WEIGHTS > 0.5), [-0.5761, 0.4827, 0.4287, 0.2080, 594.564]),
        (None, [-0.5147, 0.4492, 0.4922, 0.1948, 681.871]),
    ],
)
def test_fractional_weights(counted, expected):
    likelihood = MixedLogit(DESIGN, EVENT, J - 1, WEIGHTS, counted=counted, nodes=1)
    found = likelihood.maximise()
    se = np.sqrt(np.linalg.inv(likelihood.information(found))[1, 1])
    deviance, _ = likelihood.deviance(found)
    assert [*found, se, deviance] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("nodes", [1, 2, 15])
def test_the_gradient_is_the_deviance_s(nodes):
    likelihood = MixedLogit(DESIGN, EVENT, J - 1, WEIGHTS, 0.2, WEIGHTS * (WEIGHTS > 0.5), nodes)
    away = np.array([-1, 1, 1.5])
    numerical = approx_fprime(away, lambda at: likelihood.deviance(at)[0], 1e-6)
    assert likelihood.deviance(away)[1] == pytest.approx(numerical, rel=1e-4)


@pytest.mark.parametrize("binary", [True, False])
def test_aliased_columns_and_units_change_nothing(binary):
    y = EVENT if binary else LEVEL
    awkward = np.column_stack([X * [1e6, 1e-6, 1] + 50, X[:, 0] - X[:, 2], np.ones(len(y))])
    plain, fit = fit_mixed(X, y, J - 1, binary), fit_mixed(awkward, y, J - 1, binary)
    assert fit.regression.kept.tolist() == [0, 1, 2]
    assert fit.regression.linear(awkward) == pytest.approx(plain.regression.linear(X), abs=1e-5)
    assert fit.effects == pytest.approx(plain.effects, abs=1e-5)


@pytest.mark.parametrize("binary", [True, False])
def test_identical_clusters_give_the_ordinary_regression(binary):
    x, y = np.tile(X[:30], (20, 1)), np.tile((EVENT if binary else LEVEL)[:30], 20)
    fit = fit_mixed(x, y, J - 1, binary)
    assert fit.sd == 0
    assert not fit.effects.any()
    assert fit.regression.slopes == pytest.approx(regress(x, y, binary).slopes, abs=1e-5)


def test_large_effects_and_a_separating_column():
    rng = np.random.default_rng(1)
    clusters, effects = rng.integers(200, size=10_000), rng.normal(0, 3, 200)
    x = np.column_stack([rng.normal(size=10_000), np.arange(10_000) < 20])
    y = (rng.random(10_000) < expit(x[:, 0] - 2 + effects[clusters])) * (1 - x[:, 1])
    fit = fit_mixed(x, y, clusters, True)
    assert fit.sd == pytest.approx(effects.std(), rel=0.1)
    assert fit.regression.slopes[0] == pytest.approx(1, abs=0.1)
    assert fit.regression.slopes[1] < -10


def test_pairs_with_rare_events_are_not_given_a_huge_sd():
    rng = np.random.default_rng(1)
    clusters = np.arange(10_000) // 2
    y = rng.random(10_000) < expit(rng.normal(-4, 1, 5000)[clusters])
    fit = fit_mixed(np.empty((10_000, 0)), y.astype(float), clusters, True)
    assert fit.sd == pytest.approx(1, abs=0.5)
    assert fit.regression.intercept == pytest.approx(-4, abs=0.5)

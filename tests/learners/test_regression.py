import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from learners.smooth_cases import REGRESSIONS, uniform
from scipy.special import expit

from plasmode.learners.folds import assign_folds
from plasmode.learners.regression import coefficient_influence, regress


def problem(binary, n=200):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 4)) * [1, 1e-4, 1e5, 1] + [0, 0, 0, 2000]
    y = x[:, 0] + 1e4 * x[:, 1] + rng.logistic(size=n)
    return x, (y > 0).astype(float) if binary else y


@pytest.mark.parametrize("binary", [False, True])
def test_matches_statsmodels(binary):
    x, y = problem(binary)
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    expected = sm.GLM(y, sm.add_constant(x), family).fit(tol=1e-12).params
    fit = regress(x, y, binary)
    np.testing.assert_allclose([fit.intercept, *fit.slopes], expected, rtol=1e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_later_aliased_columns_are_dropped_as_in_r(binary):
    x, y = problem(binary)
    wide = np.column_stack([np.full(len(y), 0.1), x[:, :2], x[:, 0] - 3 * x[:, 1] + 7, x[:, 2:]])
    fit = regress(wide, y, binary)
    assert fit.kept.tolist() == [1, 2, 4, 5]
    np.testing.assert_allclose(fit.slopes[fit.kept], regress(x, y, binary).slopes, rtol=1e-6)


@pytest.mark.parametrize("binary", [False, True])
def test_more_columns_than_rows_interpolates(binary):
    x, y = np.random.default_rng(0).normal(size=(20, 50)), np.arange(20.0) % 2
    np.testing.assert_allclose(regress(x, y, binary).predict(x), y, atol=1e-6)


@pytest.mark.parametrize(
    "r", REGRESSIONS["regressions"], ids=lambda r: "{design}-{binary}-{weighted}".format(**r)
)
def test_matches_r_over_several_blocks_of_rows(r):
    a, b, c, noise, count, other = uniform(20_000, 6).T
    x = {
        "plain": np.column_stack([a, b, c]),
        "powers": (1 + c[:, None]) ** np.arange(1, 5),
        "aliased": np.column_stack([a, 0.1 + 0 * a, a + 1e-9 * other, b, b + 1e-4 * c]),
    }[r["design"]]
    signal = a - 2 * b + c**2
    y = 1.0 * (noise < expit(signal)) if r["binary"] else signal + noise
    fit = regress(x, y, r["binary"], np.floor(4 * count) if r["weighted"] else None)
    assert fit.kept.tolist() == r["kept"]
    np.testing.assert_allclose([fit.intercept, *fit.slopes[fit.kept]], r["coefficients"], rtol=1e-8)


@pytest.mark.parametrize("binary", [False, True])
def test_influence_is_the_slope_of_the_coefficients_by_a_rows_weight(binary):
    rng = np.random.default_rng(1)
    x, weights = rng.normal(3, size=(200, 3)), rng.uniform(0.5, 3, 200)
    y = 1.0 * (x[:, 0] + rng.logistic(size=200) > 3)
    influence = coefficient_influence(regress(x, y, binary, weights), x, y, np.eye(4), weights)
    nudge = 1e-4 * (np.arange(200) == 7)
    up, down = (regress(x, y, binary, weights * (1 + sign * nudge)) for sign in (1, -1))
    change = np.r_[up.intercept - down.intercept, up.slopes - down.slopes]
    np.testing.assert_allclose(influence[7], 200 * change / 2e-4, rtol=1e-5)


def test_a_column_that_varies_only_where_the_weight_is_zero_is_dropped():
    x, y = problem(binary=False)
    weights = 1.0 * (np.arange(200) >= 5)
    fit = regress(np.column_stack([0.1 + weights, x]), y, False, weights)
    assert fit.kept.tolist() == [1, 2, 3, 4]


def test_no_columns_gives_the_mean():
    x, y = np.empty((4, 0)), np.array([0.0, 0, 0, 1])
    for binary in False, True:
        np.testing.assert_allclose(regress(x, y, binary).predict(x), 0.25)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=2), st.integers(2, 6))
def test_folds_keep_groups_whole_and_spread_the_rare_class(rows, count):
    groups, y = np.array(rows).T
    fold = assign_folds(groups, count, np.random.default_rng(0), [y])
    assert all(len(set(fold[groups == g])) == 1 for g in groups)
    assert set(fold) == set(range(min(count, len(set(groups)))))
    rare = y == (y.mean() <= 0.5)
    assert len(set(fold[rare])) == min(count, len(set(groups[rare])))

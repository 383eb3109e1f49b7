"""The splines beyond 5,000 rows, where the stepwise search sees only a sample."""

import numpy as np
import pytest
from learners.smooth_cases import mean
from scipy.special import expit

from plasmode.learners.mars import MarsClassifier, MarsRegressor

BOTH = [MarsRegressor, MarsClassifier]
N = 12_000


def normal(columns, rows=N):
    return np.random.default_rng(columns).normal(size=(rows, columns))


def coin(risk):
    return np.random.default_rng(0).random(len(risk)) < risk


def test_a_u_shape_and_a_product_without_trends_are_found_among_many_columns():
    x = normal(40, 30_000)
    risk = expit(0.5 * x[:, 0] - 0.5 * np.abs(x[:, 1]) + 0.3 * x[:, 2] * x[:, 3])
    # Without either, this error is above 0.004.
    assert np.mean((mean(MarsClassifier().fit(x, coin(risk)), x) - risk) ** 2) < 0.0008


def test_effects_too_weak_for_the_sample_are_found():
    x = normal(20, 60_000)
    truth = 0.025 * x.sum(axis=1)
    fit = MarsRegressor().fit(x, truth + normal(1, 60_000)[:, 0])
    assert np.mean((fit.predict(x) - truth) ** 2) < 0.15 * truth.var()


def test_a_rare_class_in_sorted_rows_is_learned():
    x = normal(5, 30_000)
    risk = expit(np.abs(x[:, 0]) - 5.5)
    order = np.argsort(y := coin(risk))
    fit = MarsClassifier().fit(x[order], y[order])
    ours, least, constant = (
        -np.mean(risk * np.log(p) + (1 - risk) * np.log1p(-p))
        for p in (mean(fit, x), risk, y.mean())
    )
    assert ours < 1.02 * least < constant


def test_a_product_is_recovered_and_extrapolated_exactly():
    def surface(x):
        return 3 + x[:, 0] + x[:, 1] * x[:, 2]

    x = normal(4)
    fit = MarsRegressor().fit(x, surface(x))
    np.testing.assert_allclose(fit.predict(10 * x), surface(10 * x), atol=1e-6)


@pytest.mark.parametrize("learner", BOTH)
def test_copies_of_a_row_do_not_pass_for_evidence(learner):
    rows = np.arange(N) % (N // 4)
    x, y = normal(20)[rows], coin(np.full(N, 0.3))[rows]
    grouped, leaky = learner().fit(x, y, rows), learner().fit(x, y)
    assert len(grouped.model_.terms) <= 3 < len(leaky.model_.terms) / 3


@pytest.mark.parametrize("learner", BOTH)
def test_degree_and_size_are_respected(learner):
    x = normal(6)
    y = coin(expit(x.sum(axis=1) + x[:, 0] * x[:, 1]))
    assert learner().fit(x, y).model_.terms[:, 1].any()
    assert not learner(degree=1).fit(x, y).model_.terms[:, 1].any()
    assert [len(learner(max_terms=k).fit(x, y).model_.terms) for k in (1, 3)] == [1, 3]


def awkward():
    x, row = normal(3), np.arange(N)
    y = coin(expit(x[:, 0] + 2 * x[:, 1] * x[:, 2]))
    return {
        "no columns": (x[:, :0], y),
        "constant columns": (np.full((N, 2), [0.0, 0.1]), y),
        "aliased columns": (np.column_stack([x, x, x.sum(axis=1)]), y),
        "one event": (x, row < 1),
        "one non-event": (x, row > 0),
        "separation": (x, x[:, 0] > 0),
        "indicators of one row": (np.column_stack([x, row[:, None] == np.arange(9)]), y),
        "outliers": (np.vstack([np.diag([1e9, -1e9, 1e9]), x[3:]]), y),
        "extreme units": (x * [1e-200, 1e200, 1] + [0, 0, 1e6], y),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", BOTH)
@pytest.mark.parametrize("case", awkward())
def test_awkward_data_fit_no_worse_than_the_mean(learner, case):
    x, y = awkward()[case]
    fitted = mean(learner().fit(x, y), x)
    assert fitted.mean() == pytest.approx(y.mean(), abs=1e-3)
    assert np.mean((y - fitted) ** 2) <= y.var() + 1e-6


def test_a_group_without_events_keeps_its_term():
    x = np.column_stack([normal(2), np.arange(N) % 20 == 0])
    y = coin(expit(x[:, 0]) * (1 - x[:, 2]))
    assert mean(MarsClassifier().fit(x, y), x)[x[:, 2] == 1].max() < 0.01


@pytest.mark.filterwarnings("error")
def test_constant_target():
    x = normal(3)
    np.testing.assert_allclose(MarsRegressor().fit(x, np.full(N, 0.1)).predict(x), 0.1)

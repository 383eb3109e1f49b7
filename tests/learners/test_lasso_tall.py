"""On many rows the lasso is tuned on summaries of the folds, which must change little."""

import numpy as np
import pytest
from learners.smooth_cases import mean
from scipy.special import expit

from plasmode.learners import lasso, lasso_tall
from plasmode.learners.lasso import LassoClassifier, LassoRegressor

ROWS = 6000


def _cases():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, 8))
    signal, rare = x[:, 0] - x[:, 1] / 2, rng.random((ROWS, 4)) < [0.001, 0.003, 0.01, 0.01]
    return {
        "plain": (x, signal),
        "noise": (x, 0 * signal),
        "a strong signal": (x, 5 * signal),
        "a rare class": (x, signal - 4),
        "rare indicators": (np.column_stack([x, rare]), signal - 3 + rare @ [6, -3, 5, 0]),
        "correlated": (x + 10 * x[:, 7:], signal),
        "aliased and constant": (np.column_stack([x, x[:, :2], np.full(ROWS, 0.1)]), signal),
        "one row's indicator": (np.column_stack([x, np.arange(ROWS) == 0]), signal),
        "extreme units": (x[:, :3] * [1e-200, 1e200, 1] + [0, 0, 1e8], signal),
        "no columns": (x[:, :0], signal),
    }


CASES = _cases()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", [LassoRegressor, LassoClassifier])
@pytest.mark.parametrize("case", CASES)
def test_summaries_give_the_fit_that_rows_give(learner, case, monkeypatch):
    (x, signal), rng = CASES[case], np.random.default_rng(1)
    binary = learner is LassoClassifier
    y = rng.random(ROWS) < expit(signal) if binary else signal + rng.normal(size=ROWS)
    with monkeypatch.context() as patch:
        # With these the logistic fit swings to and fro, and so goes back to the rows.
        if case != "rare indicators":
            patch.delattr(lasso, "PathSolver")
        fitted = mean(learner().fit(x, y), x)
    monkeypatch.setattr(lasso_tall, "MOST_ROWS_WITHOUT", ROWS)
    expected = mean(learner(solver="active_set").fit(x, y), x)
    assert np.mean((fitted - expected) ** 2) < (1e-4 if binary else 1e-10) * y.var()


def test_separated_classes_are_still_fitted():
    x = CASES["plain"][0]
    assert np.mean(LassoClassifier().fit(x, x[:, 0] > 0).predict(x) == (x[:, 0] > 0)) > 0.995


def test_a_constant_target():
    x = CASES["plain"][0]
    np.testing.assert_allclose(LassoRegressor().fit(x, np.full(ROWS, 0.1)).predict(x), 0.1)

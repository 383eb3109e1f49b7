"""The lasso with its penalty chosen by cross-validation, after R's cv.glmnet."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from plasmode.learners.base import (
    Classifier,
    Learner,
    Regressor,
    require_whole,
)
from plasmode.learners.folds import assign_folds
from plasmode.learners.lasso_path import PathSolver

# The path ends this many penalties after the least held-out deviance.
PATIENCE = 10
# As in glmnet, it also ends once the fit leaves this share of the deviance unexplained,
SATURATED = 1e-3
# and a held-out probability counts as at least 1e-5.
MAX_BINARY_DEVIANCE = -2 * np.log(1e-5)


@dataclass(eq=False)
class _Lasso(Learner):
    folds: int = 10
    random_state: int = 0

    def check_settings(self) -> None:
        require_whole("folds", self.folds, 2)

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        binary = isinstance(self, Classifier)
        rng = np.random.default_rng(self.random_state)
        fold = assign_folds(groups, self.folds, rng, [y] if binary else [])
        if not fold.any():
            raise ValueError("choosing the penalty needs at least two distinct rows")
        # Fit 0 has every row; fit k + 1 leaves out fold k.
        training = fold != np.arange(-1, fold.max() + 1)[:, None]
        solver = PathSolver(x, y, binary, training, rough=True)
        self.penalty_, coefficients = _least_held_out_deviance(solver, fold)
        intercept, slopes = solver.in_data_units(coefficients)
        self.intercept_: float = intercept
        self.coef_: np.ndarray = slopes

    def _predict(self, x: np.ndarray) -> np.ndarray:
        linear = self.intercept_ + x @ self.coef_
        return expit(linear) if isinstance(self, Classifier) else linear


class LassoRegressor(_Lasso, Regressor):
    """Least squares with an L1 penalty on the standardised slopes."""


class LassoClassifier(_Lasso, Classifier):
    """Logistic regression with an L1 penalty on the standardised slopes."""


def _least_held_out_deviance(solver: PathSolver, fold: np.ndarray) -> tuple[float, np.ndarray]:
    """The best penalty, and the coefficients that all rows give there."""
    penalties = solver.penalties()
    rows = np.arange(len(fold))
    fitted_and_held_out = np.stack([rows, (fold + 1) * len(fold) + rows])
    null_deviance = solver.deviances(solver.linear[0]).sum()
    cap = MAX_BINARY_DEVIANCE if solver.binary else np.inf
    least, best, coefficients = np.inf, 0, solver.coefficients[0].copy()
    for step, penalty in enumerate(penalties):
        solver.advance(penalty)
        fitted, held_out = solver.deviances(solver.linear.take(fitted_and_held_out))
        loss = np.minimum(held_out, cap).sum()
        if loss < least:
            least, best, coefficients = loss, step, solver.coefficients[0].copy()
        if step - best >= PATIENCE or fitted.sum() <= SATURATED * null_deviance:
            break
    return float(penalties[best]), coefficients

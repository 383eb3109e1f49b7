"""The lasso with its penalty chosen by cross-validation, after R's cv.glmnet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from plasmode.learners.base import (
    Classifier,
    Learner,
    Regressor,
    require_whole,
)
from plasmode.learners.folds import assign_folds
from plasmode.learners.lasso_path import PATIENCE, SATURATED, PathSolver
from plasmode.learners.lasso_tall import TunedFit, is_tall, tune_tall

# As in glmnet, a held-out probability counts as at least 1e-5.
MAX_BINARY_DEVIANCE = -2 * np.log(1e-5)

# From the lasso's held-out predictions to each blend's coefficients and held-out predictions.
Blends = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(eq=False)
class TunedLasso(Learner):
    folds: int = 10
    random_state: int = 0

    def check_settings(self) -> None:
        require_whole("folds", self.folds, 2)

    def _is_logistic(self) -> bool:
        return isinstance(self, Classifier)

    def _uses_active_sets(self) -> bool:
        raise NotImplementedError

    def _blends(self, solver: PathSolver, fold: np.ndarray) -> Blends:
        """What competes at each penalty. The lasso itself comes first."""
        return lambda held_out: (solver.coefficients[:1], held_out[None])

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        rng = np.random.default_rng(self.random_state)
        fold = assign_folds(groups, self.folds, rng, [y] if isinstance(self, Classifier) else [])
        if not fold.any():
            raise ValueError("choosing the penalty needs at least two distinct rows")
        self.penalty_, self.intercept_, self.coef_ = self._tune(x, y, fold)

    def _tune(self, x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> TunedFit:
        # Fit 0 has every row; fit k + 1 leaves out fold k.
        training = fold != np.arange(-1, fold.max() + 1)[:, None]
        solver = PathSolver(
            x, y, self._is_logistic(), training, rough=True, active_set=self._uses_active_sets()
        )
        penalty, coefficients = _least_held_out_deviance(solver, fold, self._blends(solver, fold))
        return TunedFit(penalty, *solver.in_data_units(coefficients))

    def _predict(self, x: np.ndarray) -> np.ndarray:
        linear = self.intercept_ + x @ self.coef_
        if self._is_logistic():
            return expit(linear)
        return linear.clip(0, 1) if isinstance(self, Classifier) else linear


@dataclass(eq=False)
class _Lasso(TunedLasso):
    solver: Literal["descent", "active_set"] = "descent"

    def check_settings(self) -> None:
        super().check_settings()
        if self.solver not in ("descent", "active_set"):
            raise ValueError(f"solver must be descent or active_set, not {self.solver!r}")

    def _uses_active_sets(self) -> bool:
        return self.solver == "active_set"

    def _tune(self, x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> TunedFit:
        binary = self._is_logistic()
        if is_tall(x, y, binary) and (fit := tune_tall(x, y, binary, fold)):
            return fit
        return super()._tune(x, y, fold)


class LassoRegressor(_Lasso, Regressor):
    """Least squares with an L1 penalty on the standardised slopes."""


class LassoClassifier(_Lasso, Classifier):
    """Logistic regression with an L1 penalty on the standardised slopes."""


def _least_held_out_deviance(
    solver: PathSolver, fold: np.ndarray, blends: Blends
) -> tuple[float, np.ndarray]:
    """The best penalty, and the coefficients that all rows give there with the best blend."""
    penalties = solver.penalties()
    own_fit = (fold + 1) * len(fold) + np.arange(len(fold))
    null_deviance = solver.deviances(solver.linear[0]).sum()
    cap = MAX_BINARY_DEVIANCE if solver.binary else np.inf
    best = float(penalties[0]), solver.coefficients[0].copy()
    least: dict[int, float] = {}
    improved = 0

    def losses(held_out: np.ndarray) -> np.ndarray:
        return np.minimum(solver.deviances(held_out), cap).sum(axis=-1)

    def far_end_wins() -> bool:
        has_room = len(fold) > 2 * len(solver.columns)
        return has_room and bool(losses(solver.far_end().take(own_fit)) < min(least.values()))

    for step, penalty in enumerate(penalties):
        solver.advance(penalty)
        coefficients, held_out = blends(solver.linear.take(own_fit))
        for blend, loss in enumerate(losses(held_out)):
            if loss < min(least.values(), default=np.inf):
                best = float(penalty), coefficients[blend].copy()
            if loss < least.get(blend, np.inf):
                least[blend], improved = loss, step
        saturated = solver.deviances(solver.linear[0]).sum() <= SATURATED * null_deviance
        is_stale = step > improved and (step - improved) % PATIENCE == 0
        if saturated or (is_stale and not far_end_wins()):
            break
    return best

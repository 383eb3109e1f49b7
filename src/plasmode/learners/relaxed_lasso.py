"""The relaxed lasso: a blend of the lasso and the unpenalised fit on the columns it selects."""

from dataclasses import dataclass

import numpy as np

from plasmode.learners.base import Classifier, Regressor
from plasmode.learners.lasso import Blends, TunedLasso
from plasmode.learners.lasso_path import PathSolver
from plasmode.learners.regression import Regression, regress

LASSO_SHARES = np.array([1, 0.75, 0.5, 0.25, 0])


class _RelaxedLasso(TunedLasso):
    def _uses_active_sets(self) -> bool:
        return True

    def _blends(self, solver: PathSolver, fold: np.ndarray) -> Blends:
        refit = _LogisticRefits(solver) if solver.binary else solver.least_squares
        lasso_alone, shares = super()._blends(solver, fold), LASSO_SHARES[:, None]
        rows = np.arange(len(fold))

        def blends(held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            refits = refit()
            if refits is None:
                return lasso_alone(held_out)
            return (
                shares * solver.coefficients[0] + (1 - shares) * refits[0],
                shares * held_out + (1 - shares) * (refits[1:] @ solver.design)[fold, rows],
            )

        return blends


class RelaxedLassoRegressor(_RelaxedLasso, Regressor):
    """Relaxes towards least squares."""


@dataclass(eq=False)
class RelaxedLassoClassifier(_RelaxedLasso, Classifier):
    """Relaxes towards logistic regression, or else fits 0 and 1 by least squares, and clips."""

    logistic: bool = True

    def _is_logistic(self) -> bool:
        return self.logistic


class _LogisticRefits:
    """Each fit is made afresh when its columns change."""

    def __init__(self, solver: PathSolver) -> None:
        self.solver = solver
        self.last: dict[int, tuple[np.ndarray, Regression]] = {}
        self.separated = False

    def __call__(self) -> np.ndarray | None:
        """None from the first refit that separates the classes, since it has no finite slopes."""
        if self.separated:
            return None
        solver = self.solver
        refits = np.zeros_like(solver.coefficients)
        for fit, rows in enumerate(solver.shares > 0):
            selected = 1 + np.flatnonzero(solver.coefficients[fit, 1:])
            if fit not in self.last or not np.array_equal(selected, self.last[fit][0]):
                x, y = solver.design[selected].T[rows], solver.y[rows]
                self.last[fit] = selected, regress(x, y, binary=True)
                self.separated = np.abs(self.last[fit][1].predict(x) - y).max() < 0.5
                if self.separated:
                    return None
            regression = self.last[fit][1]
            refits[fit, 0], refits[fit, selected] = regression.intercept, regression.slopes
        return refits

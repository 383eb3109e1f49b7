"""The lasso's coefficient path, for several subsets of the rows at once.

The subsets move down the path together, so that one matrix product gives all their gradients.
Each step minimises a quadratic model of the loss by coordinate descent, or by active sets.
"""

from dataclasses import dataclass

import numpy as np

from plasmode.learners.lasso_steps import descend, extrapolate, refit, sweep_out_intercept
from plasmode.learners.standardise import standardise

PENALTY_COUNT = 100
# A tuned path ends this many penalties after the least held-out deviance, unless the unpenalised
# fit does better still: columns that help only together, like x and x^2, enter much later.
PATIENCE = 10
# As in glmnet, it also ends once the fit leaves this share of the deviance unexplained.
SATURATED = 1e-3
FIRST_WORKING_SET = 64
MAX_NEWTON_STEPS = 50
# Logistic steps at one penalty before each gets fresh curvature and a line search.
CHEAP_STEPS = 2
# How many penalties one logistic curvature serves, and the tolerance of coordinate descent.
# Tolerances are shares of the target's variance; glmnet's is 1e-7.
ROUGH, PRECISE = (12, 1e-7), (1, 1e-9)
ACTIVE_SET_TOLERANCE = 1e-11
NEWTON_TOLERANCE = 3e-5
# A squared logistic step this long claims to gain more than there is to explain.
RUNAWAY = 1.0
MIN_VARIANCE = 1e-10
MIN_WEIGHT = 1e-7
# Keeps an unpenalised step finite where columns are aliased.
SLIGHT_RIDGE = 1e-7


@dataclass(frozen=True)
class LassoPath:
    """One intercept and one row of slopes per penalty, in the units of the data."""

    penalties: np.ndarray
    intercepts: np.ndarray
    slopes: np.ndarray


def lasso_path(
    x: np.ndarray, y: np.ndarray, binary: bool, penalties: np.ndarray | None = None
) -> LassoPath:
    """Minimise deviance / 2n + penalty * sum(|slope| * column's SD) at each falling penalty."""
    solver = PathSolver(x, y, binary, np.ones((1, len(y)), dtype=bool))
    penalties = solver.penalties() if penalties is None else np.asarray(penalties, dtype=float)
    intercepts, slopes = np.empty(len(penalties)), np.empty((len(penalties), x.shape[1]))
    for step, penalty in enumerate(penalties):
        solver.advance(penalty)
        intercepts[step], slopes[step] = solver.in_data_units(solver.coefficients[0])
    return LassoPath(penalties, intercepts, slopes)


def penalty_grid(pulls: np.ndarray, wide: bool, unit: float = 1.0) -> np.ndarray:
    """Down from the penalty at which the first column leaves zero."""
    largest = max(pulls.max(initial=0.0), MIN_VARIANCE) * unit
    return largest * 10 ** np.linspace(0, -2 if wide else -4, PENALTY_COUNT)


def unit_deviances(y: np.ndarray, linear: np.ndarray, binary: bool) -> np.ndarray:
    if not binary:
        return (y - linear) ** 2
    against = linear * (1 - 2 * y)
    return 2 * (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))


def newton_steps(curvatures: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """To the minimum of each fit's unpenalised quadratic, once its intercept is swept out."""
    weight, means, centred = curvatures[:, :1, 0], curvatures[:, 1:, 0], curvatures[:, 1:, 1:]
    ridge = SLIGHT_RIDGE * centred.diagonal(axis1=1, axis2=2) + MIN_VARIANCE * weight
    downhill = gradients[:, 1:] - means * gradients[:, :1]
    steadied = centred + ridge[:, None] * np.eye(ridge.shape[1])
    slopes = np.linalg.solve(steadied, downhill[:, :, None])[:, :, 0]
    return np.hstack([gradients[:, :1] / weight - np.vecdot(means, slopes)[:, None], slopes])


class PathSolver:
    """One fit per row of the mask `training`, each standardised on its own rows.

    `coefficients` has a row per fit: the intercept, then the slopes of the columns in `working`,
    a list that only ever grows at its end. `rough` is quicker, and leaves slopes about 1% from
    the exact ones, which is too little to show in held-out loss. `active_set` minimises each
    quadratic exactly.
    """

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        binary: bool,
        training: np.ndarray,
        rough: bool = False,
        active_set: bool = False,
    ) -> None:
        self.binary = binary
        self.reuse, self.precision = ROUGH if rough else PRECISE
        self.cheap_steps, self.active_set = CHEAP_STEPS, active_set
        self.factors = np.zeros((len(training), 0, 0))
        self.members = np.zeros((len(training), 0), dtype=np.int64)
        self.counts = np.zeros(len(training), dtype=np.int64)
        self.columns, self.centre, self.scale = standardise(x)
        self.y, self.y_centre, self.y_scale = y, 0.0, 1.0
        if not binary:
            (self.y,), (self.y_centre,), (self.y_scale,) = standardise(y[:, None])
        self.variance = float(self.y.var())
        self.shares = training / training.sum(axis=1, keepdims=True)
        variances = self.shares @ self.columns.T**2 - (self.shares @ self.columns.T) ** 2
        self.spreads = np.sqrt(np.where(variances > MIN_VARIANCE, variances, np.inf))
        self.coefficients = (self.shares @ self.y)[:, None]
        if binary:
            risk = self.coefficients.clip(MIN_WEIGHT, 1 - MIN_WEIGHT)
            self.coefficients = np.log(risk / (1 - risk))
        self.earlier = self.coefficients.copy()
        self.steps, self.last_penalties = 0, (np.inf, np.inf)
        self.working = np.empty(0, dtype=np.int64)
        self.linear = self.coefficients * np.ones(len(y))
        self.scratch = np.empty_like(self.linear)
        self._widen(self._pull().max(axis=0), FIRST_WORKING_SET)

    def penalties(self) -> np.ndarray:
        """The default grid. Call it before the first `advance`."""
        return penalty_grid(self._pull()[0], len(self.y) < len(self.columns), self.y_scale)

    def advance(self, penalty: float) -> None:
        """Move every fit to this penalty, which is below the last."""
        penalty /= self.y_scale
        before, last = self.last_penalties
        reach = min((last - penalty) / (before - last), 1.0) if np.inf > before > last else 0.0
        extrapolate(self.coefficients, self.earlier, reach)
        self.last_penalties = (last, penalty)
        self.steps += 1
        if self.binary and self.steps % self.reuse == 0:
            self._measure_curvature()
        self._minimise(penalty)
        while len(self.working) < len(self.columns):
            pull = self._pull().max(axis=0)
            pull[self.working] = -1.0
            if pull.max() <= penalty:
                break
            self._widen(pull, min(len(self.working) // 2, len(pull) - len(self.working)))
            self._minimise(penalty)

    def deviances(self, linear: np.ndarray) -> np.ndarray:
        """Each row's deviance, given values from `self.linear` with the rows on the last axis."""
        return unit_deviances(self.y, linear, self.binary)

    def least_squares(self) -> np.ndarray:
        """`coefficients`, refitted without a penalty on the selected columns. Needs active sets."""
        refits = self.coefficients.copy()
        refit(self.curvature, self._gradients(), refits, self.factors, self.members, self.counts)
        return refits

    def far_end(self) -> np.ndarray:
        """`linear` with every column and no penalty; if logistic, after one Newton step there."""
        if others := len(self.columns) - len(self.working):
            pull = np.ones(len(self.columns))
            pull[self.working] = -1.0
            self._widen(pull, others)
        return self.linear + newton_steps(self.curvature, self._gradients()) @ self.design

    def in_data_units(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The intercept and all slopes, from a row of `coefficients` at this or an earlier step."""
        slopes = np.zeros(len(self.columns))
        slopes[self.working[: len(coefficients) - 1]] = coefficients[1:]
        slopes *= self.y_scale / self.scale
        return float(self.y_centre + self.y_scale * coefficients[0] - self.centre @ slopes), slopes

    def _mean(self) -> np.ndarray:
        """Like `_residuals`, this overwrites `scratch`: fresh arrays are slow at large sizes."""
        if not self.binary:
            return self.linear
        mean = np.multiply(self.linear, 0.5, out=self.scratch)
        np.tanh(mean, out=mean)
        mean += 1
        mean *= 0.5
        return mean

    def _residuals(self) -> np.ndarray:
        residuals = np.subtract(self.y, self._mean(), out=self.scratch)
        residuals *= self.shares
        return residuals

    def _gradients(self) -> np.ndarray:
        return self._residuals() @ self.design.T

    def _pull(self) -> np.ndarray:
        """The penalty below which each column would leave zero, in each fit."""
        return np.abs(self._residuals() @ self.columns.T) / self.spreads

    def _widen(self, pull: np.ndarray, count: int) -> None:
        added = np.argsort(-pull, kind="stable")[:count]
        self.working = np.concatenate([self.working, added])
        self.design = np.vstack([np.ones(len(self.y)), self.columns[self.working]])
        zeros = np.zeros((len(self.shares), len(added)))
        self.coefficients = np.hstack([self.coefficients, zeros])
        self.earlier = np.hstack([self.earlier, zeros])
        self.costs = np.zeros_like(self.coefficients)
        self.costs[:, 1:] = self.spreads[:, self.working]
        if self.active_set:
            room = min(self.design.shape) - self.members.shape[1]
            self.factors = np.pad(self.factors, [(0, 0), (0, room), (0, room)])
            self.members = np.pad(self.members, [(0, 0), (0, room)])
        self._measure_curvature()

    def _measure_curvature(self) -> None:
        weights = self.shares
        if self.binary:
            mean = self._mean()
            weights = weights * np.maximum(mean * (1 - mean), MIN_WEIGHT)
            self.counts[:] = 0
        self.curvature = np.empty((len(weights), len(self.design), len(self.design)))
        for root, curvature in zip(np.sqrt(weights), self.curvature, strict=True):
            weighted = self.design * root
            np.matmul(weighted, weighted.T, out=curvature)
        sweep_out_intercept(self.curvature)

    def _minimise(self, penalty: float) -> None:
        np.matmul(self.coefficients, self.design, out=self.linear)
        for step in range(MAX_NEWTON_STEPS):
            careful = step >= self.cheap_steps
            if careful:
                self._measure_curvature()
                start, ceiling = self.coefficients.copy(), self._objective(penalty)
            gain = descend(
                self.curvature,
                self._gradients(),
                self.coefficients,
                self.costs,
                penalty,
                (ACTIVE_SET_TOLERANCE if self.active_set else self.precision) * self.variance,
                self.factors,
                self.members,
                self.counts,
            )
            if self.binary and not careful and gain > RUNAWAY:
                # Near separation the curvature ages fast. Go back, and keep it fresh from here on.
                self.coefficients[:], self.cheap_steps = self.earlier, 0
            np.matmul(self.coefficients, self.design, out=self.linear)
            if not self.binary or gain <= NEWTON_TOLERANCE * self.variance:
                return
            if careful:
                self._backtrack(start, ceiling + self.precision * self.variance, penalty)

    def _backtrack(self, start: np.ndarray, ceiling: np.ndarray, penalty: float) -> None:
        while (worse := self._objective(penalty) > ceiling).any():
            self.coefficients[worse] = (self.coefficients[worse] + start[worse]) / 2
            np.matmul(self.coefficients, self.design, out=self.linear)

    def _objective(self, penalty: float) -> np.ndarray:
        sizes = np.abs(self.coefficients) * np.where(self.coefficients == 0, 0, self.costs)
        return np.vecdot(self.deviances(self.linear), self.shares) / 2 + penalty * sizes.sum(axis=1)

"""Tuning the lasso when rows far outnumber columns, in a few passes over the data.

One pass gives each fold's deviance as a quadratic in the coefficients, and the whole of
cross-validation then runs on those. That is exact for least squares. A logistic quadratic holds
only nearby, so it is taken again at the chosen fit until that stops moving.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from plasmode.learners.lasso_path import (
    ACTIVE_SET_TOLERANCE,
    MIN_VARIANCE,
    PATIENCE,
    SATURATED,
    newton_steps,
    penalty_grid,
    unit_deviances,
)
from plasmode.learners.lasso_steps import descend, sweep_out_intercept

MOST_ROWS_WITHOUT = 5000
ROWS_PER_COLUMN = 10
MAX_PASSES = 15
SETTLED = 1e-4  # a squared step, as a share of the target's variance
BLOCK_ROWS = 1024  # few enough to stay in the processor's cache


class TunedFit(NamedTuple):
    penalty: float
    intercept: float
    slopes: np.ndarray


def is_tall(x: np.ndarray, y: np.ndarray, binary: bool) -> bool:
    informative = min(y.sum(), len(y) - y.sum()) if binary else len(y)
    return len(y) > MOST_ROWS_WITHOUT and informative >= ROWS_PER_COLUMN * (x.shape[1] + 1)


def tune_tall(x: np.ndarray, y: np.ndarray, binary: bool, fold: np.ndarray) -> TunedFit | None:
    """None if a logistic fit does not settle, as happens near separation."""
    data = _Folds(x, y, binary, fold)
    point = np.zeros(x.shape[1] + 1)
    point[0] = logit(y.mean()) if binary else 0.0
    moments, gradients = data.quadratics(np.ones(len(y)), data.y - data.y.mean())
    costs = _spreads(data.pool(moments))
    penalties = penalty_grid(np.abs(data.pool(gradients)[0, 1:] / costs[0, 1:]), wide=False)
    curvatures = moments * data.y.var() if binary else moments
    for _ in range(MAX_PASSES):
        penalty, best = _cross_validate(data, curvatures, gradients, point, costs, penalties)
        step = best - point
        if not binary or step @ data.pool(curvatures)[0] @ step <= SETTLED * data.y.var():
            return TunedFit(penalty * data.y_scale, *data.in_data_units(best))
        prices = penalty * np.where(np.isinf(costs[0]), 0, costs[0])
        ceiling = data.logistic_loss(point) + prices @ np.abs(point)
        while data.logistic_loss(point + step) + prices @ np.abs(point + step) > ceiling:
            step /= 2
        point = point + step
        risk = expit(data.linear(point))
        curvatures, gradients = data.quadratics(risk * (1 - risk), y - risk)
    return None


class _Folds:
    """The data, read by fold as an intercept and centred columns of range 1."""

    def __init__(self, x: np.ndarray, y: np.ndarray, binary: bool, fold: np.ndarray) -> None:
        self.x, self.binary, self.centre, scale = x, binary, x.mean(axis=0), np.ptp(x, axis=0)
        self.scale = np.where(scale > 0, scale, np.inf)
        self.y_centre, self.y_scale = (
            (0.0, 1.0) if binary else (float(y.mean()), float(np.ptp(y)) or 1.0)
        )
        self.y = (y - self.y_centre) / self.y_scale
        self.rows = [np.flatnonzero(fold == k) for k in range(fold.max() + 1)]
        # Fit 0 has every fold; fit k + 1 leaves out fold k.
        training = 1 - np.eye(len(self.rows) + 1, len(self.rows), -1)
        self.shares = training / (training @ np.bincount(fold))[:, None]

    def quadratics(self, weights: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each fold's weighted cross-products, and its products with the residuals."""
        size = len(self.centre) + 1
        curvatures = np.zeros((len(self.rows), size, size))
        gradients = np.zeros((len(self.rows), size))
        for curvature, gradient, own in zip(curvatures, gradients, self.rows, strict=True):
            for rows in np.split(own, range(BLOCK_ROWS, len(own), BLOCK_ROWS)):
                block = np.ones((len(rows), size))
                block[:, 1:] = (self.x[rows] - self.centre) / self.scale
                gradient += residuals[rows] @ block
                block *= np.sqrt(weights[rows, None])
                curvature += block.T @ block
        return curvatures, gradients

    def pool(self, sums: np.ndarray) -> np.ndarray:
        """From each fold's sums to each fit's means."""
        return np.tensordot(self.shares, sums, axes=1)

    def in_data_units(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = coefficients[1:] * self.y_scale / self.scale
        return float(self.y_centre + self.y_scale * coefficients[0] - self.centre @ slopes), slopes

    def linear(self, coefficients: np.ndarray) -> np.ndarray:
        intercept, slopes = self.in_data_units(coefficients)
        return intercept + self.x @ slopes

    def logistic_loss(self, coefficients: np.ndarray) -> float:
        return float(unit_deviances(self.y, self.linear(coefficients), binary=True).mean() / 2)


def _spreads(moments: np.ndarray) -> np.ndarray:
    """Each fit's column SDs, which scale the penalty: 0 for the intercept, infinite if constant."""
    variances = moments.diagonal(axis1=1, axis2=2) - moments[:, 0] ** 2
    varies = variances > MIN_VARIANCE * np.abs(variances[0])
    spreads = np.sqrt(np.where(varies, variances, np.inf))
    spreads[:, 0] = 0
    return spreads


def _cross_validate(
    data: _Folds,
    curvatures: np.ndarray,
    gradients: np.ndarray,
    point: np.ndarray,
    costs: np.ndarray,
    penalties: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The best penalty and all rows' coefficients there, by the folds' quadratics about `point`."""
    curvature, gradient, variance = data.pool(curvatures), data.pool(gradients), data.y.var()
    centred = curvature.copy()
    sweep_out_intercept(centred)
    coefficients, counts = np.zeros_like(gradient), np.zeros(len(gradient), dtype=np.int64)
    factors = np.zeros_like(curvature), np.zeros(gradient.shape, dtype=np.int64), counts

    def held_out_loss(moved: np.ndarray) -> float:
        return float(np.sum(moved[1:] * (_times(curvatures, moved[1:]) - 2 * gradients)))

    far_end = held_out_loss(newton_steps(centred, gradient))
    least, best, chosen = np.inf, 0, point
    for step, penalty in enumerate(penalties):
        downhill = gradient - _times(curvature, coefficients - point)
        tolerance = ACTIVE_SET_TOLERANCE * variance
        descend(centred, downhill, coefficients, costs, penalty, tolerance, *factors)
        moved = coefficients - point
        loss = held_out_loss(moved)
        # A logistic quadratic taken far from zero can stay empty for many penalties.
        if loss < least or not coefficients[:, 1:].any():
            least, best, chosen = loss, step, coefficients[0].copy()
        explained = moved[0] @ (2 * gradient[0] - curvature[0] @ moved[0])
        is_past_the_best = step - best >= PATIENCE and least <= far_end
        if is_past_the_best or (not data.binary and explained >= (1 - SATURATED) * variance):
            break
    return float(penalties[best]), chosen


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[:, :, None])[:, :, 0]

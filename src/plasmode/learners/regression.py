"""Unpenalised linear and logistic regression, for every part of the package that needs one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

from plasmode.learners.orthonormal import column_means, factorise, row_blocks, triangular_factor

# R's settings for glm, so that separated fits behave as they do there.
DEVIANCE_TOLERANCE = 1e-8
MAX_ITERATIONS = 25


@dataclass(frozen=True)
class Regression:
    """A fit with an intercept. A column that earlier ones determine has slope 0."""

    intercept: float
    slopes: np.ndarray
    kept: np.ndarray
    binary: bool

    def linear(self, x: np.ndarray) -> np.ndarray:
        return self.intercept + x @ self.slopes

    def predict(self, x: np.ndarray) -> np.ndarray:
        return expit(self.linear(x)) if self.binary else self.linear(x)


def regress(
    x: np.ndarray, y: np.ndarray, binary: bool, weights: np.ndarray | None = None
) -> Regression:
    if weights is not None and not weights.all():
        x, y, weights = x[weights > 0], y[weights > 0], weights[weights > 0]
    level = float(np.average(y, weights=weights))
    factors = factorise(x, None if binary else y - level, weights)
    rotated = factors.rotated
    if binary:
        start = np.zeros(len(rotated) + 1)
        start[0] = logit((level * len(y) + 0.5) / (len(y) + 1))
        counts = 1.0 if weights is None else weights / weights.mean()
        solution = maximise_logistic(factors.design(x), y, weights=counts, start=start)
        level, rotated = solution[0], solution[1:]
    return Regression(*factors.on_columns(level, rotated), factors.kept, binary)


def maximise_logistic(
    x: np.ndarray,
    y: np.ndarray,
    offset: np.ndarray | float = 0.0,
    weights: np.ndarray | float = 1.0,
    start: np.ndarray | None = None,
    iterations: int = MAX_ITERATIONS,
) -> np.ndarray:
    """Newton's method with step halving. `x` has full rank, and `y` lies in [0, 1]."""
    offsets, counts = np.broadcast_to(offset, len(y)), np.broadcast_to(weights, len(y))
    mean = np.empty(len(y))

    def deviance(coefficients: np.ndarray) -> float:
        """Also leaves the fitted risks in `mean`."""
        total = 0.0
        for rows in row_blocks(len(y)):
            linear = x[rows] @ coefficients + offsets[rows]
            softplus = np.maximum(linear, 0) + (tail := np.log1p(np.exp(-np.abs(linear))))
            np.exp(np.minimum(linear, 0) - tail, out=mean[rows])
            total += (counts[rows] * (softplus - y[rows] * linear)).sum()
        return 2 * total

    coefficients = np.zeros(x.shape[1]) if start is None else start
    loss = deviance(coefficients)
    for _ in range(iterations):
        information, score = np.zeros((x.shape[1], x.shape[1])), np.zeros(x.shape[1])
        for rows in row_blocks(*x.shape):
            scaled = x[rows].T * np.sqrt(counts[rows] * _variance(mean[rows]))
            information += scaled @ scaled.T
            score += (counts[rows] * (y[rows] - mean[rows])) @ x[rows]
        step = cho_solve(cho_factor(information, check_finite=False), score, check_finite=False)
        slack = DEVIANCE_TOLERANCE * (loss + 0.1)
        while (new_loss := deviance(coefficients + step)) > loss + slack:
            step = step / 2
        coefficients = coefficients + step
        if loss - new_loss < slack:
            break
        loss = new_loss
    return coefficients


def coefficient_influence(
    fit: Regression,
    x: np.ndarray,
    y: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's influence, through the coefficients, on statistics with this gradient.

    `gradient` has a row for the intercept, then one per column of `x`, and a column per statistic.
    """
    mean = fit.predict(x)
    residuals = y - mean if weights is None else weights * (y - mean)
    if fit.binary:
        weights = _variance(mean) if weights is None else weights * _variance(mean)
    # About this centre, the intercept and the slopes share no information.
    centre = column_means(x, weights)
    root = triangular_factor(x, centre, fit.kept, weights=weights)[: len(fit.kept), :-1]
    slopes = np.zeros_like(gradient[1:], dtype=float)
    centred = gradient[1:] - np.outer(centre, gradient[0])
    slopes[fit.kept] = cho_solve((root, False), centred[fit.kept])
    level = gradient[0] / (len(y) if weights is None else weights.sum()) - centre @ slopes
    return ((slopes.T @ x.T + level[:, None]) * (len(y) * residuals)).T


def undetermined(fit: Regression, x: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The dropped columns that leave the effect of adding `change` to `x` arbitrary."""
    dropped = np.setdiff1d(np.arange(x.shape[1]), fit.kept)
    if not len(dropped):
        return dropped
    centred = x - x.mean(axis=0)
    spread = centred[:, fit.kept].std(axis=0)
    aliases = np.linalg.lstsq(centred[:, fit.kept] / spread, centred[:, dropped])[0]
    gap = change[:, dropped] - (change[:, fit.kept] / spread) @ aliases
    size = np.maximum(np.abs(centred[:, dropped]), np.abs(change[:, dropped])).max(axis=0)
    return dropped[np.abs(gap).max(axis=0) > 1e-5 * np.maximum(size, 1e-3 * np.abs(x[0, dropped]))]


def _variance(mean: np.ndarray) -> np.ndarray:
    return np.maximum(mean * (1 - mean), 1e-12)

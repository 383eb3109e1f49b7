"""Unpenalised linear and logistic regression, for every part of the package that needs one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, qr, solve_triangular
from scipy.special import expit, logit

# R's settings for lm and glm, so that aliased columns and separated fits behave as they do there.
ALIAS_TOLERANCE = 1e-7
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


def regress(x: np.ndarray, y: np.ndarray, binary: bool) -> Regression:
    centre = x.mean(axis=0)
    basis, triangle, kept = _orthonormalise(x, centre)
    if binary:
        basis = np.column_stack([np.ones(len(y)), basis])
        start = np.zeros(basis.shape[1])
        start[0] = logit((y.sum() + 0.5) / (len(y) + 1))
        solution = maximise_logistic(basis, y, start=start)
        level, rotated = solution[0], solution[1:]
    else:
        level, rotated = y.mean(), basis.T @ (y - y.mean())
    slopes = np.zeros(x.shape[1])
    slopes[kept] = solve_triangular(triangle, rotated, check_finite=False)
    return Regression(float(level - centre @ slopes), slopes, kept, binary)


def maximise_logistic(
    x: np.ndarray,
    y: np.ndarray,
    offset: np.ndarray | float = 0.0,
    weights: np.ndarray | float = 1.0,
    start: np.ndarray | None = None,
    iterations: int = MAX_ITERATIONS,
) -> np.ndarray:
    """Newton's method with step halving. `x` has full rank, and `y` lies in [0, 1]."""

    def deviance(linear: np.ndarray) -> float:
        softplus = np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        return 2 * float((weights * (softplus - y * linear)).sum())

    coefficients = np.zeros(x.shape[1]) if start is None else start
    linear = offset + x @ coefficients
    loss = deviance(linear)
    for _ in range(iterations):
        mean = expit(linear)
        scaled = x * np.sqrt(weights * np.maximum(mean * (1 - mean), 1e-12))[:, None]
        factor = cho_factor(scaled.T @ scaled, check_finite=False)
        step = cho_solve(factor, x.T @ (weights * (y - mean)), check_finite=False)
        change = x @ step
        slack = DEVIANCE_TOLERANCE * (loss + 0.1)
        while (new_loss := deviance(linear + change)) > loss + slack:
            step, change = step / 2, change / 2
        coefficients, linear = coefficients + step, linear + change
        if loss - new_loss < slack:
            break
        loss = new_loss
    return coefficients


def coefficient_influence(
    fit: Regression, x: np.ndarray, y: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """Each row's influence, through the coefficients, on statistics with this gradient.

    `gradient` has a row for the intercept, then one per column of `x`, and a column per statistic.
    """
    mean, columns = fit.predict(x), x[:, fit.kept]
    centre = columns.mean(axis=0)
    design = np.column_stack([np.ones(len(y)), columns - centre])
    gradient = np.vstack([gradient[0], gradient[1:][fit.kept] - np.outer(centre, gradient[0])])
    variance = np.maximum(mean * (1 - mean), 1e-12) if fit.binary else np.ones(len(y))
    root = np.linalg.qr(design * np.sqrt(variance)[:, None], mode="r")
    return len(y) * (y - mean)[:, None] * (design @ cho_solve((root, False), gradient))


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


def _orthonormalise(x: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The QR factors of the centred columns that no earlier column determines, and their places."""
    kept = np.flatnonzero((x != x[0]).any(axis=0))
    centred = x[:, kept] - centre[kept]
    floor = ALIAS_TOLERANCE * np.linalg.norm(centred, axis=0)
    basis, triangle = qr(centred, mode="economic", check_finite=False)
    if len(kept) < len(x) and (np.abs(triangle.diagonal()) > floor).all():
        return basis, triangle, kept
    independent: list[int] = []
    remainder = triangle.copy()
    for column in range(len(kept)):
        length = np.linalg.norm(remainder[:, column])
        if length > floor[column] and len(independent) < len(x) - 1:
            independent.append(column)
            direction, later = remainder[:, column] / length, remainder[:, column + 1 :]
            later -= np.outer(direction, direction @ later)
    rotation, triangle = qr(triangle[:, independent], mode="economic", check_finite=False)
    return basis @ rotation, triangle, kept[independent]

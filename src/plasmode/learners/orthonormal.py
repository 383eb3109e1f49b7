"""The QR factors of a tall matrix's centred columns, from blocks of rows that stay in the cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

# R's setting for lm and glm, so that the same columns are dropped as there.
ALIAS_TOLERANCE = 1e-7
# Cholesky's method loses as many digits as the correlation matrix's condition number has. Below
# this one it keeps ten, and no column can be anywhere near aliased.
WELL_CONDITIONED = 1e6


@dataclass(frozen=True)
class Factors:
    """(x - centre)[:, kept] is Q @ triangle. No column in `kept` is determined by earlier ones."""

    centre: np.ndarray
    kept: np.ndarray
    triangle: np.ndarray
    rotated: np.ndarray
    """Q' y."""

    def design(self, x: np.ndarray) -> np.ndarray:
        """A column of ones, then Q."""
        design = np.empty((len(self.kept) + 1, len(x)))
        design[0] = 1.0
        inverse = solve_triangular(self.triangle, np.eye(len(self.kept)), check_finite=False)
        for rows, block in _centred_blocks(x, self.centre, self.kept):
            np.matmul(inverse.T, block[:-1], out=design[1:, rows])
        return design.T

    def on_columns(self, level: float, rotated: np.ndarray) -> tuple[float, np.ndarray]:
        """From the coefficients of `design` to the intercept and the slopes of x."""
        slopes = np.zeros(len(self.centre))
        slopes[self.kept] = solve_triangular(self.triangle, rotated, check_finite=False)
        return float(level - self.centre @ slopes), slopes


def row_blocks(rows: int, columns: int = 1) -> Iterator[slice]:
    size = max(min(2**16 // max(columns, 1), 8192), 1024, 4 * columns)
    return (slice(start, start + size) for start in range(0, rows, size))


def column_means(x: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    weights = np.ones(len(x)) if weights is None else weights
    return weights @ x / weights.sum()


def factorise(
    x: np.ndarray, y: np.ndarray | None = None, weights: np.ndarray | None = None
) -> Factors:
    """`y` is centred already. With `weights`, which are positive, Q is orthonormal under them."""
    centre = column_means(x, weights)
    varies = np.abs(centre - x[0]) > 1e-6 * np.abs(x[0])
    varies[~varies] = (x[:, ~varies] != x[0, ~varies]).any(axis=0)
    kept = np.flatnonzero(varies)
    factor = triangular_factor(x, centre, kept, y, weights)
    independent = _independent(factor[:, :-1], len(x) - 1)
    if len(independent) < len(kept):
        factor, kept = _householder(factor[:, [*independent, -1]]), kept[independent]
    return Factors(centre, kept, factor[: len(kept), :-1], factor[: len(kept), -1])


def triangular_factor(
    x: np.ndarray,
    centre: np.ndarray,
    kept: np.ndarray,
    y: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """R for the kept columns, with Q' y as one more column."""
    if 0 < len(kept) < len(x):
        products = np.zeros((len(kept) + 1, len(kept) + 1))
        with np.errstate(over="ignore", invalid="ignore"):
            for _, block in _centred_blocks(x, centre, kept, y, weights):
                products += block @ block.T
        if (factor := _cholesky(products)) is not None:
            return factor
    factor = np.empty((0, len(kept) + 1))
    for _, block in _centred_blocks(x, centre, kept, y, weights):
        factor = _householder(np.hstack([factor.T, block]).T)
    return factor


def _centred_blocks(
    x: np.ndarray,
    centre: np.ndarray,
    kept: np.ndarray,
    y: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Iterator[tuple[slice, np.ndarray]]:
    """Each block is transposed, and its last row is y."""
    columns = slice(None) if len(kept) == x.shape[1] else kept
    for rows in row_blocks(len(x), len(kept)):
        part = x[rows, columns]
        block = np.empty((len(kept) + 1, len(part)))
        block[:-1], block[-1] = part.T, 0.0 if y is None else y[rows]
        block[:-1] -= centre[columns, None]
        if weights is not None:
            block *= np.sqrt(weights[rows])
        yield rows, block


def _cholesky(products: np.ndarray) -> np.ndarray | None:
    """None where it would be less exact than it must be."""
    lengths = np.sqrt(products.diagonal()[:-1])
    if not (np.isfinite(products).all() and lengths.min() > 1e-100):
        return None
    correlations = products[:-1, :-1] / np.outer(lengths, lengths)
    root, failed = lapack.dpotrf(correlations)
    if failed or lapack.dpocon(root, np.linalg.norm(correlations, 1))[0] < 1 / WELL_CONDITIONED:
        return None
    rotated = solve_triangular(root, products[:-1, -1] / lengths, trans="T", check_finite=False)
    return np.column_stack([root * lengths, rotated])


def _householder(matrix: np.ndarray) -> np.ndarray:
    return qr(matrix, mode="raw", overwrite_a=True, check_finite=False)[1]


def _independent(triangle: np.ndarray, most: int) -> list[int]:
    floor = ALIAS_TOLERANCE * np.linalg.norm(triangle, axis=0)
    if len(floor) <= most and (np.abs(triangle.diagonal()) > floor).all():
        return list(range(len(floor)))
    independent: list[int] = []
    remainder = triangle.copy()
    for column in range(len(floor)):
        length = np.linalg.norm(remainder[:, column])
        if length > floor[column] and len(independent) < most:
            independent.append(column)
            direction, later = remainder[:, column] / length, remainder[:, column + 1 :]
            later -= np.outer(direction, direction @ later)
    return independent

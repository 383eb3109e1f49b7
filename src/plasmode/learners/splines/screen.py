"""Rough score statistics of many spline terms at once, from one pass over the rows."""

import numpy as np

from plasmode.learners.orthonormal import row_blocks
from plasmode.learners.splines.grid import WIDTH, Grid
from plasmode.learners.splines.refit import kernel
from plasmode.learners.splines.search import ALIASED

# Two factors, the higher number first.
Term = tuple[int, int]
# Products are sought among the model's factors and the most promising columns, this many in all.
MOST_FACTORS = 64


def promising_terms(
    x: np.ndarray,
    grid: Grid,
    model: list[Term],
    residuals: np.ndarray,
    weights: np.ndarray,
    products: bool,
    bar: float,
) -> list[Term]:
    """Terms that may lower the weighted sum of squares by `bar`, the best first.

    They need not have their parents in the model, so a U-shape is found without a linear trend.
    """
    gains = _single_gains(x, grid, residuals, weights)
    columns = np.arange(1, len(gains))
    best_hinges = WIDTH * columns + 1 + gains[1:, 1:].argmax(axis=1)
    found = {(int(f), 0): gains.flat[f] for f in (*(WIDTH * columns), *best_hinges)}
    if products and len(columns) > 1:
        ranked = WIDTH * columns[np.argsort(-gains[1:].max(axis=1), kind="stable")]
        inside = [first for first, second in model if first and not second]
        listed = list(dict.fromkeys(inside + ranked.tolist()))
        factors = np.sort(listed[:MOST_FACTORS])
        paired = _product_gains(x, grid, factors, residuals, weights)
        wanted = (paired > bar) & (factors[:, None] // WIDTH > factors // WIDTH)
        found |= {(int(factors[a]), int(factors[b])): paired[a, b] for a, b in np.argwhere(wanted)}
    return sorted((term for term in found if found[term] > bar), key=lambda term: -found[term])


def _single_gains(
    x: np.ndarray, grid: Grid, residuals: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Laid out as the floors: a column's gain, then what each hinge adds to that column."""
    sums = np.zeros((4, *grid.floors.shape))
    for rows in row_blocks(*x.shape):
        _add_moments(grid.columns(x[rows]), grid.floors, residuals[rows], weights[rows], sums)
    pull, total, squares, with_column = sums
    mean = total / weights.sum()
    spread, with_column = squares - total * mean, with_column - total * mean[:, :1]
    slope = _ratio(with_column, spread[:, :1], squares[:, :1])
    slope[:, 0] = 0.0
    return _ratio((pull - slope * pull[:, :1]) ** 2, spread - slope * with_column, squares)


def _product_gains(
    x: np.ndarray, grid: Grid, factors: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Of the products of centred factors, which owe little to the factors themselves."""
    values = grid.basis(x, np.column_stack([factors, 0 * factors]))
    means = (values @ weights / weights.sum())[:, None]
    pull, squares = np.zeros((2, len(factors), len(factors)))
    for rows in row_blocks(len(x), len(factors)):
        block = values[:, rows] - means
        pull += (block * residuals[rows]) @ block.T
        block *= block * np.sqrt(weights[rows])
        squares += block @ block.T
    return _ratio(pull**2, squares, squares)


def _ratio(above: np.ndarray, left: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """0 where next to nothing is left of the squares."""
    return np.divide(above, left, out=np.zeros_like(above), where=left > ALIASED * squares)


@kernel
def _add_moments(
    columns: np.ndarray,
    floors: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for j in range(1, len(columns)):
        for k in range(floors.shape[1]):
            floor = floors[j, k]
            if floor == np.inf:
                continue
            pull, total, squares, with_column = 0.0, 0.0, 0.0, 0.0
            for i in range(len(residuals)):
                u = columns[j, i]
                value = u if u > floor else floor
                weighted = value * weights[i]
                pull += value * residuals[i]
                total += weighted
                squares += weighted * value
                with_column += weighted * u
            sums[0, j, k] += pull
            sums[1, j, k] += total
            sums[2, j, k] += squares
            sums[3, j, k] += with_column

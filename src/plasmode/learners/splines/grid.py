"""The terms that a hierarchical spline model may use, numbered as in `search.py`."""

from dataclasses import dataclass

import numpy as np

from plasmode.learners.orthonormal import row_blocks

KNOTS = 19
WIDTH = KNOTS + 1


class Grid:
    """The columns' scales, and their candidate knots at least `margin` rows apart."""

    def __init__(self, x: np.ndarray, margin: int) -> None:
        ordered = np.sort(x.T, axis=1)
        self.centre = ordered[:, len(x) // 2].copy()
        extent = ordered[:, -1] - ordered[:, 0]
        self.scale = np.where(extent > 0, extent, 1.0)
        knots = _knots(ordered, margin)
        # The quantiles of a rare dose are all 0, so its knots come from its distinct values.
        bare = np.flatnonzero(np.isinf(knots).all(axis=1))
        for column in bare[np.count_nonzero(np.diff(ordered[bare]), axis=1) >= 2 * margin]:
            knots[column] = _knots(np.unique(ordered[column])[None], margin)
        knots = (knots - self.centre[:, None]) / self.scale[:, None]
        self.floors = np.full((x.shape[1] + 1, WIDTH), np.inf)
        self.floors[:, 0], self.floors[1:, 1:] = -np.inf, knots

    def columns(self, x: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A row of ones, then a row for each scaled column."""
        chosen = x[:, which]
        columns = np.ones((chosen.shape[1] + 1, len(x)))
        np.subtract(chosen.T, self.centre[which, None], out=columns[1:])
        columns[1:] /= self.scale[which, None]
        return columns

    def basis(self, x: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """A row for each term."""
        used = np.union1d(0, terms // WIDTH)
        places, floors = np.searchsorted(used, terms // WIDTH), self.floors.take(terms)[..., None]
        basis = np.empty((len(terms), len(x)))
        for rows in row_blocks(len(x), terms.size):
            factors = self.columns(x[rows], used[1:] - 1)[places]
            np.maximum(factors, floors, out=factors)
            np.multiply(factors[:, 0], factors[:, 1], out=basis[:, rows])
        return basis


@dataclass(frozen=True)
class SplineFit:
    grid: Grid
    terms: np.ndarray
    coefficients: np.ndarray

    def linear(self, x: np.ndarray) -> np.ndarray:
        return self.coefficients @ self.grid.basis(x, self.terms)


def _knots(ordered: np.ndarray, margin: int) -> np.ndarray:
    """Evenly spaced order statistics at least `margin` rows apart, with inf in unused places."""
    n = ordered.shape[1]
    count = min(KNOTS, max((n - 1) // margin - 1, 0))
    values = ordered[:, np.arange(1, count + 1) * (n - 1) // (count + 1)]
    new = np.diff(values, axis=1, prepend=ordered[:, :1]) > 0
    knots = np.full((len(ordered), KNOTS), np.inf)
    knots[:, :count] = np.where(new & (values < ordered[:, -1:]), values, np.inf)
    return knots

"""Hierarchical regression splines, after polymars and polyclass in R's polspline."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np

from plasmode.learners.mars_search import search

KNOTS = 19
# A held-out probability counts as at least 1e-5.
MAX_SURPRISE = -log(1e-5)


class Grid:
    """The columns' scales, and their candidate knots at least `margin` rows apart."""

    def __init__(self, x: np.ndarray, margin: int) -> None:
        ordered = np.sort(x.T, axis=1)
        self.centre = ordered[:, len(x) // 2].copy()
        extent = ordered[:, -1] - ordered[:, 0]
        self.scale = np.where(extent > 0, extent, 1.0)
        knots = (_knots(ordered, margin) - self.centre[:, None]) / self.scale[:, None]
        self.floors = np.full((x.shape[1] + 1, KNOTS + 1), np.inf)
        self.floors[:, 0], self.floors[1:, 1:] = -np.inf, knots

    def columns(self, x: np.ndarray) -> np.ndarray:
        columns = np.ones((x.shape[1] + 1, len(x)))
        np.subtract(x.T, self.centre[:, None], out=columns[1:])
        columns[1:] /= self.scale[:, None]
        return columns

    def basis(self, columns: np.ndarray, terms: np.ndarray) -> np.ndarray:
        factors = np.maximum(columns[terms // (KNOTS + 1)], self.floors.take(terms)[..., None])
        return factors[:, 0] * factors[:, 1]


@dataclass(frozen=True)
class PolymarsFit:
    grid: Grid
    terms: np.ndarray
    coefficients: np.ndarray

    def linear(self, x: np.ndarray) -> np.ndarray:
        return self.coefficients @ self.grid.basis(self.grid.columns(x), self.terms)


def fit_least_squares(
    x: np.ndarray,
    y: np.ndarray,
    degree: int,
    max_terms: int | None,
    penalty: float = 4.0,
    min_gain: float = 0.0,
) -> PolymarsFit:
    """Sized by generalised cross-validation with `penalty` per term."""
    n, centre, scale, grid = len(y), np.median(y), np.ptp(y) or 1.0, Grid(x, margin=3)
    limit = int(min(max_terms or ceil(min(6 * n ** (1 / 3), n / 4, 100)), n))
    columns, target = grid.columns(x), (y - centre) / scale
    terms, models, squares = search(
        columns, target, grid.floors, False, limit, degree == 2, float(min_gain), 2.0 * penalty
    )
    freedom = 1 - penalty * np.arange(1, len(terms) + 1) / n
    allowed = max(int((freedom > 0).sum()), 1)
    best = np.argmin(squares[:allowed] / freedom[:allowed] ** 2) if allowed > 1 else 0
    fit = _keep(grid, terms, models[best] * scale)
    fit.coefficients[0] += centre
    return fit


def fit_logistic(
    x: np.ndarray, y: np.ndarray, degree: int, max_terms: int | None, fold: np.ndarray
) -> PolymarsFit:
    """With the cost of a term chosen by misclassification in the held-out folds."""
    grid = Grid(x, margin=6)
    columns, cost, trials = grid.columns(x), log(len(y)), []
    limit = max_terms or min(int(4 * len(y) ** (1 / 3)) + 1, len(y) // 2, 100)

    def path(columns: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        most = int(min(limit, len(y)))
        return search(columns, y, grid.floors, True, most, degree == 2, 0.0, cost)

    for held_out in fold == np.arange(fold.max() + 1 if fold.any() else 0)[:, None]:
        terms, models, deviances = path(columns.compress(~held_out, axis=1), y[~held_out])
        logits = models @ grid.basis(columns.compress(held_out, axis=1), terms)
        errors = ((logits > 0) != y[held_out]).sum(axis=1)
        surprise = np.logaddexp(0, logits * (1 - 2 * y[held_out])).clip(max=MAX_SURPRISE)
        trials.append((deviances, np.column_stack([errors, surprise.sum(axis=1)])))
    penalty = _least_error_penalty(trials)
    terms, models, deviances = path(columns, y)
    return _keep(grid, terms, models[np.count_nonzero(_entry_penalties(deviances) > penalty)])


def _keep(grid: Grid, terms: np.ndarray, coefficients: np.ndarray) -> PolymarsFit:
    used = coefficients != 0
    used[0] = True
    return PolymarsFit(grid, terms[used], coefficients[used])


def _knots(ordered: np.ndarray, margin: int) -> np.ndarray:
    """Evenly spaced order statistics at least `margin` rows apart, with inf in unused places."""
    n = ordered.shape[1]
    count = min(KNOTS, max((n - 1) // margin - 1, 0))
    values = ordered[:, np.arange(1, count + 1) * (n - 1) // (count + 1)]
    new = np.diff(values, axis=1, prepend=ordered[:, :1]) > 0
    knots = np.full((len(ordered), KNOTS), np.inf)
    knots[:, :count] = np.where(new & (values < ordered[:, -1:]), values, np.inf)
    return knots


def _entry_penalties(deviances: np.ndarray) -> np.ndarray:
    """For k from 1, the penalty per term below which the best model has more than k terms."""
    sizes = np.arange(len(deviances))
    added = sizes - sizes[:, None]
    gain = np.where(added > 0, (deviances[:, None] - deviances) / np.maximum(added, 1), 0.0)
    return np.minimum.accumulate(gain.max(axis=1))[:-1]


def _least_error_penalty(trials: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """The geometric middle of the highest range of penalties with the fewest held-out errors.

    A trial is a fold's deviances, and its held-out errors and log-loss, by model size.
    """
    entries = [_entry_penalties(deviances) for deviances, _ in trials]
    edges = np.unique(np.concatenate([[0.0], *entries]))
    totals = np.zeros((len(edges), 2))
    for entry, (_, losses) in zip(entries, trials, strict=True):
        totals += losses[(entry > edges[:, None]).sum(axis=1)]
    errors, log_loss = totals.T
    # A model that nearly separates the classes can classify well, yet give worse probabilities
    # than the constant, which the last range selects.
    errors[log_loss > log_loss[-1]] = np.inf
    best = np.flatnonzero(errors == errors.min())[-1]
    return float(np.sqrt(edges[best] * edges[best + 1])) if best + 1 < len(edges) else np.inf

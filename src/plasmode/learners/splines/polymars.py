"""Hierarchical regression splines, after polymars and polyclass in R's polspline."""

from math import ceil, log

import numpy as np

from plasmode.learners.folds import assign_folds
from plasmode.learners.splines.grid import Grid, SplineFit
from plasmode.learners.splines.polymars_large import Problem, fit_large
from plasmode.learners.splines.search import search

# With more rows than this, the stepwise search sees only a sample of them.
MOST_ROWS = 5000
PENALTY = 4.0
# A held-out probability counts as at least 1e-5.
MAX_SURPRISE = -log(1e-5)
_NONE = np.empty((0, 2), np.int64)


def fit_least_squares(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    degree: int,
    max_terms: int | None,
    penalty: float = PENALTY,
    min_gain: float = 0.0,
) -> SplineFit:
    """Sized by generalised cross-validation with `penalty` per term."""
    n, centre, scale = len(y), np.median(y), np.ptp(y) or 1.0
    limit = int(min(max_terms or ceil(min(6 * n ** (1 / 3), n / 4, 100)), n))
    target, products, cost = (y - centre) / scale, degree == 2, 2 * float(penalty)
    if n > MOST_ROWS:
        fit = fit_large(Problem(x, target, groups, False, products, limit, cost, float(min_gain)))
    else:
        grid = Grid(x, margin=3)
        terms, models, squares = search(
            grid.columns(x),
            target,
            grid.floors,
            False,
            limit,
            products,
            float(min_gain),
            cost,
            _NONE,
        )
        freedom = 1 - penalty * np.arange(1, len(terms) + 1) / n
        allowed = max(int((freedom > 0).sum()), 1)
        best = np.argmin(squares[:allowed] / freedom[:allowed] ** 2) if allowed > 1 else 0
        fit = _keep(grid, terms, models[best])
    fit.coefficients[:] *= scale
    fit.coefficients[0] += centre
    return fit


def fit_logistic(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    degree: int,
    max_terms: int | None,
    folds: int,
    seed: int,
) -> SplineFit:
    """With the cost of a term chosen by misclassification in held-out folds."""
    limit = int(max_terms or min(int(4 * len(y) ** (1 / 3)) + 1, len(y) // 2, 100))
    if len(y) > MOST_ROWS:
        return fit_large(Problem(x, y, groups, True, degree == 2, limit, 2 * PENALTY))
    grid, fold = Grid(x, margin=6), assign_folds(groups, folds, np.random.default_rng(seed), [y])
    columns, cost, trials = grid.columns(x), log(len(y)), []

    def path(columns: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        most = min(limit, len(y))
        return search(columns, y, grid.floors, True, most, degree == 2, 0.0, cost, _NONE)

    for held_out in fold == np.arange(fold.max() + 1 if fold.any() else 0)[:, None]:
        terms, models, deviances = path(columns.compress(~held_out, axis=1), y[~held_out])
        logits = models @ grid.basis(x[held_out], terms)
        errors = ((logits > 0) != y[held_out]).sum(axis=1)
        surprise = np.logaddexp(0, logits * (1 - 2 * y[held_out])).clip(max=MAX_SURPRISE)
        trials.append((deviances, np.column_stack([errors, surprise.sum(axis=1)])))
    penalty = _least_error_penalty(trials)
    terms, models, deviances = path(columns, y)
    return _keep(grid, terms, models[np.count_nonzero(_entry_penalties(deviances) > penalty)])


def _keep(grid: Grid, terms: np.ndarray, coefficients: np.ndarray) -> SplineFit:
    used = coefficients != 0
    used[0] = True
    return SplineFit(grid, terms[used], coefficients[used])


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

"""Hierarchical splines on many rows, at a cost in proportion to them.

The stepwise search sees only a sample. Then, a few times over and on all the rows, terms that go
with the residuals join the model, and those that do not pay their cost leave it.
"""

from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
from scipy.special import expit

from plasmode.learners.orthonormal import factorise
from plasmode.learners.regression import regress
from plasmode.learners.splines.grid import WIDTH, Grid, SplineFit
from plasmode.learners.splines.pruning import deletions
from plasmode.learners.splines.screen import Term, promising_terms
from plasmode.learners.splines.search import search

# The sample is a tenth of the rows, but at least this many.
LEAST_SAMPLE = 4000
ROUNDS = 4
MOST_NEW_TERMS = 48
# After a round that lowers the deviance per row by this much, the sample is searched again: the
# search had missed something large, and the new terms lead to others.
BREAKTHROUGH = 0.05
CONSTANT = (0, 0)
# Residuals count as at least this share of the target's variance: less is rounding error.
EXACT = 1e-10


@dataclass(frozen=True)
class Problem:
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    binary: bool
    products: bool
    max_terms: int
    cost: float
    """What a term must add to twice the log-likelihood."""
    min_gain: float = 0.0


def fit_large(problem: Problem) -> SplineFit:
    rows = _sample(problem)
    grid = Grid(problem.x[rows], margin=6)
    terms, tried = _search_sample(problem, rows, grid, [CONSTANT])
    best = current = _Model(problem, grid, terms)
    cost = problem.cost * _design_effect(problem, current.residuals)
    for _ in range(ROUNDS):
        terms = current.choose(_with_parents(current.terms + tried, current.screen(cost)), cost)
        if set(terms) == set(current.terms):
            break
        previous, current, tried = current, _Model(problem, grid, terms), []
        best = min(best, current, key=lambda model: model.deviance + cost * len(model.terms))
        if previous.deviance - current.deviance > BREAKTHROUGH * len(problem.y):
            tried = list(chain(*_search_sample(problem, rows, grid, terms)))
    return best.fit


def _sample(problem: Problem) -> np.ndarray:
    # Shuffled only because the rows may be sorted, so one fixed order serves.
    rows = np.random.default_rng(0).permutation(len(problem.y))
    size = max(LEAST_SAMPLE, len(rows) // 10)
    if problem.binary:
        # Favouring the rarer class moves only the intercept, and loses the least information.
        rare = problem.y[rows] == (problem.y.mean() <= 0.5)
        rows = np.concatenate([rows[rare][: size // 2], rows[~rare], rows[rare][size // 2 :]])
    return rows[:size]


def _search_sample(
    problem: Problem, rows: np.ndarray, grid: Grid, start: list[Term]
) -> tuple[list[Term], list[Term]]:
    """The terms of the sample's best model, and the others that were tried."""
    columns, y, limit = grid.columns(problem.x[rows]), problem.y[rows], problem.max_terms
    settings = problem.binary, min(limit, len(y)), problem.products, problem.min_gain, problem.cost
    tried, models, deviances = search(columns, y, grid.floors, *settings, np.array(start))
    if not problem.binary:
        deviances = len(y) * np.log(deviances + EXACT * (deviances[0] or 1.0))
    used = models[np.argmin(deviances + problem.cost * np.arange(len(tried)))] != 0
    terms = [(max(term), min(term)) for term in tried.tolist()]
    chosen = [CONSTANT, *compress(terms[1:], used[1:])]
    return chosen, [term for term in terms if term not in chosen]


class _Model:
    """The exact fit of some terms, the constant first, to all the rows."""

    def __init__(self, problem: Problem, grid: Grid, terms: list[Term]) -> None:
        self.problem, self.terms, y = problem, terms, problem.y
        basis = grid.basis(problem.x, np.array(terms))[1:].T
        regression = regress(basis, y, problem.binary)
        self.fit = SplineFit(grid, np.array(terms), np.r_[regression.intercept, regression.slopes])
        self.linear = regression.linear(basis)
        if problem.binary:
            mean = expit(self.linear)
            # Without a floor, a term that separates the classes would seem to explain nothing.
            self.weights = np.maximum(mean * (1 - mean), y.var() / 100)
            self.residuals, self.noise = y - mean, 1.0
            self.deviance = 2 * np.logaddexp(0, self.linear * (1 - 2 * y)).sum()
        else:
            self.weights, self.residuals = np.ones(len(y)), y - self.linear
            self.noise = np.mean(self.residuals**2) + EXACT * (y.var() or 1.0)
            self.deviance = len(y) * np.log(self.noise)

    def screen(self, cost: float) -> list[Term]:
        problem, fit = self.problem, self.fit
        bar = max(cost * self.noise, problem.min_gain * len(problem.y) * problem.y.var())
        return promising_terms(
            problem.x, fit.grid, self.terms, self.residuals, self.weights, problem.products, bar
        )

    def choose(self, pool: list[Term], cost: float) -> list[Term]:
        """The best subset, with a logistic likelihood taken as quadratic about this fit."""
        problem, n = self.problem, len(self.linear)
        working = self.linear + self.residuals / self.weights
        working -= np.average(working, weights=self.weights)
        basis = self.fit.grid.basis(problem.x, np.array(pool))[1:].T
        factors = factorise(basis, working, self.weights if problem.binary else None)
        terms = [pool[1 + k] for k in factors.kept]
        needs = np.array([[a in parents for a in terms] for parents in map(_parents, terms)])
        total = working @ working or 1.0
        squares = max(total - factors.rotated @ factors.rotated, EXACT * total)
        noise = 1.0 if problem.binary else squares / max(n - len(terms), 1)
        price = max(cost * noise, problem.min_gain * total)
        path = deletions(factors.triangle, factors.rotated, needs)
        allowed = ((kept, rise) for kept, rise in path if len(kept) < problem.max_terms)
        kept, _ = min(allowed, key=lambda model: model[1] + price * len(model[0]))
        return [pool[0], *(terms[k] for k in kept)]


def _parents(term: Term) -> list[Term]:
    """Either factor lowered, from hinge to column or from column to constant."""
    lowered = ((a - a % WIDTH if a % WIDTH else 0, b) for a, b in (term, term[::-1]) if a)
    return [(max(pair), min(pair)) for pair in lowered]


def _with_parents(terms: list[Term], found: list[Term]) -> list[Term]:
    """The terms, then the first of those found, each after its parents."""
    pool = dict.fromkeys(terms)

    def add(term: Term) -> None:
        if term not in pool:
            for parent in _parents(term):
                add(parent)
            pool[term] = None

    for term in found:
        if len(pool) >= len(terms) + MOST_NEW_TERMS:
            break
        add(term)
    return list(pool)


def _design_effect(problem: Problem, residuals: np.ndarray) -> float:
    """How much the copies of rows inflate a useless column's score statistic, typically."""
    group = np.unique(problem.groups, return_inverse=True)[1]
    ratios = []
    for column in problem.x.T[:: problem.x.shape[1] // 10 + 1]:
        scores = residuals * (column - column.mean()) / (np.ptp(column) or 1.0)
        if scores.any():
            ratios.append(np.sum(np.bincount(group, scores) ** 2) / (scores @ scores))
    return max(float(np.median(ratios or [1.0])), 1.0)

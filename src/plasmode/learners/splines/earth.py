"""Friedman's (1991) adaptive regression splines, with the defaults of R's earth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plasmode.learners.regression import Regression, regress
from plasmode.learners.splines.earth_knots import ALIASED, Parent, SortedColumns
from plasmode.learners.splines.pruning import deletions

# Growth ends at a perfect fit: this share of the sum of squares.
EXACT = 1e-12
# It also ends when generalised cross-validation is this many times worse than the constant's.
HOPELESS = 11
# Slots searched in one step: earth's fast.k.
QUEUE = 20


class Factor(NamedTuple):
    """max(0, x - knot) if `side` is 1, max(0, knot - x) if it is -1, and x - knot if it is 0."""

    column: int
    knot: float
    side: int

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        beyond = columns[self.column] - self.knot
        return np.maximum(self.side * beyond, 0) if self.side else beyond


Term = tuple[Factor, ...]


@dataclass(frozen=True)
class EarthFit:
    """The terms start with the constant. Knots are on the scale (x - lowest) / extent."""

    lowest: np.ndarray
    extent: np.ndarray
    terms: list[Term]
    regression: Regression

    def linear(self, x: np.ndarray) -> np.ndarray:
        columns = ((x - self.lowest) / self.extent).T
        return self.regression.linear(_evaluate(self.terms, columns))


def fit(
    x: np.ndarray,
    y: np.ndarray,
    logistic: bool,
    degree: int,
    max_terms: int | None,
    penalty: float | None = None,
    min_gain: float = 0.001,
) -> EarthFit:
    """Grow by least squares, prune by generalised cross-validation, and regress on what is left."""
    lowest, extent = x.min(axis=0), np.ptp(x, axis=0)
    extent[extent == 0] = 1.0
    columns = np.ascontiguousarray(((x - lowest) / extent).T)
    terms: list[Term] = [()]
    if np.ptp(y) and len(columns):
        target = (y - y.mean()) / np.ptp(y)
        target /= np.linalg.norm(target)
        # Each step counts as two terms, even if it adds one.
        steps = min(((max_terms or min(200, max(20, 2 * len(columns))) + 1) - 1) // 2, len(y))
        model = _Model(target, 2 * steps + 1, degree + 1 if penalty is None else penalty)
        _grow(model, columns, degree, steps, min_gain)
        terms += _prune(model)
    return EarthFit(lowest, extent, terms, regress(_evaluate(terms, columns), y, logistic))


def _evaluate(terms: list[Term], columns: np.ndarray) -> np.ndarray:
    values = np.ones((len(terms), columns.shape[1]))
    for product, term in zip(values, terms, strict=True):
        for factor in term:
            product *= factor(columns)
    return values.T


class _Model:
    """Terms and their QR factors, for a centred target whose sum of squares is 1."""

    def __init__(self, target: np.ndarray, room: int, penalty: float) -> None:
        self.target, self.penalty = target, penalty
        self.terms: list[Term] = []
        self.basis, self.triangle = np.empty((room, len(target))), np.zeros((room, room))
        self.effects = np.zeros(room)
        self.add((), np.ones(len(target)))

    @property
    def unexplained(self) -> float:
        return max(1 - float(self.effects @ self.effects), EXACT)

    def add(self, term: Term, values: np.ndarray) -> bool:
        """Whether the term was new to the model's span."""
        size, squares = len(self.terms), values @ values
        basis, left, along = self.basis[:size], values, np.zeros(size)
        for _ in range(2):  # Once is not enough if little is left.
            shares = basis @ left
            left, along = left - shares @ basis, along + shares
            if left @ left > 1e-3 * squares:
                break
        if left @ left <= ALIASED * squares:
            return False
        length = np.linalg.norm(left)
        self.basis[size], self.triangle[: size + 1, size] = left / length, np.append(along, length)
        self.effects[size] = self.basis[size] @ self.target
        self.terms.append(term)
        return True

    def gcv(self, squares: float, size: int) -> float:
        freedom = 1 - (size + self.penalty * (size - 1) / 2) / len(self.target)
        return squares / freedom**2 if freedom > 0 else np.inf


def _grow(model: _Model, columns: np.ndarray, degree: int, steps: int, min_gain: float) -> None:
    """Each step fills two slots, of which only those that hold a parent are listed."""
    ordered = SortedColumns(columns)
    parents = {0: (model.terms[0], Parent(np.ones(columns.shape[1]), -1, ordered, model.target))}
    gains, ages = np.full(2 * steps + 1, np.inf), np.zeros(2 * steps + 1)
    for step in range(steps):
        size, gain = len(model.terms), 0.0
        if model.gcv(model.unexplained, size) > HOPELESS * model.gcv(1, 1):
            return
        for slot in _promising(gains[:size], ages[:size]):
            if slot in parents:
                offer = parents[slot][1].best(model.basis[:size], model.effects[:size])
                gains[slot], ages[slot] = offer[0], 0
                if offer[0] > gain * (1 + 1e-9):
                    (gain, column, knot), (stem, parent) = offer, parents[slot]
        if gain < max(min_gain, EXACT):
            return
        for slot, side in enumerate((1, -1) if knot else (0,), start=2 * step + 1):
            factor = Factor(column, knot, side)
            term, values = (*stem, factor), parent.values * factor(columns)
            if model.add(term, values) and len(term) < degree:
                parents[slot] = term, Parent(values, column, ordered, model.target)
        ages[:size] += 2
        ages[size : len(model.terms)] = 2


def _promising(gains: np.ndarray, ages: np.ndarray) -> list[int]:
    """The slots to search: a queue by last gain and age, after Friedman's (1993) Fast MARS.

    As in earth, it has as many slots as the model has terms, and a slot without a parent keeps its
    infinite gain and so crowds others out. That is more than a shortcut: it ends growth early, and
    searching every parent gives larger models that predict worse.
    """
    by_gain = np.argsort(-gains, kind="stable")
    priority = np.arange(len(gains)) + ages[by_gain]
    return by_gain[np.argsort(priority, kind="stable")[:QUEUE]].tolist()


def _prune(model: _Model) -> list[Term]:
    """The model with the least GCV among those that backward deletion passes through."""
    size, squares = len(model.terms), model.unexplained
    path = list(deletions(model.triangle[1:size, 1:size], model.effects[1:size]))
    kept, _ = min(reversed(path), key=lambda left: model.gcv(squares + left[1], len(left[0]) + 1))
    return [model.terms[1 + k] for k in kept]

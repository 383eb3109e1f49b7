"""Adaptive regression splines, after polymars and polyclass in R's polspline."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np
from scipy.special import expit

from plasmode.learners.base import (
    Classifier,
    Learner,
    Regressor,
    require_not_negative,
    require_whole,
)
from plasmode.learners.folds import assign_folds
from plasmode.learners.mars_search import search

KNOTS = 19
# A held-out probability counts as at least 1e-5.
MAX_SURPRISE = -log(1e-5)


@dataclass(eq=False)
class _Mars(Learner):
    max_terms: int | None = None
    degree: int = 2

    def check_settings(self) -> None:
        if self.max_terms is not None:
            require_whole("max_terms", self.max_terms, 1)
        if self.degree not in (1, 2):
            raise ValueError(f"degree must be 1 or 2, not {self.degree!r}")

    def _prepare(self, x: np.ndarray, margin: int) -> np.ndarray:
        """Fix scales and candidate knots, and return the columns."""
        ordered = np.sort(x.T, axis=1)
        self.centre_ = ordered[:, len(x) // 2].copy()
        extent = ordered[:, -1] - ordered[:, 0]
        self.scale_ = np.where(extent > 0, extent, 1.0)
        knots = (_knots(ordered, margin) - self.centre_[:, None]) / self.scale_[:, None]
        self.floors_ = np.full((x.shape[1] + 1, KNOTS + 1), np.inf)
        self.floors_[:, 0], self.floors_[1:, 1:] = -np.inf, knots
        return self._columns(x)

    def _columns(self, x: np.ndarray) -> np.ndarray:
        columns = np.ones((x.shape[1] + 1, len(x)))
        np.subtract(x.T, self.centre_[:, None], out=columns[1:])
        columns[1:] /= self.scale_[:, None]
        return columns

    def _search(
        self, columns: np.ndarray, y: np.ndarray, default_terms: int, min_gain: float, cost: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        limit = int(min(self.max_terms or default_terms, len(y)))
        binary, products = isinstance(self, Classifier), bool(self.degree == 2)
        return search(columns, y, self.floors_, binary, limit, products, min_gain, cost)

    def _basis(self, columns: np.ndarray, terms: np.ndarray) -> np.ndarray:
        factors = np.maximum(columns[terms // (KNOTS + 1)], self.floors_.take(terms)[..., None])
        return factors[:, 0] * factors[:, 1]

    def _keep(self, terms: np.ndarray, coefficients: np.ndarray) -> None:
        used = coefficients != 0
        used[0] = True
        self.terms_, self.coef_ = terms[used], coefficients[used]

    def _predict(self, x: np.ndarray) -> np.ndarray:
        linear = self.coef_ @ self._basis(self._columns(x), self.terms_)
        return expit(linear) if isinstance(self, Classifier) else linear


@dataclass(eq=False)
class MarsRegressor(_Mars, Regressor):
    """Least squares, sized by generalised cross-validation with `penalty` per term."""

    penalty: float = 4.0
    min_gain: float = 0.0

    def check_settings(self) -> None:
        super().check_settings()
        require_not_negative("penalty", self.penalty)
        require_not_negative("min_gain", self.min_gain)

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        n, centre, scale = len(y), np.median(y), np.ptp(y) or 1.0
        terms, models, squares = self._search(
            self._prepare(x, margin=3),
            (y - centre) / scale,
            ceil(min(6 * n ** (1 / 3), n / 4, 100)),
            float(self.min_gain),
            cost=2 * float(self.penalty),
        )
        freedom = 1 - self.penalty * np.arange(1, len(terms) + 1) / n
        allowed = max(int((freedom > 0).sum()), 1)
        best = np.argmin(squares[:allowed] / freedom[:allowed] ** 2) if allowed > 1 else 0
        self._keep(terms, models[best] * scale)
        self.coef_[0] += centre


@dataclass(eq=False)
class MarsClassifier(_Mars, Classifier):
    """Logistic regression, with the cost of a term chosen by held-out misclassification."""

    folds: int = 5
    random_state: int = 0

    def check_settings(self) -> None:
        super().check_settings()
        require_whole("folds", self.folds, 2)

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        columns = self._prepare(x, margin=6)
        limit = min(int(4 * len(y) ** (1 / 3)) + 1, len(y) // 2, 100)
        fold = assign_folds(groups, self.folds, np.random.default_rng(self.random_state), [y])
        cost, trials = log(len(y)), []
        for held_out in fold == np.arange(fold.max() + 1 if fold.any() else 0)[:, None]:
            training = columns.compress(~held_out, axis=1)
            terms, models, deviances = self._search(training, y[~held_out], limit, 0.0, cost)
            logits = models @ self._basis(columns.compress(held_out, axis=1), terms)
            errors = ((logits > 0) != y[held_out]).sum(axis=1)
            surprise = np.logaddexp(0, logits * (1 - 2 * y[held_out])).clip(max=MAX_SURPRISE)
            trials.append((deviances, np.column_stack([errors, surprise.sum(axis=1)])))
        self.penalty_ = _least_error_penalty(trials)
        terms, models, deviances = self._search(columns, y, limit, 0.0, cost)
        self._keep(terms, models[np.count_nonzero(_entry_penalties(deviances) > self.penalty_)])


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

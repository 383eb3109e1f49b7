"""The Super Learner: a convex mix of learners, weighted by cross-validated least squares."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from plasmode.errors import EstimationError, describe, is_machine_fault
from plasmode.learners.folds import assign_folds
from plasmode.learners.library import Candidate
from plasmode.learners.registry import LEARNERS
from plasmode.streams import global_streams, seed_for, stream


@dataclass(frozen=True)
class Task:
    x: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    binary: bool
    seed: int

    def subset(self, rows: np.ndarray, name: int) -> "Task":
        seed = seed_for(self.seed, "fold", name)
        return Task(self.x[rows], self.y[rows], self.groups[rows], self.binary, seed)

    def folds(self, count: int) -> np.ndarray:
        strata = [self.y] if self.binary else []
        return assign_folds(self.groups, count, stream(self.seed, "folds"), strata)


@dataclass(frozen=True)
class Ensemble:
    predictions: np.ndarray
    weights: dict[str, float]
    dropped: dict[str, str]
    """Why each learner that failed did so."""
    fitted: dict[str, Any]


def super_learn(
    library: Sequence[Candidate],
    task: Task,
    new_x: np.ndarray,
    folds: int,
    barred: Mapping[str, str] | None = None,
) -> Ensemble:
    """Fit on the task and predict `new_x`. A learner that fails is dropped, with its reason.

    Those in `barred` are dropped untried, for the reasons given there.
    """
    if not len(task.y):
        raise EstimationError("there are no rows to fit it on")
    dropped = dict(barred or {})
    held_out: dict[str, np.ndarray] = {}
    fitted: dict[str, Any] = {}
    predicted: dict[str, np.ndarray] = {}

    def attempt(candidate: Candidate, training: Task, x: np.ndarray) -> tuple[Any, Any]:
        try:
            return _fit_predict(candidate, training, x)
        except Exception as error:
            if is_machine_fault(error):
                raise
            dropped[candidate.label] = describe(error)
            return None, np.nan

    if len(library) > 1:
        fold_of_row = task.folds(folds)
        held_out = {candidate.label: np.empty(len(task.y)) for candidate in library}
        for fold in range(fold_of_row.max() + 1):
            test = fold_of_row == fold
            training, x = task.subset(~test, fold), task.x[test]
            for candidate in library:
                if candidate.label not in dropped:
                    held_out[candidate.label][test] = attempt(candidate, training, x)[1]

    while alive := [candidate for candidate in library if candidate.label not in dropped]:
        shares = _weigh([held_out[c.label] for c in alive], task.y) if len(alive) > 1 else [1.0]
        # A learner without weight cannot change the answer, so it is not refitted.
        used = [(c, share) for c, share in zip(alive, shares, strict=True) if share > 0]
        for candidate, _ in used:
            if candidate.label not in fitted:
                fitted[candidate.label], predicted[candidate.label] = attempt(
                    candidate, task, new_x
                )
        if not any(candidate.label in dropped for candidate, _ in used):
            weights = {c.label: 0.0 for c in library} | {c.label: float(w) for c, w in used}
            mix = np.sum([share * predicted[c.label] for c, share in used], axis=0)
            return Ensemble(np.clip(mix, 0, 1) if task.binary else mix, weights, dropped, fitted)
    reasons = "; ".join(f"{label}: {reason}" for label, reason in dropped.items())
    raise EstimationError(f"every learner failed ({reasons})")


def _weigh(held_out: list[np.ndarray], y: np.ndarray) -> list[float]:
    from scipy.optimize import nnls

    predictions = np.column_stack(held_out)
    weights = nnls(predictions, y, maxiter=1000)[0]
    if not weights.any():
        # No learner correlates with the target. Take the best rather than predict zero.
        weights[((predictions - y[:, None]) ** 2).sum(axis=0).argmin()] = 1
    return list(weights / weights.sum())


def _fit_predict(candidate: Candidate, task: Task, x: np.ndarray) -> tuple[Any, np.ndarray]:
    if task.binary and task.y.min() == task.y.max():
        raise EstimationError("its training rows hold only one of the two classes")
    seed = seed_for(task.seed, "learner", candidate.name)
    learner = candidate.build(seed)
    _keep_groups_in_own_tuning(learner, task)
    takes_groups = "groups" in signature(learner.fit).parameters
    with nullcontext() if candidate.name in LEARNERS else global_streams(seed):
        learner.fit(task.x, task.y, **({"groups": task.groups} if takes_groups else {}))
    if task.binary and hasattr(learner, "predict_proba"):
        predictions = np.asarray(learner.predict_proba(x), dtype=float)[:, 1]
    else:
        predictions = np.asarray(learner.predict(x), dtype=float).reshape(len(x))
    if not np.isfinite(predictions).all():
        raise EstimationError("it predicted NaN or infinity")
    return learner, np.clip(predictions, 0, 1) if task.binary else predictions


def _keep_groups_in_own_tuning(learner: Any, task: Task) -> None:
    """scikit-learn's self-tuning estimators, such as LassoCV, take their folds through `cv`."""
    count = getattr(learner, "cv", False)
    if count is None or type(count) is int:
        fold = task.folds(count or 5)
        splits = [(fold != k).nonzero() + (fold == k).nonzero() for k in range(fold.max() + 1)]
        learner.set_params(cv=splits)

"""Cross-fitting: the propensities and outcome predictions that estimators are built from."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.linear.effect import TOO_MANY_TERMS, UNIDENTIFIED
from plasmode.estimators.sample import Sample
from plasmode.estimators.splitting import split
from plasmode.estimators.workspace import Workspace
from plasmode.learners import library as libraries
from plasmode.learners.regression import Regression, undetermined
from plasmode.learners.super_learner import Ensemble, Task, super_learn
from plasmode.streams import seed_for, stream

if TYPE_CHECKING:
    from plasmode.estimators.nuisance import NuisanceMethod

Role = Literal["treatment", "outcome"]
LONE_GLM = libraries.canonical("glm")
_IN_ARM = ("among the untreated", "among the treated")


class Nuisance(NamedTuple):
    predictions: np.ndarray
    """One per row for the treatment; for the outcome, columns for untreated and treated."""
    regression: Regression | None
    """The fit itself, when it is one GLM on all rows and so has a sandwich variance."""


class Fits:
    """One repeat's split of the sample, and the models fitted on it."""

    def __init__(self, method: "NuisanceMethod", sample: Sample, workspace: Workspace, repeat: int):
        self.method, self.sample, self.workspace = method, sample, workspace
        self.diagnostics: dict[str, list[float]] = defaultdict(list)
        self._names = (sample.seed, sample.replicate, method.crossfit, repeat)
        self._groups = sample.copies if method.fold_by == "source" else np.arange(len(sample.rows))
        strata = [sample.treatment, sample.outcome] if sample.binary else [sample.treatment]
        rng = stream(*self._names, "split")
        self.parts = split(method.crossfit, method.splits, self._groups, strata, rng)

    @property
    def blocks(self) -> list[np.ndarray]:
        """The sets of rows within which an estimator is solved."""
        if self.method.crossfit == "double":
            return [part.rows for part in self.parts]
        return [np.arange(len(self._groups))]

    def predict(self, role: Role, markers: bool = False, by_arm: bool = False) -> Nuisance:
        """`markers` adds the surrogates to the features; `by_arm` fits the outcome in each arm."""
        method = self.method
        library = method.library_for(role)
        settings = (method.folds, method.splits, method.features, method.fold_by, markers, by_arm)
        key = (role, json.dumps(library, sort_keys=True, default=str), *settings, *self._names)
        predictions, ensembles = self.workspace.share(key, lambda: self._fit(role, markers, by_arm))
        model = f"{role} with markers" if markers else role
        for ensemble in ensembles if len(library) > 1 else ():
            for label, weight in ensemble.weights.items():
                self.diagnostics[f"weight/{model}/{label}"].append(weight)
                self.diagnostics[f"dropped/{model}/{label}"].append(label in ensemble.dropped)
        parametric = library == LONE_GLM and method.crossfit == "none" and not by_arm
        return Nuisance(predictions, ensembles[0].fitted["glm"].regression_ if parametric else None)

    def _fit(self, role: Role, markers: bool, by_arm: bool) -> tuple[np.ndarray, list[Ensemble]]:
        sample, kind = self.sample, self.method.features
        if role == "treatment":
            x = sample.treatment_features(kind)
            model = _Model(role, (), x, [x])
        else:
            x, *worlds = sample.outcome_features(kind)
            model = _Model(role, (), x, worlds)
        if markers:
            surrogates = sample.surrogates
            x, *worlds = (np.hstack([x, surrogates]) for x in (model.x, *model.worlds))
            model = _Model(role, ("with markers",), x, worlds)
        fits = [self._cross_fit(each) for each in (model.by_arm() if by_arm else [model])]
        predictions = np.hstack([predictions for predictions, _ in fits])
        ensembles = [ensemble for _, own in fits for ensemble in own]
        if role == "outcome":
            return predictions, ensembles
        lone_glm = self.method.library_for(role) == LONE_GLM
        if lone_glm and np.abs(predictions[:, 0] - sample.treatment).max() < 0.5:
            raise EstimationError("the treatment model separates the arms, so they do not overlap")
        return predictions[:, 0], ensembles

    def _cross_fit(self, model: "_Model") -> tuple[np.ndarray, list[Ensemble]]:
        method, sample, role, worlds = self.method, self.sample, model.role, model.worlds
        y = sample.treatment if role == "treatment" else sample.outcome
        binary = role == "treatment" or sample.binary
        learners = method.candidates(role, sample.binary)
        predictions, ensembles = np.empty((len(y), len(worlds))), []
        for number, part in enumerate(self.parts):
            train, seed = getattr(part, role), seed_for(*self._names, number, role, *model.variant)
            train = train if model.arm is None else train[sample.treatment[train] == model.arm]
            task = Task(model.x[train], y[train], self._groups[train], binary, seed)
            new_x = np.vstack([world[part.rows] for world in worlds])
            barred = _saturated(learners, task) if model.variant else {}
            try:
                ensemble = super_learn(learners, task, new_x, method.folds, barred)
            except EstimationError as error:
                name = " ".join((role, "model", *model.variant))
                raise EstimationError(f"{name}: {error}") from None
            if method.library_for(role) == LONE_GLM and len(worlds) == 2:
                change = worlds[1][train] - worlds[0][train]
                require_identified(ensemble.fitted["glm"].regression_, task.x, change)
            predictions[part.rows] = ensemble.predictions.reshape(len(worlds), -1).T
            # Forests are large, and only a GLM is looked at again.
            glm = {label: fit for label, fit in ensemble.fitted.items() if label == "glm"}
            ensembles.append(Ensemble(np.empty(0), ensemble.weights, ensemble.dropped, glm))
        return predictions, ensembles


class _Model(NamedTuple):
    role: Role
    variant: tuple[str, ...]
    """How it differs from the role's plain model, in words that also name its random stream."""
    x: np.ndarray
    worlds: list[np.ndarray]
    """The features to predict at."""
    arm: int | None = None

    def by_arm(self) -> Iterator["_Model"]:
        for arm, (words, world) in enumerate(zip(_IN_ARM, self.worlds, strict=True)):
            x = world[:, (world != world[0]).any(axis=0)]
            yield _Model(self.role, (*self.variant, words), x, [x], arm)


def record_diagnostics(repeats: Sequence[Fits]) -> None:
    for name in repeats[0].diagnostics:
        values = [value for fits in repeats for value in fits.diagnostics[name]]
        total = sum(values) if name.startswith("dropped/") else sum(values) / len(values)
        repeats[0].workspace.diagnostics.setdefault(name, float(total))


def _saturated(learners: Sequence[libraries.Candidate], task: Task) -> dict[str, str]:
    """With many markers or a small arm, a GLM would fit the first few columns exactly."""
    rows, columns = task.x.shape
    reason = f"{rows} rows are too few for {columns} columns without a penalty"
    return {c.label: reason for c in learners if c.name == "glm" and rows <= columns + 1}


def require_identified(fit: Regression, x: np.ndarray, change: np.ndarray) -> None:
    """An ensemble can outvote such a fit. Alone, it gives an arbitrary effect and a tiny SE."""
    if len(x) / 2 < len(fit.kept) + 1 >= len(np.unique(x, axis=0)):
        raise EstimationError(TOO_MANY_TERMS)
    if len(undetermined(fit, x, change)):
        raise EstimationError(UNIDENTIFIED)

"""Cross-fitting: the propensities and outcome predictions that estimators are built from."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from plasmode.errors import EstimationError
from plasmode.estimators.arms import Arms, contrast
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Features, Sample
from plasmode.estimators.splitting import Crossfit, split
from plasmode.estimators.workspace import Workspace
from plasmode.learners import library as libraries
from plasmode.learners.regression import Regression, undetermined
from plasmode.learners.super_learner import Ensemble, Task, super_learn
from plasmode.learners.warm_up import warm_up
from plasmode.streams import seed_for, stream

Role = Literal["treatment", "outcome"]
Library = Annotated[libraries.Library, BeforeValidator(libraries.canonical)]
_GLM = libraries.canonical("glm")


class Nuisance(NamedTuple):
    predictions: np.ndarray
    """One per row for the treatment; for the outcome, columns for untreated and treated."""
    regression: Regression | None
    """The fit itself, when it is one GLM on all rows and so has a sandwich variance."""


class NuisanceMethod(Method):
    """A method built on fitted models. A subclass turns one repeat's fits into arm means."""

    roles: ClassVar[tuple[Role, ...]] = ("treatment", "outcome")

    library: Library = _GLM
    treatment_library: Library | None = None
    outcome_library: Library | None = None
    crossfit: Crossfit = "none"
    folds: int = Field(5, ge=2, le=100)
    splits: int = Field(5, ge=2, le=100)
    repeats: int = Field(
        default_factory=lambda given: 5 if given.get("crossfit") == "double" else 1, ge=1, le=1000
    )
    features: Features = "design"
    fold_by: Literal["source", "row"] = "source"

    def arms(self, fits: "Fits", among_treated: bool) -> Sequence[Arms]:
        raise NotImplementedError

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        repeats = [Fits(self, sample, workspace, repeat) for repeat in range(self.repeats)]
        arms = [self.arms(fits, among_treated=estimand == "att") for fits in repeats]
        for name in repeats[0].diagnostics:
            values = [value for fits in repeats for value in fits.diagnostics[name]]
            total = sum(values) if name.startswith("dropped/") else sum(values) / len(values)
            workspace.diagnostics.setdefault(name, float(total))
        return contrast(sample, estimand, arms)

    @model_validator(mode="after")
    def _splitting_is_coherent(self) -> Self:
        if self.crossfit == "none" and self.repeats > 1:
            raise ValueError("repeats needs crossfit: kfold or double")
        if self.crossfit != "kfold" and self.splits != type(self).model_fields["splits"].default:
            raise ValueError("splits needs crossfit: kfold")
        return self

    def library_for(self, role: Role) -> libraries.Library:
        own = self.treatment_library if role == "treatment" else self.outcome_library
        return own or self.library

    def candidates(self, role: Role, binary: bool) -> list[libraries.Candidate]:
        return libraries.candidates(self.library_for(role), binary or role == "treatment")

    def learners(self, binary: bool) -> Sequence[libraries.Candidate]:
        return [learner for role in self.roles for learner in self.candidates(role, binary)]

    def check(self, binary: bool) -> None:
        super().check(binary)
        for role in self.roles:
            for candidate in self.candidates(role, binary):
                libraries.check(candidate, binary or role == "treatment")

    def describe(self) -> str:
        names = {r: ", ".join(c.label for c in self.candidates(r, False)) for r in self.roles}
        learners = "; ".join(f"{labels} for the {role}" for role, labels in names.items())
        if len(set(names.values())) == 1:
            learners = names[self.roles[0]]
        splitting = {"kfold": f", {self.splits}-fold cross-fit", "double": ", double cross-fit"}
        repeats = f", {self.repeats} repeats" if self.repeats > 1 else ""
        return f"{super().describe()} with {learners}{splitting.get(self.crossfit, '')}{repeats}"

    def shares(self) -> Any:
        keys = {"library", "crossfit", "folds", "splits", "features", "fold_by"}
        return self.model_dump(mode="json", include=keys)

    def cost(self, binary: bool) -> float:
        passes = self.repeats * (self.splits - 1 if self.crossfit == "kfold" else 1)
        costs = [[learner.cost for learner in self.candidates(r, binary)] for r in self.roles]
        return passes * sum(sum(each) * (self.folds if len(each) > 1 else 1) for each in costs)

    def warm_up(self, sample: Sample) -> None:
        sample.source.treatment_features(self.features)
        sample.source.outcome_features(self.features)
        learners = self.learners(sample.binary)
        for learner in learners:
            warm_up(learner.path)
        if len(learners) > len(self.roles):
            import scipy.optimize  # noqa: F401


class Fits:
    """One repeat's split of the sample, and the models fitted on it."""

    def __init__(self, method: NuisanceMethod, sample: Sample, workspace: Workspace, repeat: int):
        self.method, self.sample, self.workspace = method, sample, workspace
        self.diagnostics: dict[str, list[float]] = defaultdict(list)
        self._names = (sample.seed, sample.replicate, method.crossfit, repeat)
        self._groups = sample.copies if method.fold_by == "source" else np.arange(len(sample.rows))
        strata = [sample.treatment, sample.outcome] if sample.binary else [sample.treatment]
        rng = stream(*self._names, "split")
        self._parts = split(method.crossfit, method.splits, self._groups, strata, rng)

    @property
    def blocks(self) -> list[np.ndarray]:
        """The sets of rows within which an estimator is solved."""
        if self.method.crossfit == "double":
            return [part.rows for part in self._parts]
        return [np.arange(len(self._groups))]

    def predict(self, role: Role) -> Nuisance:
        method = self.method
        library = method.library_for(role)
        settings = (method.folds, method.splits, method.features, method.fold_by)
        key = (role, json.dumps(library, sort_keys=True, default=str), *settings, *self._names)
        predictions, ensembles = self.workspace.share(key, lambda: self._fit(role))
        for ensemble in ensembles if len(library) > 1 else ():
            for label, weight in ensemble.weights.items():
                self.diagnostics[f"weight/{role}/{label}"].append(weight)
                self.diagnostics[f"dropped/{role}/{label}"].append(label in ensemble.dropped)
        parametric = library == _GLM and method.crossfit == "none"
        return Nuisance(predictions, ensembles[0].fitted["glm"].regression_ if parametric else None)

    def _fit(self, role: Role) -> tuple[np.ndarray, list[Ensemble]]:
        method, sample = self.method, self.sample
        if role == "treatment":
            x = sample.treatment_features(method.features)
            y, binary, worlds = sample.treatment, True, [x]
        else:
            x, *worlds = sample.outcome_features(method.features)
            y, binary = sample.outcome, sample.binary
        learners = method.candidates(role, sample.binary)
        lone_glm = method.library_for(role) == _GLM
        predictions, ensembles = np.empty((len(y), len(worlds))), []
        for number, part in enumerate(self._parts):
            train, seed = getattr(part, role), seed_for(*self._names, number, role)
            task = Task(x[train], y[train], self._groups[train], binary, seed)
            new_x = np.vstack([world[part.rows] for world in worlds])
            try:
                ensemble = super_learn(learners, task, new_x, method.folds)
            except EstimationError as error:
                raise EstimationError(f"{role} model: {error}") from None
            if lone_glm and role == "outcome":
                change = worlds[1][train] - worlds[0][train]
                _require_identified(ensemble.fitted["glm"].regression_, task.x, change)
            predictions[part.rows] = ensemble.predictions.reshape(len(worlds), -1).T
            # Forests are large, and only a GLM is looked at again.
            glm = {label: fit for label, fit in ensemble.fitted.items() if label == "glm"}
            ensembles.append(Ensemble(np.empty(0), ensemble.weights, ensemble.dropped, glm))
        if role == "outcome":
            return predictions, ensembles
        if lone_glm and np.abs(predictions[:, 0] - y).max() < 0.5:
            raise EstimationError("the treatment model separates the arms, so they do not overlap")
        return predictions[:, 0], ensembles


def _require_identified(fit: Regression, x: np.ndarray, change: np.ndarray) -> None:
    """An ensemble can outvote such a fit. Alone, it gives an arbitrary effect and a tiny SE."""
    if len(x) / 2 < len(fit.kept) + 1 >= len(np.unique(x, axis=0)):
        raise EstimationError("the outcome model has as many terms as there are people to fit it")
    if len(undetermined(fit, x, change)):
        raise EstimationError(
            "the outcome model cannot tell the treatment's effect from its other terms: one "
            "restates the treatment, or a level that interacts with it has only one arm"
        )

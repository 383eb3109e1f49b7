"""The settings of the methods that are built on fitted models."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from plasmode.estimators.arms import Arms, contrast
from plasmode.estimators.fits import LONE_GLM, Fits, Role, record_diagnostics
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Features, Sample
from plasmode.estimators.splitting import Crossfit
from plasmode.estimators.workspace import Workspace
from plasmode.learners import library as libraries
from plasmode.learners.warm_up import warm_up_for

Library = Annotated[libraries.Library, BeforeValidator(libraries.canonical)]


class NuisanceMethod(Method):
    """A method built on fitted models. A subclass turns one repeat's fits into arm means."""

    roles: ClassVar[tuple[Role, ...]] = ("treatment", "outcome")

    library: Library = LONE_GLM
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

    def arms(self, fits: Fits, among_treated: bool) -> Sequence[Arms]:
        raise NotImplementedError

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        repeats = [Fits(self, sample, workspace, repeat) for repeat in range(self.repeats)]
        arms = [self.arms(fits, among_treated=estimand == "att") for fits in repeats]
        record_diagnostics(repeats)
        return contrast(sample, estimand, arms, [fits.blocks for fits in repeats])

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
        widths = {
            "treatment": sample.source.treatment_features(self.features).shape[1],
            "outcome": sample.source.outcome_features(self.features)[0].shape[1],
        }
        for role in self.roles:
            for candidate in self.candidates(role, sample.binary):
                warm_up_for(candidate, widths[role])
        if len(self.learners(sample.binary)) > len(self.roles):
            import scipy.optimize  # noqa: F401

"""What every estimator is: its settings, and a way from a sample to an estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from plasmode.errors import InputError, suggestion
from plasmode.estimands import ESTIMANDS
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace
from plasmode.learners.library import Candidate
from plasmode.study.section import Section

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    estimate: float
    se: float | None = None
    """None where no theory gives one."""
    diagnostics: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)

    @property
    def lower(self) -> float | None:
        return None if self.se is None else self.estimate - _Z * self.se

    @property
    def upper(self) -> float | None:
        return None if self.se is None else self.estimate + _Z * self.se


def _names(given: Any) -> Any:
    names = [given] if isinstance(given, str) else given
    return sorted(set(map(str, names))) if isinstance(names, list | tuple) else names


class Method(Section):
    """A subclass's fields are its keys in the study file. Only `estimate` must be written."""

    sibling_keys = ("method", "replicates", "scenarios", "time_limit")
    title: ClassVar[str] = ""
    control: ClassVar[bool] = False
    """A control checks the simulation itself, and never competes."""
    sees_truth: ClassVar[bool] = False

    estimand: Annotated[list[str], BeforeValidator(_names)] = Field(["ate"], min_length=1)

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        raise NotImplementedError

    def check(self, binary: bool) -> None:
        """Raise InputError if these settings cannot work with this kind of outcome."""
        for name in self.estimand:
            if name not in ESTIMANDS:
                raise InputError(f"unknown estimand '{name}'. {suggestion(name, ESTIMANDS)}")
            if ESTIMANDS[name].risks and not binary:
                raise InputError(f"the estimand '{name}' needs a binary outcome")

    def describe(self) -> str:
        return self.title or type(self).__name__

    def learners(self, binary: bool) -> Sequence[Candidate]:
        return ()

    def shares(self) -> Any:
        """Estimators that agree on this are packed into one job."""
        return "control" if self.control else [type(self).__name__, self.model_dump(mode="json")]

    def cost(self, binary: bool) -> float:
        """Rough CPU seconds for a sample of a million values, for sizing cluster jobs."""
        return 0.01 if self.control else 100.0

    def warm_up(self, sample: Sample) -> None:
        """Do what a study pays for once, such as imports, before the clock starts."""

"""What every estimator is: its settings, and a way from a sample to an estimate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field
from scipy.special import stdtrit

from plasmode.cohort.roles import Roles
from plasmode.errors import InputError, suggestion
from plasmode.estimands import CONTRASTS, ESTIMANDS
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
    df: int | None = field(default=None, repr=False)
    """For a t interval rather than a normal one."""
    caution: str = field(default="", repr=False)
    """Why the estimate, though finite, is in doubt."""
    among: np.ndarray | None = field(default=None, repr=False, compare=False)
    """The rows that the estimate is about, for an estimand with a truth in each replicate."""

    @property
    def lower(self) -> float | None:
        return None if self.se is None else self.estimate - self._critical * self.se

    @property
    def upper(self) -> float | None:
        return None if self.se is None else self.estimate + self._critical * self.se

    @property
    def _critical(self) -> float:
        return _Z if self.df is None else float(stdtrit(self.df, 0.975))


def _names(given: Any) -> Any:
    names = [given] if isinstance(given, str) else given
    return sorted(set(map(str, names))) if isinstance(names, list | tuple) else names


EstimandNames = Annotated[list[str], BeforeValidator(_names), Field(min_length=1)]


class Method(Section):
    """A subclass's fields are its keys in the study file. Only `estimate` must be written."""

    sibling_keys = ("method", "replicates", "scenarios", "time_limit", "observed_only")
    title: ClassVar[str] = ""
    control: ClassVar[bool] = False
    """A control checks the simulation itself, and never competes."""
    sees_truth: ClassVar[bool] = False
    offers: ClassVar[tuple[str, ...]] = tuple(CONTRASTS)
    """The estimands that it can give."""
    needs: ClassVar[tuple[str, ...]] = ()
    """The roles that some column must have: instrument, cluster or surrogates."""

    estimand: EstimandNames = Field(default=["ate"])

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        raise NotImplementedError

    def estimands(self, binary: bool) -> list[str]:
        return self.estimand

    def check(self, binary: bool) -> None:
        """Raise InputError if these settings cannot work with this kind of outcome."""
        for name in self.estimands(binary):
            if name not in ESTIMANDS:
                raise InputError(f"unknown estimand '{name}'. {suggestion(name, self.offers)}")
            if name not in self.offers:
                raise InputError(f"this method gives {', '.join(self.offers)}, but not '{name}'")
            if ESTIMANDS[name].binary and not binary:
                raise InputError(f"the estimand '{name}' needs a binary outcome")

    def check_scenario(self, roles: Roles, binary: bool, truths: Collection[str] | None) -> None:
        """Raise InputError unless it has the columns it needs, and any `truths` can score it."""
        for role in self.needs:
            if not getattr(roles, role):
                raise InputError(f"this method needs data.{role}, which names the column")
        for name in self.estimands(binary):
            estimand = ESTIMANDS[name]
            if truths is not None and name not in truths and not estimand.per_replicate:
                others = ", ".join(
                    other
                    for other in self.offers
                    if other in truths or ESTIMANDS[other].per_replicate
                )
                raise InputError(
                    f"'{name}' has no true value here: it needs {estimand.needs}."
                    + (f" Change the scenario, or set estimand to: {others}." if others else "")
                )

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

"""What every generator is: its settings, a population with an exact truth, and draws from it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from plasmode.cohort.roles import Roles
from plasmode.study.section import Section

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort

ROW, CLUSTER, TREATMENT, OUTCOME = "row", "cluster", "treatment", "outcome"
TRUE_MODELS = ["propensity", "mean_untreated", "mean_treated"]
COVARIATE_PREFIX = "x."
_EXTREME_SCORE = 0.025
_TOLERATED_SHARE = 0.05


@dataclass(frozen=True)
class Population:
    table: pd.DataFrame
    """What drawing needs. With a cohort: one row for each of its rows, with `TRUE_MODELS`."""
    rows: int
    """In one draw; on average, if draws vary."""
    binary: bool
    truth: dict[str, float]
    method: str
    """A sentence or two for the report."""
    models: dict[str, str]
    treatment_assignment: str = "redrawn"
    coefficients: dict[str, dict[str, float]] = field(default_factory=dict)
    overlap: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    real_propensity: np.ndarray | None = None
    marker_shifts: list[float] = field(default_factory=list)
    """What treatment adds to each of the cohort's surrogates."""


class Generator(Section):
    """A subclass's fields are the keys of a scenario's `simulate` section."""

    sibling_keys = ("generator",)
    resamples_cohort: ClassVar[bool]
    packages: ClassVar[tuple[str, ...]] = ()
    """Other projects' packages whose version can change its draws."""

    def default_models(self) -> dict[str, str]:
        """The formulas that estimators use where the scenario gives none."""
        return {}

    def columns(self) -> list[str]:
        """With no cohort: the names of the treatment, the outcome, then its other columns."""
        return []

    def roles(self) -> Roles:
        """With no cohort: which of those are an instrument, a cluster or surrogates."""
        return Roles()

    def fit(self, cohort: "Cohort | Any", seed: int) -> Population:
        raise NotImplementedError

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        """`TREATMENT` and `OUTCOME`, with either `ROW`, or the covariates and `TRUE_MODELS`.

        With `ROW`, `CLUSTER` tells a cluster's copies apart; `TRUE_MODELS` replace the table's.
        """
        raise NotImplementedError


def describe_overlap(propensity: np.ndarray) -> tuple[dict[str, float], list[str]]:
    """The spread of the true propensities, and a caution if it is too wide."""
    extreme = float(np.mean(np.minimum(propensity, 1 - propensity) < _EXTREME_SCORE))
    low, median, high = np.percentile(propensity, [1, 50, 99]).tolist()
    summary = {"mean": float(propensity.mean()), "p01": low, "median": median, "p99": high}
    caution = (
        f"Poor overlap: {extreme:.0%} of true propensities lie outside "
        f"[{_EXTREME_SCORE}, {1 - _EXTREME_SCORE}], so estimates rest on a few large weights "
        "or on extrapolation."
    )
    return summary | {"share_extreme": extreme}, [caution] if extreme > _TOLERATED_SHARE else []

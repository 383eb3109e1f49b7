"""What every generator is: its settings, a population with an exact truth, and draws from it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from plasmode.estimands import ESTIMANDS
from plasmode.study.section import Section

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort

ROW, TREATMENT, OUTCOME = "row", "treatment", "outcome"
TRUE_MODELS = ["propensity", "mean_untreated", "mean_treated"]
COVARIATE_PREFIX = "x."
_EXTREME_SCORE = 0.025
_TOLERATED_SHARE = 0.05


@dataclass(frozen=True)
class Population:
    table: pd.DataFrame
    """What drawing needs. With a cohort: one row for each of its rows, with `TRUE_MODELS`."""
    rows: int
    """In one draw."""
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
        """With no cohort: the names of the treatment, the outcome, then the covariates."""
        return []

    def fit(self, cohort: "Cohort | Any", seed: int) -> Population:
        raise NotImplementedError

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        """`TREATMENT` and `OUTCOME`, with either `ROW`, or the covariates and `TRUE_MODELS`."""
        raise NotImplementedError


def exact_truth(
    untreated: np.ndarray, treated: np.ndarray, chance_treated: np.ndarray, binary: bool
) -> dict[str, float]:
    truth = {}
    for name, estimand in ESTIMANDS.items():
        weights = chance_treated if estimand.among_treated else None
        if estimand.risks is None:
            # Averaging differences, not differencing averages, keeps a constant effect exact.
            truth[name] = float(f"{np.average(treated - untreated, weights=weights):.14g}")
        elif binary:
            means = (float(np.average(arm, weights=weights)) for arm in (untreated, treated))
            truth[name] = estimand.contrast(*means)
    return truth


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

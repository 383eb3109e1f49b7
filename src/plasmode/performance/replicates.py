"""The table of estimates, cut into each estimator's record in each scenario."""

from dataclasses import dataclass, replace
from math import ceil, nan
from typing import Self

import numpy as np
import pandas as pd

CELL = ["scenario", "estimator", "estimand"]
FEWEST_REPLICATES = 20
WILD_DRAWS, WILD_SHARE = 0.05, 0.75
"""For normal errors, the largest 5% hold 28% of the squared error."""
_NUMBERS = ("estimate", "se", "lower", "upper", "truth", "seconds")

CellKey = tuple[str, str, str]


@dataclass(frozen=True)
class Replicates:
    """The arrays hold the replicates that gave an estimate, in order of their number."""

    attempts: int
    number: np.ndarray
    flagged: np.ndarray
    estimate: np.ndarray
    se: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    truth: np.ndarray
    seconds: np.ndarray

    @property
    def error(self) -> np.ndarray:
        return self.estimate - self.truth

    @property
    def has_interval(self) -> np.ndarray:
        return ~(np.isnan(self.lower) | np.isnan(self.upper))

    @property
    def is_wild(self) -> bool:
        """Whether a few draws decide the mean squared error."""
        if len(self.estimate) < FEWEST_REPLICATES:
            return False
        squares = np.sort(np.abs(self.error).clip(max=1e100)) ** 2
        return bool(squares[-ceil(WILD_DRAWS * len(squares)) :].sum() > WILD_SHARE * squares.sum())

    def covers(self, target: np.ndarray | float) -> np.ndarray:
        """One entry for each replicate that has an interval."""
        return ((self.lower <= target) & (target <= self.upper))[self.has_interval]

    def against(self, truth: float) -> Self:
        return replace(self, truth=np.full(len(self.truth), truth))

    def only(self, chosen: np.ndarray | slice) -> Self:
        arrays = ("number", "flagged", *_NUMBERS)
        return replace(self, **{name: getattr(self, name)[chosen] for name in arrays})


NOT_RUN = Replicates(0, np.empty(0, int), np.empty(0, bool), *(np.empty(0) for _ in _NUMBERS))


def by_cell(estimates: pd.DataFrame) -> dict[CellKey, Replicates]:
    """By scenario, estimator and estimand, in order of first appearance."""
    number, usable = estimates["replicate"].to_numpy(), succeeded(estimates)
    numbers = (estimates[name].to_numpy(float, na_value=nan) for name in _NUMBERS)
    everything = Replicates(0, number, flagged(estimates), *numbers)
    groups = estimates.groupby(CELL, sort=False, observed=True).indices
    cells = {}
    for cell, places in sorted(groups.items(), key=lambda item: item[1][0]):
        kept = places[usable[places]]
        ordered = kept[np.argsort(number[kept], kind="stable")]
        cells[cell] = replace(everything.only(ordered), attempts=len(places))
    return cells


def succeeded(estimates: pd.DataFrame) -> np.ndarray:
    """Which rows hold an estimate."""
    finite = np.isfinite(estimates["estimate"].to_numpy(float, na_value=nan))
    return finite & (estimates["status"] == "ok").to_numpy(bool)


def flagged(estimates: pd.DataFrame) -> np.ndarray:
    """Which rows hold an estimate that its estimator doubts."""
    message = estimates["message"]
    return succeeded(estimates) & (message.notna() & (message != "")).to_numpy(bool)

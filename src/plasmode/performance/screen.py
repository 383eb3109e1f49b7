"""The verdict's first step: does an estimator give an answer, and do its intervals cover?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc, betaincinv

from plasmode.performance.replicates import FEWEST_REPLICATES

ALPHA = 0.05
FEWEST_TO_CONFIRM = 100


@dataclass(frozen=True)
class Limit:
    """How often a fault may occur."""

    expected: float
    tolerated: float
    ceiling: float

    def broken(self, faults: int, trials: int, alpha: float) -> bool:
        """The rate is past what is tolerated, and chance cannot explain its excess."""
        return faults > self.tolerated * trials and bdtrc(faults - 1, trials, self.expected) < alpha


FAILURES = Limit(expected=0.01, tolerated=0.05, ceiling=0.10)
MISSES = Limit(expected=0.05, tolerated=0.075, ceiling=0.10)


@dataclass(frozen=True)
class Cell:
    """One estimator's record in one scenario."""

    attempts: int
    replicates: np.ndarray
    """The numbers of the replicates that gave an estimate; `errors` is in the same order."""
    errors: np.ndarray
    intervals: int
    misses: int
    seconds: float


def fewest_attempts(cells: dict[str, Cell]) -> int:
    return min(cell.attempts for cell in cells.values())


def screen(cells: dict[str, Cell], rivals: int, longest_run: int) -> dict[str, Any]:
    """Judge one of `rivals` estimators by its worst scenario; one of them made `longest_run` tries.

    The status is `inadequate`, `too_few`, `no_interval`, `unconfirmed` or `adequate`.
    """
    gives_intervals = any(cell.intervals for cell in cells.values())
    # From an estimator that gives intervals, an estimate without one is a failure too.
    failures = {
        name: (c.attempts - (c.intervals if gives_intervals else len(c.errors)), c.attempts)
        for name, c in cells.items()
    }
    misses = {name: (c.misses, c.intervals) for name, c in cells.items() if c.intervals}
    checks = [("failure_rate", FAILURES, failures), ("coverage", MISSES, misses)]

    # Any one test can reject an estimator, but every test must agree to confirm it.
    to_reject, to_confirm = ALPHA / (rivals * len(cells) * len(checks)), ALPHA / rivals
    broken = {
        measure: {n: f / t for n, (f, t) in counts.items() if limit.broken(f, t, to_reject)}
        for measure, limit, counts in checks
    }
    ruled_out_in = [name for name in cells if any(name in rates for rates in broken.values())]
    for measure, rates in broken.items():
        if rates:
            return _finding("inadequate", measure, rates) | {"ruled_out_in": ruled_out_in}
    scarcest = min(cells, key=lambda name: len(cells[name].errors))
    count = len(cells[scarcest].errors)
    scarcity = {"measure": "replicates", "scenario": scarcest, "value": count}
    # A short run is hard to rule out or to beat, so beside a long one it would win by default.
    is_short = fewest_attempts(cells) < min(FEWEST_TO_CONFIRM, longest_run / 2)
    if count < FEWEST_REPLICATES or is_short:
        return {"status": "too_few"} | scarcity
    if not gives_intervals:
        return {"status": "no_interval"}
    for measure, limit, counts in reversed(checks):
        bounds = {name: _upper_bound(*count, to_confirm) for name, count in counts.items()}
        if max(bounds.values()) > limit.ceiling:
            return _finding("unconfirmed", measure, bounds)
    if count < FEWEST_TO_CONFIRM:
        return {"status": "unconfirmed"} | scarcity
    return {"status": "adequate"}


def _upper_bound(faults: int, trials: int, alpha: float) -> float:
    """Clopper and Pearson's exact one-sided bound."""
    return float(betaincinv(faults + 1, trials - faults, 1 - alpha)) if faults < trials else 1.0


def _finding(status: str, measure: str, rates: dict[str, float]) -> dict[str, Any]:
    worst = max(rates, key=rates.__getitem__)
    value = 1 - rates[worst] if measure == "coverage" else rates[worst]
    return {"status": status, "measure": measure, "scenario": worst, "value": value}

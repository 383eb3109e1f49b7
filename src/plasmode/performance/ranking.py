"""The verdict's second step: error compared in pairs on shared replicates, at its worst.

Scenarios differ in scale, so an estimator's *regret* in one is the log of its criterion (RMSE, or
median absolute error) less that of the best there. Its worst regret over scenarios ranks it.
"""

from functools import lru_cache
from itertools import combinations
from math import log

import numpy as np
from scipy.special import ndtri, stdtrit

from plasmode.performance.replicates import FEWEST_REPLICATES
from plasmode.performance.screen import ALPHA, Cell
from plasmode.streams import stream

NEGLIGIBLE = log(1.01)
POWER = 0.8
_LARGEST_SHARE = 0.9
_RESAMPLES = 200
_STUDY_SIZES = [step * 10**power for power in range(4) for step in (15, 20, 30, 50, 70, 100)]
MOST_REPLICATES = _STUDY_SIZES[-1]


class Ranking:
    """Pairwise log ratios of the criterion, in arrays indexed by scenario, estimator and rival."""

    def __init__(self, cells: dict[str, dict[str, Cell]], criterion: str = "rmse") -> None:
        self.names = list(cells)
        scenarios = list(cells[self.names[0]])
        shape = (len(scenarios), len(cells), len(cells))
        self._gap, self._spread = np.zeros(shape), np.zeros(shape)
        self._shared = np.full(shape, FEWEST_REPLICATES)
        pairs = list(combinations(range(len(cells)), 2))
        for s, scenario in enumerate(scenarios):
            for a, b in pairs:
                first, second = (cells[self.names[i]][scenario] for i in (a, b))
                gap, spread, shared = _pair(first, second, criterion)
                self._gap[s, a, b], self._gap[s, b, a] = gap, -gap
                self._spread[s, a, b] = self._spread[s, b, a] = spread
                self._shared[s, a, b] = self._shared[s, b, a] = shared
        self._level = 1 - ALPHA / (2 * max(len(pairs), 1) * len(scenarios))
        # Differences of squared normal errors have kurtosis 9, which quarters the usual freedom.
        critical = stdtrit(self._shared / 4, self._level)
        self._regret = self._gap.max(axis=(0, 2))
        self._beaten = self._beaten_by(critical * self._spread / self._shared**0.5)

    def relative(self, name: str) -> float:
        """Its criterion over the best one's, in its worst scenario."""
        return float(np.exp(self._regret[self.names.index(name)]))

    def tied(self) -> list[str]:
        """Those that no rival beats, best first."""
        # Pairs that share different replicates can beat each other in a circle.
        defeats = self._beaten.sum(axis=1)
        order = np.argsort(self._regret, kind="stable")
        return [self.names[i] for i in order if defeats[i] == defeats.min()]

    def beats(self, winner: str, loser: str) -> bool:
        return bool(self._beaten[self.names.index(loser), self.names.index(winner)])

    def replicates_to_separate(self, winner: str, loser: str) -> int | None:
        """The study size at which today's gaps would very probably show; None if none would."""
        a, b = self.names.index(loser), self.names.index(winner)
        reach = (ndtri(self._level) + ndtri(POWER)) * self._spread
        for size in _STUDY_SIZES:
            if size > self._shared[:, a, b].min() and self._beaten_by(reach / size**0.5)[a, b]:
                return size
        return None

    def _beaten_by(self, margin: np.ndarray) -> np.ndarray:
        """Whether each estimator's worst regret surely exceeds each rival's.

        It does if, in every scenario, the rival is surely the better of the two, or the rival's
        regret there is surely below the estimator's worst.
        """
        lowest, highest = self._gap - margin, self._gap + margin
        worst_at_least = lowest.max(axis=(0, 2))[None, :, None]
        rival_at_most = highest.max(axis=2)[:, None, :]
        sure = ((lowest > 0) | (worst_at_least > rival_at_most)).all(axis=0)
        return sure & (self._regret[:, None] - self._regret[None, :] > NEGLIGIBLE)


def _pair(first: Cell, second: Cell, criterion: str) -> tuple[float, float, int]:
    """The log ratio, its SE times the root of the replicates that it rests on, and their count."""
    shared, *places = np.intersect1d(first.replicates, second.replicates, return_indices=True)
    if len(shared) < FEWEST_REPLICATES:
        return 0.0, np.inf, FEWEST_REPLICATES
    # The limits keep an exact or a wild estimator's logarithm finite.
    a, b = (
        np.abs(cell.errors[at]).clip(1e-100, 1e100)
        for cell, at in zip((first, second), places, strict=True)
    )
    gap, spread = _rmse_gap(a**2, b**2) if criterion == "rmse" else _median_gap(a, b)
    return gap, spread, len(shared)


def _rmse_gap(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    return (log(a.mean()) - log(b.mean())) / 2, (_jackknife(a) - _jackknife(b)).std(ddof=1)


def _median_gap(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """A paired bootstrap, since the jackknife fails for a median."""
    resamples = _resamples(len(a))
    gaps = np.log(np.median(a[resamples], axis=1) / np.median(b[resamples], axis=1))
    return log(np.median(a) / np.median(b)), gaps.std(ddof=1) * len(a) ** 0.5


@lru_cache(maxsize=1)
def _resamples(n: int) -> np.ndarray:
    return stream("verdict").integers(n, size=(_RESAMPLES, n))


def _jackknife(squares: np.ndarray) -> np.ndarray:
    """Pseudo-values of the log RMSE, up to a constant; the delta method is too bold here.

    A replicate's share is capped, or one wild estimate would shield its estimator from any defeat.
    """
    shares = np.minimum(squares / squares.sum(), _LARGEST_SHARE)
    return -(len(squares) - 1) * np.log1p(-shares) / 2

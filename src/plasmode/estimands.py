"""The estimands, each a contrast between the mean outcomes with and without treatment."""

from collections.abc import Callable
from math import log
from typing import NamedTuple


class Estimand(NamedTuple):
    among_treated: bool
    link: Callable[[float], float]
    slope: Callable[[float], float]
    """The link's derivative."""
    risks: tuple[float, float] | None = None
    """For a ratio of a binary outcome, the open interval in which each arm's risk must lie."""

    def contrast(self, untreated: float, treated: float) -> float:
        return self.link(treated) - self.link(untreated)

    def admits(self, mean: float) -> bool:
        return self.risks is None or self.risks[0] < mean < self.risks[1]


ESTIMANDS = {
    "ate": Estimand(False, float, lambda _: 1),
    "att": Estimand(True, float, lambda _: 1),
    "log_rr": Estimand(False, log, lambda p: 1 / p, (0, float("inf"))),
    "log_or": Estimand(False, lambda p: log(p / (1 - p)), lambda p: 1 / (p * (1 - p)), (0, 1)),
}

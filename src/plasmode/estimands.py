"""What an estimate is an estimate of."""

from collections.abc import Callable
from math import log
from typing import NamedTuple


class Estimand(NamedTuple):
    meaning: str
    ratio: bool = False
    """Stored as a log, and shown also as a ratio."""
    binary: bool = False
    """Defined only for a binary outcome."""
    needs: str = ""
    """What a scenario must have for there to be one true value."""
    per_replicate: bool = False
    """It concerns rows that the estimator picks, so each replicate has its own truth."""


ESTIMANDS = {
    "ate": Estimand("the average effect"),
    "att": Estimand("the average effect among the treated"),
    "log_rr": Estimand("the marginal risk ratio", ratio=True, binary=True),
    "log_or": Estimand("the marginal odds ratio", ratio=True, binary=True),
    "conditional_log_or": Estimand(
        "the odds ratio given all covariates",
        ratio=True,
        binary=True,
        needs=(
            "one odds ratio given the measured covariates, so no interaction with "
            "the treatment, no hidden confounder and no surrogates"
        ),
    ),
    "within_cluster_log_or": Estimand(
        "the odds ratio within a cluster, marginal over its patients",
        ratio=True,
        binary=True,
        needs="clusters",
    ),
    "late": Estimand(
        "the average effect among those whose treatment the instrument changes",
        needs="an instrument of 0 and 1 that changes a redrawn treatment",
    ),
    "matched_att": Estimand(
        "the average effect among the treated who were matched", per_replicate=True
    ),
    "residual_effect": Estimand("the effect that the surrogates leave", needs="surrogates"),
    "proportion_explained": Estimand(
        "the share of the effect that the surrogates explain",
        needs="surrogates, and an effect other than 0",
    ),
}


class Contrast(NamedTuple):
    """An estimand that compares the mean outcomes with and without treatment."""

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


CONTRASTS = {
    "ate": Contrast(False, float, lambda _: 1),
    "att": Contrast(True, float, lambda _: 1),
    "log_rr": Contrast(False, log, lambda p: 1 / p, (0, float("inf"))),
    "log_or": Contrast(False, lambda p: log(p / (1 - p)), lambda p: 1 / (p * (1 - p)), (0, 1)),
}

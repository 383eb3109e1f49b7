"""What the methods for surrogate markers share: their estimands, and the proportion explained."""

from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from plasmode.errors import EstimationError
from plasmode.estimators.linear.effect import average_effect
from plasmode.estimators.method import EstimandNames, Estimate, Method
from plasmode.estimators.sample import Sample
from plasmode.estimators.variance import standard_error

SURROGACY = ("ate", "proportion_explained", "residual_effect")


class Effect(NamedTuple):
    value: float
    influence: np.ndarray
    df: int | None = None
    """The rows less the parameters, if it comes from a regression."""

    def with_interval(self, sample: Sample) -> Estimate:
        se, among_clusters = standard_error(self.influence, sample.clusters)
        df = min(filter(None, (self.df, among_clusters)), default=None)
        return Estimate(self.value, se, df=df)


class SurrogateMethod(Method):
    offers: ClassVar[tuple[str, ...]] = SURROGACY
    needs: ClassVar[tuple[str, ...]] = ("surrogates",)

    estimand: EstimandNames = Field(list(SURROGACY))


def linear_effect(sample: Sample, markers: np.ndarray | None = None) -> Effect:
    """By least squares on the outcome formula, with the influence scaled to give HC1."""
    slope, n = average_effect(sample, extra=markers), len(sample.outcome)
    df = n - slope.parameters
    return Effect(slope.value, slope.influence * np.sqrt((n - 1) / df), df)


def proportion(total: Effect, residual: Effect) -> Effect:
    """1 - residual / total, by the delta method. It need not lie in [0, 1]."""
    if total.value == 0:
        raise EstimationError("the total effect is 0, so no share of it can be explained")
    ratio = residual.value / total.value
    return Effect(
        1 - ratio, (ratio * total.influence - residual.influence) / total.value, residual.df
    )


def doubt_without_effect(share: Estimate, total: Estimate) -> Estimate:
    """A ratio is unstable, and its interval too short, when its denominator may be 0."""
    if total.lower is None or total.upper is None or total.lower > 0 or total.upper < 0:
        return share
    return replace(share, caution="the total effect may be 0, so its share is unstable")

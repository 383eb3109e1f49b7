"""What the methods for surrogate markers share: their estimands, and the proportion explained."""

from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from plasmode.errors import EstimationError
from plasmode.estimators.method import EstimandNames, Estimate, Method

SURROGACY = ("ate", "proportion_explained", "residual_effect")


class Effect(NamedTuple):
    value: float
    influence: np.ndarray


class SurrogateMethod(Method):
    offers: ClassVar[tuple[str, ...]] = SURROGACY
    needs: ClassVar[tuple[str, ...]] = ("surrogates",)

    estimand: EstimandNames = Field(list(SURROGACY))


def proportion(total: Effect, residual: Effect) -> Effect:
    """1 - residual / total, by the delta method. It need not lie in [0, 1]."""
    if total.value == 0:
        raise EstimationError("the total effect is 0, so no share of it can be explained")
    ratio = residual.value / total.value
    return Effect(1 - ratio, (ratio * total.influence - residual.influence) / total.value)


def doubt_without_effect(share: Estimate, total: Estimate) -> Estimate:
    """A ratio is unstable, and its interval too short, when its denominator may be 0."""
    if total.lower is None or total.upper is None or total.lower > 0 or total.upper < 0:
        return share
    return replace(share, caution="the total effect may be 0, so its share is unstable")

"""The models that a cohort is resampled under, as fitted and before any dial is turned."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from plasmode.cohort.design import Design
from plasmode.cohort.models import counterfactuals

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort


@dataclass(frozen=True)
class Predictor:
    """A model on its link scale: one value for each source row, and its coefficients if any."""

    values: np.ndarray
    coefficients: dict[str, float] = field(default_factory=dict)

    def times(self, factor: float) -> "Predictor":
        return Predictor(
            factor * self.values, {k: factor * v for k, v in self.coefficients.items()}
        )

    def plus(self, constant: float) -> "Predictor":
        coefficients = dict(self.coefficients)
        if coefficients:
            coefficients["Intercept"] += constant
        return Predictor(self.values + constant, coefficients)

    def plus_rows(self, values: np.ndarray) -> "Predictor":
        return Predictor(self.values + values, self.coefficients)


@dataclass(frozen=True)
class FittedModels:
    treatment: Predictor
    baseline: Predictor
    """The outcome without treatment."""
    effect: Predictor
    """What treatment adds to the baseline."""
    residuals: np.ndarray
    real_propensity: np.ndarray
    description: str
    instrument_effect: np.ndarray | None = None
    """With an instrument of 0 and 1, what it adds to each row's logit of treatment."""


def instrument_worlds(cohort: "Cohort", design: Design) -> tuple[np.ndarray, ...]:
    """The design with the instrument off and on; empty unless there is one of 0 and 1."""
    name = cohort.roles.instrument
    if name is None or not cohort.frame[name].isin([0, 1]).all():
        return ()
    return counterfactuals(design, cohort.frame, name)

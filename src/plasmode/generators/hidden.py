"""A confounder that no estimator sees: one standard normal value for each simulated person."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from pydantic import Field
from scipy.special import expit, logit

from plasmode.study.section import Section

T = TypeVar("T", float, np.ndarray)
_STRONGEST_ON_A_LOGIT = 5.0


class HiddenConfounder(Section):
    """What one SD of it adds to the treatment's logit, and to the outcome or its logit."""

    treatment: float = Field(default=0.0, ge=-_STRONGEST_ON_A_LOGIT, le=_STRONGEST_ON_A_LOGIT)
    outcome: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.treatment or self.outcome)

    def average(self, function: Callable[[float], T], binary: bool) -> T:
        """Over its distribution. The trapezoid rule is exact to rounding on such smooth curves."""
        if not self:
            return function(0.0)
        steepest = max(abs(self.treatment), abs(self.outcome) if binary else 0.0, 1.0)
        values = np.linspace(-8, 8, 1 + 2 * int(np.ceil(min(14 * steepest, 400))))
        density = np.exp(-(values**2) / 2)
        total = function(values[0]) * density[0]
        for value, weight in zip(values[1:], density[1:], strict=True):
            total = total + function(value) * weight
        return total / density.sum()

    def shift_to_prevalence(self, logits: np.ndarray, share: float) -> float:
        def prevalence(shift: float) -> float:
            return self.average(lambda u: expit(logits + shift + self.treatment * u).mean(), False)

        return solve_shift(prevalence, share, logits)

    def applied(self, models: np.ndarray, values: np.ndarray, binary: bool) -> np.ndarray:
        """Rows of propensities, untreated means and treated means, for people with these values."""
        propensity = expit(logit(models[0]) + self.treatment * values)
        push = self.outcome * values
        return np.vstack(
            [propensity, expit(logit(models[1:]) + push) if binary else models[1:] + push]
        )


def solve_shift(mean_chance: Callable[[float], float], share: float, logits: np.ndarray) -> float:
    """The constant that, added to these logits, brings their mean probability to `share`."""
    from scipy.optimize import brentq

    reach = np.abs(logits).max() + 750
    return brentq(lambda shift: mean_chance(shift) - share, -reach, reach, xtol=1e-14, maxiter=500)

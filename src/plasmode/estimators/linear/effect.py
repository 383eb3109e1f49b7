"""The treatment's coefficient in a linear model, by least squares or through an instrument."""

from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Sample
from plasmode.estimators.variance import standard_error
from plasmode.learners.regression import regress

Errors = Literal["robust", "hc0", "classical"]
TOO_MANY_TERMS = "the outcome model has as many terms as there are people to fit it"
UNIDENTIFIED = (
    "the outcome model cannot tell the treatment's effect from its other terms: one "
    "restates the treatment, or a level that interacts with it has only one arm"
)
_NOTHING_LEFT = 1e-7


class Slope(NamedTuple):
    value: float
    influence: np.ndarray
    classical_se: float
    parameters: int
    others: np.ndarray
    """The coefficients of the other columns."""


class Partialled(NamedTuple):
    """A variable, less its regression on the other columns."""

    rest: np.ndarray
    slopes: np.ndarray
    rank: int


class LinearMethod(Method):
    """For a binary outcome these fit a linear probability model, and give a risk difference."""

    offers: ClassVar[tuple[str, ...]] = ("ate",)

    se: Errors = "robust"

    def shares(self) -> Any:
        return "linear"

    def cost(self, binary: bool) -> float:
        return 0.2

    def warm_up(self, sample: Sample) -> None:
        sample.source.outcome_features("design")

    def with_se(self, slope: Slope, sample: Sample) -> Estimate:
        if self.se == "classical":
            return Estimate(slope.value, slope.classical_se)
        se, df = standard_error(slope.influence, sample.clusters, ddof=0)
        n = len(slope.influence)
        if self.se == "robust":
            # HC1, or Stata's factor for clusters, whose own count is allowed for already.
            se *= np.sqrt((n - (df is not None)) / (n - slope.parameters))
        return Estimate(slope.value, se, df=df)


def partial_out(
    others: np.ndarray, variable: np.ndarray, weights: np.ndarray | None = None
) -> Partialled:
    fit = regress(others, variable, False, weights)
    return Partialled(variable - fit.linear(others), fit.slopes, len(fit.kept) + 1)


def slope_of(
    outcome: Partialled,
    regressor: Partialled,
    instrument: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Slope:
    """By the Frisch-Waugh-Lovell theorem. With no instrument, the regressor is its own."""
    n, parameters = len(outcome.rest), outcome.rank + 1
    if parameters >= n:
        raise EstimationError(TOO_MANY_TERMS)
    instrument = regressor.rest if instrument is None else instrument
    lever = instrument if weights is None else weights * instrument
    reach = lever @ regressor.rest
    value = lever @ outcome.rest / reach
    residuals = outcome.rest - value * regressor.rest
    classical = np.sqrt(residuals @ residuals / (n - parameters) * (lever @ lever)) / abs(reach)
    others = outcome.slopes - value * regressor.slopes
    return Slope(
        float(value), lever * residuals * (n / reach), float(classical), parameters, others
    )


def is_explained(part: Partialled, variable: np.ndarray) -> bool:
    return bool(part.rest.std() <= _NOTHING_LEFT * variable.std()) or not variable.std()


def average_effect(
    sample: Sample,
    rows: np.ndarray | slice = slice(None),
    weights: np.ndarray | None = None,
    extra: np.ndarray | None = None,
) -> Slope:
    """The outcome formula's mean effect over these rows: with no interaction, one coefficient.

    `extra` holds further columns to adjust for.
    """
    untreated, treated = sample.source.outcome_features("design")
    a, y, places = sample.treatment[rows], sample.outcome[rows], sample.rows[rows]
    moving = sample.source.treatment_terms
    others = untreated.take(places, axis=0)
    change = treated[:, moving].take(places, axis=0) - others[:, moving]
    # With each interaction centred, the treatment's own coefficient is the mean effect.
    varying = np.where(np.ptp(change, axis=0) > 0, change - change.mean(axis=0), 0)
    if varying.any():
        others[:, moving] += a[:, None] * varying
    if extra is not None:
        others = np.hstack([others, extra[rows]])
    treatment = partial_out(others, a, weights)
    if is_explained(treatment, a):
        raise EstimationError(TOO_MANY_TERMS if treatment.rank >= len(a) else UNIDENTIFIED)
    slope = slope_of(partial_out(others, y, weights), treatment, weights=weights)
    if not varying.any():
        return slope
    spread = varying @ slope.others[: untreated.shape[1]][moving]
    return slope._replace(
        influence=slope.influence + spread,
        classical_se=float(np.sqrt(slope.classical_se**2 + spread.var() / len(a))),
    )

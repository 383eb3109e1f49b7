"""The treatment's effect from the outcome regression on matched pairs."""

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.fits import require_identified
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.variance import standard_error
from plasmode.learners.regression import Regression, coefficient_influence, regress

_IMPLAUSIBLE_LOG_OR = 10
_STILL_MOVING = 0.01  # one more Newton step is near 0 at a maximum, and near 1 under separation
_SEPARATED = "the outcome model separates events from non-events among the matched"


def matched_effect(sample: Sample, pairs: np.ndarray, estimand: str) -> Estimate:
    """The model's contrast, averaged over the matched treated: of log odds, or of mean outcomes.

    Without interactions a contrast of log odds, or of a continuous outcome, is one coefficient.
    """
    count, rows = len(pairs), pairs.T.ravel()
    y, (nobody, everybody) = sample.outcome[rows], sample.source.outcome_features("design")
    untreated, treated = nobody[sample.rows[rows]], everybody[sample.rows[pairs[:, 0]]]
    x = np.vstack([treated, untreated[count:]])
    of_log_odds = estimand == "conditional_log_or"
    _require_variation(y.reshape(2, count), in_each_arm=of_log_odds)
    fit = regress(x, y, sample.binary)
    require_identified(fit, x, x - untreated)

    on_risks = sample.binary and not of_log_odds
    (with_it, gradient), (without, baseline) = (
        _mean_and_gradient(fit, world, on_risks) for world in (treated, untreated[:count])
    )
    estimate, fitted = with_it - without, fit.predict(x)
    # With residuals of 1, the influence is how the estimate responds to each row's outcome.
    response = coefficient_influence(fit, x, fitted + 1, (gradient - baseline)[:, None])[:, 0]
    influence = response * (y - fitted)

    caution = ""
    if sample.binary and (np.abs(y - fitted).max() < 0.5 or abs(influence.mean()) > _STILL_MOVING):
        caution = _SEPARATED
    elif of_log_odds and abs(estimate) > _IMPLAUSIBLE_LOG_OR:
        caution = f"the log odds ratio is beyond {_IMPLAUSIBLE_LOG_OR}: the fit is near separation"

    if of_log_odds and sample.clusters is None:
        se = np.sqrt(fitted * (1 - fitted) @ response**2) / len(y)
        return Estimate(estimate, float(se), caution=caution)
    if caution:
        # A sandwich is made of residuals, which separation shrinks to nothing.
        return Estimate(estimate, caution=caution, among=pairs[:, 0])
    groups = np.tile(np.arange(count), 2) if sample.clusters is None else sample.clusters[rows]
    se, df = standard_error(influence, groups)
    for_coefficients = np.sqrt((len(y) - 1) / (len(y) - len(fit.kept) - 1))
    return Estimate(estimate, se * for_coefficients, df=df, among=pairs[:, 0])


def _mean_and_gradient(fit: Regression, x: np.ndarray, on_risks: bool) -> tuple[float, np.ndarray]:
    """The mean risk or linear predictor, and its derivatives by the intercept and the slopes."""
    values = fit.predict(x) if on_risks else fit.linear(x)
    slope = values * (1 - values) if on_risks else np.ones(len(x))
    return float(values.mean()), np.r_[slope.sum(), slope @ x] / len(x)


def _require_variation(by_arm: np.ndarray, in_each_arm: bool) -> None:
    if not np.ptp(by_arm):
        raise EstimationError("the outcome is the same for everyone who was matched")
    for outcomes, arm in zip(by_arm, ("treated", "controls"), strict=True):
        if in_each_arm and not np.ptp(outcomes):
            events = "only events" if outcomes[0] else "no events"
            raise EstimationError(f"the matched {arm} have {events}, so there is no odds ratio")

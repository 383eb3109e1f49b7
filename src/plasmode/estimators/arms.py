"""From the two arms' means and their influence functions to an estimate with its SE."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimands import CONTRASTS
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.variance import degrees_of_freedom, variance_per_row

_ARMS = ("untreated", "treated")


@dataclass(frozen=True)
class Arms:
    """Untreated first, then treated: `means` has two values and `influence` two columns."""

    means: np.ndarray
    influence: np.ndarray | None
    ddof: int = 1


def indicators(treatment: np.ndarray) -> np.ndarray:
    if treatment.min() == treatment.max():
        raise EstimationError(f"nobody is {_ARMS[1 - int(treatment[0])]}")
    return np.column_stack([1 - treatment, treatment])


def target_weights(treatment: np.ndarray, among_treated: bool) -> np.ndarray:
    """A column that marks the population the effect is averaged over, with mean 1."""
    return (treatment / treatment.mean() if among_treated else np.ones(len(treatment)))[:, None]


def inverse_weights(treatment: np.ndarray, score: np.ndarray, among_treated: bool) -> np.ndarray:
    """Each row's weight were it untreated, and were it treated; infinite where it cannot be."""
    with np.errstate(divide="ignore"):
        if among_treated:
            weights = np.column_stack([score / (1 - score), np.ones(len(score))]) / treatment.mean()
        else:
            weights = np.column_stack([1 / (1 - score), 1 / score])
    if np.isinf(weights[indicators(treatment) == 1]).any():
        raise EstimationError("a propensity of 0 or 1 gives an infinite weight: set a bound")
    return weights


def augmented(
    treatment: np.ndarray,
    outcome: np.ndarray,
    score: np.ndarray,
    predictions: np.ndarray,
    among_treated: bool,
) -> Arms:
    """The arm means that solve the efficient influence function."""
    weights = np.where(indicators(treatment), inverse_weights(treatment, score, among_treated), 0)
    target = target_weights(treatment, among_treated)
    terms = target * predictions + weights * (outcome[:, None] - predictions)
    means = terms.mean(axis=0)
    return Arms(means, terms - target * means)


def contrast(
    sample: Sample,
    name: str,
    repeats: Sequence[Sequence[Arms]],
    blocks: Sequence[Sequence[np.ndarray]] | None = None,
) -> Estimate:
    """Pool each repeat's parts, then take the median over repeats. `blocks` are the parts' rows."""
    estimand, clusters = CONTRASTS[name], sample.clusters
    for arm, label in enumerate(_ARMS):
        risk = sample.outcome[sample.treatment == arm].mean()
        if not estimand.admits(risk):
            events = "no events" if risk == 0 else "only events"
            raise EstimationError(f"the {label} arm has {events}, so {name} is undefined")

    estimates, variances = [], []
    for repeat, parts in enumerate(repeats):
        means = np.mean([part.means for part in parts], axis=0)
        for mean, label in zip(means, _ARMS, strict=True):
            if not estimand.admits(mean):
                raise EstimationError(
                    f"the {label} arm's estimated risk is outside (0, 1), so {name} is undefined"
                )
        estimates.append(estimand.contrast(*means))
        gradient = np.array([-estimand.slope(means[0]), estimand.slope(means[1])])
        within = []
        for number, part in enumerate(parts):
            rows = blocks[repeat][number] if blocks and len(parts) > 1 else slice(None)
            if part.influence is not None:
                own = None if clusters is None else clusters[rows]
                within.append(variance_per_row(part.influence @ gradient, own, part.ddof))
        if within:
            variances.append(np.mean(within) / len(sample.outcome))
    return median_of(estimates, variances, degrees_of_freedom(clusters))


def median_of(estimates: Sequence[float], variances: Sequence[float], df: int | None) -> Estimate:
    """Over repeats of a random split. The SE takes in their disagreement."""
    median = float(np.median(estimates))
    if not variances:
        return Estimate(median)
    spread = (np.array(estimates) - median) ** 2
    return Estimate(median, float(np.sqrt(np.median(variances + spread))), df=df)

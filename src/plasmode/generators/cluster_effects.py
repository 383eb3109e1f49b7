"""What each of a cohort's clusters adds to a generating model, beyond its covariates."""

from typing import NamedTuple

import numpy as np

from plasmode.errors import EstimationError, InputError
from plasmode.learners.regression import Regression


class Clustered(NamedTuple):
    regression: Regression
    effects: np.ndarray
    """For each row, its cluster's, on the link scale."""
    residuals: np.ndarray
    """Of a continuous outcome, within clusters."""


def fit_clustered(
    x: np.ndarray,
    y: np.ndarray,
    clusters: np.ndarray,
    binary: bool,
    offset: np.ndarray | float = 0.0,
) -> Clustered:
    """A random intercept. Each prediction is shrunken, so it is stretched to the fitted SD."""
    from plasmode.learners.mixed import fit_mixed

    try:
        fit = fit_mixed(x, y, clusters, binary, offset)
    except EstimationError as error:
        raise InputError(f"the clusters' effects cannot be fitted: {error}") from None
    total = y - offset - fit.regression.linear(x)
    within = total - fit.effects[clusters]
    # At the maximum of the likelihood, this product is the variance within clusters.
    stretch = np.sqrt(max(total @ within, 0) / (within @ within)) if within.any() else 1.0
    effects = fit.effects / np.sqrt(np.where(fit.reliability > 0, fit.reliability, 1))
    return Clustered(fit.regression, effects[clusters], within * stretch)


def describe_clusters(treatment: np.ndarray, outcome: np.ndarray) -> str:
    text = (
        f" Each cluster keeps its own effect on the treatment's logit (SD {treatment.std():.2g}) "
        f"and on the outcome (SD {outcome.std():.2g})."
    )
    if min(treatment.std(), outcome.std()) > 1e-6:
        text += (
            f" The two have correlation {np.corrcoef(treatment, outcome)[0, 1]:.2f}, which is "
            "confounding that no covariate explains."
        )
    return text

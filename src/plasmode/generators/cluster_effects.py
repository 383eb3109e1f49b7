"""What each of a cohort's clusters adds to a generating model, beyond its covariates."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plasmode.errors import EstimationError, InputError
from plasmode.learners.regression import Regression, regress

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort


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


def without_chance_links(
    cohort: "Cohort", on_treatment: np.ndarray, on_outcome: np.ndarray
) -> tuple[np.ndarray, str]:
    """The outcome's cluster effects, and a sentence on them.

    Every draw would repeat a chance correlation of the cohort's, as a bias of about one SE.
    """
    clusters, instrument = cohort.clusters, cohort.roles.instrument
    assert clusters is not None
    text = (
        f" Each cluster keeps its effect on the treatment's logit (SD {on_treatment.std():.2g}) "
        f"and on the outcome (SD {on_outcome.std():.2g})."
    )
    if not on_outcome.std():
        return on_outcome, text
    unlinked = [cohort.frame[instrument].groupby(clusters).transform("mean")] if instrument else []
    if on_treatment.std():
        first_rows = np.unique(clusters, return_index=True)[1]
        link = np.corrcoef(on_treatment[first_rows], on_outcome[first_rows])[0, 1]
        if abs(link) > 2 / np.sqrt(len(first_rows)):
            text += f" They correlate at {link:.2f}: confounding that no covariate explains."
        else:
            text += f" Their correlation of {link:.2f} could be chance, and is taken out."
            unlinked.append(on_treatment)
    if not unlinked:
        return on_outcome, text
    x = np.column_stack(unlinked)
    rest = on_outcome - regress(x, on_outcome, False).predict(x)
    return on_outcome.mean() + rest * (on_outcome.std() / (rest.std() or 1)), text

"""How treatment moves a cohort's surrogates, and how they move its outcome."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plasmode.cohort.design import Design
from plasmode.cohort.models import ModelPair
from plasmode.errors import InputError
from plasmode.learners.lasso import LassoRegressor
from plasmode.learners.warm_up import warm_up
from plasmode.streams import seed_for

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort


class Markers(NamedTuple):
    shifts: np.ndarray
    """What treatment adds to each surrogate."""
    own_part: np.ndarray
    """What each row's surrogates add to its outcome, apart from its covariates and treatment."""
    mediated: float
    """The part of the treatment's effect that passes through them, on the link scale."""
    description: str


def fit_markers(cohort: "Cohort", models: ModelPair, residuals: np.ndarray, seed: int) -> Markers:
    """Each surrogate is linear in treatment and covariates; a lasso picks those that matter."""
    frame = cohort.frame
    markers = frame[list(cohort.roles.surrogates)].to_numpy(float)
    covariates = [Design(model.without(cohort.treatment), frame).matrix(frame) for model in models]
    x = np.column_stack([frame[cohort.treatment], *covariates])
    x, markers = x - x.mean(axis=0), markers - markers.mean(axis=0)
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    # A shift would give a discrete marker values that occur in one arm only, so it is not moved.
    ordered, tie = np.sort(markers, axis=0), max(2, len(x) // 10)
    discrete = (ordered[tie:] == ordered[:-tie]).any(axis=0)
    slopes = np.zeros((x.shape[1], markers.shape[1]))
    for first, kind in enumerate((~discrete, discrete)):
        slopes[first:, kind] = np.linalg.lstsq((x / scale)[:, first:], markers[:, kind])[0]
    slopes /= scale[:, None]
    apart = markers - x @ slopes
    # Rounding error is all that is left of a marker that the covariates determine.
    apart[:, apart.std(axis=0) <= 1e-9 * markers.std(axis=0)] = 0
    if not apart.any():
        raise InputError("treatment and covariates determine every surrogate: name other columns")
    if cohort.binary:
        residuals = residuals / residuals.var()  # one Newton step, from risks to logits
    warm_up(f"{LassoRegressor.__module__}:{LassoRegressor.__name__}")
    lasso = LassoRegressor(random_state=seed_for(seed, "surrogates"))
    weights = lasso.fit(apart, residuals, groups=cohort.clusters).coef_
    description = (
        f" Treatment shifts {(~discrete).sum():,} of the {len(discrete):,} surrogates as in "
        f"the cohort, and {(weights != 0).sum():,}, chosen by a lasso, move the outcome."
    )
    if discrete.any():
        description += " Those with many tied values are not shifted, so they explain nothing here."
    return Markers(slopes[0], apart @ weights, float(slopes[0] @ weights), description)

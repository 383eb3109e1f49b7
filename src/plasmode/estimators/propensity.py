"""Keeping propensity scores away from 0 and 1."""

from typing import Annotated

import numpy as np
from pydantic import Field

from plasmode.estimators.fits import Fits

Bound = Annotated[float, Field(ge=0, lt=0.5)]


def default_bound(treatment: np.ndarray) -> float:
    """R's tmle's rule, capped so that a rare treatment does not have most of its scores clipped."""
    n, share = len(treatment), treatment.mean()
    return float(min(5 / (np.sqrt(n) * np.log(n)), min(share, 1 - share) / 10))


def bounded(
    fits: Fits, raw: np.ndarray, bound: float | None, among_treated: bool, prefix: str = ""
) -> np.ndarray:
    """`prefix` tells a second score's diagnostics from the propensity's."""
    if bound is None:
        bound = default_bound(fits.sample.treatment)
    # The effect among the treated never divides by the score, so small ones do no harm.
    score = np.clip(raw, 0 if among_treated else bound, 1 - bound)
    fits.diagnostics[f"{prefix}share_clipped"].append(float(np.mean(score != raw)))
    for name, values in ("raw", raw), ("bounded", score):
        fits.diagnostics[f"{prefix}{name}_score_min"].append(values.min())
        fits.diagnostics[f"{prefix}{name}_score_max"].append(values.max())
    return score

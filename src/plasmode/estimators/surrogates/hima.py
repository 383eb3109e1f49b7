"""HIMA (Zhang et al. 2016): screen the markers, select among them, and sum their paths."""

from dataclasses import replace
from math import ceil, log

import numpy as np
from scipy.linalg import orth

from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.surrogates.proportion import (
    SurrogateMethod,
    doubt_without_effect,
    linear_effect,
    proportion,
)
from plasmode.estimators.workspace import Workspace
from plasmode.learners.mcp import mcp_path
from plasmode.learners.standardise import standardise
from plasmode.learners.warm_up import compile_lock


class HIMA(SurrogateMethod):
    title = "HIMA"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        total = linear_effect(sample)
        if estimand == "ate":
            return Estimate(total.value)
        slopes = workspace.share("hima", lambda: marker_slopes(sample))
        workspace.diagnostics["markers_selected"] = int(np.count_nonzero(slopes))
        # Least squares is linear in its target, so this one fit subtracts every marker's path.
        residual = linear_effect(
            replace(sample, outcome=sample.outcome - sample.surrogates @ slopes)
        )
        if estimand == "residual_effect":
            return Estimate(residual.value)
        share = Estimate(proportion(total, residual).value)
        return doubt_without_effect(share, total.with_interval(sample))

    def cost(self, binary: bool) -> float:
        return 2.0

    def warm_up(self, sample: Sample) -> None:
        sample.source.outcome_features("design")
        with compile_lock(mcp_path.__module__):
            mcp_path(np.eye(2), np.ones(2))


def marker_slopes(sample: Sample) -> np.ndarray:
    """Each marker's slope on the outcome, given the treatment and covariates; mostly 0."""
    n = len(sample.outcome)
    basis = orth(standardise(sample.outcome_features()[0])[0].T, rcond=1e-7)
    markers, _, scale = standardise(sample.surrogates)
    y = sample.outcome - sample.outcome.mean()
    markers, y = markers - markers @ basis @ basis.T, y - basis @ (y @ basis)
    lengths = np.linalg.norm(markers, axis=1)
    usable = np.flatnonzero(lengths > 1e-7 * np.sqrt(n))
    # Ranking by partial correlation is ranking by p-value.
    strength = np.abs(markers[usable] @ y) / lengths[usable]
    count = min(ceil(2 * n / log(n)), n - basis.shape[1] - 2)
    kept = np.sort(usable[np.argsort(-strength, kind="stable")[:count]])
    slopes = np.zeros(len(markers))
    if len(kept) and y.any():
        path = mcp_path(markers[kept].T, y)
        squares = ((y - path @ markers[kept]) ** 2).sum(axis=1)
        bic = n * np.log(squares) + log(n) * np.count_nonzero(path, axis=1)
        slopes[kept] = path[bic.argmin()]
    return slopes / scale

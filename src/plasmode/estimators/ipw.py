"""Inverse probability weighting: the contrast of weighted means, with stabilised weights."""

from typing import Literal

import numpy as np
from pydantic import Field

from plasmode.estimators.arms import Arms, indicators, inverse_weights
from plasmode.estimators.nuisance import Fits, NuisanceMethod
from plasmode.estimators.propensity import Bound, bounded
from plasmode.learners.regression import coefficient_influence


class IPW(NuisanceMethod):
    title = "IPW"
    roles = ("treatment",)

    bound: Bound = 0.0
    truncate: float | None = Field(None, gt=0, lt=50)
    se: Literal["estimated", "fixed"] = "estimated"

    def arms(self, fits: Fits, among_treated: bool) -> list[Arms]:
        sample = fits.sample
        a, y, in_arm = sample.treatment, sample.outcome, indicators(sample.treatment)
        raw, regression = fits.predict("treatment")
        score = bounded(fits, raw, self.bound, among_treated)
        full = (inverse_weights(a, score, among_treated) * in_arm.mean(axis=0))[in_arm == 1]
        weights = full
        if self.truncate:
            weights = np.clip(full, *np.percentile(full, [self.truncate, 100 - self.truncate]))
            fits.diagnostics["share_truncated"].append(float(np.mean(weights != full)))

        totals = weights @ in_arm / len(y)
        means = (weights * y) @ in_arm / len(y) / totals
        # How each arm's mean responds to each row's weight.
        response = in_arm * (y[:, None] - means) / totals
        influence = weights[:, None] * response
        if self.se == "fixed":
            return [Arms(means, influence, ddof=0)]
        if regression is None:
            return [Arms(means, None)]

        if self.truncate:
            influence += _allow_for_percentiles(full, weights, response, self.truncate / 100)
        # The derivatives of each log weight: by the score's logit, and by the share treated.
        by_logit = (1 - a if among_treated else score - a) * (score == raw)
        by_share = (a - a.mean()) / a.var()
        moved = full[:, None] * response
        x = sample.treatment_features(self.features)
        gradient = np.vstack([by_logit @ moved, x.T @ (by_logit[:, None] * moved)]) / len(y)
        influence += coefficient_influence(regression, x, a, gradient)
        influence += np.outer(a - a.mean(), by_share @ moved / len(y))
        return [Arms(means, influence, ddof=0)]


def _allow_for_percentiles(
    full: np.ndarray, clipped: np.ndarray, response: np.ndarray, tail: float
) -> np.ndarray:
    """The influence of the two percentiles at which weights are clipped, being estimates too.

    A clipped weight moves with the rows at its percentile, so its `response` is handed to them.
    """
    n, order = len(full), np.argsort(full, kind="stable")
    reach = max(1, int(min(np.sqrt(n), n * tail / 2)))
    influence = np.zeros_like(response)
    pulls = [response[beyond].sum(axis=0) for beyond in (full < clipped, full > clipped)]
    response[full != clipped] = 0
    for level, limit, pull in zip(
        (tail, 1 - tail), (clipped.min(), clipped.max()), pulls, strict=True
    ):
        rank = round(level * (n - 1))
        near = order[max(rank - reach, 0) : rank + reach + 1]
        sparsity = np.ptp(full[near]) * n / (len(near) - 1)
        below = full <= limit
        influence += np.outer((below.mean() - below) * sparsity, pull / n)
        response[near] += pull / len(near)
    return influence

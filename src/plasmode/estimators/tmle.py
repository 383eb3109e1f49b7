"""Targeted maximum likelihood, with a logistic update of the outcome scaled to [0, 1]."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import expit, logit

from plasmode.errors import EstimationError
from plasmode.estimators.arms import Arms, augmented, indicators, inverse_weights, target_weights
from plasmode.estimators.nuisance import Fits, NuisanceMethod
from plasmode.estimators.propensity import Bound, bounded
from plasmode.learners.regression import maximise_logistic

# How far scaled predictions stay from 0 and 1: R's tmle's margin, and REFINE2's.
_MARGIN = {"per_arm": 0.0005, "weighted": 0.0005, "single": 0.005}
_ITERATIONS = 200


class TMLE(NuisanceMethod):
    title = "TMLE"

    bound: Bound | None = None
    targeting: Literal["per_arm", "weighted", "single"] = "per_arm"

    @model_validator(mode="after")
    def _single_suits_the_ate(self) -> Self:
        if self.targeting == "single" and self.estimand != ["ate"]:
            raise ValueError("targeting: single suits only the estimand ate")
        return self

    def arms(self, fits: Fits, among_treated: bool) -> list[Arms]:
        a, y = fits.sample.treatment, fits.sample.outcome
        low, span = y.min(), np.ptp(y)
        if not span:
            raise EstimationError("the outcome is the same for everyone")
        score = bounded(fits, fits.predict("treatment").predictions, self.bound, among_treated)
        margin = _MARGIN[self.targeting]
        scaled = (fits.predict("outcome").predictions - low) / span
        initial = logit(np.clip(scaled, margin, 1 - margin))

        parts = []
        for rows in fits.blocks:
            clever = inverse_weights(a[rows], score[rows], among_treated)
            updated = low + span * self._target(
                a[rows], (y[rows] - low) / span, initial[rows], clever
            )
            means = (target_weights(a[rows], among_treated) * updated).mean(axis=0)
            influence = augmented(a[rows], y[rows], score[rows], updated, among_treated).influence
            parts.append(Arms(means, influence))
        return parts

    def _target(
        self, treatment: np.ndarray, y: np.ndarray, initial: np.ndarray, clever: np.ndarray
    ) -> np.ndarray:
        own_arm, weights = indicators(treatment) == 1, np.ones(len(y))
        if self.targeting == "weighted":
            clever, weights = np.ones_like(clever), clever[own_arm]
        # Each row of `loadings` is a coefficient, and says how it moves the two arms.
        loadings = np.array([[-1.0, 1.0]]) if self.targeting == "single" else np.eye(2)
        covariates = np.where(own_arm, clever, 0) @ loadings.T
        epsilon = maximise_logistic(
            covariates, y, initial[own_arm], weights, iterations=_ITERATIONS
        )
        return expit(initial + np.nan_to_num(clever * (epsilon @ loadings)))

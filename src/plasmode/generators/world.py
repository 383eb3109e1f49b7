"""A cohort's rows under their final generating models, and the truths that follow from them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from plasmode.generators.hidden import HiddenConfounder, solve_shift
from plasmode.generators.truth import exact_truth, tidy, within_cluster_log_or


class World(NamedTuple):
    """Each array has a value for each source row. `u` is a value of the hidden confounder."""

    logits: np.ndarray
    kept_treatment: np.ndarray | None
    """None where treatment is drawn afresh."""
    baseline: np.ndarray
    effect: np.ndarray
    binary: bool
    hidden: HiddenConfounder
    shares: np.ndarray | None
    """How often each row is sampled, if not equally."""

    def models(self, u: float | np.ndarray) -> np.ndarray:
        propensity = expit(self.logits + self.hidden.treatment * u)
        return np.array([propensity, self._mean(u, 0.0), self._mean(u, self.effect)])

    def shift_to_event_rate(self, rate: float) -> float:
        """Over the cohort as it stands, whatever the sampling by arm."""

        def at(u: float, shift: float) -> float:
            risks = np.r_[self._mean(u, shift), self._mean(u, self.effect + shift)]
            return np.average(risks, weights=np.r_[1 - self._chance(u), self._chance(u)])

        def event_rate(shift: float) -> float:
            return self.hidden.average(lambda u: at(u, shift), self.binary)

        return solve_shift(event_rate, rate, np.r_[self.baseline, self.baseline + self.effect])

    def truth(self, clusters: np.ndarray | None) -> dict[str, float]:
        average = self.hidden.average
        untreated, treated = average(lambda u: self.models(u)[1:], self.binary)
        chance = average(self._chance, self.binary)
        truth = exact_truth(untreated, treated, chance, self.binary, self.shares)
        if self.hidden and self.binary:
            # The treated differ in the hidden confounder, and with it in their risk difference.
            gain = average(lambda u: self._chance(u) @ self._gain(u), True)
            truth["att"] = tidy(gain / chance.sum())
        if self.binary and np.ptp(self.effect) < 1e-9:
            truth["conditional_log_or"] = tidy(self.effect.mean())
        if self.binary and clusters is not None:
            within = within_cluster_log_or(untreated, treated, clusters, chance.mean())
            truth["within_cluster_log_or"] = within
        return truth

    def complier_truth(self, instrument: np.ndarray, push: np.ndarray) -> dict[str, float]:
        """Each row counts by how far the instrument moves its chance of treatment."""

        def moved(u: float) -> np.ndarray:
            without = self.logits + self.hidden.treatment * u - instrument * push
            change = expit(without + push) - expit(without)
            return np.array([change @ self._gain(u), change.sum()])

        gain, compliers = self.hidden.average(moved, self.binary)
        if abs(compliers) < 1e-9 * len(push):
            return {}
        constant = not self.binary and np.ptp(self.effect) < 1e-9 * np.abs(self.effect).max()
        return {"late": tidy(self.effect.mean() if constant else gain / compliers)}

    def surrogate_truth(self, mediated: float, total: float) -> dict[str, float]:
        """The effect with the surrogates held as they are, in both arms pooled."""

        def residual(u: float) -> float:
            if_untreated = self._mean(u, self.effect - mediated) - self._mean(u, 0.0)
            if_treated = self._mean(u, self.effect) - self._mean(u, mediated)
            pooled = if_untreated + self._chance(u) * (if_treated - if_untreated)
            return np.average(pooled, weights=self.shares)

        truth = {"residual_effect": tidy(self.hidden.average(residual, self.binary))}
        if total:
            truth["proportion_explained"] = round(1 - truth["residual_effect"] / total, 12) + 0.0
        return truth

    def _mean(self, u: float | np.ndarray, added: float | np.ndarray) -> np.ndarray:
        linear = self.baseline + added + self.hidden.outcome * u
        return expit(linear) if self.binary else linear

    def _gain(self, u: float) -> np.ndarray:
        return self._mean(u, self.effect) - self._mean(u, 0.0) if self.binary else self.effect

    def _chance(self, u: float) -> np.ndarray:
        if self.kept_treatment is None:
            return expit(self.logits + self.hidden.treatment * u)
        return self.kept_treatment

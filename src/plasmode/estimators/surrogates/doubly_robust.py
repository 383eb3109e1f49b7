"""Doubly robust evaluation of surrogate markers (Agniel, Hejblum, Thiébaut and Parast 2022).

The residual effect is the AIPW estimate that adjusts for the markers as if they were covariates.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from plasmode.estimators.arms import augmented, median_of
from plasmode.estimators.fits import Fits, record_diagnostics
from plasmode.estimators.method import Estimate
from plasmode.estimators.nuisance import Library, NuisanceMethod
from plasmode.estimators.propensity import Bound, bounded
from plasmode.estimators.sample import Sample
from plasmode.estimators.splitting import Crossfit
from plasmode.estimators.surrogates.proportion import (
    Effect,
    SurrogateMethod,
    doubt_without_effect,
    proportion,
)
from plasmode.estimators.variance import standard_error
from plasmode.estimators.workspace import Workspace
from plasmode.learners.library import canonical

_TOLERATED_SHARE_CLIPPED = 0.5


class DRSurrogate(SurrogateMethod, NuisanceMethod):
    title = "Doubly robust evaluation of surrogates"

    library: Library = canonical("relaxed_lasso")
    crossfit: Crossfit = "kfold"
    splits: int = Field(4, ge=2, le=100)
    bound: Bound | None = None

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        repeats = [Fits(self, sample, workspace, repeat) for repeat in range(self.repeats)]
        effects = [self._effect(fits, markers=estimand != "ate") for fits in repeats]
        answer = _pool(effects, sample)
        if estimand == "proportion_explained":
            totals = [self._effect(fits, markers=False) for fits in repeats]
            shares = _pool(list(map(proportion, totals, effects)), sample)
            answer = doubt_without_effect(shares, _pool(totals, sample))
        record_diagnostics(repeats)
        if estimand == "ate" or answer.caution:
            return answer
        if workspace.diagnostics["surrogate_share_clipped"] > _TOLERATED_SHARE_CLIPPED:
            caution = "markers and covariates all but reveal the arm, so this is an extrapolation"
            return replace(answer, caution=caution)
        if len(sample.source.roles.surrogates) > len(sample.outcome):
            caution = "markers outnumber rows, and any that the learners miss explain nothing here"
            return replace(answer, caution=caution)
        return answer

    def cost(self, binary: bool) -> float:
        return 2 * super().cost(binary)

    def _effect(self, fits: Fits, markers: bool) -> Effect:
        raw = fits.predict("treatment", markers).predictions
        score = bounded(fits, raw, self.bound, False, "surrogate_" if markers else "")
        means = fits.predict("outcome", markers, by_arm=True).predictions
        arms = augmented(fits.sample.treatment, fits.sample.outcome, score, means, False)
        assert arms.influence is not None
        return Effect(float(np.diff(arms.means)[0]), np.diff(arms.influence)[:, 0])


def _pool(repeats: list[Effect], sample: Sample) -> Estimate:
    errors = [standard_error(effect.influence, sample.clusters) for effect in repeats]
    variances = [se**2 for se, _ in errors]
    return median_of([effect.value for effect in repeats], variances, df=errors[0][1])

"""The outcome's linear regression within strata of the propensity score, then averaged."""

import numpy as np
from pydantic import Field

from plasmode.errors import EstimationError
from plasmode.estimators.linear.e_value import e_values
from plasmode.estimators.linear.effect import Slope, average_effect
from plasmode.estimators.linear.score import ScoreMethod
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace


class Stratified(ScoreMethod):
    strata: int = Field(5, ge=2, le=100)

    def describe(self) -> str:
        return f"Linear regression within {self.strata} strata of the propensity"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        score, n = self.score(sample, workspace), len(sample.rows)
        cuts = np.quantile(score, np.arange(1, self.strata) / self.strata)
        stratum = np.searchsorted(cuts, score)
        effects, influence, parameters = np.empty(n), np.empty(n), 0
        # Tied scores stay together, which can leave a stratum with no rows at all.
        for number in np.flatnonzero(np.bincount(stratum)):
            rows = np.flatnonzero(stratum == number)
            try:
                if not np.ptp(sample.treatment[rows]):
                    raise EstimationError("it holds only one arm")
                slope = average_effect(sample, rows)
            except EstimationError as error:
                raise EstimationError(f"propensity stratum {number + 1}: {error}") from None
            effects[rows], influence[rows] = slope.value, slope.influence
            parameters += slope.parameters
        if self.se == "robust":
            # Where the effect varies, the strata's shares of the sample are estimates too.
            influence += effects - effects.mean()
        pooled = Slope(float(effects.mean()), influence, np.nan, parameters, np.empty(0))
        answer = self.with_se(pooled, sample)
        workspace.diagnostics |= e_values(answer, sample)
        return answer

"""The outcome's linear regression, weighted by the inverse of a logistic propensity score."""

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.linear.e_value import e_values
from plasmode.estimators.linear.effect import average_effect
from plasmode.estimators.linear.score import ScoreMethod
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace


class IPTW(ScoreMethod):
    title = "Linear regression weighted by the inverse propensity"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        score = self.score(sample, workspace)
        chance = np.where(sample.treatment == 1, score, 1 - score)
        if not chance.all():
            raise EstimationError("a propensity of 0 or 1 gives an infinite weight")
        answer = self.with_se(average_effect(sample, weights=1 / chance), sample)
        workspace.diagnostics |= e_values(answer, sample)
        return answer

"""The outcome's linear regression, weighted by the inverse of a logistic propensity score."""

from typing import Literal

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.e_value import e_values
from plasmode.estimators.ipw import IPW
from plasmode.estimators.linear import LinearMethod, average_effect
from plasmode.estimators.method import Estimate
from plasmode.estimators.nuisance import Fits
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace

_LOGISTIC = IPW.parse({})


class ScoreMethod(LinearMethod):
    se: Literal["robust", "hc0"] = "robust"

    def score(self, sample: Sample, workspace: Workspace) -> np.ndarray:
        return Fits(_LOGISTIC, sample, workspace, 0).predict("treatment").predictions

    def warm_up(self, sample: Sample) -> None:
        _LOGISTIC.warm_up(sample)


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

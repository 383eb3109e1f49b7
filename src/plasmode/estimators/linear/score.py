"""What the linear methods that use a logistic propensity score share."""

from typing import Literal

import numpy as np

from plasmode.estimators.ipw import IPW
from plasmode.estimators.linear.effect import LinearMethod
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

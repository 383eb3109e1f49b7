"""The unadjusted contrast, which shows how much confounding a scenario holds."""

from plasmode.estimators.arms import Arms, contrast, indicators
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace


class Crude(Method):
    title = "The unadjusted contrast between the arms"
    control = True

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        in_arm = indicators(sample.treatment)
        weights = in_arm / in_arm.mean(axis=0)
        means = (weights * sample.outcome[:, None]).mean(axis=0)
        arms = Arms(means, weights * (sample.outcome[:, None] - means))
        return contrast(sample, estimand, [[arms]])

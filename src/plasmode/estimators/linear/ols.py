"""Least squares of the outcome on the treatment and the covariates."""

from plasmode.estimators.linear.e_value import e_values
from plasmode.estimators.linear.effect import LinearMethod, average_effect
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace


class OLS(LinearMethod):
    title = "Adjusted linear regression"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        answer = self.with_se(average_effect(sample), sample)
        workspace.diagnostics |= e_values(answer, sample)
        return answer

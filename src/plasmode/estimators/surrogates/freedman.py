"""Freedman's proportion explained: how far a regression's effect falls when markers are added."""

from plasmode.errors import EstimationError
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.surrogates.proportion import (
    SurrogateMethod,
    doubt_without_effect,
    linear_effect,
    proportion,
)
from plasmode.estimators.workspace import Workspace


class Freedman(SurrogateMethod):
    title = "Freedman's regressions with and without the surrogates"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        total = linear_effect(sample)
        if estimand == "ate":
            return total.with_interval(sample)
        markers = sample.surrogates
        if total.df and markers.shape[1] >= total.df:
            raise EstimationError(
                f"{len(markers)} rows are too few for the covariates and {markers.shape[1]} markers"
            )
        residual = workspace.share("freedman", lambda: linear_effect(sample, markers))
        if estimand == "residual_effect":
            return residual.with_interval(sample)
        share = proportion(total, residual).with_interval(sample)
        return doubt_without_effect(share, total.with_interval(sample))

    def cost(self, binary: bool) -> float:
        return 0.5

    def warm_up(self, sample: Sample) -> None:
        sample.source.outcome_features("design")

"""Freedman's proportion explained: how far a regression's effect falls when markers are added."""

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.method import Estimate
from plasmode.estimators.nuisance import require_identified
from plasmode.estimators.sample import Sample
from plasmode.estimators.surrogacy import Effect, SurrogateMethod, doubt_without_effect, proportion
from plasmode.estimators.variance import standard_error
from plasmode.estimators.workspace import Workspace
from plasmode.learners.regression import coefficient_influence, regress


class Freedman(SurrogateMethod):
    title = "Freedman's regressions with and without the surrogates"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        def effect(markers: bool) -> tuple[Effect, int]:
            return workspace.share(
                ("linear effect", markers), lambda: linear_effect(sample, sample.outcome, markers)
            )

        total, total_df = effect(markers=False)
        if estimand == "ate":
            return with_interval(total, total_df, sample)
        residual, df = effect(markers=True)
        if estimand == "residual_effect":
            return with_interval(residual, df, sample)
        share = with_interval(proportion(total, residual), df, sample)
        return doubt_without_effect(share, with_interval(total, total_df, sample))

    def cost(self, binary: bool) -> float:
        return 0.5

    def warm_up(self, sample: Sample) -> None:
        sample.source.outcome_features("design")


def linear_effect(sample: Sample, y: np.ndarray, markers: bool = False) -> tuple[Effect, int]:
    """The mean effect on `y` by least squares on the outcome model, and the degrees of freedom.

    Without interactions it is the treatment's coefficient, and its variance is HC1.
    """
    x, untreated, treated = sample.outcome_features()
    change = treated - untreated
    if markers:
        x = np.hstack([x, sample.surrogates])
        change = np.pad(change, [(0, 0), (0, x.shape[1] - change.shape[1])])
        if len(y) <= x.shape[1] + 1:
            raise EstimationError(f"{len(y)} rows are too few to fit {x.shape[1] + 1} coefficients")
    fit = regress(x, y, binary=False)
    require_identified(fit, x, change)
    effects, df = change @ fit.slopes, len(y) - 1 - len(fit.kept)
    gradient = np.append(0, change.mean(axis=0))[:, None]
    through_fit = coefficient_influence(fit, x, y, gradient)[:, 0] * np.sqrt((len(y) - 1) / df)
    return Effect(float(effects.mean()), through_fit + effects - effects.mean()), df


def with_interval(effect: Effect, df: int, sample: Sample) -> Estimate:
    se, cluster_df = standard_error(effect.influence, sample.clusters)
    return Estimate(effect.value, se, df=min(df, cluster_df or df))

"""Stabilised weights, then a weighted logit of outcome on treatment with a random intercept."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from plasmode.errors import EstimationError
from plasmode.estimators.arms import indicators, inverse_weights
from plasmode.estimators.method import EstimandNames, Estimate, Method
from plasmode.estimators.sample import Features, Sample
from plasmode.estimators.variance import standard_error
from plasmode.estimators.workspace import Workspace
from plasmode.learners.mixed import MixedFit, MixedLogit, cluster_influence, fit_mixed
from plasmode.learners.regression import regress

# lme4 takes a weight for a number of trials, and drops from one sum the rows that round to none.
_ROUNDS_TO_NONE = 0.5
_SMALL_CLUSTER = 50
_NUDGE = 1e-5


class MixedIPTW(Method):
    title = "IPTW with a random-intercept logit"
    offers = ("within_cluster_log_or", "conditional_log_or")
    needs = ("cluster",)

    estimand: EstimandNames = Field(["within_cluster_log_or"])
    features: Features = "design"
    propensity: Literal["mixed", "pooled"] = "mixed"
    likelihood: Literal["exact", "lme4"] = "exact"
    se: Literal["sandwich", "hessian"] = "sandwich"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        a, y, clusters = sample.treatment, sample.outcome, sample.clusters
        assert clusters is not None
        in_arm, x = indicators(a), sample.treatment_features(self.features)
        kind = (2 * a + y).astype(int)
        if len(np.unique(kind)) < 4:
            raise EstimationError(
                f"an arm has no events or only events, so {estimand} is undefined"
            )
        treatment_fit = self._fit_treatment(x, a, clusters)
        score = expit(treatment_fit.regression.linear(x) + treatment_fit.effects[clusters])
        weights = (inverse_weights(a, score, False) * in_arm.mean(axis=0))[in_arm == 1]
        counted = weights * (weights > _ROUNDS_TO_NONE) if self.likelihood == "lme4" else weights

        cell = 4 * clusters + kind
        cells = _Cells(*(np.bincount(cell, w, 4 * clusters.max() + 4) for w in (weights, counted)))
        likelihood = cells.likelihood()
        parameters = likelihood.maximise()
        effect, sd = parameters[1:].tolist()
        response = _response(likelihood, parameters)

        size = weights.sum() / (np.bincount(clusters, weights**2) / cells.totals).sum()
        workspace.diagnostics |= {
            "raw_score_min": score.min(),
            "raw_score_max": score.max(),
            "cluster_sd": sd,
            "effective_cluster_size": size,
        }
        caution = ""
        if size < _SMALL_CLUSTER:
            caution = (
                f"the clusters' effective size is under {_SMALL_CLUSTER}, "
                "so a weighted mixed model leaves some confounding"
            )
        if self.se == "hessian":
            return Estimate(effect, float(np.sqrt(response[1])), caution=caution)

        influence = likelihood.scores(parameters) @ response
        by_weight = cells.sensitivity(parameters, response)[cell] / cells.weights[cell]
        by_logit = by_weight * weights * (score - a)
        influence += cluster_influence(treatment_fit, x, a, clusters, by_logit)
        se, df = standard_error(len(y) * (influence / np.bincount(clusters))[clusters], clusters)
        return Estimate(effect, se, df=df, caution=caution)

    def _fit_treatment(self, x: np.ndarray, a: np.ndarray, clusters: np.ndarray) -> MixedFit:
        if self.propensity == "pooled":
            nothing = np.zeros(clusters.max() + 1)
            return MixedFit(regress(x, a, True), 0.0, nothing, nothing)
        if not (np.bincount(clusters, a) * np.bincount(clusters, 1 - a)).any():
            raise EstimationError(
                "no cluster has both treated and untreated rows: set propensity to pooled"
            )
        return fit_mixed(x, a, clusters, True)

    def describe(self) -> str:
        score = "a random-intercept" if self.propensity == "mixed" else "a pooled"
        likelihood = "lme4's" if self.likelihood == "lme4" else "the exact"
        se = "cluster sandwich" if self.se == "sandwich" else "Hessian"
        return f"{self.title}, with {score} propensity, {likelihood} likelihood and a {se} SE"

    def cost(self, binary: bool) -> float:
        return 1.0

    def warm_up(self, sample: Sample) -> None:
        sample.source.treatment_features(self.features)


@dataclass(frozen=True)
class _Cells:
    """The weights' totals by cluster, arm and outcome, which are all that the model sees."""

    weights: np.ndarray
    counted: np.ndarray

    @property
    def totals(self) -> np.ndarray:
        return self.weights.reshape(-1, 4).sum(axis=1)

    def likelihood(self, scale: np.ndarray | float = 1.0) -> MixedLogit:
        cell = np.arange(len(self.weights))
        design = np.column_stack([np.ones(len(cell)), cell // 2 % 2])
        weights, counted = scale * self.weights, scale * self.counted
        return MixedLogit(design, cell % 2, cell // 4, weights, counted=counted, nodes=1)

    def sensitivity(self, parameters: np.ndarray, response: np.ndarray) -> np.ndarray:
        """The estimate's slope by the log of each cell's weight."""
        # A cluster's score rests on its own cells alone, so all clusters can be nudged at once.
        nudges = np.tile(1 + _NUDGE * np.eye(4), len(self.totals))
        before, *after = (self.likelihood(s).scores(parameters) @ response for s in (1.0, *nudges))
        return (np.array(after) - before).T.ravel() / _NUDGE


def _response(likelihood: MixedLogit, parameters: np.ndarray) -> np.ndarray:
    """The effect's row of the inverse information. An SD of 0 is held there."""
    free = 3 if parameters[-1] else 2
    information = likelihood.information(parameters)[:free, :free]
    if np.linalg.eigvalsh(information).min() <= 0:
        raise EstimationError("the random-intercept model has no unique maximum")
    return np.pad(np.linalg.inv(information)[1], (0, 3 - free))

"""Honest causal forests with local centring (Athey, Tibshirani and Wager 2019), as in grf."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from plasmode.cohort.roles import Roles
from plasmode.errors import EstimationError, InputError
from plasmode.estimands import ESTIMANDS
from plasmode.estimators.arms import augmented, contrast
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.nuisance import Fits, Library, NuisanceMethod, record_diagnostics
from plasmode.estimators.propensity import Bound, bounded, default_bound
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace
from plasmode.generators.rows import pick_clusters
from plasmode.learners.library import Candidate, canonical
from plasmode.learners.trees import honest
from plasmode.learners.trees.honest import HonestForest
from plasmode.limits import MAX_CELLS
from plasmode.streams import seed_for, stream

_FEWEST_TREES = 50  # with fewer, some row is likely to be in every tree's half-sample
_MOST_TREES = 1_000_000
_PLUG_IN_BOUND = 0.01
_TOLERATED_SHARE = 0.01  # of rows with extreme propensities


class Forests(NamedTuple):
    """Each row's out-of-bag predictions."""

    outcome: np.ndarray
    propensity: np.ndarray
    effect: np.ndarray

    @property
    def arms(self) -> np.ndarray:
        """The expected outcome untreated, and treated."""
        untreated = self.outcome - self.propensity * self.effect
        return np.column_stack([untreated, untreated + self.effect])


class _Propensity(NuisanceMethod):
    roles = ("treatment",)


class CausalForest(Method):
    title = "Causal forest"

    trees: int = Field(2000, ge=_FEWEST_TREES, le=_MOST_TREES)
    centring_trees: int | None = Field(None, ge=_FEWEST_TREES, le=_MOST_TREES)
    centring_pairs: bool = False
    mtry: int | None = Field(None, ge=1)
    min_node_size: int = Field(5, ge=1, le=1_000_000)
    clusters: Literal["units", "indicators", "ignore"] = "units"
    treatment_library: Library | None = None
    bound: Bound | None = None
    ratios: Literal["doubly_robust", "plug_in"] = "doubly_robust"
    bootstrap: int | None = Field(None, ge=2, le=10_000)

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        answer = self._average(sample, self.forests(sample, workspace), estimand, workspace)
        if not self.bootstrap:
            return answer
        try:
            refits = workspace.share(self.model_dump_json(), lambda: self._refit(sample))
            estimates = [self._average(*refit, estimand, Workspace()).estimate for refit in refits]
        except EstimationError as error:
            raise EstimationError(f"in a bootstrap resample, {error}") from None
        df = min(self.bootstrap - 1, answer.df or self.bootstrap)
        return replace(answer, se=float(np.std(estimates, ddof=1)), df=df)

    def forests(self, sample: Sample, workspace: Workspace) -> Forests:
        share = workspace.share
        x = share(("forest covariates", self.clusters), lambda: self._covariates(sample))
        apart = sample.clusters is not None and self.clusters != "units"
        units = np.unique(sample.rows if apart else sample.copies, return_inverse=True)[1]

        def seed(role: str) -> int:
            return seed_for(sample.seed, sample.replicate, "honest forest", role)

        def centre(role: str, target: np.ndarray) -> np.ndarray:
            trees = self.centring_trees or max(_FEWEST_TREES, self.trees // 4)
            forest = HonestForest(trees, self.centring_pairs, self.mtry, seed=seed(role))
            return share((forest, self.clusters), lambda: forest.means(x, target, units))

        outcome = centre("outcome", sample.outcome)
        if self.treatment_library:
            fits = Fits(self._propensity, sample, workspace, repeat=0)
            propensity = fits.predict("treatment").predictions
            record_diagnostics([fits])
        else:
            propensity = centre("treatment", sample.treatment)
        y, t = sample.outcome - outcome, sample.treatment - propensity
        causal = HonestForest(self.trees, True, self.mtry, self.min_node_size, seed("effect"))
        key = self.model_dump_json(exclude={"estimand", "bound", "ratios", "bootstrap"})
        effect = share(("causal forest", key), lambda: causal.slopes(x, y, t, units))
        if np.isnan(effect).any():
            raise EstimationError("the covariates separate the arms, so they do not overlap")
        return Forests(outcome, propensity, effect)

    def _covariates(self, sample: Sample) -> np.ndarray:
        """The variables of both formulas, each once. Constants, as treatment is here, go."""
        x = [sample.treatment_features("variables"), sample.outcome_features("variables")[1]]
        if self.clusters == "indicators" and sample.clusters is not None:
            count = sample.clusters.max() + 1
            if count * len(sample.rows) > MAX_CELLS:
                raise EstimationError(f"{count:,} clusters are too many for a column each")
            x.append(sample.clusters[:, None] == np.arange(count))
        columns = np.hstack(x).T
        first = {column.tobytes(): j for j, column in enumerate(columns) if np.ptp(column)}
        return np.ascontiguousarray(columns[list(first.values())].T)

    def _average(
        self, sample: Sample, forests: Forests, estimand: str, workspace: Workspace
    ) -> Estimate:
        fits = Fits(self._propensity, sample, workspace, repeat=0)
        if self.clusters == "ignore":
            sample = replace(sample, clusters=None)
        a, among_treated = sample.treatment, estimand == "att"
        plug_in = self.ratios == "plug_in" and ESTIMANDS[estimand].ratio
        bound = _PLUG_IN_BOUND if plug_in else self.bound
        score = bounded(fits, forests.propensity, bound, among_treated)
        arms = augmented(a, sample.outcome, score, forests.arms, among_treated)
        if plug_in:
            arms = replace(arms, means=forests.arms.mean(axis=0))
        fits.diagnostics["effect_sd"].append(float(forests.effect.std()))
        record_diagnostics([fits])
        caution = _overlap_caution(a, forests.propensity, score, among_treated)
        return replace(contrast(sample, estimand, [[arms]]), caution=caution)

    def _refit(self, sample: Sample) -> list[tuple[Sample, Forests]]:
        rng = stream(sample.seed, sample.replicate, "causal forest", "bootstrap")
        clusters = None if self.clusters == "ignore" else sample.clusters
        resamples = (_resample(sample, clusters, rng) for _ in range(self.bootstrap or 0))
        return [(resample, self.forests(resample, Workspace())) for resample in resamples]

    @property
    def _propensity(self) -> NuisanceMethod:
        """Any library but a lone GLM could memorise the treatment, and is cross-fitted."""
        glm = canonical("glm")
        library = self.treatment_library or glm
        crossfit = "none" if library == glm else "kfold"
        return _Propensity.model_validate({"library": library, "crossfit": crossfit})

    def check(self, binary: bool) -> None:
        super().check(binary)
        self._propensity.check(binary)

    def check_scenario(self, roles: Roles, binary: bool, truths: Collection[str] | None) -> None:
        super().check_scenario(roles, binary, truths)
        if self.clusters == "indicators" and not roles.cluster:
            raise InputError("clusters: indicators needs data.cluster, which names the column")

    def describe(self) -> str:
        clusters = {"indicators": ", with cluster indicators", "ignore": ", ignoring clusters"}
        labels = ", ".join(learner.label for learner in self.learners(binary=False))
        return (
            f"{self.title} of {self.trees:,} trees{clusters.get(self.clusters, '')}"
            + (f", with {labels} for the treatment" if labels else "")
            + (", plug-in ratios" if self.ratios == "plug_in" else "")
            + (f", SE from {self.bootstrap} resamples" if self.bootstrap else "")
        )

    def learners(self, binary: bool) -> Sequence[Candidate]:
        return self._propensity.learners(binary) if self.treatment_library else ()

    def shares(self) -> Any:
        keys = {"trees", "centring_trees", "centring_pairs", "mtry"}
        return [type(self).__name__, self.model_dump(mode="json", include=keys)]

    def cost(self, binary: bool) -> float:
        trees = self.trees + 2 * (self.centring_trees or self.trees // 4)
        return (trees / 100 + self._propensity.cost(binary)) * (1 + (self.bootstrap or 0))

    def warm_up(self, sample: Sample) -> None:
        honest.warm_up()
        sample.source.treatment_features("variables")
        sample.source.outcome_features("variables")
        if self.treatment_library:
            self._propensity.warm_up(sample)


def _resample(sample: Sample, clusters: np.ndarray | None, rng: np.random.Generator) -> Sample:
    """Whole clusters, or else rows, with replacement. Copies still share their number."""
    n, drawn_clusters = len(sample.rows), None
    if clusters is None:
        picked = rng.integers(n, size=n)
    else:
        picked, drawn_clusters = pick_clusters(clusters, clusters.max() + 1, True, rng)
    apart = clusters is None and sample.clusters is not None
    return replace(
        sample,
        treatment=sample.treatment[picked],
        outcome=sample.outcome[picked],
        rows=sample.rows[picked],
        copies=(sample.rows if apart else sample.copies)[picked],
        clusters=drawn_clusters,
    )


def _overlap_caution(a: np.ndarray, raw: np.ndarray, used: np.ndarray, among_treated: bool) -> str:
    """Bounding keeps the weights finite, but cannot make up for an arm that is absent."""
    limit = default_bound(a)
    lower = 0 if among_treated else limit
    extreme = np.mean((raw < lower) | (raw > 1 - limit))
    interval = f"outside [{lower:.2g}, {1 - limit:.4g}]"
    if extreme > _TOLERATED_SHARE:
        return f"poor overlap: over {_TOLERATED_SHARE:.0%} of propensities are {interval}"
    if np.where(a == 1, used < lower, used > 1 - limit).any():
        return f"a propensity {interval} gives one row a very large weight: raise the bound"
    return ""

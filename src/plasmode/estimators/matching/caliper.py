"""1:1 caliper matching on the propensity score, then the outcome regression on the matched rows."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy.special import logit

from plasmode.cohort.roles import Roles
from plasmode.errors import EstimationError, InputError
from plasmode.estimators.matching.balance import balance
from plasmode.estimators.matching.effect import matched_effect
from plasmode.estimators.matching.pairing import nearest_pairs
from plasmode.estimators.method import EstimandNames, Estimate
from plasmode.estimators.nuisance import Fits, NuisanceMethod, record_diagnostics
from plasmode.estimators.propensity import bounded
from plasmode.estimators.sample import Sample
from plasmode.estimators.workspace import Workspace
from plasmode.streams import stream


class Matching(NuisanceMethod):
    title = "Matching"
    roles = ("treatment",)
    offers = ("conditional_log_or", "matched_att")

    estimand: EstimandNames = Field(default_factory=list)
    caliper: PositiveFloat = 0.2
    bound: Annotated[float, Field(ge=1e-15, lt=0.5)] | None = None
    ties: Literal["random", "row_order"] = "random"

    @model_validator(mode="after")
    def _one_score_and_one_regression(self) -> Self:
        if self.repeats > 1 or self.crossfit == "double":
            raise ValueError("matching makes one set of pairs: use crossfit: kfold, and no repeats")
        if self.outcome_library:
            raise ValueError("matching's outcome model is a regression: remove outcome_library")
        return self

    def estimands(self, binary: bool) -> list[str]:
        return self.estimand or ["conditional_log_or" if binary else "matched_att"]

    def check_scenario(self, roles: Roles, binary: bool, truths: Collection[str] | None) -> None:
        if binary and roles.cluster and truths is not None and not self.estimand:
            raise InputError(
                "with clusters, the true conditional odds ratio holds the cluster fixed, which "
                "matching's regression does not: set estimand to matched_att"
            )
        super().check_scenario(roles, binary, truths)

    def warm_up(self, sample: Sample) -> None:
        super().warm_up(sample)
        sample.source.treatment_columns("design")
        sample.source.treatment_features("design")
        sample.source.outcome_features("design")

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        fits, treatment = Fits(self, sample, workspace, repeat=0), sample.treatment
        # A score of 0 or 1 has no logit, and a few that come close would widen the caliper.
        bound = self.bound or min(0.001, treatment.mean() / 100, (1 - treatment.mean()) / 100)
        raw = fits.predict("treatment").predictions
        score = logit(bounded(fits, raw, bound, among_treated=False))
        width = self.caliper * score.std(ddof=1)

        # A file may be sorted by its outcome, and then row order would pick controls by it.
        order = np.arange(len(score))
        if self.ties == "random":
            order = stream(sample.seed, sample.replicate, "ties").permutation(order)
        people = sample.copies if sample.clusters is None else sample.rows
        pairs = order[nearest_pairs(score[order], treatment[order], people[order], width)]

        record_diagnostics([fits])
        workspace.diagnostics |= {
            "caliper": width,
            "pairs": len(pairs),
            "share_treated_dropped": 1 - len(pairs) / treatment.sum(),
        }
        if len(pairs) < 2:
            raise EstimationError(
                "fewer than two treated people have a control within the caliper: the arms do not "
                "overlap, or the score is overfitted, which crossfit: kfold mends"
            )
        columns = sample.source.treatment_columns("design")
        workspace.diagnostics |= balance(sample.treatment_features(), columns, treatment, pairs)
        return matched_effect(sample, pairs, estimand)

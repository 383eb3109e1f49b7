"""Two-stage least squares, with one instrument."""

from dataclasses import replace

import numpy as np

from plasmode.errors import EstimationError
from plasmode.estimators.linear.effect import LinearMethod, is_explained, partial_out, slope_of
from plasmode.estimators.method import Estimate
from plasmode.estimators.sample import Sample
from plasmode.estimators.variance import standard_error
from plasmode.estimators.workspace import Workspace

FIRST_STAGE, WEAK_INSTRUMENT = "first_stage_f", 10


class TwoStage(LinearMethod):
    offers = ("ate", "late")
    needs = ("instrument",)

    adjust: bool = True

    def describe(self) -> str:
        return f"Two-stage least squares {'with' if self.adjust else 'without'} covariates"

    def estimate(self, sample: Sample, estimand: str, workspace: Workspace) -> Estimate:
        untreated, _ = sample.source.outcome_features("design")
        covariates = (untreated if self.adjust else untreated[:, :0]).take(sample.rows, axis=0)
        variables = sample.instrument, sample.treatment, sample.outcome
        instrument, treatment, outcome = (partial_out(covariates, v) for v in variables)
        for name, part, variable in zip(
            ("instrument", "treatment"), (instrument, treatment), variables, strict=False
        ):
            if is_explained(part, variable):
                raise EstimationError(f"the {name} does not vary, given the outcome's covariates")

        first = slope_of(treatment, instrument)
        if abs(first.value) * instrument.rest.std() < 1e-12:
            raise EstimationError("the instrument is unrelated to the treatment")
        # The classical F would overstate an instrument that belongs to a few clusters.
        clusters = sample.clusters
        se = (
            first.classical_se if clusters is None else standard_error(first.influence, clusters)[0]
        )
        strength = (first.value / se) ** 2 if se else np.inf
        workspace.diagnostics[FIRST_STAGE] = strength
        answer = self.with_se(slope_of(outcome, treatment, instrument.rest), sample)
        weak = f"the instrument is weak: its first-stage F is under {WEAK_INSTRUMENT}"
        return replace(answer, caution=weak) if strength < WEAK_INSTRUMENT else answer

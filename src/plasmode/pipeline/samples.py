"""Joining a draw to its covariates, to make what an estimator is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from plasmode.cohort.models import ModelPair
from plasmode.estimators.sample import Sample, Source, TrueModels
from plasmode.generators.generator import COVARIATE_PREFIX, OUTCOME, ROW, TREATMENT, TRUE_MODELS


@dataclass(frozen=True)
class Sampler:
    models: ModelPair
    binary: bool
    seed: int
    cohort: pd.DataFrame | None
    population: pd.DataFrame | None = None

    def observed(self) -> Sample:
        frame = self._source.frame
        treatment, outcome = (frame[model.response].to_numpy() for model in self.models)
        rows = np.arange(len(frame))
        return Sample(treatment, outcome, self.binary, rows, rows, self._source, self.seed, 0)

    def simulated(self, draw: pd.DataFrame, replicate: int) -> Sample:
        treatment, outcome = draw[TREATMENT].to_numpy(float), draw[OUTCOME].to_numpy(float)
        if ROW in draw and self.population is not None:
            rows, source, truth = draw[ROW].to_numpy(np.int64), self._source, self.population
        else:
            own = [name for name in draw if name.startswith(COVARIATE_PREFIX)]
            frame = draw[own].rename(columns=lambda name: name.removeprefix(COVARIATE_PREFIX))
            frame[self.models.treatment_model.response] = treatment
            rows, source, truth = np.arange(len(draw)), Source(frame, *self.models), draw
        true_models = TrueModels(*(truth[name].to_numpy()[rows] for name in TRUE_MODELS))
        return Sample(
            treatment, outcome, self.binary, rows, rows, source, self.seed, replicate, true_models
        )

    @cached_property
    def _source(self) -> Source:
        return Source(self.cohort, *self.models)

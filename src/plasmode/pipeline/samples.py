"""Joining a draw to its covariates, to make what an estimator is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from plasmode.cohort.models import ModelPair
from plasmode.cohort.roles import Roles
from plasmode.estimators.sample import Sample, Source, TrueModels
from plasmode.generators.generator import (
    CLUSTER,
    COVARIATE_PREFIX,
    OUTCOME,
    ROW,
    TREATMENT,
    TRUE_MODELS,
)


@dataclass(frozen=True)
class Sampler:
    models: ModelPair
    roles: Roles
    binary: bool
    seed: int
    cohort: pd.DataFrame | None
    population: pd.DataFrame | None = None
    marker_shifts: Sequence[float] = ()

    def observed(self) -> Sample:
        frame = self._source.frame
        treatment, outcome = (frame[model.response].to_numpy() for model in self.models)
        return self._sample(treatment, outcome, self._source, np.arange(len(frame)), 0)

    def simulated(self, draw: pd.DataFrame, replicate: int) -> Sample:
        treatment, outcome = draw[TREATMENT].to_numpy(float), draw[OUTCOME].to_numpy(float)
        if ROW in draw:
            rows, source = draw[ROW].to_numpy(np.int64), self._source
        else:
            own = [name for name in draw if name.startswith(COVARIATE_PREFIX)]
            frame = draw[own].rename(columns=lambda name: name.removeprefix(COVARIATE_PREFIX))
            frame[self.models.treatment_model.response] = treatment
            rows, source = np.arange(len(draw)), Source(frame, *self.models, self.roles)
        if TRUE_MODELS[0] in draw or self.population is None:
            true_models = TrueModels(*(draw[name].to_numpy() for name in TRUE_MODELS))
        else:
            true_models = TrueModels(*(self.population[m].to_numpy()[rows] for m in TRUE_MODELS))
        drawn = draw[CLUSTER].to_numpy(np.int64) if CLUSTER in draw else None
        return self._sample(treatment, outcome, source, rows, replicate, true_models, drawn)

    def _sample(
        self,
        treatment: np.ndarray,
        outcome: np.ndarray,
        source: Source,
        rows: np.ndarray,
        replicate: int,
        true_models: TrueModels | None = None,
        drawn_clusters: np.ndarray | None = None,
    ) -> Sample:
        origins = None if source.clusters is None else source.clusters[rows]
        return Sample(
            treatment=treatment,
            outcome=outcome,
            binary=self.binary,
            rows=rows,
            copies=rows if origins is None else origins,
            source=source,
            seed=self.seed,
            replicate=replicate,
            true_models=true_models,
            clusters=origins if drawn_clusters is None else drawn_clusters,
        )

    @cached_property
    def _source(self) -> Source:
        return Source(self.cohort, *self.models, self.roles, self.marker_shifts)

"""What an estimator is given: one draw, or the observed cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from plasmode.cohort.design import Design
from plasmode.cohort.formula import Formula
from plasmode.cohort.models import counterfactuals
from plasmode.cohort.roles import NO_ROLES, Roles, cluster_codes

Features = Literal["design", "variables"]


class TrueModels(NamedTuple):
    propensity: np.ndarray
    untreated: np.ndarray
    treated: np.ndarray


class Source:
    """The rows that samples are taken from, with the estimation formulas' columns built once."""

    def __init__(
        self,
        frame: pd.DataFrame,
        treatment_model: Formula,
        outcome_model: Formula,
        roles: Roles = NO_ROLES,
        marker_shifts: Sequence[float] = (),
    ) -> None:
        self.frame = frame
        self.roles = roles
        self.clusters = cluster_codes(frame, roles)
        self._marker_shifts = np.array(marker_shifts)
        self.treatment_model = treatment_model
        self.outcome_model = outcome_model
        self._treatment: dict[Features, np.ndarray] = {}
        self._designs: dict[tuple[str, Features], Design] = {}
        self._outcome: dict[Features, tuple[np.ndarray, np.ndarray]] = {}

    def treatment_features(self, kind: Features) -> np.ndarray:
        if kind not in self._treatment:
            self._treatment[kind] = self._design(self.treatment_model, kind).matrix(self.frame)
        return self._treatment[kind]

    def treatment_columns(self, kind: Features) -> tuple[str, ...]:
        return self._design(self.treatment_model, kind).columns

    def markers(self, rows: np.ndarray, treatment: np.ndarray) -> np.ndarray:
        """The surrogates of these rows under this treatment."""
        if not len(self._marker_shifts):
            return self._markers[rows]
        change = treatment - self.frame[self.treatment_model.response].to_numpy()[rows]
        return self._markers[rows] + np.outer(change, self._marker_shifts)

    @cached_property
    def _markers(self) -> np.ndarray:
        return np.ascontiguousarray(self.frame[list(self.roles.surrogates)].to_numpy(float))

    def outcome_features(self, kind: Features) -> tuple[np.ndarray, np.ndarray]:
        if kind not in self._outcome:
            design = self._design(self.outcome_model, kind)
            self._outcome[kind] = counterfactuals(design, self.frame, self.treatment_model.response)
        return self._outcome[kind]

    @cached_property
    def treatment_terms(self) -> np.ndarray:
        """The places of the outcome design's columns that change with the treatment."""
        untreated, treated = self.outcome_features("design")
        return np.flatnonzero((untreated != treated).any(axis=0))

    def _design(self, formula: Formula, kind: Features) -> Design:
        if (key := (formula.response, kind)) not in self._designs:
            terms = formula if kind == "design" else formula.main_effects()
            self._designs[key] = Design(terms, self.frame)
        return self._designs[key]


@dataclass(frozen=True)
class Sample:
    treatment: np.ndarray
    outcome: np.ndarray
    binary: bool
    rows: np.ndarray
    """Each row's place in the source."""
    copies: np.ndarray
    """Copies of one person or cluster share a number, and must not be split between folds."""
    source: Source
    seed: int
    replicate: int
    """From 1; the observed data are replicate 0."""
    true_models: TrueModels | None = None
    clusters: np.ndarray | None = None
    """Each row's cluster, from 0. A cluster that was drawn twice is two clusters."""

    @property
    def instrument(self) -> np.ndarray:
        return self.source.frame[self.source.roles.instrument].to_numpy(float)[self.rows]

    @property
    def surrogates(self) -> np.ndarray:
        return self.source.markers(self.rows, self.treatment)

    @property
    def frame(self) -> pd.DataFrame:
        """Treatment, outcome, the estimation formulas' variables, and the columns with a role."""
        models, roles = (self.source.treatment_model, self.source.outcome_model), self.source.roles
        names = [*(name for model in models for name in model.variables), roles.instrument]
        frame = self.source.frame[list(dict.fromkeys(filter(None, names)))]
        frame = frame.take(self.rows).reset_index(drop=True)
        frame[models[0].response], frame[models[1].response] = self.treatment, self.outcome
        if roles.cluster:
            frame[roles.cluster] = pd.Categorical(self.clusters)
        if roles.surrogates:
            frame = frame.join(pd.DataFrame(self.surrogates, columns=roles.surrogates))
        return frame

    def treatment_features(self, kind: Features = "design") -> np.ndarray:
        return self.source.treatment_features(kind)[self.rows]

    def outcome_features(self, kind: Features = "design") -> tuple[np.ndarray, ...]:
        """The outcome model's columns: as treated here, with nobody treated, with everybody."""
        untreated, treated = (x[self.rows] for x in self.source.outcome_features(kind))
        return np.where(self.treatment[:, None] == 1, treated, untreated), untreated, treated

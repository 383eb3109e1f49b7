"""What an estimator is given: one draw, or the observed cohort."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from plasmode.cohort.design import Design
from plasmode.cohort.formula import Formula
from plasmode.cohort.models import counterfactuals

Features = Literal["design", "variables"]


class TrueModels(NamedTuple):
    propensity: np.ndarray
    untreated: np.ndarray
    treated: np.ndarray


class Source:
    """The rows that samples are taken from, with the estimation formulas' columns built once."""

    def __init__(self, frame: pd.DataFrame, treatment_model: Formula, outcome_model: Formula):
        self.frame = frame
        self.treatment_model = treatment_model
        self.outcome_model = outcome_model
        self._treatment: dict[Features, np.ndarray] = {}
        self._outcome: dict[Features, tuple[np.ndarray, np.ndarray]] = {}

    def treatment_features(self, kind: Features) -> np.ndarray:
        if kind not in self._treatment:
            self._treatment[kind] = self._design(self.treatment_model, kind).matrix(self.frame)
        return self._treatment[kind]

    def outcome_features(self, kind: Features) -> tuple[np.ndarray, np.ndarray]:
        if kind not in self._outcome:
            design = self._design(self.outcome_model, kind)
            self._outcome[kind] = counterfactuals(design, self.frame, self.treatment_model.response)
        return self._outcome[kind]

    def _design(self, formula: Formula, kind: Features) -> Design:
        return Design(formula if kind == "design" else formula.main_effects(), self.frame)


@dataclass(frozen=True)
class Sample:
    treatment: np.ndarray
    outcome: np.ndarray
    binary: bool
    rows: np.ndarray
    """Each row's place in the source."""
    copies: np.ndarray
    """Copies of one person share a number here, and must not be split between folds."""
    source: Source
    seed: int
    replicate: int
    """From 1; the observed data are replicate 0."""
    true_models: TrueModels | None = None

    @property
    def frame(self) -> pd.DataFrame:
        """Treatment, outcome and the variables of the estimation formulas."""
        models = self.source.treatment_model, self.source.outcome_model
        covariates = dict.fromkeys(name for model in models for name in model.variables)
        frame = self.source.frame[list(covariates)].take(self.rows).reset_index(drop=True)
        frame[models[0].response], frame[models[1].response] = self.treatment, self.outcome
        return frame

    def treatment_features(self, kind: Features = "design") -> np.ndarray:
        return self.source.treatment_features(kind)[self.rows]

    def outcome_features(self, kind: Features = "design") -> tuple[np.ndarray, ...]:
        """The outcome model's columns: as treated here, with nobody treated, with everybody."""
        untreated, treated = (x[self.rows] for x in self.source.outcome_features(kind))
        return np.where(self.treatment[:, None] == 1, treated, untreated), untreated, treated

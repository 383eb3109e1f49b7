"""The cohort with lung disease of John et al. (2019): an instrument and a hidden confounder."""

from math import sqrt
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat
from scipy.special import ndtr, ndtri

from plasmode.cohort.roles import Roles
from plasmode.generators.generator import (
    COVARIATE_PREFIX,
    OUTCOME,
    TREATMENT,
    TRUE_MODELS,
    Generator,
    Population,
    describe_overlap,
)
from plasmode.generators.hidden import HiddenConfounder
from plasmode.limits import MAX_ROWS
from plasmode.streams import stream

# The mean and SD before truncation, then the bounds.
_BMI = np.array([[25.62, 4.61, 16, 40]])
# For the healthy, overweight and obese; the years first without an admission, then with one.
_ADMITTED = np.array([0.400, 0.360, 0.267])
_YEARS = np.array(
    [
        *([9.59, 9.21, 0.1, 35], [9.13, 8.00, 0.1, 30], [7.25, 9.92, 0.1, 25]),
        *([8.20, 8.03, 0.1, 30], [3.21, 2.47, 0.1, 10], [5.67, 3.87, 0.1, 15]),
    ]
)
_SPUTUM = 0.7765
_TREATMENT_INTERCEPT, _OUTCOME_INTERCEPT = 0.3, 17.480
_SLOPES = {"bmi": 1.335, "years": 0.493, "admitted": 14.007}
_COVARIATES = " + ".join(_SLOPES)


class _Hidden(HiddenConfounder):
    treatment: float = 0.3
    outcome: float = 1.0


class COPD(Generator):
    resamples_cohort = False

    n: int = Field(ge=10, le=MAX_ROWS)
    effect: float = 3.0
    instrument_strength: float = Field(0.5, ge=-5, le=5)
    hidden_confounder: _Hidden = Field(default_factory=_Hidden)
    direct_effect: float = 0.0
    noise_sd: NonNegativeFloat = sqrt(10)

    def columns(self) -> list[str]:
        return ["antibiotics", "fev1", *_SLOPES, "sputum"]

    def roles(self) -> Roles:
        return Roles(instrument="sputum")

    def default_models(self) -> dict[str, str]:
        return {
            "treatment_model": f"antibiotics ~ {_COVARIATES}",
            "outcome_model": f"fev1 ~ antibiotics + {_COVARIATES}",
        }

    def fit(self, cohort: Any, seed: int) -> Population:
        hidden, places = self.hidden_confounder, (np.arange(10_000) + 0.5) / 10_000
        sputum = stream("overlap").permutation(places) < _SPUTUM
        overlap, notes = describe_overlap(self._propensity(sputum, ndtri(places)))
        slopes = " + ".join(f"{slope} {name}" for name, slope in _SLOPES.items())
        return Population(
            table=pd.DataFrame(),
            rows=self.n,
            binary=False,
            truth=dict.fromkeys(("ate", "att", "late"), self.effect),
            method=(
                f"Each replicate draws {self.n:,} patients afresh, with a standard normal "
                f"confounder U that no estimator sees, and noise with SD {self.noise_sd:.3g}."
            ),
            models={
                "treatment_model": f"pnorm({_TREATMENT_INTERCEPT} + "
                f"{self.instrument_strength:g} sputum + {hidden.treatment:g} U)",
                "outcome_model": f"{_OUTCOME_INTERCEPT} + {self.effect:g} antibiotics + {slopes} "
                f"+ {hidden.outcome:g} U + {self.direct_effect:g} sputum",
            },
            overlap=overlap,
            notes=notes,
        )

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        def uniform(purpose: str) -> np.ndarray:
            return stream(seed, replicate, purpose).random(self.n)

        def normal(purpose: str) -> np.ndarray:
            return stream(seed, replicate, purpose).standard_normal(self.n)

        bmi = _truncated_normal(_BMI, 0, uniform("bmi"))
        weight_class = (bmi >= 25).astype(int) + (bmi >= 30)
        admitted = uniform("admitted") < _ADMITTED[weight_class]
        years = _truncated_normal(_YEARS, weight_class + 3 * admitted, uniform("years"))
        sputum, hidden = uniform("sputum") < _SPUTUM, normal("hidden")
        covariates = {"bmi": bmi - bmi.mean(), "years": years - years.mean(), "admitted": admitted}

        propensity = self._propensity(sputum, hidden)
        treatment = uniform("treatment") < propensity
        untreated = _OUTCOME_INTERCEPT + self.hidden_confounder.outcome * hidden
        untreated += self.direct_effect * sputum + sum(
            b * covariates[x] for x, b in _SLOPES.items()
        )
        outcome = untreated + self.effect * treatment
        if self.noise_sd:
            outcome += self.noise_sd * normal("noise")
        measured = covariates | {"sputum": sputum}
        return pd.DataFrame(
            {TREATMENT: treatment.astype(np.int8), OUTCOME: outcome}
            | dict(zip(TRUE_MODELS, (propensity, untreated, untreated + self.effect), strict=True))
            | {COVARIATE_PREFIX + name: np.asarray(x, float) for name, x in measured.items()},
            copy=False,
        )

    def _propensity(self, sputum: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        push = self.instrument_strength * sputum + self.hidden_confounder.treatment * hidden
        return ndtr(_TREATMENT_INTERCEPT + push)


def _truncated_normal(kinds: np.ndarray, kind: np.ndarray | int, uniform: np.ndarray) -> np.ndarray:
    mean, sd, low, high = kinds.T
    below, up_to = ndtr((low - mean) / sd), ndtr((high - mean) / sd)
    return mean[kind] + sd[kind] * ndtri(below[kind] + uniform * (up_to - below)[kind])

"""A generator written out as distributions and formulas, with no cohort."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, model_validator

from plasmode.cohort.expressions import Expression
from plasmode.errors import InputError, located
from plasmode.generators.generator import (
    COVARIATE_PREFIX,
    OUTCOME,
    TREATMENT,
    TRUE_MODELS,
    Generator,
    Population,
    describe_overlap,
)
from plasmode.generators.truth import exact_truth
from plasmode.limits import MAX_ROWS
from plasmode.streams import stream

_TRUTH_BATCHES, _BATCH_ROWS = 20, 100_000


class Parametric(Generator):
    resamples_cohort = False

    n: int = Field(ge=10, le=MAX_ROWS)
    variables: dict[str, str] = Field(min_length=1)
    propensity: str
    outcome_mean: str
    noise_sd: NonNegativeFloat | None = None
    binary: bool = False
    treatment_name: str = "A"
    outcome_name: str = "Y"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.binary == (self.noise_sd is not None):
            raise ValueError("give either noise_sd, for a continuous outcome, or binary: true")
        if len(set(self.columns())) != len(self.variables) + 2:
            raise ValueError("the treatment, the outcome and each variable need different names")
        return self

    def columns(self) -> list[str]:
        return [self.treatment_name, self.outcome_name, *self.variables]

    def fit(self, cohort: Any, seed: int) -> Population:
        batches = [self._people(_BATCH_ROWS, ("truth", k))[1] for k in range(_TRUTH_BATCHES)]
        propensity, untreated, treated = np.hstack(batches)
        overlap, notes = describe_overlap(propensity)
        if np.minimum(propensity, 1 - propensity).max() == 0:
            raise InputError("propensity is always 0 or 1, so there is no overlap to simulate")
        effects = treated - untreated
        truth = exact_truth(untreated, treated, propensity, self.binary)
        if np.ptp(effects) > 1e-9 * np.abs(untreated).max():
            notes.append(
                f"The effect varies, so the truth is an average over {len(effects):,} simulated "
                f"people; the ATE's standard error is {effects.std() / len(effects) ** 0.5:.2g}."
            )
        variables = "; ".join(f"{name} = {text}" for name, text in self.variables.items())
        noise = "a binary outcome" if self.binary else f"normal noise with SD {self.noise_sd:g}"
        return Population(
            table=pd.DataFrame(),
            rows=self.n,
            binary=self.binary,
            truth=truth,
            method=f"Each replicate draws {self.n:,} people afresh ({variables}), with {noise}.",
            models={"treatment_model": self.propensity, "outcome_model": self.outcome_mean},
            overlap=overlap,
            notes=notes,
        )

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        covariates, true_models = self._people(self.n, (seed, replicate))
        propensity, untreated, treated = true_models
        treatment = stream(seed, replicate, "treatment").random(self.n) < propensity
        mean, noise = np.where(treatment, treated, untreated), stream(seed, replicate, "noise")
        if self.noise_sd is None:
            outcome = (noise.random(self.n) < mean).astype(float)
        else:
            outcome = mean + noise.normal(0, self.noise_sd, self.n)
        return pd.DataFrame(
            {TREATMENT: treatment.astype(np.int8), OUTCOME: outcome}
            | dict(zip(TRUE_MODELS, true_models, strict=True))
            | {COVARIATE_PREFIX + name: values for name, values in covariates.items()}
        )

    def _people(
        self, n: int, names: tuple[int | str, int]
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        values: dict[str, np.ndarray] = {}
        for name, text in self.variables.items():
            random = _distributions(stream(*names, "variable", name), n)
            values[name] = _evaluate(f"variables.{name}", text, values, n, random)
        propensity = _evaluate("propensity", self.propensity, values, n, {})
        means = [
            _evaluate("outcome_mean", self.outcome_mean, values | {self.treatment_name: a}, n, {})
            for a in (np.zeros(n), np.ones(n))
        ]
        chances = {"propensity": propensity} | ({"outcome_mean": means} if self.binary else {})
        for place, chance in chances.items():
            if np.min(chance) < 0 or np.max(chance) > 1:
                raise InputError(f"{place} must lie in [0, 1]: wrap a logit in plogis()")
        return values, np.array([propensity, *means])


def _distributions(rng: np.random.Generator, n: int) -> dict[str, Callable[..., np.ndarray]]:
    def normal(mean: Any = 0.0, sd: Any = 1.0) -> np.ndarray:
        return np.where(np.less(sd, 0), np.nan, mean + sd * rng.standard_normal(n))

    def uniform(low: Any = 0.0, high: Any = 1.0) -> np.ndarray:
        return low + (high - low) * rng.random(n)

    def bernoulli(p: Any) -> np.ndarray:
        return np.where(np.less(p, 0) | np.greater(p, 1), np.nan, rng.random(n) < p)

    return {"normal": normal, "uniform": uniform, "bernoulli": bernoulli}


def _evaluate(
    place: str, text: str, values: dict[str, np.ndarray], n: int, functions: dict[str, Any]
) -> np.ndarray:
    with located(place):
        result = np.broadcast_to(Expression(text).evaluate(values, functions), n).astype(float)
        if not np.isfinite(result).all():
            raise InputError("some values are undefined: look for a log of 0 or a negative SD")
    return result

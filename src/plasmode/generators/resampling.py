"""Resampling a cohort under models fitted to it once, and the dials that reshape those models."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator
from scipy.special import expit

from plasmode.cohort.models import ModelPair, parse_models
from plasmode.errors import InputError
from plasmode.generators.generator import (
    OUTCOME,
    ROW,
    TREATMENT,
    TRUE_MODELS,
    Generator,
    Population,
    describe_overlap,
    exact_truth,
)
from plasmode.limits import MAX_ROWS
from plasmode.streams import stream

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort

Share = Annotated[float, Field(gt=0, lt=1)]
_ASSIGNMENT = {
    "redrawn": "draws treatment afresh from the treatment model",
    "fixed": "keeps a treatment that was simulated once for each source row",
    "observed": "keeps each row's observed treatment",
}


@dataclass(frozen=True)
class Predictor:
    """A model on its link scale: one value for each source row, and its coefficients if any."""

    values: np.ndarray
    coefficients: dict[str, float] = field(default_factory=dict)

    def times(self, factor: float) -> "Predictor":
        return Predictor(
            factor * self.values, {k: factor * v for k, v in self.coefficients.items()}
        )

    def plus(self, constant: float) -> "Predictor":
        coefficients = dict(self.coefficients)
        if coefficients:
            coefficients["Intercept"] += constant
        return Predictor(self.values + constant, coefficients)


@dataclass(frozen=True)
class FittedModels:
    treatment: Predictor
    baseline: Predictor
    """The outcome without treatment."""
    effect: Predictor
    """What treatment adds to the baseline."""
    residuals: np.ndarray
    real_propensity: np.ndarray
    description: str


class Resampler(Generator):
    resamples_cohort = True

    treatment_model: str
    outcome_model: str
    effect: float | None = None
    null_effect: bool = False
    treatment: Literal["redrawn", "fixed", "observed"] = "redrawn"
    n: int | None = Field(None, ge=10, le=MAX_ROWS)
    sampling: Literal["bootstrap", "subsample"] = "bootstrap"
    prevalence: Share | None = None
    event_rate: Share | None = None
    confounding: NonNegativeFloat = 1.0
    overlap: PositiveFloat = 1.0

    def fit_models(self, cohort: "Cohort", models: ModelPair, seed: int) -> FittedModels:
        raise NotImplementedError

    @field_validator("effect", mode="before")
    @classmethod
    def _null_is_not_zero(cls, effect: Any) -> Any:
        if effect is None:
            raise ValueError("give a number, or remove the key; for no effect, null_effect: true")
        return effect

    @model_validator(mode="after")
    def _dials_can_turn(self) -> Self:
        if self.treatment == "observed" and (self.prevalence or self.overlap != 1):
            raise ValueError("prevalence and overlap cannot change an observed treatment")
        return self

    def default_models(self) -> dict[str, str]:
        return {"treatment_model": self.treatment_model, "outcome_model": self.outcome_model}

    def fit(self, cohort: "Cohort", seed: int) -> Population:
        frame = cohort.frame
        rows = self._rows(len(frame))
        if self.sampling == "subsample" and rows > len(frame):
            raise InputError(f"a subsample cannot hold {rows:,} of {len(frame):,} rows: lower n")
        if self.event_rate and not cohort.binary:
            raise InputError("event_rate needs a binary outcome")
        models = parse_models(self.treatment_model, self.outcome_model, list(frame.columns))
        fitted = self.fit_models(cohort, models, seed)

        observed = frame[cohort.treatment].to_numpy()
        treatment = fitted.treatment.times(1 / self.overlap)
        treatment = treatment.plus(_shift(treatment.values, self.prevalence or observed.mean()))
        propensity = chance = expit(treatment.values)
        if self.treatment != "redrawn":
            once = stream(seed, "fixed treatment").random(len(frame)) < propensity
            chance = observed if self.treatment == "observed" else once.astype(float)
            if chance.min() == chance.max():
                raise InputError("the fixed treatment leaves one arm empty: change the prevalence")

        centre = (1 - self.confounding) * fitted.baseline.values.mean()
        baseline = fitted.baseline.times(self.confounding).plus(centre)
        effect = fitted.effect.times(0.0 if self.null_effect else 1.0)
        if self.event_rate:
            both = np.r_[baseline.values, baseline.values + effect.values]
            baseline = baseline.plus(_shift(both, self.event_rate, np.r_[1 - chance, chance]))
        means = [baseline.values, baseline.values + effect.values]
        untreated, treated = map(expit, means) if cohort.binary else means

        table = pd.DataFrame(dict(zip(TRUE_MODELS, (propensity, untreated, treated), strict=True)))
        if not cohort.binary:
            table["residual"] = fitted.residuals - fitted.residuals.mean()
        if self.treatment != "redrawn":
            table[TREATMENT] = chance
        overlap, notes = describe_overlap(propensity)
        if cohort.binary and frame.groupby(cohort.treatment)[cohort.outcome].nunique().min() == 1:
            notes.append(
                "In one arm of the cohort everyone has the same outcome, so the fitted effect "
                "is unbounded, and true ratios that rest on it mean nothing."
            )
        outcome_coefficients = baseline.coefficients | effect.coefficients
        coefficients = {
            "treatment_model": treatment.coefficients,
            "outcome_model": outcome_coefficients,
        }
        return Population(
            table=table,
            rows=rows,
            binary=cohort.binary,
            truth=exact_truth(untreated, treated, chance, cohort.binary),
            method=self._describe(fitted, rows, cohort.binary),
            models=models.texts(),
            treatment_assignment=self.treatment,
            coefficients=coefficients if outcome_coefficients else {},
            overlap=overlap,
            notes=notes,
            real_propensity=fitted.real_propensity,
        )

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        size, n = len(table), self._rows(len(table))
        picker, noise = stream(seed, replicate, "rows"), stream(seed, replicate, "noise")
        if self.sampling == "bootstrap":
            rows = picker.integers(size, size=n)
        else:
            rows = picker.permutation(size)[:n]
        propensity, untreated, treated = (table[name].to_numpy()[rows] for name in TRUE_MODELS)
        if self.treatment == "redrawn":
            treatment = stream(seed, replicate, "treatment").random(n) < propensity
        else:
            treatment = table[TREATMENT].to_numpy()[rows] == 1
        mean = np.where(treatment, treated, untreated)
        if "residual" in table:
            outcome = mean + table["residual"].to_numpy()[noise.integers(size, size=n)]
        else:
            outcome = (noise.random(n) < mean).astype(float)
        columns = {ROW: rows.astype(np.int32), TREATMENT: treatment.astype(np.int8)}
        return pd.DataFrame(columns | {OUTCOME: outcome})

    def _rows(self, cohort_rows: int) -> int:
        return self.n or (cohort_rows if self.sampling == "bootstrap" else cohort_rows // 2)

    def _describe(self, fitted: FittedModels, rows: int, binary: bool) -> str:
        replacement = "with" if self.sampling == "bootstrap" else "without"
        noise = "draws the outcome from its risk" if binary else "adds a resampled residual"
        names = ("effect", "null_effect", "prevalence", "event_rate", "confounding", "overlap")
        dials = self.model_dump(include=set(names), exclude_defaults=True)
        if self.null_effect:
            dials.pop("effect", None)
        turned = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in dials.items())
        return (
            f"Each replicate samples {rows:,} rows {replacement} replacement, "
            f"{_ASSIGNMENT[self.treatment]}, and {noise}. {fitted.description}"
            + (f" Settings: {turned.lower()}." if turned else "")
        )


def _shift(logits: np.ndarray, share: float, weights: np.ndarray | None = None) -> float:
    """The constant that brings the mean probability to `share`."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.average(expit(logits + shift), weights=weights) - share)

    reach = np.abs(logits).max() + 750
    return brentq(excess, -reach, reach, xtol=1e-14, maxiter=500)

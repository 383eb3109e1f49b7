"""Resampling a cohort under models fitted to it once, and the dials that reshape those models."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator
from scipy.special import expit, logit

from plasmode.cohort.models import ModelPair, parse_models
from plasmode.errors import InputError
from plasmode.generators import rows as picking
from plasmode.generators.fitted import FittedModels, Predictor
from plasmode.generators.generator import (
    CLUSTER,
    OUTCOME,
    ROW,
    TREATMENT,
    TRUE_MODELS,
    Generator,
    Population,
    describe_overlap,
)
from plasmode.generators.hidden import HiddenConfounder
from plasmode.generators.world import World
from plasmode.limits import MAX_ROWS, MIN_CLUSTERS
from plasmode.streams import stream

if TYPE_CHECKING:
    from plasmode.cohort.load import Cohort

Share = Annotated[float, Field(gt=0, lt=1)]
_MANY_CLUSTERS = 200
_DIALS = {
    *("effect", "null_effect", "prevalence", "event_rate"),
    *("confounding", "overlap", "direct_effect"),
}
_ASSIGNMENT = {
    "redrawn": "draws treatment afresh from the treatment model",
    "fixed": "keeps a treatment that was simulated once for each source row",
    "observed": "keeps each row's observed treatment",
}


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
    hidden_confounder: HiddenConfounder = Field(default_factory=HiddenConfounder)
    direct_effect: float = 0.0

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
        if self.treatment == "observed" and self.overlap != 1:
            raise ValueError("overlap cannot change an observed treatment")
        if self.treatment != "redrawn" and self.hidden_confounder:
            raise ValueError("a hidden confounder needs treatment: redrawn")
        return self

    def default_models(self) -> dict[str, str]:
        return {"treatment_model": self.treatment_model, "outcome_model": self.outcome_model}

    def fit(self, cohort: "Cohort", seed: int) -> Population:
        frame, binary, hidden = cohort.frame, cohort.binary, self.hidden_confounder
        self._check(cohort)
        models = parse_models(self.treatment_model, self.outcome_model, list(frame.columns))
        fitted = self.fit_models(cohort, models, seed)
        treatment, kept, shares = self._assignment(cohort, fitted, seed)

        centre = (1 - self.confounding) * fitted.baseline.values.mean()
        baseline = fitted.baseline.times(self.confounding).plus(centre)
        effect = fitted.effect.times(0.0 if self.null_effect else 1.0)
        residuals, description, markers = fitted.residuals, fitted.description, None
        if self.direct_effect:
            instrument = frame[cohort.roles.instrument].to_numpy()
            baseline = baseline.plus_rows(self.direct_effect * (instrument - instrument.mean()))
        if cohort.roles.surrogates:
            from plasmode.generators.markers import fit_markers

            markers = fit_markers(cohort, models, residuals, seed)
            baseline, residuals = baseline.plus_rows(markers.own_part), residuals - markers.own_part
            description += markers.description
        world = World(
            treatment.values, kept, baseline.values, effect.values, binary, hidden, shares
        )
        if self.event_rate:
            baseline = baseline.plus(world.shift_to_event_rate(self.event_rate))
            world = world._replace(baseline=baseline.values)

        table = pd.DataFrame(dict(zip(TRUE_MODELS, world.models(0.0), strict=True)))
        if not binary:
            table["residual"] = residuals - residuals.mean()
        if kept is not None:
            table[TREATMENT] = kept
        truth, rows = world.truth(cohort.clusters), self._rows(len(frame))
        if (clusters := cohort.clusters) is not None:
            table[CLUSTER] = clusters
            rows = round(self._clusters(clusters) * len(frame) / (clusters.max() + 1))
        if fitted.instrument_effect is not None and kept is None:
            instrument = frame[cohort.roles.instrument].to_numpy()
            truth |= world.complier_truth(instrument, fitted.instrument_effect / self.overlap)
        if markers:
            truth |= world.surrogate_truth(markers.mediated, truth["ate"])
        if markers or hidden.outcome:
            # It would be conditional on terms that no estimator's formula can hold.
            truth.pop("conditional_log_or", None)

        unseen = stream("overlap").standard_normal(len(frame))
        overlap, notes = describe_overlap(world.models(unseen)[0])
        outcome_coefficients = baseline.coefficients | effect.coefficients
        coefficients = {
            "treatment_model": treatment.coefficients,
            "outcome_model": outcome_coefficients,
        }
        return Population(
            table=table,
            rows=rows,
            binary=binary,
            truth=truth,
            method=self._describe(cohort, rows, description),
            models=models.texts(),
            treatment_assignment=self.treatment,
            coefficients=coefficients if outcome_coefficients else {},
            overlap=overlap,
            notes=notes + self._cautions(cohort, truth),
            real_propensity=fitted.real_propensity,
            marker_shifts=markers.shifts.tolist() if markers else [],
        )

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        columns = self._pick(table, stream(seed, replicate, "rows"))
        rows, noise = columns[ROW], stream(seed, replicate, "noise")
        n, binary = len(rows), "residual" not in table
        models = np.array([table[name].to_numpy()[rows] for name in TRUE_MODELS])
        if self.hidden_confounder:
            unseen = stream(seed, replicate, "hidden").standard_normal(n)
            models = self.hidden_confounder.applied(models, unseen, binary)
        propensity, untreated, treated = models
        if self.treatment == "redrawn":
            treatment = stream(seed, replicate, "treatment").random(n) < propensity
        else:
            treatment = table[TREATMENT].to_numpy()[rows] == 1
        mean = np.where(treatment, treated, untreated)
        if binary:
            outcome = (noise.random(n) < mean).astype(float)
        else:
            outcome = mean + table["residual"].to_numpy()[noise.integers(len(table), size=n)]
        columns |= {TREATMENT: treatment.astype(np.int8), OUTCOME: outcome}
        if self.hidden_confounder:
            columns |= dict(zip(TRUE_MODELS, models, strict=True))
        return pd.DataFrame(columns)

    def _check(self, cohort: "Cohort") -> None:
        size, clusters = len(cohort.frame), cohort.clusters
        if self.sampling == "subsample" and self._rows(size) > size:
            raise InputError(f"a subsample cannot hold {self.n:,} of {size:,} rows: lower n")
        if self.event_rate and not cohort.binary:
            raise InputError("event_rate needs a binary outcome")
        if self.direct_effect and not cohort.roles.instrument:
            raise InputError("direct_effect is the instrument's, so it needs data.instrument")
        if clusters is not None and self._clusters(clusters) < MIN_CLUSTERS:
            raise InputError(f"a replicate would hold under {MIN_CLUSTERS} clusters: raise n")
        if counts := self._arm_counts(size):
            if clusters is not None:
                raise InputError("whole clusters cannot be sampled to an observed prevalence")
            available = np.bincount(cohort.frame[cohort.treatment].to_numpy(int))
            if min(counts) < 2 or (self.sampling == "subsample" and any(available < counts)):
                raise InputError(
                    f"cannot sample {counts[0]:,} untreated and {counts[1]:,} treated rows: "
                    "change n or the prevalence"
                )

    def _assignment(
        self, cohort: "Cohort", fitted: FittedModels, seed: int
    ) -> tuple[Predictor, np.ndarray | None, np.ndarray | None]:
        """The treatment's logit, any treatment that rows keep, and how often each is sampled."""
        observed = cohort.frame[cohort.treatment].to_numpy()
        counts = self._arm_counts(len(observed))
        share = self.prevalence if self.prevalence and not counts else observed.mean()
        treatment = fitted.treatment.times(1 / self.overlap)
        treatment = treatment.plus(
            self.hidden_confounder.shift_to_prevalence(treatment.values, share)
        )
        if counts:
            wanted = counts[1] / sum(counts)
            shares = np.where(observed == 1, wanted / share, (1 - wanted) / (1 - share))
            return treatment.plus(logit(wanted) - logit(share)), observed, shares
        if self.treatment != "fixed":
            return treatment, observed if self.treatment == "observed" else None, None
        once = stream(seed, "fixed treatment").random(len(observed)) < expit(treatment.values)
        if once.min() == once.max():
            raise InputError("the fixed treatment leaves one arm empty: change the prevalence")
        return treatment, once.astype(float), None

    def _pick(self, table: pd.DataFrame, rng: np.random.Generator) -> dict[str, np.ndarray]:
        size, replace = len(table), self.sampling == "bootstrap"
        if CLUSTER in table:
            clusters = table[CLUSTER].to_numpy()
            rows, picks = picking.pick_clusters(clusters, self._clusters(clusters), replace, rng)
            return {ROW: rows.astype(np.int32), CLUSTER: picks.astype(np.int32)}
        if counts := self._arm_counts(size):
            rows = picking.pick_by_arm(table[TREATMENT].to_numpy(), counts, replace, rng)
        else:
            rows = picking.pick(size, self._rows(size), replace, rng)
        return {ROW: rows.astype(np.int32)}

    def _rows(self, cohort_rows: int) -> int:
        return self.n or (cohort_rows if self.sampling == "bootstrap" else cohort_rows // 2)

    def _clusters(self, clusters: np.ndarray) -> int:
        return round((clusters.max() + 1) * self._rows(len(clusters)) / len(clusters))

    def _arm_counts(self, cohort_rows: int) -> tuple[int, int] | None:
        """An observed treatment reaches a prevalence only by sampling each arm on its own."""
        if self.treatment != "observed" or not self.prevalence:
            return None
        treated = round(self._rows(cohort_rows) * self.prevalence)
        return self._rows(cohort_rows) - treated, treated

    def _cautions(self, cohort: "Cohort", truth: dict[str, float]) -> list[str]:
        notes, clusters = [], cohort.clusters
        if (
            cohort.binary
            and cohort.frame.groupby(cohort.treatment)[cohort.outcome].nunique().min() == 1
        ):
            notes.append(
                "In one arm of the cohort everyone has the same outcome, so the fitted effect "
                "is unbounded, and true ratios that rest on it mean nothing."
            )
        if (
            clusters is not None
            and self.sampling == "bootstrap"
            and clusters.max() < _MANY_CLUSTERS
        ):
            notes.append(
                "Copies of a cluster stay in one fold, so with this few clusters cross-fitted "
                "estimators and forests vary more, and cover less, than they would on new data."
            )
        if not np.isclose(truth.get("late", truth["ate"]), truth["ate"], rtol=1e-6, atol=0):
            notes.append(
                "The effect varies, so even a valid instrument aims at the effect among those "
                "whom it moves (the estimand `late`), not at the average effect."
            )
        return notes

    def _describe(self, cohort: "Cohort", rows: int, models: str) -> str:
        replacement = "with" if self.sampling == "bootstrap" else "without"
        noise = "draws the outcome from its risk" if cohort.binary else "adds a resampled residual"
        units = f"{rows:,} rows"
        if (clusters := cohort.clusters) is not None:
            units = f"{self._clusters(clusters):,} whole clusters (about {units})"
        dials = self.model_dump(include=_DIALS, exclude_defaults=True)
        if self.null_effect:
            dials.pop("effect", None)
        for target, value in self.hidden_confounder.model_dump(exclude_defaults=True).items():
            dials[f"hidden confounder of {target}"] = value
        turned = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in dials.items())
        return (
            f"Each replicate samples {units} {replacement} replacement, "
            f"{_ASSIGNMENT[self.treatment]}, and {noise}. {models}"
            + (f" Settings: {turned.lower()}." if turned else "")
        )

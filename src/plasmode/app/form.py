"""All that the page can set, and the study file that it stands for.

Methods and learners come from the tables here, never from the page's own words, so the page
cannot name code to import.
"""

import re
from typing import Any, Literal, NamedTuple

import yaml
from pydantic import field_validator

from plasmode.errors import InputError
from plasmode.study.section import Section


class Offer(NamedTuple):
    title: str
    method: str
    crossfit: str | None = None
    learns: bool = True
    """Its interval holds with any library, not only with regression."""


METHODS = {
    "ipw": Offer("Inverse probability weighting (IPW)", "ipw", learns=False),
    "gcomp": Offer("G-computation", "gcomp", learns=False),
    "aipw": Offer("Augmented IPW (AIPW)", "aipw"),
    "tmle": Offer("Targeted maximum likelihood (TMLE)", "tmle"),
    "cf-aipw": Offer("Cross-fit AIPW", "aipw", "kfold"),
    "cf-tmle": Offer("Cross-fit TMLE", "tmle", "kfold"),
    "dc-aipw": Offer("Double cross-fit AIPW", "aipw", "double"),
    "dc-tmle": Offer("Double cross-fit TMLE", "tmle", "double"),
}
LIBRARIES = {
    "glm": ("Regression", "your formulas"),
    "smooth": ("Smooth", "regression, lasso, splines"),
    "nonsmooth": ("Non-smooth", "forest, boosting; slow"),
    "all": ("All", "all five; slowest"),
}
ESTIMATORS = {
    key if library == "glm" else f"{key}-{library}": (key, library)
    for key, offer in METHODS.items()
    for library in (LIBRARIES if offer.learns else ["glm"])
}
"""By the name that results give them."""
FORMULAS = ("simulate_treatment", "simulate_outcome", "estimate_treatment", "estimate_outcome")

Step = Literal["cohort", "models", "estimators", "forecast", "results"]
Number = int | float | None


class Form(Section):
    """A field for each input of the page. Blank text leaves a key to its default."""

    step: Step = "cohort"
    encoding: Literal["", "cp1252", "utf-16"] = ""
    decimal: Literal["", ".", ","] = ""
    sheet: str = ""
    na: str = ""
    categorical: tuple[str, ...] = ()
    treatment: str = ""
    outcome: str = ""
    treated: str = ""
    event: str = ""
    simulate_treatment: str = ""
    simulate_outcome: str = ""
    estimate_treatment: str = ""
    estimate_outcome: str = ""
    missing: Literal["complete_cases", "impute"] | None = None
    penalised: bool = False
    flexible: bool = True
    estimators: tuple[str, ...] = ("ipw", "gcomp", "aipw", "tmle", "cf-tmle-smooth")
    estimand: Literal["ate", "att", "log_rr", "log_or"] = "ate"
    effect_kind: Literal["fitted", "chosen", "none"] = "fitted"
    effect: Number = None
    replicates: Number = 500
    repeats: Number = 5
    seed: Number = 1
    cores: Number = None

    @field_validator("estimators", "categorical", mode="before")
    @classmethod
    def _none_ticked(cls, given: Any) -> Any:
        return () if given is None else given

    def reading(self) -> dict[str, Any]:
        """The keys of `data` that say how to read the file."""
        between = r";|,(?!\d)" if self.decimal == "," else "[;,]"
        codes = [code.strip() for code in re.split(between, self.na) if code.strip()]
        return self._filled("encoding", "decimal", "sheet") | ({"na": codes} if codes else {})

    def data(self) -> dict[str, Any]:
        """The `data` section, but for the source."""
        if not (self.treatment and self.outcome):
            raise InputError("Choose the treatment and the outcome in step 1.")
        roles = self._filled("treatment", "treated", "outcome", "event", "missing", "categorical")
        return roles | self.reading()

    def study_text(self, name: str, source: dict[str, str]) -> str:
        estimators = self._estimators()
        # With regression alone, starting a job costs more than its fits.
        quick = all(keys.get("library", "glm") == "glm" for keys in estimators.values())
        study = {
            "name": name,
            "seed": whole("The seed", self.seed, 0),
            "replicates": whole("Replicates", self.replicates, 2),
            "replicates_per_job": 100 if quick else 25,
            "data": source | self.data(),
            "scenarios": self._scenarios(),
            "estimators": estimators,
        }
        return _HEADING + yaml.safe_dump(study, allow_unicode=True, sort_keys=False, width=96)

    def _filled(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name))}

    def _models(self, stage: str) -> dict[str, str]:
        texts = {role: getattr(self, f"{stage}_{role}") for role in ("treatment", "outcome")}
        return {f"{role}_model": text.strip() for role, text in texts.items() if text.strip()}

    def _scenarios(self) -> dict[str, Any]:
        world: dict[str, Any] = self._models("simulate")
        if len(world) < 2:
            raise InputError("Write both simulation formulas in step 2.")
        if self.effect_kind == "chosen":
            if self.effect is None:
                raise InputError("Give the size of the true effect in step 3.")
            world["effect"] = self.effect
        elif self.effect_kind == "none":
            world["null_effect"] = True
        worlds = {"regression": world | self._filled("penalised")}
        if self.flexible:
            worlds["flexible"] = {"generator": "flexible"} | world
        analysis = {"estimate": models} if (models := self._models("estimate")) else {}
        return {name: {"simulate": simulate} | analysis for name, simulate in worlds.items()}

    def _estimators(self) -> dict[str, Any]:
        chosen = [label for label in ESTIMATORS if label in self.estimators]
        if not chosen:
            raise InputError("Tick at least one estimator in step 3.")
        found: dict[str, dict[str, Any]] = {name: {"method": name} for name in ("crude", "oracle")}
        for label in chosen:
            key, library = ESTIMATORS[label]
            offer = METHODS[key]
            found[label] = {"method": offer.method, "library": library}
            if offer.crossfit:
                found[label]["crossfit"] = offer.crossfit
            if offer.crossfit == "double":
                found[label]["repeats"] = whole("Repeats", self.repeats, 1)
        return {label: keys | {"estimand": self.estimand} for label, keys in found.items()}


def whole(name: str, value: Number, least: int) -> int:
    if not isinstance(value, int) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more.")
    return value


_HEADING = """\
# A plasmode study. With the data file in the same folder, `plasmode run study.yaml` runs it;
# on a cluster, add `--profile slurm`.
"""

EXAMPLE = "nhefs"
_CONFOUNDERS = (
    "sex + race + age + I(age^2) + factor(education) + smokeintensity + I(smokeintensity^2)"
    " + smokeyrs + I(smokeyrs^2) + factor(exercise) + factor(active) + wt71 + I(wt71^2)"
)
EXAMPLE_FORM = Form(
    treatment="qsmk",
    outcome="wt82_71",
    simulate_treatment=f"qsmk ~ {_CONFOUNDERS}",
    simulate_outcome=f"wt82_71 ~ qsmk + qsmk:smokeintensity + {_CONFOUNDERS}",
    replicates=200,
)

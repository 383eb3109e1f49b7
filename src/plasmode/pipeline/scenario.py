"""One scenario made ready: its generator, its rows of the cohort, and its estimation formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from plasmode.cohort.load import Cohort, prepare
from plasmode.cohort.models import ModelPair, parse_models
from plasmode.errors import InputError, located, suggestion
from plasmode.generators.generator import Generator
from plasmode.generators.registry import build_generator
from plasmode.study.data import Data
from plasmode.study.model import Scenario


class Cohorts:
    """The table as read, prepared once for each set of covariates.

    Each scenario loses or imputes only its own columns' missing values, so that listing another
    scenario changes no number.
    """

    def __init__(self, table: pd.DataFrame, data: Data, seed: int) -> None:
        self.table, self.data, self._seed = table, data, seed
        self._prepared: dict[tuple[str, ...], Cohort] = {}
        for role, name in ("treatment", data.treatment), ("outcome", data.outcome):
            if name not in table.columns:
                hint = suggestion(name, table.columns)
                raise InputError(f"data.{role}: there is no column '{name}'. {hint}")

    def using(self, covariates: Sequence[str]) -> Cohort:
        names = tuple(sorted(set(covariates)))
        if names not in self._prepared:
            self._prepared[names] = prepare(self.table, self.data, names, self._seed)
        return self._prepared[names]


@dataclass(frozen=True)
class ResolvedScenario:
    generator: Generator
    """With its formulas expanded."""
    models: ModelPair
    """What estimators use."""
    cohort: Cohort | None
    generator_columns: list[str]


def resolve_scenario(scenario: Scenario, cohorts: Cohorts | None) -> ResolvedScenario:
    with located("simulate"):
        generator = build_generator(scenario.simulate)
        columns, covariates = generator.columns(), []
        if generator.resamples_cohort:
            if cohorts is None:
                raise InputError("this generator resamples a cohort, so the study needs 'data'")
            columns = list(cohorts.table.columns)
            roles = cohorts.data.treatment, cohorts.data.outcome
            simulated = parse_models(**generator.default_models(), columns=columns, roles=roles)
            generator = generator.model_copy(update=simulated.texts())
            covariates = simulated.covariates
        else:
            cohorts, roles = None, (columns[0], columns[1])
    with located("estimate"):
        texts = generator.default_models() | scenario.estimate.model_dump(exclude_none=True)
        if len(texts) < 2:
            raise InputError("with this generator, give both treatment_model and outcome_model")
        models = parse_models(**texts, columns=columns, roles=roles)
    cohort = cohorts.using([*covariates, *models.covariates]) if cohorts else None
    return ResolvedScenario(generator, models, cohort, [*roles, *covariates])

"""One scenario made ready: its generator, its rows of the cohort, and its estimation formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from plasmode.cohort.load import Cohort, prepare
from plasmode.cohort.models import ModelPair, parse_models
from plasmode.cohort.roles import Roles, find_roles
from plasmode.errors import InputError, located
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
        self.roles = find_roles(data, list(table.columns))

    def using(self, covariates: Sequence[str]) -> Cohort:
        names = tuple(sorted(set(covariates).difference(self.roles.columns)))
        if names not in self._prepared:
            self._prepared[names] = prepare(self.table, self.data, names, self._seed)
        return self._prepared[names]


@dataclass(frozen=True)
class ResolvedScenario:
    generator: Generator
    """With its formulas expanded."""
    models: ModelPair
    """What estimators use."""
    roles: Roles
    cohort: Cohort | None
    generator_columns: list[str]


def resolve_scenario(scenario: Scenario, cohorts: Cohorts | None) -> ResolvedScenario:
    with located("simulate"):
        generator = build_generator(scenario.simulate)
        columns, roles, covariates = generator.columns(), generator.roles(), []
        defaults = generator.default_models()
        if generator.resamples_cohort:
            if cohorts is None:
                raise InputError("this generator resamples a cohort, so the study needs 'data'")
            columns, roles = list(cohorts.table.columns), cohorts.roles
            responses = cohorts.data.treatment, cohorts.data.outcome
            written = parse_models(**defaults, columns=columns, responses=responses, roles=roles)
            simulated, analysed = _with_and_without_instrument(written, roles.instrument)
            generator = generator.model_copy(update=simulated.texts())
            defaults, covariates = analysed.texts(), simulated.covariates
        else:
            cohorts, responses = None, (columns[0], columns[1])
    with located("estimate"):
        texts = defaults | scenario.estimate.model_dump(exclude_none=True)
        if len(texts) < 2:
            raise InputError("with this generator, give both treatment_model and outcome_model")
        models = parse_models(**texts, columns=columns, responses=responses, roles=roles)
    cohort = cohorts.using([*covariates, *models.covariates]) if cohorts else None
    used = [*responses, *covariates, *roles.columns]
    return ResolvedScenario(generator, models, roles, cohort, used)


def _with_and_without_instrument(
    models: ModelPair, instrument: str | None
) -> tuple[ModelPair, ModelPair]:
    """An instrument drives the simulated treatment, but adjusting for it only amplifies bias."""
    treatment, outcome = models
    if instrument in outcome.variables:
        raise InputError(
            f"outcome_model must not contain the instrument, '{instrument}'. "
            "To let it act on the outcome, set direct_effect."
        )
    return (
        ModelPair(treatment.including(instrument), outcome),
        ModelPair(treatment.without(instrument), outcome),
    )

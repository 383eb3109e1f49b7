"""Fitting a scenario's generator, and storing all that its jobs read under keys of its content.

Jobs read only these copies, so editing the study or the data cannot reach a run in progress.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plasmode.errors import InputError, describe, located
from plasmode.files import ensure_json, read_json, write_json, write_parquet
from plasmode.generators.generator import Population
from plasmode.performance import fidelity
from plasmode.pipeline import draws, keys
from plasmode.pipeline.samples import Sampler
from plasmode.pipeline.scenario import ResolvedScenario
from plasmode.study.load import LoadedStudy

_ROWS_COMPARED = 30_000


@dataclass(frozen=True)
class FrozenScenario:
    draws: str
    """Its folder of draws, relative to the results folder."""
    block: int | None
    """Replicates in a file of draws; None if each job makes its own."""
    population: dict[str, Any]
    """The generator's description of itself, for the report."""
    inputs: dict[str, Any]
    """What every estimator job needs to build a sample."""
    width: int
    """The most columns that a learner will see."""
    cohort_rows: int


def freeze(
    scenario: ResolvedScenario, loaded: LoadedStudy, replicates: int, folder: Path
) -> FrozenScenario:
    generator, cohort, models = scenario.generator, scenario.cohort, scenario.models
    seed, roles = loaded.study.seed, scenario.roles
    kind = type(generator)
    simulate = generator.model_dump(mode="json", exclude_none=True)
    simulate["generator"] = f"{kind.__module__}:{kind.__name__}"
    versions = [keys.version(name) for name in ("numpy", *generator.packages)]
    data = cohort and cohort.checksum(scenario.generator_columns)
    key = keys.digest(simulate, seed, data, roles, keys.code_key([kind.__module__]), versions)
    place = f"work/draws/{key}"

    with located("simulate"):
        population = _population(scenario, seed, folder / place)
    block = draws.block_size(population["rows"])
    recipe = {"simulate": simulate, "seed": seed, "block": block}
    recipe["marker_shifts"] = population["marker_shifts"]
    code = {"code": keys.snapshot([kind.__module__]), "study_folder": str(loaded.folder)}
    ensure_json(folder / place / draws.RECIPE, recipe | code)

    table = draws.read_frame(folder / place / draws.POPULATION)
    columns = [*(model.response for model in models), *models.covariates]
    frame, copy = None, None
    if cohort:
        kept = list(dict.fromkeys([*columns, *roles.columns]))
        frame, copy = cohort.frame[kept], f"work/cohorts/{cohort.checksum(kept)[:16]}.parquet"
        if not draws.is_whole(folder / copy):
            write_parquet(folder / copy, frame)
    sampler = Sampler(models, roles, population["binary"], seed, frame, table)
    first = generator.draw(table, seed, 1)
    with located("estimate"):
        source = sampler.simulated(first, 1).source
        designs = source.treatment_features("design"), *source.outcome_features("design")
    inputs = {
        "models": models.texts(),
        "columns": columns,
        "roles": roles,
        "cohort": copy,
        "binary": population["binary"],
        "seed": seed,
    }
    width = max(x.shape[1] for x in designs) + len(roles.surrogates)
    stored = draws.worth_storing(first, block, replicates, len(loaded.study.scenarios))
    return FrozenScenario(place, block if stored else None, population, inputs, width, len(table))


def _population(scenario: ResolvedScenario, seed: int, place: Path) -> dict[str, Any]:
    stored = place / f"population-{keys.code_key([__name__])}.json"
    if draws.is_whole(place / draws.POPULATION):
        try:
            return read_json(stored)
        except (FileNotFoundError, ValueError):
            pass
    try:
        population = scenario.generator.fit(scenario.cohort, seed)
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise InputError(
            f"its models cannot be fitted ({describe(error)}): use fewer terms"
        ) from None
    unstored = ("table", "real_propensity")
    record = {name: value for name, value in vars(population).items() if name not in unstored}
    record["fidelity"] = _fidelity(scenario, population, seed)
    write_parquet(place / draws.POPULATION, population.table)
    write_json(stored, record)
    return read_json(stored)


def _fidelity(scenario: ResolvedScenario, population: Population, seed: int) -> dict[str, Any]:
    cohort, generator = scenario.cohort, scenario.generator
    count = min(50, max(1, _ROWS_COMPARED // population.rows))
    pooled = pd.concat(generator.draw(population.table, seed, r + 1) for r in range(count))
    frame = cohort.frame if cohort else None
    sampler = Sampler(
        scenario.models, scenario.roles, population.binary, seed, frame, population.table
    )
    sample = sampler.simulated(pooled.reset_index(drop=True), 1)
    assert sample.true_models
    simulated = fidelity.Arms(sample.treatment, sample.outcome, sample.true_models.propensity)
    real = None
    if cohort and population.real_propensity is not None:
        observed = sampler.observed()
        real = fidelity.Arms(observed.treatment, observed.outcome, population.real_propensity)
    return fidelity.compare(real, simulated, population.binary)

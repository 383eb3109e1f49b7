"""The Python interface. It runs the workflow's own code, and gives the workflow's numbers."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
from threadpoolctl import ThreadpoolController

from plasmode.cohort.models import parse_models
from plasmode.cohort.roles import Roles
from plasmode.errors import EstimationError, InputError, located
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.registry import build_method
from plasmode.estimators.run import run
from plasmode.estimators.workspace import Workspace
from plasmode.generators.generator import ROW, Population
from plasmode.pipeline.samples import Sampler
from plasmode.pipeline.scenario import Cohorts, ResolvedScenario, resolve_scenario
from plasmode.pipeline.table import cell_rows, series_frame
from plasmode.study.data import Data
from plasmode.study.model import Scenario

_DATA_KEYS = ("treated", "event", "missing", "categorical", "na", *Roles._fields)


def estimate(
    data: pd.DataFrame,
    treatment_model: str,
    outcome_model: str,
    method: str = "tmle",
    *,
    seed: int = 1,
    **settings: Any,
) -> Any:
    """One estimator on one data set: an `Estimate`, or a dict of them for several estimands.

    `settings` are an estimator's keys in a study file, and the keys of `data` that say how to
    read columns. Rows that share an index label, as a draw's copies do, stay in one fold.
    """
    cohorts = _cohorts(data, treatment_model, outcome_model, seed, settings)
    roles, columns = cohorts.roles, list(cohorts.table.columns)
    models = parse_models(treatment_model, outcome_model, columns, roles=roles)
    cohort = cohorts.using(models.covariates)
    estimator = _method(method, settings, roles, cohort.binary, None)
    if estimator.sees_truth:
        raise InputError(f"'{method}' needs the true models: run it through a Simulation")
    sample = Sampler(models, roles, cohort.binary, seed, cohort.frame).observed()
    if not data.index.is_unique:
        if len(cohort.frame) != len(data):
            raise InputError("with repeated index labels, drop the incomplete rows first")
        copies = pd.factorize(data.index, sort=True)[0]
        if sample.clusters is not None:
            # Labels also repeat when sites' tables are stacked, so the covariates must agree too.
            people = cohort.frame[models.covariates].assign(**{ROW: copies})
            hashes = pd.util.hash_pandas_object(people, index=False)
            copies = hashes.groupby(sample.clusters).transform("sum").factorize()[0]
        sample = replace(sample, copies=copies)
    with _one_thread():
        estimator.warm_up(sample)
        cell = run(estimator, sample, Workspace())
    answers: dict[str, Estimate] = {}
    for name, answer in cell.answers.items():
        if isinstance(answer, str):
            raise EstimationError(answer)
        answers[name] = replace(answer, diagnostics=cell.diagnostics)
    if len(answers) > 1 or isinstance(settings.get("estimand"), list | tuple):
        return answers
    return answers.popitem()[1]


class Simulation:
    """A generator fitted to a cohort. `simulate` takes the keys of a scenario's section."""

    def __init__(
        self,
        data: pd.DataFrame,
        treatment_model: str,
        outcome_model: str,
        *,
        seed: int = 1,
        **simulate: Any,
    ) -> None:
        self._seed = seed
        self._cohorts = _cohorts(data, treatment_model, outcome_model, seed, simulate)
        self._simulate = simulate | {
            "treatment_model": treatment_model,
            "outcome_model": outcome_model,
        }
        self._scenario = resolve_scenario(Scenario(simulate=self._simulate), self._cohorts)
        with _one_thread():
            self._population = self._scenario.generator.fit(self._scenario.cohort, seed)
        self.truth = self._population.truth
        """The exact value of each estimand."""

    def draw(self, replicate: int = 1) -> pd.DataFrame:
        """Treatment, outcome and covariates, indexed by the source row's position."""
        scenario, population = self._scenario, self._population
        assert scenario.cohort
        draw = scenario.generator.draw(population.table, self._seed, replicate)
        sample = _sampler(scenario, population, self._seed).simulated(draw, replicate)
        frame = scenario.cohort.frame.take(sample.rows).rename_axis(ROW)
        changed = [scenario.cohort.treatment, scenario.cohort.outcome, *scenario.roles.columns]
        drawn = sample.frame[changed].set_axis(frame.index)
        return pd.concat([frame.drop(columns=changed), drawn], axis=1)[frame.columns]

    def run(
        self,
        estimators: Mapping[str, Mapping[str, Any]],
        replicates: int | Iterable[int] = 500,
        *,
        name: str = "simulation",
        **models: str,
    ) -> pd.DataFrame:
        """The table of estimates, in this process. `models` replace the estimation formulas."""
        scenario = Scenario.parse({"simulate": self._simulate, "estimate": models})
        resolved = resolve_scenario(scenario, self._cohorts)
        assert resolved.cohort
        with _one_thread():
            # Other covariates can have other missing values, and so make another population.
            same = resolved.cohort is self._scenario.cohort
            fitted = (
                self._population if same else resolved.generator.fit(resolved.cohort, self._seed)
            )
            sampler = _sampler(resolved, fitted, self._seed)
            methods = {}
            for label, given in estimators.items():
                with located(f"estimator '{label}'"):
                    settings = dict(given)
                    methods[label] = _method(
                        settings.pop("method", ""),
                        settings,
                        resolved.roles,
                        fitted.binary,
                        fitted.truth,
                    )
            rows: dict[str, list[list[Any]]] = {label: [] for label in methods}
            for replicate in (
                range(1, replicates + 1) if isinstance(replicates, int) else replicates
            ):
                draw = resolved.generator.draw(fitted.table, self._seed, replicate)
                sample, workspace = sampler.simulated(draw, replicate), Workspace()
                for label, method in methods.items():
                    method.warm_up(sample)
                    rows[label] += cell_rows(replicate, run(method, sample, workspace))
        frames = [series_frame(rows[label], name, label, fitted.truth) for label in rows]
        return pd.concat(frames, ignore_index=True)


def _cohorts(
    data: pd.DataFrame, treatment_model: str, outcome_model: str, seed: int, given: dict[str, Any]
) -> Cohorts:
    """Takes the keys that concern the data out of `given`."""
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"the data must be a pandas DataFrame, not {type(data).__name__}")
    table = data.rename(columns=str).reset_index(drop=True)
    models = parse_models(treatment_model, outcome_model, list(table.columns))
    responses = {"treatment": models[0].response, "outcome": models[1].response}
    reading = {key: given.pop(key) for key in _DATA_KEYS if key in given}
    return Cohorts(table, Data.parse({"path": ""} | responses | reading), seed)


def _sampler(scenario: ResolvedScenario, population: Population, seed: int) -> Sampler:
    assert scenario.cohort
    return Sampler(
        scenario.models,
        scenario.roles,
        population.binary,
        seed,
        scenario.cohort.frame,
        population.table,
        population.marker_shifts,
    )


def _method(
    name: str,
    settings: Mapping[str, Any],
    roles: Roles,
    binary: bool,
    truths: Collection[str] | None,
) -> Method:
    method = build_method(name, settings)
    method.check(binary)
    method.check_scenario(roles, binary, truths)
    return method


def _one_thread() -> AbstractContextManager[Any]:
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()

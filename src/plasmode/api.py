"""The Python interface. It runs the workflow's own code, and gives the workflow's numbers."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
from threadpoolctl import ThreadpoolController

from plasmode.cohort.models import parse_models
from plasmode.errors import EstimationError, InputError, located
from plasmode.estimators.method import Estimate, Method
from plasmode.estimators.registry import build_method
from plasmode.estimators.run import run
from plasmode.estimators.workspace import Workspace
from plasmode.generators.generator import ROW
from plasmode.pipeline.samples import Sampler
from plasmode.pipeline.scenario import Cohorts, resolve_scenario
from plasmode.pipeline.table import cell_rows, series_frame
from plasmode.study.data import Data
from plasmode.study.model import Scenario

_DATA_KEYS = ("treated", "event", "missing", "categorical", "na")


def estimate(
    data: pd.DataFrame,
    treatment_model: str,
    outcome_model: str,
    method: str = "tmle",
    *,
    seed: int = 1,
    **settings: Any,
) -> Any:
    """One estimator on one data set: an `Estimate`, or a dict of them for a list of estimands.

    `settings` are an estimator's keys in a study file, and the keys of `data` that say how to
    read columns. Rows that share an index label, as a draw's copies do, stay in one fold.
    """
    cohorts = _cohorts(data, treatment_model, outcome_model, seed, settings)
    models = parse_models(treatment_model, outcome_model, list(cohorts.table.columns))
    cohort = cohorts.using(models.covariates)
    estimator = _method(method, settings, cohort.binary)
    if estimator.sees_truth:
        raise InputError(f"'{method}' needs the true models: run it through a Simulation")
    sample = Sampler(models, cohort.binary, seed, cohort.frame).observed()
    if not data.index.is_unique:
        if len(cohort.frame) != len(data):
            raise InputError("with repeated index labels, drop the incomplete rows first")
        sample = replace(sample, copies=pd.factorize(data.index, sort=True)[0])
    with _one_thread():
        estimator.warm_up(sample)
        cell = run(estimator, sample, Workspace())
    answers: dict[str, Estimate] = {}
    for name, answer in cell.answers.items():
        if isinstance(answer, str):
            raise EstimationError(answer)
        answers[name] = replace(answer, diagnostics=cell.diagnostics)
    listed = isinstance(settings.get("estimand"), list | tuple)
    return answers if listed else answers[estimator.estimand[0]]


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
        assert self._scenario.cohort
        draw = self._scenario.generator.draw(self._population.table, self._seed, replicate)
        cohort, rows = self._scenario.cohort, draw[ROW].to_numpy()
        frame = cohort.frame.take(rows).rename_axis(ROW)
        frame[cohort.treatment] = draw["treatment"].to_numpy(float)
        frame[cohort.outcome] = draw["outcome"].to_numpy()
        return frame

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
            frame = resolved.cohort.frame
            sampler = Sampler(resolved.models, fitted.binary, self._seed, frame, fitted.table)
            methods = {}
            for label, given in estimators.items():
                with located(f"estimator '{label}'"):
                    settings = dict(given)
                    methods[label] = _method(settings.pop("method", ""), settings, fitted.binary)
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
    roles = {"treatment": models[0].response, "outcome": models[1].response}
    reading = {key: given.pop(key) for key in _DATA_KEYS if key in given}
    return Cohorts(table, Data.parse({"path": ""} | roles | reading), seed)


def _method(name: str, settings: Mapping[str, Any], binary: bool) -> Method:
    method = build_method(name, settings)
    method.check(binary)
    return method


def _one_thread() -> AbstractContextManager[Any]:
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()

"""From a study file to a schedule of jobs. Everything that can be refused is refused here."""

from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from plasmode.cohort.load import read_source
from plasmode.errors import InputError, located
from plasmode.estimators.method import Method
from plasmode.estimators.registry import build_method
from plasmode.files import ensure_json
from plasmode.pipeline import packing
from plasmode.pipeline.freeze import FrozenScenario, freeze
from plasmode.pipeline.provenance import describe_study
from plasmode.pipeline.scenario import Cohorts, resolve_scenario
from plasmode.pipeline.schedule import TASK, Schedule, make_importable
from plasmode.pipeline.stages import write_instructions
from plasmode.results import Provenance
from plasmode.study.load import LoadedStudy


@dataclass(frozen=True)
class Plan:
    schedule: Schedule
    provenance: Provenance
    members: dict[str, list[packing.Member]]
    """By pack."""


def plan_study(loaded: LoadedStudy, results: Path = Path("results")) -> Plan:
    study, folder = loaded.study, results / loaded.study.name
    make_importable(str(loaded.folder))
    methods, resolved, frozen = {}, {}, {}
    for label, estimator in study.estimators.items():
        with located(f"estimator '{label}'"):
            methods[label] = build_method(estimator.method, estimator.model_extra or {})
    packing.refuse_too_much(loaded, methods)

    cohorts = _read_cohort(loaded)
    # One thread, since the last digit of a fit can depend on how many there are.
    with threadpool_limits(1):
        for name, written in study.scenarios.items():
            with located(f"scenario '{name}'"):
                resolved[name] = resolve_scenario(written, cohorts)
        for name, row in loaded.replicates.items():
            with located(f"scenario '{name}'"):
                frozen[name] = freeze(resolved[name], loaded, max(row.values()), folder)
        provenance = describe_study(loaded, cohorts, resolved, frozen, methods)
    _check_estimators(loaded, frozen, methods)

    packs, by_pack, series = {}, {}, []
    for name, scenario in frozen.items():
        members = packing.members_of(loaded, name, scenario, methods)
        series += [(m.scenario, m.label, m.key, m.replicates) for m in members]
        for together in packing.packed(loaded, members):
            pack, task = packing.task_for(loaded, scenario, together)
            ensure_json(folder / "work" / "jobs" / pack / TASK, task)
            packs[pack] = packing.sized_pack(loaded, folder, scenario, together)
            by_pack[pack] = together
    stages = write_instructions(folder, provenance, series)
    return Plan(Schedule(str(folder), packs, stages, loaded.cells), provenance, by_pack)


def _check_estimators(
    loaded: LoadedStudy, frozen: dict[str, FrozenScenario], methods: dict[str, Method]
) -> None:
    kinds = {scenario.population["binary"] for scenario in frozen.values()}
    given = {
        label: [name for binary in kinds for name in method.estimands(binary)]
        for label, method in methods.items()
    }
    checked = set()
    for name, row in loaded.replicates.items():
        population, inputs = frozen[name].population, frozen[name].inputs
        binary = population["binary"]
        for label, count in row.items():
            if (label, binary) not in checked:
                with located(f"estimator '{label}'"):
                    methods[label].check(binary)
                checked.add((label, binary))
            with located(f"estimator '{label}' in scenario '{name}'"):
                if not count and (not inputs["cohort"] or methods[label].sees_truth):
                    raise InputError(
                        "observed_only needs real data, and a method that can use them"
                    )
                truths = population["truth"] if count else None
                methods[label].check_scenario(inputs["roles"], binary, truths)
    true_values = {name: scenario.population["truth"] for name, scenario in frozen.items()}
    loaded.study.report.check_estimands(given, true_values)


def _read_cohort(loaded: LoadedStudy) -> Cohorts | None:
    if (data := loaded.study.data) is None:
        return None
    if data.path is not None:
        data = data.model_copy(update={"path": str(loaded.folder / Path(data.path).expanduser())})
    return Cohorts(read_source(data), data, loaded.study.seed)

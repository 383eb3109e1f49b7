"""From a study file to a schedule of jobs. Everything that can be refused is refused here."""

import re
from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from plasmode.cohort.load import read_source
from plasmode.errors import InputError, located
from plasmode.estimators.method import Method
from plasmode.estimators.registry import build_method
from plasmode.files import ensure_json
from plasmode.limits import MAX_ESTIMATES, MAX_JOBS
from plasmode.pipeline import keys
from plasmode.pipeline.freeze import FrozenScenario, freeze
from plasmode.pipeline.provenance import describe_study
from plasmode.pipeline.scenario import Cohorts, ResolvedScenario, resolve_scenario
from plasmode.pipeline.schedule import TASK, Pack, Schedule, make_importable, replicate_numbers
from plasmode.results import Provenance
from plasmode.study.load import LoadedStudy

_JOB_MODULES = ["plasmode.estimators.run", "plasmode.pipeline.samples"]


@dataclass(frozen=True)
class Member:
    """One estimator in one scenario, on the draws or (with no replicates) the observed data."""

    scenario: str
    label: str
    method: Method
    replicates: int
    key: str
    instructions: dict[str, Any]
    modules: list[str]

    @property
    def span(self) -> range:
        return replicate_numbers(self.replicates)


@dataclass(frozen=True)
class Plan:
    schedule: Schedule
    provenance: Provenance
    members: dict[str, list[Member]]
    """By pack."""


def plan_study(loaded: LoadedStudy, results: Path = Path("results")) -> Plan:
    study, folder = loaded.study, results / loaded.study.name
    make_importable(str(loaded.folder))
    methods = {}
    for label, estimator in study.estimators.items():
        with located(f"estimator '{label}'"):
            methods[label] = build_method(estimator.method, estimator.model_extra or {})
    _refuse_too_much(loaded, methods)

    cohorts = None
    if data := study.data:
        if data.path is not None:
            absolute = loaded.folder / Path(data.path).expanduser()
            data = data.model_copy(update={"path": str(absolute)})
        cohorts = Cohorts(read_source(data), data, study.seed)
    resolved: dict[str, ResolvedScenario] = {}
    frozen: dict[str, FrozenScenario] = {}
    # One thread, since the last digit of a fit can depend on how many there are.
    with threadpool_limits(1):
        for name, written in study.scenarios.items():
            with located(f"scenario '{name}'"):
                resolved[name] = resolve_scenario(written, cohorts)
        for name in loaded.replicates:
            with located(f"scenario '{name}'"):
                frozen[name] = freeze(resolved[name], study.seed, folder, loaded.folder)
        provenance = describe_study(loaded, cohorts, resolved, frozen, methods)

    for label, method in methods.items():
        used_in = (frozen[name] for name, row in loaded.replicates.items() if label in row)
        for binary in {scenario.population["binary"] for scenario in used_in}:
            with located(f"estimator '{label}'"):
                method.check(binary)

    packs, members = {}, {}
    for name, scenario in frozen.items():
        for together in _packed(loaded, _members(loaded, name, scenario, methods)):
            place, task = _task(loaded, scenario, together)
            ensure_json(folder / "work" / "jobs" / place / TASK, task)
            packs[place], members[place] = _pack(loaded, folder, scenario, together), together
    stages = _stages(
        folder, provenance, [m for together in members.values() for m in together], loaded
    )
    cells = sum(count for row in loaded.replicates.values() for count in row.values())
    return Plan(Schedule(str(folder), packs, stages, cells), provenance, members)


def _refuse_too_much(loaded: LoadedStudy, methods: dict[str, Method]) -> None:
    per_job, cells = loaded.study.replicates_per_job, 0
    jobs: dict[tuple[str, str], int] = defaultdict(int)
    for name, row in loaded.replicates.items():
        for label, count in row.items():
            cells += count
            pack = name, keys.digest(methods[label].shares()) if per_job else label
            jobs[pack] = max(jobs[pack], ceil(count / (per_job or 1)))
    if cells > MAX_ESTIMATES:
        raise InputError(f"The study asks for {cells:,} estimates; the limit is {MAX_ESTIMATES:,}.")
    if (total := sum(jobs.values())) > MAX_JOBS:
        raise InputError(
            f"The study needs {total:,} jobs; the limit is {MAX_JOBS:,}. "
            "Raise replicates_per_job, which changes no number."
        )


def _members(
    loaded: LoadedStudy, name: str, scenario: FrozenScenario, methods: dict[str, Method]
) -> list[Member]:
    study, members = loaded.study, []
    for label, count in loaded.replicates[name].items():
        method, estimator = methods[label], study.estimators[label]
        learners = method.learners(scenario.population["binary"])
        paths = [learner.path for learner in learners] + [estimator.method] * (
            ":" in estimator.method
        )
        modules = [*_JOB_MODULES, type(method).__module__, *(p.partition(":")[0] for p in paths)]
        versions = [keys.version(p) for learner in learners for p in learner.packages]
        limit = estimator.time_limit or study.time_limit
        identity = (type(method).__name__, method.model_dump(mode="json"), limit, versions)
        common = (identity, scenario.inputs, keys.code_key(modules), keys.version("numpy"))
        instructions = {
            "method": estimator.method,
            "settings": estimator.model_extra,
            "time_limit": limit,
        }
        key = keys.digest(common, scenario.draws)
        members.append(Member(name, label, method, count, key, instructions, modules))
        if scenario.inputs["cohort"] and not method.sees_truth and not study.blind:
            members.append(
                Member(name, label, method, 0, keys.digest(common), instructions, modules)
            )
    return members


def _packed(loaded: LoadedStudy, members: list[Member]) -> list[list[Member]]:
    packs = defaultdict(list)
    for member in members:
        packing = loaded.study.replicates_per_job
        sharing = keys.digest(member.method.shares()) if packing else member.label
        packs[sharing, member.replicates > 0].append(member)
    return list(packs.values())


def _task(
    loaded: LoadedStudy, scenario: FrozenScenario, together: list[Member]
) -> tuple[str, dict[str, Any]]:
    most, first = max(member.replicates for member in together), together[0]
    # Two estimators that differ only in name or count have one key; the larger count stands.
    by_count = sorted(together, key=lambda member: member.replicates)
    task = scenario.inputs | {
        "draws": scenario.draws if most else None,
        "block": scenario.block,
        "estimators": {
            m.key: m.instructions | {"last": m.replicates if m.replicates < most else None}
            for m in by_count
        },
        "code": keys.snapshot(module for member in together for module in member.modules),
        "study_folder": str(loaded.folder),
    }
    label = _slug(first.label) + (f"+{len(together) - 1}" if len(together) > 1 else "")
    return f"{_slug(first.scenario)}/{label}-{keys.digest(task, first.scenario, first.label)}", task


def _pack(
    loaded: LoadedStudy, folder: Path, scenario: FrozenScenario, together: list[Member]
) -> Pack:
    most = max(member.replicates for member in together)
    rows = scenario.population["rows"] if most else scenario.cohort_rows
    millions = rows * (scenario.width + 10) / 1e6
    cost = max(member.method.cost(scenario.population["binary"]) for member in together)
    return Pack(
        replicates=most,
        per_job=loaded.study.replicates_per_job or 1,
        draws=str(folder / scenario.draws) if most else None,
        block=scenario.block,
        seconds=0.002 * len(together) + cost * millions,
        memory_mb=ceil(
            800 + 200 * millions + 0.02 * rows + scenario.cohort_rows * scenario.width / 2e4
        ),
    )


def _stages(
    folder: Path, provenance: Provenance, members: list[Member], loaded: LoadedStudy
) -> dict[str, str]:
    """Write each gathering step's instructions, at a path that changes when they do."""
    order = {name: place for place, name in enumerate(loaded.study.estimators)}
    places = {name: place for place, name in enumerate(loaded.study.scenarios)}
    members = sorted(members, key=lambda m: (places[m.scenario], order[m.label]))
    series = [[m.scenario, m.label, m.key, m.replicates] for m in members]
    gathering = keys.code_key(["plasmode.pipeline.collect"])
    collect = {"series": [s for s in series if s[-1]], "provenance": provenance, "code": gathering}
    observed = {"series": [s for s in series if not s[-1]], "code": gathering}
    after = {
        "after": keys.digest(collect, observed),
        "code": keys.folder_key("performance", "report"),
    }
    stages: dict[str, Any] = {
        "collect": collect,
        "observed": observed,
        "summary": after,
        "report": after,
    }
    paths = {}
    for stage, instructions in stages.items():
        path = folder / "work" / "stages" / f"{stage}-{keys.digest(instructions)}.json"
        ensure_json(path, instructions)
        paths[stage] = str(path)
    return paths


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]+", "_", name)[:40].strip(".-") or "_"

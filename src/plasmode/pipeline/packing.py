"""Giving each estimator of a scenario its key, and packing them into jobs."""

import re
from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from plasmode.errors import InputError
from plasmode.estimators.method import Method
from plasmode.limits import MAX_ESTIMATES, MAX_JOBS
from plasmode.pipeline import keys
from plasmode.pipeline.freeze import FrozenScenario
from plasmode.pipeline.schedule import Pack, replicate_numbers
from plasmode.study.load import LoadedStudy

_REGRESSIONS_COST = 1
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


def refuse_too_much(loaded: LoadedStudy, methods: dict[str, Method]) -> None:
    if loaded.cells > MAX_ESTIMATES:
        raise InputError(
            f"The study asks for {loaded.cells:,} estimates; the limit is {MAX_ESTIMATES:,}."
        )
    jobs: dict[tuple[str, str], int] = defaultdict(int)
    for name, row in loaded.replicates.items():
        for label, count in row.items():
            pack = name, _company(loaded, label, methods[label])
            jobs[pack] = max(jobs[pack], ceil(count / (loaded.study.replicates_per_job or 1)))
    if (total := sum(jobs.values())) > MAX_JOBS:
        raise InputError(
            f"The study needs {total:,} jobs; the limit is {MAX_JOBS:,}. "
            "Raise replicates_per_job, which changes no number."
        )


def members_of(
    loaded: LoadedStudy, name: str, scenario: FrozenScenario, methods: dict[str, Method]
) -> list[Member]:
    study, members = loaded.study, []
    for label, count in loaded.replicates[name].items():
        method, estimator = methods[label], study.estimators[label]
        learners = method.learners(scenario.population["binary"])
        paths = [estimator.method, *(learner.path for learner in learners)]
        named = [path.partition(":")[0] for path in paths if ":" in path]
        modules = [*_JOB_MODULES, type(method).__module__, *named]
        versions = [keys.version(package) for learner in learners for package in learner.packages]
        limit = estimator.time_limit or study.time_limit
        identity = (type(method).__name__, method.model_dump(mode="json"), limit, versions)
        common = (identity, scenario.inputs, keys.code_key(modules), keys.version("numpy"))
        told = {"method": estimator.method, "settings": estimator.model_extra, "time_limit": limit}
        if count:
            key = keys.digest(common, scenario.draws)
            members.append(Member(name, label, method, count, key, told, modules))
        if scenario.inputs["cohort"] and not method.sees_truth and not study.blind:
            members.append(Member(name, label, method, 0, keys.digest(common), told, modules))
    return members


def packed(loaded: LoadedStudy, members: list[Member]) -> list[list[Member]]:
    packs = defaultdict(list)
    for member in members:
        packs[_company(loaded, member.label, member.method), member.replicates > 0].append(member)
    return list(packs.values())


def task_for(
    loaded: LoadedStudy, scenario: FrozenScenario, together: list[Member]
) -> tuple[str, dict[str, Any]]:
    """A pack's name, which changes with its instructions, and those instructions."""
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


def sized_pack(
    loaded: LoadedStudy, folder: Path, scenario: FrozenScenario, together: list[Member]
) -> Pack:
    most = max(member.replicates for member in together)
    rows = scenario.population["rows"] if most else scenario.cohort_rows
    millions = rows * (scenario.width + 10) / 1e6
    cost = max(member.method.cost(scenario.population["binary"]) for member in together)
    forest = 0.02 * rows if cost > _REGRESSIONS_COST else 0
    # Libraries and the compiler; working copies of the sample; a forest; the cohort's designs.
    megabytes = 800 + 200 * millions + forest + scenario.cohort_rows * scenario.width / 2e4
    return Pack(
        replicates=most,
        per_job=loaded.study.replicates_per_job or 1,
        draws=str(folder / scenario.draws) if most else None,
        block=scenario.block,
        seconds=0.002 * len(together) + cost * millions,
        memory_mb=ceil(megabytes),
    )


def _company(loaded: LoadedStudy, label: str, method: Method) -> str:
    """Estimators of one scenario that agree on this run in one job."""
    return keys.digest(method.shares()) if loaded.study.replicates_per_job else label


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]+", "_", name)[:40].strip(".-") or "_"

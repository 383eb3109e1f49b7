"""The jobs of one run, as the Snakefile sees them. Cluster jobs load this and nothing heavier."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any

FROZEN_KEY = "frozen_schedule"
TASK = "task.json"
# Jobs this short are bundled on a cluster; profiles/slurm says how many make one submission.
_GROUPS = {"seconds": 10, "minutes": 120}
_START_UP_SECONDS = 2
_SLOW_NODE = 4


@dataclass(frozen=True)
class Pack:
    """Estimators that run together on one scenario; each job takes a span of their replicates."""

    replicates: int
    """0 for the observed data."""
    per_job: int
    draws: str | None
    block: int | None
    """Replicates in a file of draws; None if each job makes its own."""
    seconds: float
    """A rough forecast for one replicate."""
    memory_mb: int

    def spans(self) -> Iterator[range]:
        numbers = replicate_numbers(self.replicates)
        for start in range(0, len(numbers), self.per_job):
            yield numbers[start : start + self.per_job]

    def draw_files(self, span: range) -> list[str]:
        if self.draws is None or self.block is None:
            return []
        firsts = range(block_start(span.start, self.block), span.stop, self.block)
        return [draws_file(self.draws, first) for first in firsts]

    def group(self, span: range) -> str | None:
        forecast = self._forecast(span)
        return next((name for name, most in _GROUPS.items() if forecast <= most), None)

    def minutes(self, span: range) -> int:
        # Bundled jobs add their times up. A job on its own may also have to compile.
        return ceil(_SLOW_NODE * self._forecast(span) / 60) + (0 if self.group(span) else 5)

    def _forecast(self, span: range) -> float:
        return _START_UP_SECONDS + self.seconds * len(span)


@dataclass(frozen=True)
class Schedule:
    folder: str
    packs: dict[str, Pack]
    """By `<scenario>/<estimator>-<key>`, their folder under work/jobs."""
    stages: dict[str, str]
    """For each step that gathers results, the path of its instructions."""
    cells: int

    def receipts(self, observed: bool) -> list[str]:
        return [
            self.receipt(name, span)
            for name, pack in self.packs.items()
            if observed == (pack.draws is None)
            for span in pack.spans()
        ]

    def receipt(self, pack: str, span: range) -> str:
        ending = f"{span.start}-{span.stop - 1}" if span.start else "observed"
        return f"{self.folder}/work/jobs/{pack}/{ending}.done"

    def stage_receipt(self, stage: str) -> str:
        return str(Path(self.stages[stage]).with_suffix(".done"))

    def frozen(self) -> dict[str, Any]:
        return {FROZEN_KEY: asdict(self)}

    @classmethod
    def thaw(cls, config: dict[str, Any]) -> "Schedule":
        fields = dict(config[FROZEN_KEY])
        fields["packs"] = {name: Pack(**pack) for name, pack in fields["packs"].items()}
        return cls(**fields)


def replicate_numbers(count: int) -> range:
    """Replicates count from 1. With none, there are only the observed data, replicate 0."""
    return range(1, count + 1) if count else range(1)


def block_start(replicate: int, block: int) -> int:
    return replicate - (replicate - 1) % block


def draws_file(folder: str, first: int) -> str:
    return f"{folder}/from-{first}.parquet"


def make_importable(study_folder: str) -> None:
    """A study's own estimators and learners may live beside it."""
    if study_folder not in sys.path:
        sys.path.append(study_folder)


def span_named(name: str) -> range:
    """The replicates that a receipt's name stands for."""
    if name == "observed":
        return replicate_numbers(0)
    first, last = map(int, name.split("-"))
    return range(first, last + 1)

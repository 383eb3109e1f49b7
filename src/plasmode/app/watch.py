"""A run's progress and results so far, read without touching the workflow's own files."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from time import monotonic, thread_time
from typing import Any, Generic, NamedTuple, TypeVar

from plasmode.app.background import SCHEDULE
from plasmode.app.folders import CohortFolder
from plasmode.app.page import fragment, results_html
from plasmode.app.run import State
from plasmode.errors import InputError, describe
from plasmode.files import read_json
from plasmode.pipeline.collect import collect_estimates, collect_observed
from plasmode.pipeline.schedule import Schedule, replicate_numbers
from plasmode.pipeline.stages import is_current, present
from plasmode.pipeline.store import Series
from plasmode.results import open_results

T = TypeVar("T")
_REST = 10
"""Each look at a running study is followed by a rest this many times as long as it took."""

READER = ThreadPoolExecutor(1)
"""One thread, since looks share the preview folder and matplotlib's settings."""


class Progress(NamedTuple):
    done: int
    total: int
    observed: int
    finished: bool


class Watch:
    """Of one version of the study. Nothing here waits, and nothing is read unless a page asks."""

    def __init__(self, folder: CohortFolder, study: str) -> None:
        self.study, self._folder = study, folder
        self._progress: _Paced[Progress] = _Paced()
        self._results: _Paced[str] = _Paced()

    def look(self, state: State) -> tuple[Progress | None, str | None]:
        """The progress, and the results as HTML. Either is None until it is known."""
        active = state.phase in ("running", "stopping")
        moment = monotonic() if active else state.started
        progress = self._progress.latest(moment, lambda: self._count(active), hurry=not active)
        if not (progress and progress.done):
            return progress if active or self._progress.key == moment else None, None
        results = self._results.latest(progress, self._show, hurry=not active)
        # What was read while it ran cannot say how it ended.
        settled = (self._progress.key, self._results.key) == (moment, progress)
        return progress if active or settled else None, results

    def file(self, name: str) -> tuple[str, bytes]:
        """An output of the workflow, and what to call it. Until the end, it is partial."""
        folder = self._gather()
        if folder == self._folder.results:
            return name, (folder / name).read_bytes()
        present(folder, "report" if name == "report.html" else "summary")
        return f"partial-{name}", (folder / name).read_bytes()

    def _schedule(self) -> Schedule | None:
        path = self._folder.path / SCHEDULE
        if not (path.exists() and self._folder.results.exists()):
            return None
        return Schedule.thaw(read_json(path))

    def _finished(self, schedule: Schedule) -> bool:
        receipts = (self._folder.path / schedule.stage_receipt(stage) for stage in schedule.stages)
        return all(is_current(self._folder.results, receipt) for receipt in receipts)

    def _count(self, active: bool) -> Progress:
        if (schedule := self._schedule()) is None:
            return Progress(0, 0, 0, False)
        done, observed = (self._stored(schedule, stage) for stage in ("collect", "observed"))
        return Progress(done, schedule.cells, observed, not active and self._finished(schedule))

    def _stored(self, schedule: Schedule, stage: str) -> int:
        total = 0
        for *_, key, count in self._instructions(schedule, stage)["series"]:
            span = replicate_numbers(count)
            total += len(Series(self._folder.results, key).finished(span).intersection(span))
        return total

    def _instructions(self, schedule: Schedule, stage: str) -> dict[str, Any]:
        return read_json(self._folder.path / schedule.stages[stage])

    def _show(self) -> str:
        try:
            return results_html(open_results(self._gather()))
        except Exception as error:  # she must still be able to cancel, and to download
            return fragment("problem", f"The results cannot be shown. {describe(error)}")

    def _gather(self) -> Path:
        """The workflow's results if it has finished; else a folder made from its stored cells."""
        if (schedule := self._schedule()) is None:
            raise InputError("No estimate of this study has finished yet.")
        if self._finished(schedule):
            return self._folder.results
        preview = self._folder.path / "preview"
        if not (preview / "work").is_symlink():
            preview.mkdir(exist_ok=True)
            (preview / "work").symlink_to(Path("..", schedule.folder, "work"))
        collect_estimates(preview, self._instructions(schedule, "collect"), {}, whole=False)
        collect_observed(preview, self._instructions(schedule, "observed"), whole=False)
        return preview


class _Paced(Generic[T]):
    """The last answer of a slow function, renewed in the background when its key changes."""

    def __init__(self) -> None:
        self.key: Hashable = None
        self.value: T | None = None
        self._pending: tuple[Hashable, Future[T]] | None = None
        self._rested = 0.0

    def latest(self, key: Hashable, compute: Callable[[], T], hurry: bool) -> T | None:
        if self._pending and self._pending[1].done():
            (asked, answer), self._pending = self._pending, None
            self.key, self.value = asked, answer.result()
        if not self._pending and key != self.key and (hurry or monotonic() > self._rested):
            self._pending = key, READER.submit(self._timed, compute)
        return self.value

    def _timed(self, compute: Callable[[], T]) -> T:
        start = thread_time()
        value = compute()
        self._rested = monotonic() + _REST * (thread_time() - start)
        return value

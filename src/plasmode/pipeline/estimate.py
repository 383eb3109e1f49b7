"""The estimator job: compute whichever of its cells are not yet stored."""

from pathlib import Path
from time import monotonic
from typing import Any

from plasmode.cohort.models import parse_models
from plasmode.cohort.roles import Roles
from plasmode.estimators.registry import build_method
from plasmode.estimators.run import run
from plasmode.estimators.workspace import Workspace
from plasmode.files import read_json
from plasmode.pipeline.draws import Draws, read_frame
from plasmode.pipeline.keys import require_unchanged
from plasmode.pipeline.samples import Sampler
from plasmode.pipeline.schedule import make_importable
from plasmode.pipeline.store import Segment, Series

_SAVE_EVERY_SECONDS = 2


def compute_cells(folder: Path, task_file: Path, span: range, progress: bool = True) -> None:
    task = read_json(task_file)
    make_importable(task["study_folder"])
    members = task["estimators"]
    methods = {key: build_method(m["method"], m["settings"]) for key, m in members.items()}
    series = {key: Series(folder, key) for key in members}
    done = {key: series[key].finished(span) for key in members}
    segments = {key: Segment(series[key], span) for key in members}
    draws = Draws(folder / task["draws"]) if task["draws"] else None
    sampler = _sampler(folder, task, draws)

    saved_at, checked = monotonic(), False
    try:
        for replicate in span:
            due = [
                key
                for key, member in members.items()
                if replicate not in done[key] and replicate <= (member["last"] or replicate)
            ]
            if not due:
                continue
            if draws:
                draw = draws.read(replicate) if task["block"] else draws.make(replicate)
                sample = sampler.simulated(draw, replicate)
            else:
                sample = sampler.observed()
            for method in methods.values():
                method.warm_up(sample)
            if not checked:
                # Only now is all the code loaded.
                require_unchanged(task["code"])
                checked = True
            workspace = Workspace()
            for key in due:
                cell = run(methods[key], sample, workspace, members[key]["time_limit"])
                segments[key].add(replicate, cell)
                if monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    _save(segments)
                    saved_at = monotonic()
                    if progress:
                        print(f"Saved up to replicate {replicate} of {span.stop - 1}.", flush=True)
    finally:
        _save(segments)


def _save(segments: dict[str, Segment]) -> None:
    for segment in segments.values():
        segment.save()


def _sampler(folder: Path, task: dict[str, Any], draws: Draws | None) -> Sampler:
    models = parse_models(**task["models"], columns=task["columns"])
    cohort = read_frame(folder / task["cohort"]) if task["cohort"] else None
    simulated = (draws.table, draws.recipe["marker_shifts"]) if draws else ()
    return Sampler(models, Roles(*task["roles"]), task["binary"], task["seed"], cohort, *simulated)

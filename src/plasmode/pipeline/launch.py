"""What the Snakefile calls: planning a run, or loading the plan of the run that sent this job."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from plasmode.errors import InputError
from plasmode.pipeline.schedule import FROZEN_KEY, Schedule

_held = ExitStack()


def launch(
    config: dict[str, Any], study_files: Sequence[Path], overrides: Mapping[str, Any]
) -> tuple[Schedule, Path]:
    """The schedule, and the file that holds it for cluster jobs to read in place of the study."""
    if FROZEN_KEY in config:
        return Schedule.thaw(config), study_files[0]

    from plasmode.files import ensure_json
    from plasmode.pipeline.keys import digest
    from plasmode.pipeline.plan import plan_study
    from plasmode.pipeline.reconcile import reconcile
    from plasmode.study.load import load_study

    if len(study_files) > 1:
        raise InputError("Give one study file; change its settings with --config key=value.")
    plan = plan_study(load_study(Path(study_files[0]), overrides))
    schedule = plan.schedule
    frozen = Path(schedule.folder, "work", "runs", f"{digest(schedule.frozen())}.json")
    ensure_json(frozen, schedule.frozen())
    for name, scenario in plan.provenance["scenarios"].items():
        for note in scenario["notes"]:
            print(f"Scenario {name}: {note}", file=sys.stderr)
    if not reconcile(plan):
        print(closing_words(Path(schedule.folder)), file=sys.stderr)
    return schedule, frozen.absolute()


def lock(folder: Path) -> None:
    """Hold the study until this process ends, however it ends; no one has to unlock it."""
    from filelock import FileLock, Timeout

    try:
        _held.enter_context(FileLock(folder / "work" / "lock", blocking=False))
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or give this study another name."
        ) from None


def closing_words(folder: Path) -> str:
    summary = (folder / "summary.txt").read_text(encoding="utf-8")
    return f"\n{summary}\nReport: {(folder / 'report.html').absolute()}"

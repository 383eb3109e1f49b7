"""The app's two child processes. Each runs in a cohort's folder.

python -m plasmode.app.background forecast
python -m plasmode.app.background run CORES
"""

import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from plasmode.commands.run import run
from plasmode.errors import InputError
from plasmode.files import write_json
from plasmode.pipeline.plan import plan_study
from plasmode.study.load import load_study

DRAFT, FORECAST = "draft.yaml", "forecast.json"
STUDY, SCHEDULE = "study.yaml", "schedule.json"


def spawn(folder: Path, log: Path, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    threads = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "plasmode.app.background", *arguments],
            cwd=folder,
            env=os.environ | threads,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **options,
        )


def log_ending(log: Path, lines: int = 25) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])


def _forecast() -> None:
    """Written twice: the overlap is known long before the pilot ends."""
    from plasmode.app.outlook import describe_pilot, describe_plan
    from plasmode.pipeline.pilot import pilot

    try:
        # Not among the results, where a run may be at work.
        plan = plan_study(load_study(Path(DRAFT)), Path("pilot"))
        found = {"scenarios": describe_plan(plan)}
        write_json(Path(FORECAST), found)
        write_json(Path(FORECAST), found | {"pilot": asdict(describe_pilot(pilot(plan)))})
    except InputError as error:
        write_json(Path(FORECAST), {"problem": str(error)})


def _run(cores: str) -> None:
    """Planned here first, so that the app knows which stored cells are this study's."""
    try:
        write_json(Path(SCHEDULE), plan_study(load_study(Path(STUDY))).schedule.frozen())
    except InputError as error:
        sys.exit(f"Error: {error}")
    run(Path(STUDY), ["--cores", cores])


if __name__ == "__main__":
    if sys.argv[1] == "forecast":
        _forecast()
    else:
        _run(sys.argv[2])

"""What the benchmarks share. Importing it first holds every library to one thread."""

import os

for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import plasmode
from plasmode.cohort.datasets import read_dataset
from plasmode.study.load import load_study

ROOT = Path(__file__).parents[1]
PAPER = ROOT / "config" / "refine2.yaml"


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    megabytes: float
    """The peak of the largest single process."""


def rscript(*arguments: object) -> str:
    program = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if program is None:
        sys.exit("This benchmark needs R: put Rscript on PATH, or name it in RSCRIPT.")
    return subprocess.check_output([program, *map(str, arguments)], text=True)


def cpu_seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(command: list[Any], folder: Path) -> Usage:
    """A command's use of the machine, its children's included."""
    with (folder / "command.log").open("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(Path(log.name).read_text()[-3000:])
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def run_study(study: Path, folder: Path, *arguments: str) -> Usage:
    return measure([Path(sys.executable).with_name("plasmode"), "run", study, *arguments], folder)


def paper_simulation() -> tuple[plasmode.Simulation, list[str]]:
    """Scenario A.cor, and its two formulas."""
    simulate = load_study(PAPER).study.scenarios["A.cor"].simulate
    models = [simulate["treatment_model"], simulate["outcome_model"]]
    return plasmode.Simulation(read_dataset("refine2"), **simulate), models


def paper_settings(estimator: str) -> dict[str, Any]:
    written = load_study(PAPER).study.estimators[estimator]
    return {"method": written.method, **(written.model_extra or {})}


def show(title: str, table: pd.DataFrame) -> None:
    text = table.to_string(index=False, float_format="{:.4g}".format, na_rep="")
    print(f"\n{title}\n{text}", flush=True)

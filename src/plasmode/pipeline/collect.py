"""Gathering stored cells into a study's tables of estimates."""

from math import fsum, nan, sqrt
from pathlib import Path
from typing import Any

import pandas as pd

from plasmode.errors import InputError
from plasmode.files import write_csv, write_json, write_parquet
from plasmode.pipeline.schedule import replicate_numbers
from plasmode.pipeline.store import Series
from plasmode.pipeline.table import NUMBERS, series_frame

_OBSERVED = ["scenario", "estimator", "estimand", *NUMBERS, "status", "message"]


def collect_estimates(
    folder: Path, instructions: dict[str, Any], versions: dict[str, str], whole: bool
) -> None:
    provenance = instructions["provenance"]
    # Under conda, jobs have other packages than the planner.
    provenance["versions"] |= versions
    truths = {name: scenario["truth"] for name, scenario in provenance["scenarios"].items()}
    estimates, diagnostics, missing = _gather(folder, instructions["series"], truths, whole)
    if estimates.empty:
        raise InputError(
            "No estimate of this study has finished yet, so there is nothing to report."
        )
    if missing:
        asked = sum(count for *_, count in instructions["series"])
        reason = f"Only {asked - missing:,} of {asked:,} estimator runs have finished."
        provenance["partial"] = [*provenance["partial"], reason]
    for name, table in ("estimates", estimates), ("diagnostics", diagnostics):
        _write(folder, name, table, provenance["stamps"][name])
    write_json(folder / "provenance.json", provenance, indent=1)


def collect_observed(folder: Path, instructions: dict[str, Any], whole: bool) -> None:
    estimates, diagnostics, _ = _gather(folder, instructions["series"], {}, whole)
    _write(folder, "observed_diagnostics", diagnostics, instructions["stamp"])
    _write(folder, "observed", estimates[_OBSERVED], instructions["stamp"])


def _write(folder: Path, name: str, frame: pd.DataFrame, stamp: str) -> None:
    frame.attrs["stamp"] = stamp
    write_parquet(folder / f"{name}.parquet", frame)
    write_csv(folder / f"{name}.csv", frame)


def _gather(
    folder: Path, series: list[list[Any]], truths: dict[str, dict[str, float]], whole: bool
) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The estimates, the mean of each diagnostic, and how many cells are not there."""
    frames, diagnostics, missing = [series_frame([], "", "", {})], [], 0
    for scenario, estimator, key, count in series:
        rows, measured, wanted = Series(folder, key).gather(replicate_numbers(count))
        if wanted and whole:
            raise InputError(
                f"{len(wanted):,} stored results of {scenario}/{estimator} are missing or damaged. "
                "Start the run again to compute them."
            )
        missing += len(wanted)
        frames.append(series_frame(rows, scenario, estimator, truths.get(scenario, {})))
        diagnostics += [
            (scenario, estimator, name, *_mean_and_mcse(values), len(values))
            for name, values in sorted(measured.items())
            if values
        ]
    estimates = pd.concat(frames, ignore_index=True)
    columns = ["scenario", "estimator", "diagnostic", "mean", "mcse", "replicates"]
    return estimates, pd.DataFrame(diagnostics, columns=columns), missing


def _mean_and_mcse(values: list[float]) -> tuple[float, float]:
    # Exact sums, since the order of the values depends on how jobs were packed.
    count = len(values)
    mean = fsum(values) / count
    squares = fsum((value - mean) * (value - mean) for value in values)
    return mean, sqrt(squares / (count - 1) / count) if count > 1 else nan

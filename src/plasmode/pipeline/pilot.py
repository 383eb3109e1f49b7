"""A few replicates of every estimator, to forecast a study's time and Monte Carlo error."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path

import pandas as pd

from plasmode.pipeline import draws
from plasmode.pipeline.estimate import compute_cells
from plasmode.pipeline.packing import Member
from plasmode.pipeline.plan import Plan
from plasmode.pipeline.schedule import TASK, Pack
from plasmode.pipeline.store import Series
from plasmode.pipeline.table import series_frame

_BUDGET_SECONDS = 15
_MOST_REPLICATES = 30
_ENOUGH_FOR_A_SPREAD = 10
_JOB_START_SECONDS = 0.7


@dataclass(frozen=True)
class Forecast:
    cpu_seconds: float
    jobs: int
    table: pd.DataFrame
    """A row for each scenario, estimator and estimand."""


def pilot(plan: Plan) -> Forecast:
    packs, rows, total, jobs = plan.schedule.packs, [], 0.0, 0
    share = _BUDGET_SECONDS / max(1, sum(pack.draws is not None for pack in packs.values()))
    seconds: dict[tuple[str, str], float] = {}
    for name, pack in sorted(packs.items(), key=lambda item: item[1].draws is None):
        members = plan.members[name]
        if pack.draws:
            first = max(frame["seconds"].max() for frame in _run(plan, name, pack, 1))
            count = max(1, min(int(share / max(first, 1e-3)), _MOST_REPLICATES, pack.replicates))
            for member, frame in zip(members, _run(plan, name, pack, count), strict=True):
                seconds[member.scenario, member.label] = frame["seconds"].mean()
                rows += _forecasts(member, frame)
        # Estimators that share a job share their fits, so the job costs what its dearest does.
        count = ceil(max(pack.replicates, 1) / pack.per_job)
        total += max(seconds.get((m.scenario, m.label), 0) * len(m.span) for m in members)
        total, jobs = total + count * _JOB_START_SECONDS, jobs + count
    return Forecast(total, jobs, pd.DataFrame(rows))


def _run(plan: Plan, name: str, pack: Pack, count: int) -> list[pd.DataFrame]:
    folder, span = Path(plan.schedule.folder), range(1, count + 1)
    for file in map(Path, pack.draw_files(span)):
        if not file.exists():
            draws.write_block(file.with_name(draws.RECIPE), file)
    compute_cells(folder, folder / "work" / "jobs" / name / TASK, span, progress=False)
    return [
        series_frame(Series(folder, member.key).gather(span).rows, "", "", {})
        for member in plan.members[name]
    ]


def _forecasts(member: Member, pilot: pd.DataFrame) -> list[dict[str, object]]:
    rows = []
    for estimand, frame in pilot.groupby("estimand"):
        estimates = frame["estimate"].dropna()
        few = len(estimates) < _ENOUGH_FOR_A_SPREAD and frame["se"].notna().any()
        spread = frame["se"].mean() if few else estimates.std()
        rows.append(
            {
                "scenario": member.scenario,
                "estimator": member.label,
                "estimand": estimand,
                "pilot": len(frame),
                "failed": len(frame) - len(estimates),
                "seconds": frame["seconds"].mean(),
                "replicates": member.replicates,
                "bias_mcse": spread / member.replicates**0.5,
                "coverage_mcse": (0.95 * 0.05 / member.replicates) ** 0.5,
                "message": max(frame["message"]),
            }
        )
    return rows

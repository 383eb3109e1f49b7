"""How time and memory grow with the data, and what the workflow itself costs."""

import argparse
import json
import sys
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import common
import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

import plasmode
from plasmode import plugins
from plasmode.errors import EstimationError
from plasmode.estimators.method import Estimate
from plasmode.estimators.registry import METHODS
from plasmode.estimators.run import Cell
from plasmode.learners import library
from plasmode.learners.base import Classifier
from plasmode.learners.registry import LEARNERS
from plasmode.learners.warm_up import warm_up_for
from plasmode.pipeline.plan import plan_study
from plasmode.pipeline.store import Segment, Series
from plasmode.study.load import load_study

ROWS, COLUMNS = (200, 1178, 12_000, 120_000), (5, 40, 331)
GLM = {name: {"method": name} for name in ("crude", "ipw", "gcomp", "aipw", "tmle")}
ENSEMBLES = {
    "smooth": {"method": "tmle", "library": "smooth"},
    "dc-smooth": {"method": "tmle", "library": "smooth", "crossfit": "double"},
}
# Cost is linear in trees, rounds and epochs, so a few show how it grows.
SHORTENED = {
    "random_forest": {"trees": 10},
    "xgboost": {"rounds": 20},
    "network": {"epochs": 2},
    "autoencoder": {"epochs": 2},
    "causal_forest": {"trees": 100},
}
NOT_AT_THE_WIDEST = ("dc-smooth", "dr_surrogate")
# The column that a method needs, as `cohort` names it.
ROLES = {"instrument": "Z", "cluster": "site", "surrogates": "marker*"}
ESTIMATES = "results/bench/estimates.parquet"


def cohort(rows: int, columns: int, needs: tuple[str, ...] = ()) -> pd.DataFrame:
    """With clusters the outcome is binary, as the mixed model needs."""
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(rows, columns)), rng.normal(size=rows) * ("instrument" in needs)
    a = 1.0 * (rng.random(rows) < expit(0.5 * x[:, 0] - 0.3 * np.abs(x[:, 1]) + z))
    y = a + x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + rng.normal(size=rows)
    data = pd.DataFrame(x).add_prefix("x").assign(A=a, Y=y)
    if "instrument" in needs:
        data["Z"] = z
    if "cluster" in needs:
        site = np.arange(rows) // 20
        data = data.assign(site=site, Y=1.0 * (y + rng.normal(size=rows)[site] > 0))
    if "surrogates" in needs:
        markers = a[:, None] + rng.normal(size=(rows, 10))
        data = data.assign(Y=y + markers[:, 0]).join(pd.DataFrame(markers).add_prefix("marker"))
    return data


def write_study(
    folder: Path, data: pd.DataFrame, estimators: Any, needs: tuple[str, ...] = (), **keys: Any
) -> Path:
    data.to_parquet(folder / "cohort.parquet")
    simulate = {"treatment_model": "A ~ x0 + x1", "outcome_model": "Y ~ A + x0 + x1"}
    estimate = {"treatment_model": "A ~ .", "outcome_model": "Y ~ ."}
    study = {
        "name": "bench",
        "data": {"path": "cohort.parquet", "treatment": "A", "outcome": "Y"} | _roles(needs),
        "scenarios": {"s": {"simulate": simulate, "estimate": estimate}},
        "estimators": estimators,
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study | keys))
    return folder / "study.yaml"


def learners(folder: Path, limit: float) -> None:
    """Every built-in learner's fit, and its predictions for the same rows."""
    every = [{name: SHORTENED.get(name, {})} for name in LEARNERS] + [{"mars": {"search": "earth"}}]
    records = []
    for columns in COLUMNS:
        data = cohort(ROWS[-1], columns)
        x = np.ascontiguousarray(data.iloc[:, :columns])
        for target, kind in ("Y", "continuous"), ("A", "binary"):
            for candidate in library.candidates(every, binary=kind == "binary"):
                if kind == "continuous" and isinstance(candidate.build(0), Classifier):
                    continue
                warm_up_for(candidate, columns)
                name = candidate.label.removesuffix("()")
                times: dict[int, float] = {}
                for rows in _affordable(ROWS, times, limit):
                    work = partial(_fit_and_predict, candidate, x[:rows], data[target][:rows])
                    try:
                        times[rows], megabytes = _seconds_and_megabytes(work)
                    except ValueError as error:
                        print(f"{name} at {rows} x {columns}: {error}")
                        continue
                    records.append((name, kind, columns, rows, times[rows], megabytes))
    table = pd.DataFrame(records, columns=["learner", "target", "p", "n", "seconds", "megabytes"])
    _show_growth("One fit and prediction: CPU seconds", table, "seconds", ["learner", "target"])
    title = "Its megabytes, without those that xgboost, libsvm and JAX manage themselves"
    _show_growth(title, table, "megabytes", ["learner", "target"])


def methods(folder: Path, limit: float) -> None:
    """Every built-in method at each size, through the API and through the workflow."""
    every = {name: {"method": name} | SHORTENED.get(name, {}) for name in METHODS}
    del every["oracle"]
    by_needs: dict[tuple[str, ...], dict[str, Any]] = {}
    for name, settings in (every | ENSEMBLES).items():
        by_needs.setdefault(plugins.load(METHODS[settings["method"]]).needs, {})[name] = settings
    tables = []
    for needs, estimators in by_needs.items():
        records = _through_api(needs, estimators, limit)
        timed = pd.DataFrame(records, columns=["method", "p", "n", "seconds"])
        for (columns, rows), size in timed.groupby(["p", "n"]):
            chosen = {name: estimators[name] for name in size["method"]}
            stored = _through_workflow(folder, cohort(rows, columns, needs), chosen, needs)
            tables.append(size.merge(stored, on="method"))
    table = pd.concat(tables)
    _show_growth("One estimate through the API: CPU seconds", table, "seconds", ["method"])
    _show_growth("Through the workflow: its `seconds`", table, "stored", ["method"])
    runs = table.groupby(["run", "p", "n", "CPU s"], as_index=False)["stored"].sum()
    common.show("Those runs as a whole, from the cohort's file to estimates.parquet", runs)


def _through_workflow(
    folder: Path, data: pd.DataFrame, estimators: dict[str, Any], needs: tuple[str, ...]
) -> pd.DataFrame:
    keys = {"replicates": 1, "replicates_per_job": 1, "blind": True}
    study = write_study(folder, data, estimators, needs, **keys)
    usage = common.run_study(study, folder, ESTIMATES, "-j1")
    cells = pd.read_parquet(folder / ESTIMATES).drop_duplicates("estimator")
    stored = cells["seconds"].where(cells["status"] == "ok")
    whole = {"run": "+".join(needs) or "plain", "CPU s": usage.cpu}
    return pd.DataFrame({"method": cells["estimator"], "stored": stored} | whole)


def _through_api(
    needs: tuple[str, ...], estimators: dict[str, Any], limit: float
) -> Iterator[tuple[str, int, int, float]]:
    for columns in COLUMNS:
        data = cohort(ROWS[-1], columns, needs)
        for name, settings in estimators.items():
            if columns == COLUMNS[-1] and name in NOT_AT_THE_WIDEST:
                continue
            keys = {"treatment_model": "A ~ .", "outcome_model": "Y ~ ."} | _roles(needs) | settings
            estimate = partial(plasmode.estimate, **keys)
            if columns == COLUMNS[0]:
                estimate(data[: ROWS[0]])  # Loads its kernels.
            times: dict[int, float] = {}
            for rows in _affordable([n for n in ROWS if n > columns], times, limit):
                try:
                    work = partial(estimate, data[:rows])
                    times[rows] = min(common.cpu_seconds(work) for _ in range(2))
                    yield name, columns, rows, times[rows]
                except EstimationError as error:
                    print(f"{name} at {rows} x {columns}: {error}")


def _roles(needs: tuple[str, ...]) -> dict[str, str]:
    return {role: ROLES[role] for role in needs}


def _fit_and_predict(candidate: library.Candidate, x: np.ndarray, y: pd.Series) -> None:
    candidate.build(0).fit(x, y).predict(x)


def _seconds_and_megabytes(work: Callable[[], None]) -> tuple[float, float]:
    tracemalloc.start()
    try:
        seconds, megabytes = common.cpu_seconds(work), tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
    # Tracing has slowed it, and so has the first touch of new memory in a virtual machine.
    again = [common.cpu_seconds(work) for _ in range(min(1 + int(0.3 / seconds), 3))]
    return min([seconds, *again]), megabytes


def _affordable(sizes: Sequence[int], times: dict[int, float], limit: float) -> Iterator[int]:
    """The sizes, until the growth of the caller's `times` foretells more than `limit`."""
    for rows in sizes:
        if times:
            done, seconds = np.log(list(times.items())[-2:]).T
            # The first time is much of it overhead.
            power = max(1.0, *np.diff(seconds) / np.diff(done)) if len(times) > 1 else 0.5
            if seconds[-1] + power * (np.log(rows) - done[-1]) > np.log(limit):
                return
        yield rows


def _show_growth(title: str, table: pd.DataFrame, value: str, labels: list[str]) -> None:
    """With the growth over each step, as it would be for exactly ten times the rows."""
    wide = table.pivot(index=[*labels, "p"], columns="n", values=value).reindex(columns=ROWS)
    for fewer, more in pairwise(ROWS):
        growth = (wide[more] / wide[fewer]) ** (1 / np.log10(more / fewer))
        wide[f"x10 to {more}"] = growth.round(1)
    common.show(title, wide.reset_index())


def workflow(folder: Path) -> None:
    common.show("The workflow", pd.DataFrame(_overheads(folder), columns=["measure", "value"]))


def _overheads(folder: Path) -> Iterator[tuple[str, float]]:
    data = cohort(1178, 40)
    study = write_study(folder, data, {"ipw": GLM["ipw"]}, replicates=10_000)
    yield "dry run of 10,000 jobs, CPU s", common.run_study(study, folder, "-n").cpu
    (folder / "bare.smk").write_text(
        "rule all:\n input: expand('out/{k}', k=range(10_000))\n"
        "rule one:\n output: 'out/{k}'\n shell: 'touch {output}'\n"
    )
    bare = common.measure([sys.executable, "-m", "snakemake", "-s", "bare.smk", "-n"], folder)
    yield "Snakemake's own, CPU s", bare.cpu

    common.run_study(study, folder, ESTIMATES, "--config", "replicates=1")
    [task] = (
        t
        for t in folder.glob("results/*/work/jobs/*/*/task.json")
        if json.loads(t.read_text())["draws"]
    )
    job = [sys.executable, common.ROOT / "workflow/scripts/job.py", common.ROOT / "src", "estimate"]
    usage = common.measure([*job, "results/bench", task, task.with_name("2-2.done")], folder)
    yield "a whole IPW job, CPU s", usage.cpu


def cores(folder: Path) -> None:
    data, walls = cohort(1178, 40), {}
    for count in 1, 2:
        keys = {"name": f"j{count}", "replicates": 60, "replicates_per_job": 10}
        study = write_study(folder, data, {"dc": ENSEMBLES["dc-smooth"]}, **keys)
        target = f"results/j{count}/estimates.parquet"
        walls[f"-j{count}"] = common.run_study(study, folder, target, f"-j{count}").wall
    common.show("Wall seconds", pd.DataFrame([walls | {"ratio": walls["-j1"] / walls["-j2"]}]))


def aggregation(folder: Path) -> None:
    """A million stored estimates, made up, since only gathering them is timed."""
    estimators = {f"e{k}": {"method": "aipw", "bound": k / 100} for k in range(10)}
    keys = {"replicates": 100_000, "replicates_per_job": 1000, "blind": True}
    study = write_study(folder, cohort(200, 5), estimators, **keys)
    plan, rng = plan_study(load_study(study), folder / "results"), np.random.default_rng(0)
    for name, pack in plan.schedule.packs.items():
        for member, span in ((m, s) for m in plan.members[name] for s in pack.spans()):
            segment = Segment(Series(folder / "results" / "bench", member.key), span)
            for replicate, error in zip(span, rng.normal(size=len(span)).tolist(), strict=True):
                answers = {"ate": Estimate(1 + error, 1 + error / 100)}
                segment.add(replicate, Cell(dict(answers), 0.01, {"share_clipped": 0.0}))
            segment.save()
    steps = [
        (target, *vars(common.run_study(study, folder, f"results/bench/{target}", "-j1")).values())
        for target in ("estimates.parquet", "summary.csv", "report.html")
    ]
    common.show("A million estimates", pd.DataFrame(steps, columns=["to", "CPU s", "wall s", "MB"]))


def large(folder: Path) -> None:
    study = write_study(folder, cohort(500, 5), GLM, replicates=20_000, replicates_per_job=1000)
    usage = common.run_study(study, folder, "-j2")
    files = [file for file in (folder / "results").rglob("*") if file.is_file()]
    figures = vars(usage) | {
        "estimates": len(pd.read_parquet(folder / ESTIMATES)),
        "files": len(files),
        "disk MB": sum(file.stat().st_blocks for file in files) / 2048,
        "draws MB": sum(f.stat().st_blocks for f in files if "draws" in f.parts) / 2048,
    }
    common.show("A study of 100,000 estimates", pd.DataFrame([figures]))


if __name__ == "__main__":
    usual = {part.__name__: part for part in (learners, methods, workflow, aggregation)}
    parts = usual | {"cores": cores, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: the first four)")
    parser.add_argument(
        "--limit", type=float, default=3, help="leave out a fit that would take more CPU seconds"
    )
    arguments = parser.parse_args()
    for name in arguments.parts or usual:
        limit = [arguments.limit] if name in ("learners", "methods") else []
        # Each in a process of its own, since a child's peak memory starts from its parent's.
        with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as process:
            process.submit(parts[name], Path(scratch), *limit).result()

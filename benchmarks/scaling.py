"""How time and memory grow with the data, and what the workflow itself costs."""

import argparse
import json
import sys
import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import common
import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

import plasmode
from plasmode.estimators.method import Estimate
from plasmode.estimators.run import Cell
from plasmode.learners import library
from plasmode.learners.warm_up import warm_up
from plasmode.pipeline.plan import plan_study
from plasmode.pipeline.store import Segment, Series
from plasmode.study.load import load_study

ROWS, COLUMNS = (200, 1178, 12_000, 120_000), (5, 40, 331)
GLM = {name: {"method": name} for name in ("crude", "ipw", "gcomp", "aipw", "tmle")}
ENSEMBLES = {
    "smooth": {"method": "tmle", "library": "smooth"},
    "dc-smooth": {"method": "tmle", "library": "smooth", "crossfit": "double"},
}
# Cost is linear in trees and rounds, so a few show how it grows.
LEARNERS = ["smooth", {"random_forest": {"trees": 10}}, {"xgboost": {"rounds": 20}}]
MOST_VALUES = {"glm": 5_000_000, "ensembles": 60_000}
ESTIMATES = "results/bench/estimates.parquet"


def cohort(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    a = 1.0 * (rng.random(rows) < expit(0.5 * x[:, 0] - 0.3 * np.abs(x[:, 1])))
    y = a + x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + rng.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(A=a, Y=y)


def write_study(folder: Path, data: pd.DataFrame, estimators: Any, **keys: Any) -> Path:
    data.to_parquet(folder / "cohort.parquet")
    simulate = {"treatment_model": "A ~ x0 + x1", "outcome_model": "Y ~ A + x0 + x1"}
    estimate = {"treatment_model": "A ~ .", "outcome_model": "Y ~ ."}
    study = {
        "name": "bench",
        "data": {"path": "cohort.parquet", "treatment": "A", "outcome": "Y"},
        "scenarios": {"s": {"simulate": simulate, "estimate": estimate}},
        "estimators": estimators,
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study | keys))
    return folder / "study.yaml"


def learners(folder: Path) -> None:
    records = []
    for columns in COLUMNS:
        for rows in ROWS:
            data = cohort(rows, columns)
            x = np.ascontiguousarray(data.iloc[:, :columns])
            for target, binary in ("Y", False), ("A", True):
                for candidate in library.candidates(library.canonical(LEARNERS), binary):
                    warm_up(candidate.path)
                    fit = partial(candidate.build(0).fit, x, data[target].to_numpy())
                    tracemalloc.start()
                    seconds = common.cpu_seconds(fit)
                    megabytes = tracemalloc.get_traced_memory()[1] / 2**20
                    tracemalloc.stop()
                    seconds = common.cpu_seconds(fit) if seconds < 1 else seconds
                    kind = "binary" if binary else "continuous"
                    records.append((candidate.name, kind, columns, rows, seconds, megabytes))
    table = pd.DataFrame(records, columns=["learner", "target", "p", "n", "seconds", "megabytes"])
    for value in "seconds", "megabytes":
        wide = table.pivot(index=["learner", "target", "p"], columns="n", values=value)
        wide["growth"] = wide[120_000] / wide[12_000]
        common.show(f"One fit: {value} (xgboost's own memory is not seen)", wide.reset_index())


def methods(folder: Path) -> None:
    records = []
    plasmode.estimate(cohort(200, 5), "A ~ .", "Y ~ .", **ENSEMBLES["smooth"])
    for rows, columns in ((n, p) for p in COLUMNS for n in ROWS if p < n):
        if rows * columns > MOST_VALUES["glm"]:
            continue
        data = cohort(rows, columns)
        estimators = GLM | (ENSEMBLES if rows * columns <= MOST_VALUES["ensembles"] else {})
        api = {
            name: common.cpu_seconds(partial(plasmode.estimate, data, "A ~ .", "Y ~ .", **settings))
            for name, settings in estimators.items()
        }
        study = write_study(folder, data, estimators, replicates=1, replicates_per_job=1)
        usage = common.run_study(study, folder, ESTIMATES, "-j1")
        seconds = pd.read_parquet(folder / ESTIMATES).set_index("estimator")["seconds"].to_dict()
        size = {"p": columns, "n": rows}
        records.append(size | {"through": "API"} | api)
        whole = {"whole run": usage.cpu, "peak MB": usage.megabytes}
        records.append(size | {"through": "workflow"} | seconds | whole)
    common.show("One estimate: CPU seconds", pd.DataFrame(records))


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

    walls = []
    for cores in 1, 2:
        keys = {"name": f"j{cores}", "replicates": 60, "replicates_per_job": 10}
        study = write_study(folder, data, {"dc": ENSEMBLES["dc-smooth"]}, **keys)
        target = f"results/j{cores}/estimates.parquet"
        walls.append(common.run_study(study, folder, target, f"-j{cores}").wall)
        yield f"-j{cores}, wall s", walls[-1]
    yield "-j1 over -j2", walls[0] / walls[1]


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
    parts = {part.__name__: part for part in (learners, methods, workflow, aggregation, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    for name in parser.parse_args().parts or parts:
        # Each in a process of its own, since a child's peak memory starts from its parent's.
        with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as process:
            process.submit(parts[name], Path(scratch)).result()

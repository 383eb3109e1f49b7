"""DR-lasso beside the same fits by R's glmnet, and every method at 59 rows by 30,000 markers."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd
import yaml

from plasmode.cohort.models import parse_models
from plasmode.estimators.fits import Fits
from plasmode.estimators.registry import build_method
from plasmode.estimators.run import run
from plasmode.estimators.workspace import Workspace
from plasmode.generators.registry import build_generator
from plasmode.pipeline.samples import Sampler
from plasmode.study.load import load_study

STUDY = load_study(common.ROOT / "config" / "surrogates.yaml").study
SETTINGS = {name: dict(given.model_extra or {}) for name, given in STUDY.estimators.items()}
TARGET = 3


def against_glmnet(scenario: str, folder: Path) -> None:
    generator = build_generator(STUDY.scenarios[scenario].simulate)
    draw, roles = generator.draw(pd.DataFrame(), STUDY.seed, 1), generator.roles()
    models = parse_models(**generator.default_models(), columns=generator.columns(), roles=roles)
    sample = Sampler(models, roles, False, STUDY.seed, None).simulated(draw, 1)
    method = build_method("dr_surrogate", SETTINGS["dr-lasso"])
    method.warm_up(sample)
    cell = run(method, sample, Workspace())
    ours = [cell.answers[name].estimate for name in ("ate", "residual_effect")]

    fold = np.empty(len(draw), dtype=int)
    for number, part in enumerate(Fits(method, sample, Workspace(), 0).parts):
        fold[part.rows] = number
    sample.frame.assign(fold=fold).to_csv(folder / "draw.csv", index=False)
    output = common.rscript(Path(__file__).with_suffix(".R"), folder / "draw.csv")
    theirs = list(map(float, output.split(",")))

    table = pd.DataFrame(
        [["glmnet", *theirs], ["plasmode", *ours, cell.seconds]],
        columns=["by", "total effect", "residual effect", "CPU seconds"],
    )
    common.show(f"dr-lasso on one draw of {scenario}, with the same cross-fitting folds", table)
    print(f"{theirs[-1] / cell.seconds:.0f} times as fast (target: {TARGET})")


def wide(folder: Path) -> None:
    """The size of the paper's application, through the workflow."""
    rng = np.random.default_rng(0)
    a, markers = 1.0 * (np.arange(59) < 26), rng.normal(size=(59, 30_000))
    markers[:, :200] += np.outer(a + rng.normal(size=59), rng.random(200))
    age, sex = rng.normal(size=59), rng.integers(2, size=59)
    y = 2 * a + markers[:, :4].sum(axis=1) + age + rng.normal(size=59)
    people = pd.DataFrame({"A": a, "Y": y, "age": age, "sex": sex})
    people.join(pd.DataFrame(markers).add_prefix("gene")).to_parquet(folder / "wide.parquet")
    models = {"treatment_model": "A ~ age + sex", "outcome_model": "Y ~ A + age + sex"}
    estimators = {
        name: {"method": "dr_surrogate"} | SETTINGS[name] for name in ("dr-lasso", "dr-sl")
    }
    rows = []
    for name, settings in ({"default": {"method": "dr_surrogate"}} | estimators).items():
        study = {
            "name": name,
            "data": {
                "path": "wide.parquet",
                "treatment": "A",
                "outcome": "Y",
                "surrogates": "gene*",
            },
            "scenarios": {"s": {"simulate": models}},
            "estimators": {name: settings},
        }
        (folder / "study.yaml").write_text(yaml.safe_dump(study))
        usage = common.run_study(folder / "study.yaml", folder, "observed", "-j1")
        found = pd.read_csv(folder / "results" / name / "observed.csv").set_index("estimand")
        share = found.loc["proportion_explained", ["estimate", "se"]]
        rows.append((name, *share, usage.cpu, usage.megabytes))
    table = pd.DataFrame(rows, columns=["estimator", "proportion", "SE", "CPU seconds", "peak MB"])
    common.show("The observed estimate at 59 rows by 30,000 markers", table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", default="set1-n500-sd0.5")
    parser.add_argument("--wide", action="store_true", help="time the wide data instead")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.wide:
            wide(Path(scratch))
        else:
            against_glmnet(arguments.scenario, Path(scratch))


if __name__ == "__main__":
    main()

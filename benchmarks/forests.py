"""Our causal forest beside grf's, both at their defaults, on data whose effects are known."""

import argparse
import json
from collections import defaultdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd
from scipy.special import expit

from plasmode.cohort.models import parse_models
from plasmode.cohort.roles import Roles
from plasmode.estimators.causal_forest import CausalForest
from plasmode.estimators.workspace import Workspace
from plasmode.learners.forest import ForestClassifier, ForestRegressor
from plasmode.pipeline.samples import Sampler

CLUSTER_SIZE = 50
SPEED_TARGET, ERROR_TARGET = 5, 1.05


def patients(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Seven traits of patients and two of hospitals, and each patient's risk difference."""
    rng = np.random.default_rng(0)
    cluster = np.arange(rows) // CLUSTER_SIZE
    x = np.column_stack([rng.random((rows, 5)) < 0.5, rng.normal(size=(rows, 2))])
    z = np.column_stack([rng.normal(size=rows), rng.random(rows) < 0.5])[cluster]
    shared = x @ [0.35, 0.4, 0.45, 0, 0, 0.5, 0.55] + 0.4 * z.sum(axis=1) - 0.8
    treated = rng.random(rows) < expit(shared + 0.5 * x[:, 3])
    logit = shared + 0.5 * x[:, 4]
    risks = expit(logit), expit(logit + 0.2 + 0.4 * x[:, 0] + 0.4 * x[:, 5])
    outcome = rng.random(rows) < np.where(treated, risks[1], risks[0])
    data = pd.DataFrame(x).add_prefix("x").join(pd.DataFrame(z).add_prefix("z"))
    return data.assign(A=1.0 * treated, Y=1.0 * outcome, cluster=cluster), risks[1] - risks[0]


def main(rows: int = 10_000, clustered: bool = False) -> None:
    data, truth = patients(rows)
    data = data if clustered else data.drop(columns="cluster")
    with TemporaryDirectory() as folder:
        given, answers = Path(folder, "data.csv"), Path(folder, "answers.json")
        data.to_csv(given, index=False)
        common.rscript(Path(__file__).with_suffix(".R"), given, answers)
        grf = json.loads(answers.read_text())

    roles = Roles(cluster="cluster" if clustered else None)
    models = parse_models("A ~ .", "Y ~ .", list(data.columns), roles=roles)
    sample = Sampler(models, roles, binary=True, seed=1, cohort=data).observed()
    method, workspace = CausalForest(), Workspace()
    method.warm_up(sample)
    seconds = common.cpu_seconds(lambda: method.estimate(sample, "ate", workspace))
    ours, effect = (
        method.estimate(sample, "ate", workspace),
        method.forests(sample, workspace).effect,
    )

    def error(effects: np.ndarray) -> float:
        return float(np.sqrt(np.mean((effects - truth) ** 2)))

    table = pd.DataFrame(
        [
            ("grf", grf["seconds"], *grf["ate"], error(np.array(grf["effect"]))),
            ("plasmode", seconds, ours.estimate, ours.se, error(effect)),
        ],
        columns=["forest", "CPU s", "ATE", "SE", "RMSE of rows' effects"],
    )
    common.show(f"{rows:,} rows by 9 columns; the true ATE is {truth.mean():.4f}", table)
    print(
        f"{grf['seconds'] / seconds:.1f} times faster (target {SPEED_TARGET}), with "
        f"{error(effect) / table.iloc[0, -1]:.3f} times the error (target {ERROR_TARGET}); "
        f"the rows' effects correlate at {np.corrcoef(effect, grf['effect'])[0, 1]:.3f}"
    )


def growth() -> None:
    """A random forest of 10 trees, fitted and then predicting its own rows."""
    from scaling import COLUMNS, ROWS, cohort

    def seconds(kind: type, x: np.ndarray, y: np.ndarray) -> float:
        runs = 5 if len(x) < 100_000 else 2
        return min(common.cpu_seconds(lambda: kind(10).fit(x, y).predict(x)) for _ in range(runs))

    times: dict[tuple[int, str], list[float]] = defaultdict(list)
    for columns, rows in product(COLUMNS, ROWS[1:]):
        data = cohort(rows, columns)
        x = np.ascontiguousarray(data.iloc[:, :columns])
        for kind, target in (ForestRegressor, data.Y), (ForestClassifier, data.A):
            times[columns, kind.__name__].append(seconds(kind, x, target.to_numpy()))
    table = pd.DataFrame(
        [(*key, *each, each[1] / each[0], each[2] / each[1]) for key, each in times.items()],
        columns=["columns", "forest", *ROWS[1:], "first step", "second step"],
    )
    common.show("Fit and prediction: CPU seconds by rows, and their ratios", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--clustered", action="store_true")
    parser.add_argument("--growth", action="store_true", help="time random forests instead")
    arguments = parser.parse_args()
    if arguments.growth:
        growth()
    else:
        main(arguments.rows, arguments.clustered)

"""plasmode beside R's SuperLearner and DoubleML, on the same draws of REFINE2's scenario A.cor."""

import argparse
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import common
import pandas as pd

import plasmode
from plasmode.cohort.models import parse_models

# Each of our estimators, with peer.R's arguments and the speed-up we aim for.
ESTIMATES = {
    "aipw-smooth": ("smooth", "single", 30),
    "dc-aipw-smooth": ("smooth", "double", 20),
    "aipw-nonsmooth": ("nonsmooth", "single", 7),
    "dc-aipw-nonsmooth": ("nonsmooth", "double", 4),
}
TABLE_2 = "A.cor/ipw,A.cor/*-smooth,A.cor/*-nonsmooth"
PACK = 10


def doubleml_forests(draw: pd.DataFrame, covariates: list[str]) -> None:
    import doubleml
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    doubleml.DoubleMLIRM(
        doubleml.DoubleMLData(draw.reset_index(drop=True), "Y", "A", covariates),
        RandomForestRegressor(1000, max_features=1 / 3, min_samples_split=6),
        RandomForestClassifier(1000),
        n_folds=5,
    ).fit()


def main(count: int, folder: Path) -> None:
    import doubleml  # noqa: F401  (its import is no part of its time)

    simulation, formulas = common.paper_simulation()
    draws = [simulation.draw(replicate + 1) for replicate in range(count)]
    models = parse_models(*formulas, list(draws[0].columns))

    def ours(**settings: object) -> float:
        plasmode.estimate(draws[0].iloc[:300], "A ~ VAR_1", "Y ~ A", library=settings["library"])
        runs = (partial(plasmode.estimate, draw, *formulas, **settings) for draw in draws)
        return mean(map(common.cpu_seconds, runs))

    def r(draw: pd.DataFrame, *arguments: str) -> float:
        draw.to_csv(folder / "draw.csv", index=False)
        script = Path(__file__).with_name("peer.R")
        output = common.rscript(script, folder / "draw.csv", *models.texts().values(), *arguments)
        return float(output.rpartition(",")[2])

    rows = [
        (
            name,
            mean(r(draw, *arguments) for draw in draws),
            ours(**common.paper_settings(name)),
            aim,
        )
        for name, (*arguments, aim) in ESTIMATES.items()
    ]
    # In R, AIPW and TMLE each fit their own models; its IPW is counted as free.
    overrides = f"replicates={PACK}", f"replicates_per_job={PACK}", f"only={TABLE_2}"
    workflow = common.run_study(common.PAPER, folder, "-j1", "--config", *overrides)
    rows.append(
        ("Table 2, per replicate", 2 * sum(row[1] for row in rows), workflow.cpu / PACK, 12)
    )

    peer = mean(common.cpu_seconds(partial(doubleml_forests, d, models.covariates)) for d in draws)
    forests = ours(method="aipw", library="random_forest", crossfit="kfold", features="variables")
    rows.append(("5-fold AIPW, forests (DoubleML)", peer, forests, 5))

    table = pd.DataFrame(rows, columns=["work", "peer", "plasmode", "target"])
    table.insert(3, "ratio", table["peer"] / table["plasmode"])
    common.show(f"CPU seconds on one thread, mean of {count} draws", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2)
    with TemporaryDirectory() as scratch:
        main(parser.parse_args().draws, Path(scratch))

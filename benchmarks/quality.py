"""Each learner's held-out loss beside its R counterpart's, on the same splits."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd
from scipy.special import expit

from plasmode.cohort.datasets import read_dataset
from plasmode.learners import library
from plasmode.learners.registry import LIBRARIES
from plasmode.streams import stream

NHEFS = "sex race age education smokeintensity smokeyrs exercise active wt71".split()  # noqa: SIM905
RHC_LATER = "cat2 sadmdte dschdte dthdte lstctdte death t3d30 dth30 adld3p urin1 ptid".split()  # noqa: SIM905
MOST_TEST_ROWS = 2000


def problems() -> Iterator[tuple[str, np.ndarray, np.ndarray, int]]:
    """A name, the columns, the target, and how many rows to train on."""
    paper = read_dataset("refine2")
    x = paper[[f"VAR_{k}" for k in (*range(1, 41), 217)]].to_numpy(float)
    yield "paper outcome", x, paper["Y"].to_numpy(), 393
    yield "paper treatment", x, paper["A"].to_numpy(), 393
    nhefs = read_dataset("nhefs")
    yield "NHEFS weight", nhefs[NHEFS].to_numpy(), nhefs["wt82_71"].to_numpy(), 800
    yield "NHEFS quitting", nhefs[NHEFS].to_numpy(), nhefs["qsmk"].to_numpy(), 800
    rhc = read_dataset("rhc").drop(columns=RHC_LATER)
    treated, score = rhc.pop("swang1") == "RHC", rhc.pop("aps1")
    x = pd.get_dummies(rhc, drop_first=True).to_numpy(float)
    yield "RHC severity", x, score.to_numpy(), 600
    yield "RHC catheter", x, treated.to_numpy(float), 600

    rng = stream("quality")
    x = rng.random((2500, 10))
    curved = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] - 12
    yield "non-linear", x, curved + rng.normal(size=2500), 500
    yield "non-linear binary", x, 1.0 * (rng.random(2500) < expit(curved / 2)), 500
    x = rng.normal(size=(2150, 200))
    sparse = x[:, :5].sum(axis=1)
    yield "p above n", x, sparse + rng.normal(size=2150), 150
    yield "p above n binary", x, 1.0 * (rng.random(2150) < expit(sparse)), 150
    x = rng.normal(size=(2800, 15))
    yield "rare class", x, 1.0 * (rng.random(2800) < expit(-4 + x[:, :3].sum(axis=1) * 0.8)), 800


def losses(y: np.ndarray, predicted: np.ndarray, binary: bool) -> dict[str, float]:
    found = {"squared": np.mean((y - predicted) ** 2)}
    if binary:
        found["log"] = -np.mean(np.log(np.clip(1 - np.abs(y - predicted), 1e-3, None)))
    return found


def main(splits: int, names: list[str], folder: Path) -> None:
    cases = {}
    for name, x, y, size in problems():
        for split in range(splits):
            rows = stream(name, split).permutation(len(y))[: size + MOST_TEST_ROWS]
            cases[name, split] = x[rows], y[rows], size
            frame = pd.DataFrame({"train": 1 * (np.arange(len(rows)) < size), "y": y[rows]})
            frame = frame.join(pd.DataFrame(x[rows]).add_prefix("x"))
            frame.to_csv(folder / f"{name}-{split}.csv", index=False)
    common.rscript(Path(__file__).with_name("quality.R"), folder, *names)

    records = []
    for (name, split), (x, y, size) in cases.items():
        theirs, binary = pd.read_csv(folder / f"{name}-{split}.r.csv"), set(y) == {0, 1}
        for candidate in library.candidates(library.canonical(names), binary):
            fit = candidate.build(split).fit(x[:size], y[:size])
            ours = fit.predict_proba(x[size:])[:, 1] if binary else fit.predict(x[size:])
            reference = losses(y[size:], theirs[candidate.name].to_numpy(), binary)
            for loss, value in losses(y[size:], ours, binary).items():
                records.append((candidate.name, name, loss, value, reference[loss]))

    table = pd.DataFrame(records, columns=["learner", "data", "loss", "plasmode", "R"]).dropna()
    table["ratio"] = table["plasmode"] / table["R"]
    by_data = table.groupby(["learner", "data", "loss"], sort=False)
    means = by_data.mean().assign(se=by_data["ratio"].sem(), splits=by_data.size()).reset_index()
    common.show(
        "Held-out loss, mean over the splits that R could fit",
        means.sort_values("learner", kind="stable"),
    )
    overall = means.groupby("learner")["ratio"].agg(["mean", "median", "max"]).reset_index()
    common.show("Our loss over R's", overall)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=6)
    parser.add_argument("--learners", nargs="+", default=list(LIBRARIES["all"]))
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(options.splits, options.learners, Path(scratch))

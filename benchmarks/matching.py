"""Matching beside R's MatchIt, and the networks beside Keras, on draws of the RHC study's base."""

import argparse
import os
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import common
import numpy as np
import pandas as pd

import plasmode
from plasmode.cohort.datasets import read_dataset
from plasmode.learners.autoencoder import AutoencoderClassifier
from plasmode.learners.network import NetworkClassifier
from plasmode.learners.regression import regress
from plasmode.study.load import load_study

STUDY = common.ROOT / "config" / "matching.yaml"
MODELS = "rhc ~ .", "dth30 ~ ."
MATCHING_DRAWS = 20


def beside_matchit(simulation: plasmode.Simulation, settings: dict[str, Any]) -> None:
    draws = [simulation.draw(number + 1) for number in range(MATCHING_DRAWS)]
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{number}.csv") for number in range(len(draws))]
        for draw, file in zip(draws, files, strict=True):
            draw.to_csv(file, index=False)
        printed = common.rscript(Path(__file__).with_suffix(".R"), *files)
    peer = pd.read_csv(StringIO(printed), names=["estimate", "seconds"])

    estimators = {"ps": {"method": "matching", **settings}}
    study = partial(simulation.run, estimators, len(draws), outcome_model=MODELS[1])
    same = np.isclose(study()["estimate"], peer["estimate"], rtol=0, atol=1e-6)
    # A study checks the cohort and builds its design matrices once; a lone call does so each time.
    alone = (partial(plasmode.estimate, draw, *MODELS, "matching", **settings) for draw in draws)
    ours = {
        "a replicate of a study": study()["seconds"].mean(),
        "a lone call on a data frame": np.mean([common.cpu_seconds(call) for call in alone]),
    }
    table = pd.DataFrame({"work": list(ours), "plasmode": list(ours.values())})
    table.insert(1, "MatchIt and glm", peer["seconds"].mean())
    table = table.assign(ratio=table["MatchIt and glm"] / table["plasmode"], target=3)
    common.show("Logistic matching: mean CPU seconds on one thread", table)
    print(f"The estimates agree to 1e-6 in {same.sum()} of {len(draws)} draws.")


def keras_score(x: np.ndarray, a: np.ndarray, supervised: bool, found: dict[str, Any]) -> None:
    import keras
    from keras.layers import BatchNormalization, Dense, Dropout

    def block(width: int) -> list[Any]:
        penalty = keras.regularizers.L2(0.01)
        dense = Dense(width, "relu", kernel_initializer="he_normal", kernel_regularizer=penalty)
        return [dense, BatchNormalization(), Dropout(0.3)]

    if supervised:
        layers = [*block(64), *block(32), Dense(1, "sigmoid", kernel_initializer="he_normal")]
    else:
        layers = [Dense(32, "relu"), Dense(8), Dense(32, "relu"), Dense(x.shape[1])]
    model = keras.Sequential([keras.Input(x.shape[1:]), *layers])
    model.compile("adam", "binary_crossentropy" if supervised else "mse")
    stop = keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
    target = a if supervised else x
    history = model.fit(x, target, 32, 100, verbose=0, callbacks=[stop], validation_split=0.2)
    if supervised:
        score = np.array(model(x))[:, 0]
    else:
        codes = np.array(layers[1](layers[0](x)), float)
        score = regress(codes, a, binary=True).predict(codes)
    found.update(epochs=len(history.epoch), score=score)


def our_score(x: np.ndarray, a: np.ndarray, supervised: bool, found: dict[str, Any]) -> None:
    fit = (NetworkClassifier if supervised else AutoencoderClassifier)(standardise=False).fit(x, a)
    found.update(epochs=fit.epochs_, score=fit.predict_proba(x)[:, 1])


def beside_keras(draws: list[pd.DataFrame]) -> None:
    # Imports are no part of either's time. Ours comes first, and holds JAX to one thread for both.
    import plasmode.learners.neural.descent  # noqa: F401

    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    keras.utils.set_random_seed(1)
    rows = []
    for name, kind in ("network", NetworkClassifier), ("autoencoder", AutoencoderClassifier):
        compiling = common.cpu_seconds(partial(kind().compile_for, draws[0].shape[1] - 2))
        for draw in draws:
            x, a = draw.drop(columns=["rhc", "dth30"]).to_numpy(), draw["rhc"].to_numpy()
            row = {"learner": name, "our compilation": compiling}
            for who, score in ("Keras", keras_score), ("plasmode", our_score):
                found: dict[str, Any] = {}
                row[who] = common.cpu_seconds(partial(score, x, a, name == "network", found))
                row[f"{who} epochs"] = found["epochs"]
                row[f"{who} Brier"] = np.mean((found["score"] - a) ** 2)
            rows.append(row)
    table = pd.DataFrame(rows).groupby("learner", sort=False, as_index=False).mean()
    times = table[["learner", "Keras", "plasmode", "our compilation"]].assign(
        ratio=table["Keras"] / table["plasmode"],
        first_fit_ratio=table["Keras"] / (table["plasmode"] + table["our compilation"]),
        target=5,
    )
    common.show(f"One fit, beside Keras {keras.__version__} on JAX: mean CPU seconds", times)
    common.show("What those fits did", table.filter(regex="learner|epochs|Brier"))


def main(network_draws: int = 2) -> None:
    study = load_study(STUDY).study
    simulation = plasmode.Simulation(read_dataset("rhc-coded"), **study.scenarios["base"].simulate)
    beside_matchit(simulation, study.estimators["ps"].model_extra or {})
    beside_keras([simulation.draw(number + 1) for number in range(network_draws)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=2, help="for the networks")
    main(parser.parse_args().draws)

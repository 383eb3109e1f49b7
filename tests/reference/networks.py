"""Writes networks.json: what Keras learns from our first weights.

    KERAS_BACKEND=jax python tests/reference/networks.py

One batch holds every row and there is no dropout, so nothing else is random.
"""

import json
from pathlib import Path

import numpy as np

from plasmode.learners.autoencoder import AutoencoderRegressor
from plasmode.learners.network import NetworkClassifier
from plasmode.streams import stream

X = np.random.default_rng(0).normal(size=(50, 4))
Y = (X[:, 0] + X[:, 1] ** 2 > 1).astype(float)
SETTINGS = {"batch_size": 64, "epochs": 40, "holdout": 0, "rate": 0.01, "standardise": False}
NETWORK = NetworkClassifier(widths=[6, 3], dropout=0, norm_momentum=0.9, **SETTINGS)
AUTOENCODER = AutoencoderRegressor(widths=[3], bottleneck=2, activation="tanh", **SETTINGS)


def trained(ours, layers, loss, target):
    model = keras.Sequential([keras.Input((4,)), *layers])
    first, _ = ours._architecture(4).start(ours.initial, stream(0, "weights"))
    dense = [layer for layer in layers if isinstance(layer, keras.layers.Dense)]
    for layer, weights in zip(dense, first, strict=True):
        layer.set_weights([weights["kernel"], weights["bias"]])
    model.compile(keras.optimizers.Adam(0.01), loss)
    model.fit(X, target, batch_size=64, epochs=40, verbose=0)
    return model


if __name__ == "__main__":
    import keras
    from keras.layers import BatchNormalization, Dense

    def block(width):
        dense = Dense(width, "relu", kernel_regularizer=keras.regularizers.L2(0.01))
        return dense, BatchNormalization(momentum=0.9)

    layers = [*block(6), *block(3), Dense(1, "sigmoid")]
    risks = trained(NETWORK, layers, "binary_crossentropy", Y)(X)[:, 0]
    layers = [Dense(3, "tanh"), Dense(2), Dense(3, "tanh"), Dense(4)]
    trained(AUTOENCODER, layers, "mse", X)
    design = np.column_stack([np.ones(50), layers[1](layers[0](X))])
    answers = {"network": risks, "autoencoder": design @ np.linalg.lstsq(design, Y)[0]}
    rounded = {name: np.array(values, float).round(6).tolist() for name, values in answers.items()}
    Path(__file__).with_suffix(".json").write_text(json.dumps(rounded) + "\n")

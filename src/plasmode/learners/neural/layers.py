"""A stack of dense layers: its first weights, its forward pass and its loss.

Written against the array API, so that JAX differentiates it and NumPy predicts with it.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

Array = Any
Layers = list[dict[str, Array]]

DROPOUT_LEVELS = 2**16
_SD_WITHIN_TWO = 0.87962566103423978  # of a standard normal cut off at -2 and 2


class Batch(NamedTuple):
    x: Array
    y: Array
    share: Array
    """A column of each row's share in the batch's means; 0 for a row that only pads it."""
    lots: list[Array]
    """For each layer with dropout, a draw below DROPOUT_LEVELS for each row and unit."""


@dataclass(frozen=True)
class Architecture:
    sizes: tuple[int, ...]
    """From the inputs to the outputs."""
    linear: tuple[int, ...]
    """The layers, from 0, that have no activation, normalisation or dropout."""
    logistic: bool
    activation: str
    dropout: float
    l2: float
    batch_norm: bool
    norm_momentum: float
    norm_epsilon: float

    @property
    def dropout_widths(self) -> list[int]:
        return [w for k, w in enumerate(self.sizes[1:]) if self.dropout and k not in self.linear]

    def start(self, initial: str, rng: np.random.Generator) -> tuple[Layers, Layers]:
        """The weights before training, and the running statistics of batch normalisation."""
        weights, running = [], []
        for number, shape in enumerate(pairwise(self.sizes)):
            if initial == "he_normal":
                normal = ndtri(rng.uniform(ndtr(-2), ndtr(2), shape)) / _SD_WITHIN_TWO
                kernel = normal * np.sqrt(2 / shape[0])
            else:
                kernel = rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))
            zeros, ones = np.zeros(shape[1], np.float32), np.ones(shape[1], np.float32)
            normalised = self.batch_norm and number not in self.linear
            dense = {"kernel": kernel.astype(np.float32), "bias": zeros}
            weights.append(dense | ({"gain": ones, "shift": zeros} if normalised else {}))
            running.append({"mean": zeros, "variance": ones} if normalised else {})
        return weights, running

    def forward(
        self, weights: Layers, running: Layers, x: Array, training: Batch | None = None
    ) -> tuple[Array, Layers]:
        """The output of the last of these layers, and the running statistics after this batch."""
        xp, updated = x.__array_namespace__(), list(running)
        lots = iter(training.lots if training else ())
        for number, layer in enumerate(weights):
            x = x @ layer["kernel"] + layer["bias"]
            if number in self.linear:
                continue
            x = xp.tanh(x) if self.activation == "tanh" else xp.where(x > 0, x, 0)
            if self.batch_norm:
                x, updated[number] = self._normalise(x, layer, running[number], training)
            if training and self.dropout:
                kept = next(lots) >= int(self.dropout * DROPOUT_LEVELS)
                x = xp.where(kept, x / (1 - self.dropout), 0)
        return x, updated

    def loss(self, weights: Layers, output: Array, y: Array, share: Array) -> Array:
        """Cross-entropy or squared error, with the penalty on every layer but the last."""
        xp = output.__array_namespace__()
        errors = xp.logaddexp(output, 0) - y * output if self.logistic else (output - y) ** 2
        penalty = sum((layer["kernel"] ** 2).sum() for layer in weights[:-1] if self.l2)
        return (share * errors).sum() / self.sizes[-1] + self.l2 * penalty

    def _normalise(
        self, x: Array, layer: dict[str, Array], running: dict[str, Array], training: Batch | None
    ) -> tuple[Array, dict[str, Array]]:
        used = running
        if training:
            mean = (training.share * x).sum(axis=0)
            used = {"mean": mean, "variance": (training.share * (x - mean) ** 2).sum(axis=0)}
            keep = self.norm_momentum
            running = {name: keep * running[name] + (1 - keep) * used[name] for name in used}
        slope = layer["gain"] / (used["variance"] + self.norm_epsilon) ** 0.5
        return (x - used["mean"]) * slope + layer["shift"], running

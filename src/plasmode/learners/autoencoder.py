"""Regression on the bottleneck of an autoencoder, which is trained without the target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plasmode.learners.base import Classifier, Regressor, require_whole
from plasmode.learners.neural.layers import Architecture
from plasmode.learners.neural.training import Initial, NeuralLearner
from plasmode.learners.regression import regress


@dataclass(eq=False)
class _Autoencoder(NeuralLearner):
    widths: Sequence[int] = (32,)
    """The encoder's layers before the bottleneck. The decoder mirrors them."""
    dropout: float = 0.0
    l2: float = 0.0
    batch_norm: bool = False
    initial: Initial = "glorot_uniform"
    bottleneck: int = 8

    def check_settings(self) -> None:
        super().check_settings()
        require_whole("bottleneck", self.bottleneck, 1)

    def _architecture(self, columns: int) -> Architecture:
        encoder, depth = (columns, *self.widths), len(self.widths)
        sizes = *encoder, self.bottleneck, *reversed(encoder)
        return self._layers(sizes, [depth, 2 * depth + 1], logistic=False)

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        inputs = self._inputs(x)
        self._train(inputs, inputs, groups)
        self.regression_ = regress(self._codes(x), y, binary=isinstance(self, Classifier))

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.regression_.predict(self._codes(x))

    def _codes(self, x: np.ndarray) -> np.ndarray:
        return self._outputs(x, layers=len(self.widths) + 1)


class AutoencoderRegressor(_Autoencoder, Regressor):
    """Least squares on the codes."""


class AutoencoderClassifier(_Autoencoder, Classifier):
    """Logistic regression on the codes."""

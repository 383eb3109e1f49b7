"""A feed-forward neural network, trained on the target."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from plasmode.learners.base import Classifier, Regressor
from plasmode.learners.neural.layers import Architecture
from plasmode.learners.neural.training import NeuralLearner


@dataclass(eq=False)
class _Network(NeuralLearner):
    def _architecture(self, columns: int) -> Architecture:
        sizes = columns, *self.widths, 1
        return self._layers(sizes, [len(self.widths)], logistic=isinstance(self, Classifier))


class NetworkRegressor(_Network, Regressor):
    """Squared error."""

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.level_ = float(y.mean()) if self.standardise else 0.0
        self.unit_ = float(y.std()) if self.standardise else 1.0
        self._train(self._inputs(x), (y[:, None] - self.level_) / (self.unit_ or 1.0), groups)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.level_ + self.unit_ * self._outputs(x)[:, 0]


class NetworkClassifier(_Network, Classifier):
    """Cross-entropy."""

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        # From 0, a small sample has too few steps to reach the log odds of a rare class.
        first_output = logit(y.mean()) if self.standardise else 0.0
        self._train(self._inputs(x), y[:, None], groups, [y], first_output)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return expit(self._outputs(x)[:, 0])

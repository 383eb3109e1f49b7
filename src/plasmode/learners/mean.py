"""The sample mean as a learner: what an ensemble falls back on when nothing predicts."""

from dataclasses import dataclass

import numpy as np

from plasmode.learners.base import Classifier, Learner, Regressor


@dataclass(eq=False)
class _Mean(Learner):
    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.mean_ = float(y.mean())

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return np.full(len(x), self.mean_)


class MeanRegressor(_Mean, Regressor):
    """The target's mean."""


class MeanClassifier(_Mean, Classifier):
    """The second class's share."""

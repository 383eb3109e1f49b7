"""Unpenalised regression as a learner."""

from dataclasses import dataclass

import numpy as np

from plasmode.learners.base import Classifier, Learner, Regressor
from plasmode.learners.regression import regress


@dataclass(eq=False)
class _GLM(Learner):
    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.regression_ = regress(x, y, binary=isinstance(self, Classifier))

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.regression_.predict(x)


class GLMRegressor(_GLM, Regressor):
    """Least squares."""


class GLMClassifier(_GLM, Classifier):
    """Logistic regression."""

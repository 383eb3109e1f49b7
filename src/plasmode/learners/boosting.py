"""Gradient boosting by xgboost, with the defaults of SuperLearner's SL.xgboost."""

from dataclasses import dataclass

import numpy as np

from plasmode.learners.base import Classifier, Learner, Regressor


@dataclass(eq=False)
class _Boosting(Learner):
    rounds: int = 1000
    depth: int = 4
    rate: float = 0.1
    min_child_weight: float = 10
    bins: int | None = None
    random_state: int = 0

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        import xgboost

        data = xgboost.DMatrix(x, label=y, nthread=1)
        settings = {
            "objective": "binary:logistic" if isinstance(self, Classifier) else "reg:squarederror",
            "max_depth": self.depth,
            "eta": self.rate,
            "min_child_weight": self.min_child_weight,
            "max_bin": self.bins or 256,
            "nthread": 1,
        }
        self.booster_ = xgboost.train(settings, data, self.rounds)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.booster_.inplace_predict(x).astype(np.float64)


class BoostingRegressor(_Boosting, Regressor):
    """Squared error."""


class BoostingClassifier(_Boosting, Classifier):
    """Log-loss."""

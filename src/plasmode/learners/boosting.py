"""Gradient boosting by xgboost, with the defaults of SuperLearner's SL.xgboost."""

from dataclasses import dataclass
from math import ceil
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from plasmode.learners.base import (
    Classifier,
    Learner,
    Regressor,
    require_not_negative,
    require_whole,
)

_FINE_BINS = 256  # xgboost's default, and so R's
_FEWEST_BINS = 32
_FEWEST_BINS_IN_ALL = 1280  # over all columns: with few, each matters more and costs little
_ROWS_PER_BIN = 12
_FINE_STEPS = 10  # rounds x rate, after which a strong signal's residual has shrunk by e^-10
_CHECK_EVERY = 25
_IDLE = 1e-5  # margins that move by less than this times the rate move by rounding error alone


@dataclass(eq=False)
class _Boosting(Learner):
    rounds: int = 1000
    depth: int = 4
    rate: float = 0.1
    min_child_weight: float = 10
    bins: int | None = None
    random_state: int = 0

    _objective: ClassVar[str]

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        x = _with_a_column(x)
        stages = self._stages(*x.shape) if self.bins is None else [(self.rounds, self.bins)]
        self.boosters_, margin = [], None
        for rounds, bins in stages:
            booster, margin = self._boost(x, y, margin, rounds, bins)
            self.boosters_.append(booster)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        x, margin = _with_a_column(x), None
        for booster in self.boosters_[:-1]:
            margin = booster.inplace_predict(x, predict_type="margin", base_margin=margin)
        return self.boosters_[-1].inplace_predict(x, base_margin=margin).astype(np.float64)

    def _stages(self, n: int, p: int) -> list[tuple[int, int]]:
        """The default rounds and bins of each booster; each carries on from the one before."""
        return [(self.rounds, _FINE_BINS)]

    def _boost(
        self, x: np.ndarray, y: np.ndarray, margin: np.ndarray | None, rounds: int, bins: int
    ) -> tuple[Any, np.ndarray | None]:
        """A booster that starts from `margin`, and the margin it reaches on these rows."""
        import xgboost

        data = xgboost.DMatrix(x, label=y, base_margin=margin, nthread=1)
        settings = {
            "objective": self._objective,
            "tree_method": "hist",
            "max_depth": self.depth,
            "eta": self.rate,
            "min_child_weight": self.min_child_weight,
            "max_bin": bins,
            "seed": self.random_state,
            "nthread": 1,
        }
        # xgboost.train spends as long on its callbacks as a small tree takes to grow.
        booster, reached = xgboost.Booster(settings, [data]), None
        for first in range(0, rounds, _CHECK_EVERY):
            for index in range(first, min(first + _CHECK_EVERY, rounds)):
                booster.update(data, index)
            previous, reached = reached, booster.predict(data, output_margin=True)
            if previous is not None and abs(reached - previous).max() < _IDLE * self.rate:
                break  # the gradients are as they were, so later rounds would be idle too
        return booster, reached

    def check_settings(self) -> None:
        require_whole("rounds", self.rounds, 1)
        require_whole("depth", self.depth, 1)
        require_not_negative("min_child_weight", self.min_child_weight)
        if self.bins is not None:
            require_whole("bins", self.bins, 2)
        if not isinstance(self.rate, Real) or not 0 < self.rate <= 1:
            raise ValueError(f"rate must be above 0 and at most 1, not {self.rate!r}")


class BoostingRegressor(_Boosting, Regressor):
    """Squared error."""

    _objective = "reg:squarederror"

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        # xgboost has single precision and ignores gains below 1e-6, whatever the target's units.
        self.centre_, self.scale_ = y.mean(), y.std() or 1.0
        super()._fit(x, (y - self.centre_) / self.scale_, groups)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.centre_ + self.scale_ * super()._predict(x)

    def _stages(self, n: int, p: int) -> list[tuple[int, int]]:
        # In a small sample the time goes on scanning bins. Early rounds need fine ones to place
        # steps and follow tails; later ones fit what is left equally well with few.
        fine = ceil(_FINE_STEPS / self.rate)
        bins = max(n // _ROWS_PER_BIN, _FEWEST_BINS_IN_ALL // p, _FEWEST_BINS)
        if fine >= self.rounds or bins >= _FINE_BINS:
            return super()._stages(n, p)
        return [(fine, _FINE_BINS), (self.rounds - fine, bins)]


class BoostingClassifier(_Boosting, Classifier):
    """Log-loss."""

    _objective = "binary:logistic"


def _with_a_column(x: np.ndarray) -> np.ndarray:
    """xgboost refuses a matrix with no columns; a constant one gives the same model."""
    return x if x.shape[1] else np.zeros((len(x), 1))

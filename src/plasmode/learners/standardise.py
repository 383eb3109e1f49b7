"""Putting columns on one scale, for the learners that depend on it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from plasmode.learners.base import Learner


def standardise(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns as rows of mean 0 and variance 1 (0 if constant), their centres and scales."""
    columns = np.array(x.T, dtype=np.float64, order="C")
    # Dividing by the largest size first keeps squares finite, and makes constants exactly 1 or -1.
    size = np.abs(columns).max(axis=1)
    size[size == 0] = 1.0
    columns /= size[:, None]
    centre = columns.mean(axis=1)
    columns -= centre[:, None]
    spread = np.sqrt(np.vecdot(columns, columns) / len(x))
    spread[spread < 1e-14] = 1.0
    columns /= spread[:, None]
    return columns, centre * size, spread * size


@dataclass(eq=False)
class StandardisedLearner(Learner):
    """A scikit-learn model on the columns that vary, standardised. With none, it is the mean."""

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.varying_ = (x != x[0]).any(axis=0) & (y != y[0]).any()
        self.mean_ = float(y.mean())
        if self.varying_.any():
            columns, self.centre_, self.scale_ = standardise(x[:, self.varying_])
            with _unchecked():
                self._fit_standard(np.ascontiguousarray(columns.T), y, groups)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        if not self.varying_.any():
            return np.full(len(x), self.mean_)
        with _unchecked():
            return self._predict_standard((x[:, self.varying_] - self.centre_) / self.scale_)

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        raise NotImplementedError

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def _unchecked() -> AbstractContextManager[None]:
    """The data and settings are checked already, and on small data checks take much of the time."""
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)

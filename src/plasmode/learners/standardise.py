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
        span = np.ptp(x, axis=0)
        self.varying_, self.mean_ = (span > 0) & (y != y[0]).any(), float(y.mean())
        if not self.varying_.any():
            return
        # In place and by rows, as scikit-learn wants them: transposing large data is slow.
        x, span = x.compress(self.varying_, axis=1), span[self.varying_]
        self.centre_ = x.mean(axis=0)
        x -= self.centre_
        x /= span
        spread = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
        x /= spread
        self.scale_ = span * spread
        with _unchecked():
            self._fit_standard(x, y, groups)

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

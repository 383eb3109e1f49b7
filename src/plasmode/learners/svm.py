"""scikit-learn's nu support vector machines, with the defaults of SuperLearner's SL.svm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.svm import NuSVC, NuSVR

from plasmode.learners.base import Classifier, Regressor
from plasmode.learners.folds import assign_folds
from plasmode.learners.regression import maximise_logistic
from plasmode.learners.standardise import StandardisedLearner

CALIBRATION_FOLDS = 5
# Up to here, one matrix product gives the kernel much sooner than libsvm does, in little memory.
MOST_ROWS_FOR_WHOLE_KERNEL = 1000


@dataclass(eq=False)
class _SVM(StandardisedLearner):
    nu: float = 0.5

    def check_settings(self) -> None:
        if not 0 < self.nu <= 1:
            raise ValueError(f"nu must be above 0 and at most 1, not {self.nu!r}")


@dataclass(eq=False)
class SVMRegressor(_SVM, Regressor):
    """nu-regression of the standardised target, with a radial kernel."""

    cost: float = 1.0

    def check_settings(self) -> None:
        super().check_settings()
        if not 0 < self.cost < np.inf:
            raise ValueError(f"cost must be a number above 0, not {self.cost!r}")

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.spread_ = y.std(ddof=1)
        self.model_ = NuSVR(nu=self.nu, C=self.cost, **_kernel(x))
        self.model_.fit(x, (y - self.mean_) / self.spread_)

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        return self.mean_ + self.spread_ * self.model_.predict(x)


@dataclass(eq=False)
class SVMClassifier(_SVM, Classifier):
    """nu-classification with a radial kernel, made a probability by Platt's held-out sigmoid."""

    random_state: int = 0

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        fold = assign_folds(
            groups, CALIBRATION_FOLDS, np.random.default_rng(self.random_state), [y]
        )
        margins = np.empty(len(y))
        for test in fold == np.arange(fold.max() + 1)[:, None]:
            margins[test] = self._separate(x[~test], y[~test]).decision_function(x[test])
        # Platt's softened targets keep the sigmoid finite when the margins separate the classes.
        events = y.sum()
        targets = np.where(y == 1, (events + 1) / (events + 2), 1 / (len(y) - events + 2))
        self.sigmoid_ = maximise_logistic(np.column_stack([np.ones(len(y)), margins]), targets)
        self.model_ = self._separate(x, y)

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        return expit(self.sigmoid_[0] + self.sigmoid_[1] * self.model_.decision_function(x))

    def _separate(self, x: np.ndarray, y: np.ndarray) -> NuSVC:
        rarer = min(y.mean(), 1 - y.mean())
        if rarer == 0:
            raise ValueError("calibration needs two distinct rows of each class")
        # There is no solution once nu reaches twice the rarer class's share.
        return NuSVC(nu=min(self.nu, 1.5 * rarer), **_kernel(x)).fit(x, y)


def _kernel(x: np.ndarray) -> dict[str, Any]:
    return {"kernel": _radial if len(x) <= MOST_ROWS_FOR_WHOLE_KERNEL else "rbf", "gamma": "auto"}


def _radial(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    kernel = a @ b.T
    kernel -= np.vecdot(a, a)[:, None] / 2
    kernel -= np.vecdot(b, b) / 2
    kernel *= 2 / a.shape[1]
    return np.exp(kernel, out=kernel)

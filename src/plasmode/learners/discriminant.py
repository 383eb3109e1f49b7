"""scikit-learn's linear and quadratic discriminant analysis."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from plasmode.learners.base import Classifier
from plasmode.learners.standardise import StandardisedLearner

# The least variance, in any direction within a class, of the standardised columns.
MIN_VARIANCE = 1e-10


class LDAClassifier(StandardisedLearner, Classifier):
    """Normal classes with one covariance matrix."""

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.model_ = LinearDiscriminantAnalysis().fit(x, y)

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(x)[:, 1]


class QDAClassifier(StandardisedLearner, Classifier):
    """Normal classes, each with its own covariance matrix."""

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        if min(y.sum(), len(y) - y.sum()) <= x.shape[1]:
            raise ValueError("each class needs more rows than there are columns")
        try:
            self.model_ = QuadraticDiscriminantAnalysis(tol=MIN_VARIANCE).fit(x, y)
        except np.linalg.LinAlgError:
            raise ValueError("within a class, a column is constant or others fix it") from None

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(x)[:, 1]

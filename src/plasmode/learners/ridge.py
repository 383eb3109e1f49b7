"""scikit-learn's ridge regression, with its penalty chosen by generalised cross-validation."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression, ridge_regression

from plasmode.learners.base import Classifier, Regressor
from plasmode.learners.standardise import StandardisedLearner

PENALTY_COUNT = 200
# The default grid, as multiples of the number of values in the data.
LEAST, MOST = 1e-7, 1e2


@dataclass(eq=False)
class _Ridge(StandardisedLearner):
    min_penalty: float | None = None
    max_penalty: float | None = None

    def check_settings(self) -> None:
        ends = [end for end in (self.min_penalty, self.max_penalty) if end is not None]
        if len(ends) == 1 or (ends and not 0 < ends[0] <= ends[1] < np.inf):
            raise ValueError("give both of min_penalty and max_penalty, above 0 and in that order")

    def _tune(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
        least, most = self.min_penalty or LEAST * x.size, self.max_penalty or MOST * x.size
        penalties = np.geomspace(least, most, PENALTY_COUNT)
        if len(np.unique(groups)) < len(groups):
            # A row's copy would count as fresh evidence for it, and so favour too small a penalty.
            keys = zip(groups, (hash(row.tobytes()) for row in x), strict=True)
            distinct = list({key: place for place, key in enumerate(keys)}.values())
            x, y = x[distinct], y[distinct]
            x -= x.mean(axis=0)
        return float(penalties[_generalised_errors(x, y - y.mean(), penalties).argmin()])


class RidgeRegressor(_Ridge, Regressor):
    """Least squares plus the penalty times the sum of the squared standardised slopes."""

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.penalty_ = self._tune(x, y, groups)
        self.slopes_ = ridge_regression(x, y - self.mean_, self.penalty_, check_input=False)

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        return self.mean_ + x @ self.slopes_


class RidgeClassifier(_Ridge, Classifier):
    """Logistic ridge regression, which shrinks as much as the tuned least-squares fit does."""

    def _fit_standard(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.penalty_ = self._tune(x, y, groups)
        # Near the null model, the logistic loss has the squared error's curvature times var(y).
        self.model_ = LogisticRegression(C=1 / (self.penalty_ * y.var()), max_iter=1000).fit(x, y)

    def _predict_standard(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(x)[:, 1]


def _generalised_errors(x: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """RSS / (residual degrees of freedom)^2 at each penalty, for centred data."""
    wide = len(x) <= x.shape[1]
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    spanned = values > 1e-10 * values[-1]
    values, vectors = values[spanned], vectors[:, spanned]
    along = y @ vectors if wide else (y @ x) @ vectors / np.sqrt(values)
    left = penalties[:, None] / (values + penalties[:, None])
    squares = max(y @ y - along @ along, 0) + left**2 @ along**2
    return squares / (len(y) - 1 - len(values) + left.sum(axis=1)) ** 2

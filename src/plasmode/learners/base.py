"""scikit-learn's estimator protocol, without the second that importing scikit-learn costs."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

# Once glibc has freed a block this large, it reuses smaller ones instead of asking the kernel for
# fresh pages, which took a fifth of a regression's time. The block itself is never touched.
np.empty(31 * 2**20, np.uint8)


@dataclass(eq=False)
class Learner:
    """Subclasses are dataclasses whose fields are their settings, with `_fit` and `_predict`.

    Both get a checked, C-ordered float64 matrix. `groups` labels rows that are copies of one
    another, which any tuning inside the learner must keep in one fold.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                raise ValueError(f"{type(self).__name__} has no setting '{name}'")
            setattr(self, name, value)
        return self

    def check_settings(self) -> None:
        """Raise ValueError if a setting is out of range."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        self.check_settings()
        x, target = _matrix(X), self._target(np.asarray(y))
        units = np.arange(len(x)) if groups is None else np.asarray(groups)
        if not len(x) or target.shape != (len(x),) or units.shape != (len(x),):
            raise ValueError("X, y and groups need the same number of rows, and at least one")
        if not np.isfinite(target).all():
            raise ValueError("y contains NaN or infinity")
        self.n_features_in_ = x.shape[1]
        self._fit(x, target, units)
        return self

    def _mean(self, X: ArrayLike) -> np.ndarray:
        x = _matrix(X)
        if x.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {x.shape[1]} columns, but the fit had {self.n_features_in_}")
        return self._predict(x)

    def _target(self, y: np.ndarray) -> np.ndarray:
        return np.array(y, dtype=np.float64)

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, x: np.ndarray) -> np.ndarray:
        """The expected target, which for a classifier is the second class's probability."""
        raise NotImplementedError


class Regressor(Learner):
    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._mean(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())


class Classifier(Learner):
    """Two classes; `_fit` sees them as 0.0 and 1.0."""

    def _target(self, y: np.ndarray) -> np.ndarray:
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError(f"the target needs two classes, but has {len(self.classes_)}")
        return (y == self.classes_[1]).astype(np.float64)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        probability = self._mean(X)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[(self._mean(X) > 0.5).astype(int)]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        binary = ClassifierTags(multi_class=False)
        return Tags("classifier", TargetTags(required=True), classifier_tags=binary)


def require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_not_negative(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}")


def _matrix(X: ArrayLike) -> np.ndarray:
    # Writeable too: numba would compile a second copy of each kernel for read-only arrays.
    x = np.require(X, np.float64, ["C", "W", "E"])
    if x.ndim != 2:
        raise ValueError("X must have two dimensions")
    if not np.isfinite(x).all():
        raise ValueError("X contains NaN or infinity")
    return x

"""Adaptive regression splines as a learner, by the search of R's polspline or of its earth."""

from dataclasses import KW_ONLY, dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from plasmode.learners.base import (
    Classifier,
    Learner,
    Regressor,
    require_not_negative,
    require_whole,
)
from plasmode.learners.splines import earth, polymars
from plasmode.learners.splines.grid import SplineFit
from plasmode.learners.warm_up import compile_lock

SEARCHES = ("polymars", "earth")


@dataclass(eq=False)
class _Mars(Learner):
    max_terms: int | None = None
    degree: int = 2
    _: KW_ONLY
    search: str = "polymars"
    least_squares: bool = False
    penalty: float | None = None
    min_gain: float | None = None

    def check_settings(self) -> None:
        if self.max_terms is not None:
            require_whole("max_terms", self.max_terms, 1)
        if self.degree not in (1, 2):
            raise ValueError(f"degree must be 1 or 2, not {self.degree!r}")
        if self.search not in SEARCHES:
            raise ValueError(f"search must be {' or '.join(SEARCHES)}, not {self.search!r}")
        for name, value in self._sizing().items():
            require_not_negative(name, value)

    def compile_for(self, columns: int) -> None:
        """Each search has its own kernels, which serve any number of columns."""
        _compile(self.search)

    def _sizing(self) -> dict[str, float]:
        """The settings that were given. Each search has its own defaults for the others."""
        given = {"penalty": self.penalty, "min_gain": self.min_gain}
        return {name: value for name, value in given.items() if value is not None}

    def _fit_by_gcv(
        self, x: np.ndarray, y: np.ndarray, groups: np.ndarray, logistic: bool
    ) -> earth.EarthFit | SplineFit:
        if self.search == "earth":
            return earth.fit(x, y, logistic, self.degree, self.max_terms, **self._sizing())
        return polymars.fit_least_squares(
            x, y, groups, self.degree, self.max_terms, **self._sizing()
        )


@dataclass(eq=False)
class MarsRegressor(_Mars, Regressor):
    """Least squares, sized by generalised cross-validation."""

    penalty: float | None = None
    min_gain: float | None = None

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.model_ = self._fit_by_gcv(x, y, groups, logistic=False)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.model_.linear(x)


@dataclass(eq=False)
class MarsClassifier(_Mars, Classifier):
    """Logistic regression, or with `least_squares` the regressor's fit clipped to [0, 1]."""

    folds: int = 5
    random_state: int = 0

    def check_settings(self) -> None:
        super().check_settings()
        require_whole("folds", self.folds, 2)
        if self._cross_validates() and self._sizing():
            raise ValueError(
                f"{' and '.join(self._sizing())} can be set for a binary target only with "
                "search: earth or least_squares: true"
            )

    def _cross_validates(self) -> bool:
        return self.search == "polymars" and not self.least_squares

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.model_ = (
            polymars.fit_logistic(
                x, y, groups, self.degree, self.max_terms, self.folds, self.random_state
            )
            if self._cross_validates()
            else self._fit_by_gcv(x, y, groups, logistic=not self.least_squares)
        )

    def _predict(self, x: np.ndarray) -> np.ndarray:
        linear = self.model_.linear(x)
        return linear.clip(0, 1) if self.least_squares else expit(linear)


@cache
def _compile(search: str) -> None:
    x = np.random.default_rng(0).normal(size=(polymars.MOST_ROWS + 1, 2))
    with compile_lock(__name__):
        MarsRegressor(3, search=search).fit(x[:, 1:], x.sum(axis=1))

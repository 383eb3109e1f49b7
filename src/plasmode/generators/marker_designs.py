"""The four simulation designs of Agniel, Hejblum, Thiébaut and Parast (2022), with exact truths."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator
from scipy.special import expit, ndtr

from plasmode.cohort.roles import Roles
from plasmode.generators.generator import (
    COVARIATE_PREFIX,
    OUTCOME,
    TREATMENT,
    TRUE_MODELS,
    Generator,
    Population,
    describe_overlap,
)
from plasmode.generators.truth import tidy
from plasmode.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from plasmode.streams import stream

Streams = Callable[[str], np.random.Generator]
_OVERLAP_ROWS = 20_000

# The authors drew these once from the standard normal, and held them fixed.
_TREATMENT_SLOPES = np.array([
    1.26, -0.33, 1.33, 1.27, 0.41, -1.54, -0.93, -0.29, -0.01, 2.40,
    0.76, -0.80, -1.15, -0.29, -0.30, -0.41, 0.25, -0.89, 0.44, -1.24,
    -0.22, 0.38, 0.13, 0.80, -0.06, 0.50, 1.09, -0.69, -1.28, 0.05,
    -0.24, -0.54, -0.43, -0.65, 0.73, 1.15, 0.99, -0.43, 1.24, -0.28,
    1.76, 0.56, -0.45, -0.83, -1.17, -1.07, -1.56, 1.16, 0.83, -0.23,
    0.27, -0.38, 2.44, -0.80, -0.05, 0.25, 0.62, -0.17, -2.22, -1.26,
    0.36, -0.01, -0.94, -0.12, -0.81, 0.24, -1.43, 0.37, 0.25, 0.07,
    0.02, 0.26, -0.65, -0.12, 0.66, 1.10, 0.14, -0.12, -0.91, -1.44,
    -0.80, 1.25, 0.77, -0.22, -0.42, -0.42, 1.00, -0.28, 1.26, 0.65,
    1.30, -0.87, 0.01, -0.88, 0.60, 0.12, -0.28, 1.46, 0.23, 1.00,
])  # fmt: skip


class _Design(Generator):
    """A subclass draws covariates, then markers and outcomes under the treatment received."""

    resamples_cohort = False
    covariates: ClassVar[int]
    summary: ClassVar[str]

    n: int = Field(ge=10, le=MAX_ROWS)
    markers: int

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.n * (self.markers + self.covariates) > MAX_CELLS:
            raise ValueError(f"a draw would hold over {MAX_CELLS:,} values: lower n or markers")
        return self

    def columns(self) -> list[str]:
        return ["A", "Y", *(f"X{k + 1}" for k in range(self.covariates)), *self.roles().surrogates]

    def roles(self) -> Roles:
        return Roles(surrogates=tuple(f"S{j + 1}" for j in range(self.markers)))

    def default_models(self) -> dict[str, str]:
        terms = f"X1..X{self.covariates}"
        return {"treatment_model": f"A ~ {terms}", "outcome_model": f"Y ~ A + {terms}"}

    def fit(self, cohort: Any, seed: int) -> Population:
        x = self._covariates(_OVERLAP_ROWS, stream("overlap"))
        overlap, notes = describe_overlap(self._propensity(x))
        total, residual = self._effects()
        truth = {"ate": tidy(total), "residual_effect": tidy(residual)}
        if truth["ate"]:
            truth["proportion_explained"] = tidy(1 - residual / total)
        return Population(
            table=pd.DataFrame(),
            rows=self.n,
            binary=False,
            truth=truth,
            method=(
                f"Each replicate draws {self.n:,} people afresh, with {self.covariates} covariates "
                f"and {self.markers:,} markers. {self.summary}"
            ),
            models=self.default_models(),
            overlap=overlap,
            notes=notes,
        )

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        streams = partial(stream, seed, replicate)
        x = self._covariates(self.n, streams("covariates"))
        propensity = self._propensity(x)
        a = (streams("treatment").random(self.n) < propensity).astype(float)
        markers, outcome = self._respond(x, a, streams)
        true_models = propensity, self._mean(x, 0), self._mean(x, 1)
        names = [OUTCOME, *TRUE_MODELS]
        names += [COVARIATE_PREFIX + name for name in self.columns()[2:]]
        values = np.column_stack([outcome, *true_models, x, markers])
        return pd.DataFrame(values, columns=names).assign(**{TREATMENT: a.astype(np.int8)})

    def _covariates(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((n, self.covariates))

    def _propensity(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _respond(self, x: np.ndarray, a: np.ndarray, streams: Streams) -> tuple[np.ndarray, ...]:
        """The markers and the outcome."""
        raise NotImplementedError

    def _mean(self, x: np.ndarray, a: int) -> np.ndarray:
        """The expected outcome under treatment `a`, given the covariates alone."""
        raise NotImplementedError

    def _effects(self) -> tuple[float, float]:
        """The total effect and the residual effect."""
        raise NotImplementedError


class Linear(_Design):
    covariates = 100
    summary = "Everything is linear, and two markers carry half of the effect."

    markers: int = Field(100, ge=2, le=MAX_COLUMNS)
    noise_sd: FiniteFloat = Field(0.5, gt=0)

    def _propensity(self, x: np.ndarray) -> np.ndarray:
        return expit(x @ _TREATMENT_SLOPES)

    def _marker_means(self, x: np.ndarray, a: np.ndarray | int) -> np.ndarray:
        intercepts = stream("marker intercepts").random((self.markers, 2)) - [0.5, 0]
        intercepts[:2] = [0, 0.75], [0, 0.25]
        slopes = np.array([[-2, -1.5, -1, -0.5, 0], [-1, -0.5, 0, 0.5, 1]])
        arm = np.asarray(a, dtype=int)
        return intercepts.T[arm] + np.vecdot(x[:, :5], slopes[arm])[:, None]

    def _outcome(self, x: np.ndarray, a: np.ndarray | int, markers: np.ndarray) -> np.ndarray:
        return a + x[:, :25].mean(axis=1) + markers[:, 0] + markers[:, 1]

    def _respond(self, x: np.ndarray, a: np.ndarray, streams: Streams) -> tuple[np.ndarray, ...]:
        markers = streams("markers").normal(self._marker_means(x, a), self.noise_sd)
        return markers, streams("noise").normal(self._outcome(x, a, markers), self.noise_sd)

    def _mean(self, x: np.ndarray, a: int) -> np.ndarray:
        return self._outcome(x, a, self._marker_means(x, a))

    def _effects(self) -> tuple[float, float]:
        return 2.0, 1.0


class Interacting(_Design):
    covariates = 2
    summary = "The covariates interact, the markers are correlated, and 15 of them matter."

    markers: int = Field(50, ge=15, le=MAX_COLUMNS)
    residual_effect: FiniteFloat = 1.8

    def _covariates(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return np.column_stack([rng.uniform(-2, 5, n), rng.random(n) < 0.5])

    def _propensity(self, x: np.ndarray) -> np.ndarray:
        return expit(x[:, 0] * (2 * x[:, 1] - 1))

    def _marker_means(self, x: np.ndarray, a: np.ndarray | int) -> np.ndarray:
        x1, x2, first_ten = x[:, :1], x[:, 1:], np.arange(self.markers) < 10
        treated, untreated = 1.5 + (x1 + x2) * first_ten, 2 + x2 * first_ten - x1 * x2
        return np.where(np.reshape(a, (-1, 1)), treated, untreated)

    def _outcome(self, x: np.ndarray, a: np.ndarray | int, markers: np.ndarray) -> np.ndarray:
        return self.residual_effect * a + x.sum(axis=1) + markers[:, :15].mean(axis=1)

    def _respond(self, x: np.ndarray, a: np.ndarray, streams: Streams) -> tuple[np.ndarray, ...]:
        normal = streams("markers").standard_normal((len(x), 1 + self.markers))
        correlated = np.sqrt(0.4) * normal[:, :1] + np.sqrt(0.6) * normal[:, 1:]
        markers = self._marker_means(x, a) + 3 * correlated
        return markers, streams("noise").normal(self._outcome(x, a, markers), self.markers**-0.5)

    def _mean(self, x: np.ndarray, a: int) -> np.ndarray:
        return self._outcome(x, a, self._marker_means(x, a))

    def _effects(self) -> tuple[float, float]:
        mean_x1, mean_x2 = 1.5, 0.5
        through_markers = 1.5 - 2 + 10 / 15 * mean_x1 + mean_x1 * mean_x2
        return self.residual_effect + through_markers, self.residual_effect


class Nonlinear(_Design):
    covariates = 10
    summary = "Treatment is randomised, and among the treated three markers multiply."
    _chances: ClassVar = np.array([0.2, 0.8])
    """That each of the first four markers is 1, without and with treatment."""

    markers: int = Field(1000, ge=10, le=MAX_COLUMNS)

    def _propensity(self, x: np.ndarray) -> np.ndarray:
        return np.full(len(x), 0.5)

    def _respond(self, x: np.ndarray, a: np.ndarray, streams: Streams) -> tuple[np.ndarray, ...]:
        uniform = streams("markers").random((len(x), self.markers))
        chance = self._chances[a.astype(int), None]
        markers = np.hstack([uniform[:, :4] < chance, 6 * uniform[:, 4:]])
        mean = x.mean(axis=1) + self._from_markers(a, *markers.T[[0, 1, 2, 9]])
        return markers, streams("noise").normal(mean, np.sqrt(0.001))

    def _from_markers(self, a: Any, s1: Any, s2: Any, s3: Any, s10: Any) -> np.ndarray:
        return np.where(a, 5 + 5 * (s1 * s2 * s10 - s3) - s2, s1 + s2 + s3)

    def _expected(self, a: int, markers_of: int) -> float:
        """Within an arm the markers are independent, so their means stand in for them."""
        chance = self._chances[markers_of]
        return float(self._from_markers(a, chance, chance, chance, 3))

    def _mean(self, x: np.ndarray, a: int) -> np.ndarray:
        return x.mean(axis=1) + self._expected(a, a)

    def _effects(self) -> tuple[float, float]:
        residual = sum(self._expected(1, arm) - self._expected(0, arm) for arm in (0, 1)) / 2
        return self._expected(1, 1) - self._expected(0, 0), residual


class Downstream(_Design):
    covariates = 2
    summary = "The first marker is a noisy reading of a mediator that is not observed."

    markers: int = Field(1, ge=1, le=MAX_COLUMNS)
    interaction: FiniteFloat = 1.0
    """What treatment adds to the mediator's slope on the outcome."""

    def _propensity(self, x: np.ndarray) -> np.ndarray:
        return expit(x[:, 0])

    def _outcome(self, x: np.ndarray, a: np.ndarray | int, mediator: np.ndarray) -> np.ndarray:
        return ndtr(x[:, 0] ** 2) + a * (x[:, 0] ** 2 + 1) + (1 + self.interaction * a) * mediator

    def _respond(self, x: np.ndarray, a: np.ndarray, streams: Streams) -> tuple[np.ndarray, ...]:
        mediator = streams("mediator").normal(a * (2 + x[:, 0]))
        markers = streams("markers").standard_normal((self.markers, len(x))).T
        markers[:, 0] += 0.4 * a + 2 * mediator
        return markers, streams("noise").normal(self._outcome(x, a, mediator))

    def _mean(self, x: np.ndarray, a: int) -> np.ndarray:
        return self._outcome(x, a, a * (2 + x[:, 0]))

    def _effects(self) -> tuple[float, float]:
        nodes, weights = np.polynomial.hermite_e.hermegauss(100)
        mean_marker = np.average(expit(nodes) * (0.4 + 2 * (2 + nodes)), weights=weights)
        # Given the marker, the mediator's mean is 1/5 of its prior mean plus 2/5 of S1 - 0.4 A.
        untreated, treated = 0.4 * mean_marker, 2 / 5 + 0.4 * (mean_marker - 0.4)
        slope = 1 + self.interaction
        return 2 + 2 * slope, float(2 + slope * treated - untreated)

"""Patients in hospitals whose traits drive treatment and outcome, after Du et al. (2025)."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import expit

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
from plasmode.generators.truth import exact_truth, within_cluster_log_or
from plasmode.limits import MAX_ROWS
from plasmode.streams import stream

Values = Mapping[str, np.ndarray]

_CHANCES = {"x1": 0.4, "x2": 0.45, "x3": 0.5, "x6": 0.5, "x7": 0.5, "z2": 0.5}
_SDS = {"x4": 1.0, "x5": 1.0, "z1": 1.0, "u": 0.5**0.5, "v": 0.5**0.5}
_OF_CLUSTERS = ("z1", "z2", "u", "v")
_SEEN = ("x1", "x2", "x3", "x4", "x5", "x6", "x7", "z1", "z2")
_CONFOUNDERS = {"x1": 0.35, "x2": 0.4, "x3": 0.45, "x4": 0.5, "x5": 0.55}
_MODERATE = 0.4055
_NODES = {"x4": 14, "z1": 48, "u": 12, "v": 12}
_OVERLAP_ROWS = 100_000


class TwoLevel(Generator):
    resamples_cohort = False

    clusters: int = Field(ge=2)
    cluster_size: float = Field(ge=1)
    """The Poisson mean."""
    odds_ratio: float = Field(1.5, ge=0.1, le=10)
    """Of each of the two cluster traits on treatment."""
    effect: float = Field(_MODERATE, ge=-5, le=5)
    """The treatment's log odds ratio, given everything else."""

    @model_validator(mode="after")
    def _has_a_usable_size(self) -> Self:
        if not 10 <= self.clusters * self.cluster_size <= MAX_ROWS:
            raise ValueError(f"clusters times cluster_size must be from 10 to {MAX_ROWS:,}")
        return self

    def columns(self) -> list[str]:
        return ["A", "Y", *_SEEN, "cluster"]

    def roles(self) -> Roles:
        return Roles(cluster="cluster")

    def default_models(self) -> dict[str, str]:
        return {
            "treatment_model": "A ~ x1 + x2 + x3 + x4 + x5 + z1 + z2",
            "outcome_model": "Y ~ A + x1 + x2 + x3 + x4 + x5 + x7 + z1 + z2",
        }

    def fit(self, cohort: Any, seed: int) -> Population:
        strangers = _people(np.arange(_OVERLAP_ROWS), "overlap")
        overlap, notes = describe_overlap(self._true_models(strangers)[0])
        shared = " + ".join(f"{slope} {name}" for name, slope in _CONFOUNDERS.items())
        traits = f"{np.log(self.odds_ratio):.4g} (z1 + z2) + {_MODERATE} z1 x1"
        return Population(
            table=pd.DataFrame(),
            rows=round(self.clusters * self.cluster_size / -np.expm1(-self.cluster_size)),
            binary=True,
            truth=self._truth(),
            method=(
                f"Each replicate draws {self.clusters:,} clusters afresh, of Poisson size with "
                f"mean {self.cluster_size:g}. Patients have x1 to x7; clusters have z1, z2 and "
                "the hidden normal intercepts u and v, each of variance 0.5."
            ),
            models={
                "treatment_model": f"logit A = -0.5 + {shared} + 0.5 x6 + {traits} + u",
                "outcome_model": (
                    f"logit Y = -0.5 + {self.effect:g} A + {shared} + 0.5 x7 "
                    f"+ {_MODERATE} (z1 + z2) + v"
                ),
            },
            overlap=overlap,
            notes=notes,
        )

    def draw(self, table: pd.DataFrame, seed: int, replicate: int) -> pd.DataFrame:
        rng, sizes = stream(seed, replicate, "rows"), np.zeros(self.clusters, int)
        while (empty := sizes == 0).any():
            sizes[empty] = rng.poisson(self.cluster_size, empty.sum())
        clusters = np.repeat(np.arange(self.clusters), sizes)
        people = _people(clusters, seed, replicate)
        propensity, untreated, treated = true_models = self._true_models(people)
        treatment = stream(seed, replicate, "treatment").random(len(clusters)) < propensity
        noise = stream(seed, replicate, "noise").random(len(clusters))
        outcome = noise < np.where(treatment, treated, untreated)
        seen = {name: people[name] for name in _SEEN} | {"cluster": clusters}
        return pd.DataFrame(
            {TREATMENT: treatment.astype(np.int8), OUTCOME: outcome.astype(float)}
            | dict(zip(TRUE_MODELS, true_models, strict=True))
            | {COVARIATE_PREFIX + name: values for name, values in seen.items()}
        )

    def _true_models(self, people: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shared = sum(slope * people[name] for name, slope in _CONFOUNDERS.items()) - 0.5
        traits = people["z1"] + people["z2"]
        treatment = shared + 0.5 * people["x6"] + np.log(self.odds_ratio) * traits + people["u"]
        treatment += _MODERATE * people["z1"] * people["x1"]
        outcome = shared + 0.5 * people["x7"] + _MODERATE * traits + people["v"]
        return expit(treatment), expit(outcome), expit(outcome + self.effect)

    def _truth(self) -> dict[str, float]:
        grid, masses = _quadrature()
        propensity, untreated, treated = self._true_models(grid)
        # Only the treatment depends on these two, so they can be averaged out first.
        for name in ("u", "x6"):
            axis = list(grid).index(name)
            propensity = (propensity * masses.pop(name)).sum(axis=axis, keepdims=True)
        traits = np.broadcast(grid["z1"], grid["z2"], grid["v"])
        numbers = np.arange(traits.size).reshape(traits.shape)
        arrays = propensity, untreated, treated, numbers, reduce(np.multiply, masses.values())
        propensity, untreated, treated, kinds, shares = map(np.ravel, np.broadcast_arrays(*arrays))
        within = within_cluster_log_or(untreated, treated, kinds, propensity @ shares, shares)
        return exact_truth(untreated, treated, propensity, True, shares) | {
            "conditional_log_or": self.effect,
            "within_cluster_log_or": within,
        }


def _people(clusters: np.ndarray, *names: int | str) -> Values:
    people = {}
    for name in (*_CHANCES, *_SDS):
        rng = stream(*names, "variable", name)
        n = clusters[-1] + 1 if name in _OF_CLUSTERS else len(clusters)
        values = rng.normal(0, _SDS[name], n) if name in _SDS else rng.random(n) < _CHANCES[name]
        people[name] = (values[clusters] if name in _OF_CLUSTERS else values).astype(float)
    return people


def _quadrature() -> tuple[Values, dict[str, np.ndarray]]:
    """Each variable's points and their probabilities, along an axis of its own."""
    rules = {name: (np.array([0.0, 1.0]), np.array([1 - p, p])) for name, p in _CHANCES.items()}
    # x4 and x5 act only through one normal sum, so x4 can stand for both.
    sds = _SDS | {"x4": np.hypot(1, _CONFOUNDERS["x5"] / _CONFOUNDERS["x4"])}
    rules["x5"] = np.zeros(1), np.ones(1)
    for name, count in _NODES.items():
        nodes, weights = np.polynomial.hermite_e.hermegauss(count)
        rules[name] = sds[name] * nodes, weights / weights.sum()
    points, masses = (np.ix_(*part) for part in zip(*rules.values(), strict=True))
    return dict(zip(rules, points, strict=True)), dict(zip(rules, masses, strict=True))

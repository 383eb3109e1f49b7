"""Breiman's random forest, with the defaults of SuperLearner's SL.randomForest."""

from dataclasses import dataclass
from math import isqrt
from typing import Literal

import numpy as np

from plasmode.learners.base import (
    Classifier,
    Learner,
    Regressor,
    require_whole,
)
from plasmode.learners.trees.builder import Rule, batch_sizes, grow
from plasmode.learners.trees.leaves import LEAF, Trees
from plasmode.learners.trees.ranks import rank_columns

_EXACT_ROWS = 5000  # beyond, a large node chooses its cut on a sample of `_VOTERS` rows
_VOTERS = 2048
_NARROW = 16  # columns
_CACHED_VALUES = 2**17
_FEWEST_ROWS = 256


@dataclass(eq=False)
class _Forest(Learner):
    trees: int = 1000
    mtry: int | Literal["sqrt"] | None = None
    min_node_size: int = 5
    random_state: int = 0

    def check_settings(self) -> None:
        require_whole("trees", self.trees, 1)
        require_whole("min_node_size", self.min_node_size, 1)
        if self.mtry not in (None, "sqrt"):
            require_whole("mtry", self.mtry, 1)

    def _fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        n, p = x.shape
        mtry = isqrt(p) if self.mtry == "sqrt" else self.mtry or max(self._default_mtry(p), 1)
        rng = np.random.default_rng(self.random_state)
        columns = rank_columns(x)
        rule = Rule(
            np.array([min(mtry, p)]), self.min_node_size, voters=n if n <= _EXACT_ROWS else _VOTERS
        )
        self.batches_ = []
        for size in batch_sizes(self.trees, n):
            batch = grow(columns, y, _bootstrap(size, n, rng), rule, rng)
            self._finish(batch)
            self.batches_.append(batch)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        # Wide rows are fetched from memory once, to meet every tree. For narrow rows it is
        # cheaper to fetch each tree once.
        n, p = x.shape
        total, step = np.zeros(n), max(n if p <= _NARROW else _CACHED_VALUES // p, _FEWEST_ROWS)
        for start in range(0, n, step):
            block = x[start : start + step].copy()
            for batch in self.batches_:
                total[start : start + step] += batch.total(block)
        return total / sum(len(batch.roots) for batch in self.batches_)

    def _default_mtry(self, p: int) -> int:
        raise NotImplementedError

    def _finish(self, batch: Trees) -> None:
        """Turn the leaves' means into what the forest averages."""


class ForestRegressor(_Forest, Regressor):
    """The average of the trees' leaf means."""

    def _default_mtry(self, p: int) -> int:
        return p // 3


@dataclass(eq=False)
class ForestClassifier(_Forest, Classifier):
    """The share of the trees' votes."""

    min_node_size: int = 1

    def _default_mtry(self, p: int) -> int:
        return isqrt(p)

    def _finish(self, batch: Trees) -> None:
        means, leaves = batch.nodes["value"], batch.nodes["column"] == LEAF
        means[leaves] = (1 + np.sign(means[leaves] - 0.5)) / 2  # a tied leaf splits its vote


def _bootstrap(trees: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """How often each tree draws each row."""
    cells = rng.integers(n, size=(trees, n)) + n * np.arange(trees)[:, None]
    return np.bincount(cells.ravel(), minlength=trees * n).reshape(trees, n)

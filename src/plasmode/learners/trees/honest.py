"""Honest forests (Athey, Tibshirani and Wager 2019), which predict their own rows out of bag.

Each tree takes half of the units. Half of those choose its splits, and the rest fill its leaves.
"""

from dataclasses import dataclass
from functools import cache
from math import ceil, sqrt

import numpy as np

from plasmode.errors import EstimationError
from plasmode.learners.trees.builder import Rule, batch_sizes, grow
from plasmode.learners.trees.leaves import ESTIMATES, OUT_OF_BAG, SPLITS
from plasmode.learners.trees.ranks import rank_columns
from plasmode.learners.warm_up import compile_lock

_CHILD_SHARE = 0.05
_TRIES = 1024  # counts of columns drawn for a batch of trees
_FEWEST_UNITS = 4  # with fewer, a tree has none to fill its leaves
_LEAST_VARIANCE = 1e-10
_TIE_BREAK = 1e-6


@dataclass(frozen=True)
class HonestForest:
    """`units` numbers the rows from 0; rows with one number are never parted."""

    trees: int
    paired: bool = False
    """Whether two trees share each half-sample."""
    mtry: int | None = None
    """The mean of the Poisson count of columns that a node tries."""
    min_node_size: int = 5
    seed: int = 0

    def means(self, x: np.ndarray, y: np.ndarray, units: np.ndarray) -> np.ndarray:
        """The expected y at each row."""
        # grf goes on splitting a node of equal values unless they are 0. Stopping there would
        # shrink a 0/1 target's predictions more, and leave more confounding.
        noise = np.random.default_rng([self.seed, 1]).normal(size=len(y))
        untied = y + _TIE_BREAK * y.std() * noise * (y != 0)
        return self._leaf_means(x, units, [y], untied, np.empty(0))[0]

    def slopes(self, x: np.ndarray, y: np.ndarray, t: np.ndarray, units: np.ndarray) -> np.ndarray:
        """The slope of y on t at each row, or NaN where its neighbours' t does not vary.

        It is one regression on the neighbours from all trees, not an average of their slopes.
        """
        y_mean, t_mean, product, square = self._leaf_means(x, units, [y, t, y * t, t * t], y, t)
        variance = square - t_mean**2
        return (product - y_mean * t_mean) / np.where(variance > _LEAST_VARIANCE, variance, np.nan)

    def _leaf_means(
        self,
        x: np.ndarray,
        units: np.ndarray,
        values: list[np.ndarray],
        y: np.ndarray,
        t: np.ndarray,
    ) -> np.ndarray:
        """For each of `values`, its leaf means at each row, averaged over out-of-bag trees."""
        x, y, t = (np.require(array, np.float64, ["C", "W"]) for array in (x, y, t))
        (n, p), count = x.shape, int(units.max()) + 1
        if count < _FEWEST_UNITS:
            raise EstimationError(
                f"an honest forest needs {_FEWEST_UNITS} distinct people or clusters, "
                f"but has {count}"
            )
        columns, rng = rank_columns(x), np.random.default_rng(self.seed)
        mtry = min(self.mtry or ceil(sqrt(p) + 20), p)
        stacked = np.column_stack([np.ones(n), *values])
        sums, sharing = np.zeros_like(stacked), 1 + self.paired
        for size in batch_sizes(self.trees, n, sharing):
            parts = _draw_parts(size, count, sharing, rng).take(units, axis=1)
            rule = Rule(rng.poisson(mtry, _TRIES).clip(1), self.min_node_size, _CHILD_SHARE)
            batch = grow(columns, y, parts == SPLITS, rule, rng, t)
            batch.add_honest_means(x, parts, stacked, sums)
        if not sums[:, 0].all():
            raise EstimationError(
                "every tree was grown on some row, so none predicts it: add trees"
            )
        return sums[:, 1:].T / sums[:, 0]


@cache
def warm_up() -> None:
    x = np.arange(20.0)
    with compile_lock(__name__):
        HonestForest(trees=50).means(x[:, None], x, np.arange(20))


def _draw_parts(trees: int, units: int, sharing: int, rng: np.random.Generator) -> np.ndarray:
    """What each unit is to each tree."""
    parts = np.full((trees, units), OUT_OF_BAG, np.uint8)
    for tree, part in enumerate(parts):
        if tree % sharing == 0:
            half = rng.choice(units, units // 2, replace=False, shuffle=False)
        part[half] = SPLITS
        part[rng.choice(half, len(half) // 2, replace=False, shuffle=False)] = ESTIMATES
    return parts

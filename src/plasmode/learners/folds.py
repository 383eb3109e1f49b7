"""The one way that rows are dealt into folds: for cross-fitting, ensembles and tuning."""

from collections.abc import Sequence

import numpy as np


def assign_folds(
    groups: np.ndarray, count: int, rng: np.random.Generator, strata: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """Each row's fold, from 0. A group stays whole, and each 0/1 array in `strata` is spread.

    With fewer groups than `count`, there is one fold per group.
    """
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    minorities = [target == (target.mean() <= 0.5) for target in strata]
    minorities.sort(key=np.count_nonzero, reverse=True)
    tallies = [np.bincount(group_of_row, minority) for minority in minorities]
    # Alike groups end up side by side, so dealing in turn gives every fold its share of each kind.
    order = np.lexsort([rng.random(len(sizes)), sizes, *tallies])
    count = min(count, len(sizes))
    fold_of_group = np.empty(len(sizes), dtype=np.int64)
    fold_of_group[order] = rng.permutation(count)[np.arange(len(sizes)) % count]
    return fold_of_group[group_of_row]

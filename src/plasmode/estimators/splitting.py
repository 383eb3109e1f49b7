"""Which rows train each model, and which rows it predicts."""

from typing import Literal, NamedTuple

import numpy as np

from plasmode.errors import EstimationError
from plasmode.learners.folds import assign_folds

Crossfit = Literal["none", "kfold", "double"]


class Part(NamedTuple):
    """The rows to predict, and the rows that train each model for them."""

    rows: np.ndarray
    treatment: np.ndarray
    outcome: np.ndarray


def split(
    crossfit: Crossfit,
    splits: int,
    groups: np.ndarray,
    strata: list[np.ndarray],
    rng: np.random.Generator,
) -> list[Part]:
    everyone = np.arange(len(groups))
    if crossfit == "none":
        return [Part(everyone, everyone, everyone)]
    count = 3 if crossfit == "double" else splits
    fold = assign_folds(groups, count, rng, strata)
    if fold.max() + 1 < count:
        raise EstimationError(f"too few distinct rows to split into {count} parts")
    rows = [everyone[fold == k] for k in range(count)]
    if crossfit == "double":
        return [Part(rows[k], rows[(k + 1) % 3], rows[(k + 2) % 3]) for k in range(3)]
    return [Part(rows[k], everyone[fold != k], everyone[fold != k]) for k in range(count)]

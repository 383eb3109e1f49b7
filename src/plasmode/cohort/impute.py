"""Single imputation by chained equations."""

import numpy as np
import pandas as pd

from plasmode.cohort.columns import Column
from plasmode.learners.regression import regress
from plasmode.streams import stream

_ROUNDS = 10
_DONORS = 5
_MOST_PREDICTORS = 100
_ROWS_PER_PREDICTOR = 10
_MOST_FITTED_ROWS = 20_000


def impute(columns: dict[str, Column], always: tuple[str, ...], seed: int) -> dict[str, Column]:
    """Fill every gap with a draw given the other columns, among them those in `always`.

    Each model is fitted to a bootstrap sample, so that the draws carry its uncertainty too.
    """
    names = sorted(columns)
    gaps = {name: gap for name in names if (gap := pd.isna(columns[name])).any()}
    filled = columns | {name: columns[name].copy() for name in gaps}
    for name, gap in gaps.items():
        start = stream(seed, "impute", name).choice(np.flatnonzero(~gap), gap.sum())
        filled[name][gap] = filled[name][start]
    blocks = [_numeric(filled[name]) for name in names]
    owner = np.repeat(names, [block.shape[1] for block in blocks])
    matrix = np.hstack(blocks)
    forced = np.isin(owner, always)
    predictors = {name: _predictors(matrix, owner == name, forced, gaps[name]) for name in gaps}
    for turn in range(_ROUNDS):
        for name, gap in gaps.items():
            random = stream(seed, "impute", name, turn)
            x, column = matrix[:, predictors[name]], filled[name]
            rows = random.choice(np.flatnonzero(~gap), min((~gap).sum(), _MOST_FITTED_ROWS))
            draw = _by_matching if isinstance(column, np.ndarray) else _by_chance
            values = column if isinstance(column, np.ndarray) else column.codes
            column[gap] = column[rows[draw(x[rows], values[rows], x[gap], random)]]
            matrix[:, owner == name] = _numeric(column)
    return filled


def _numeric(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return column[:, None]
    return (column.codes[:, None] == np.arange(len(column.categories))).astype(float)


def _predictors(
    matrix: np.ndarray, own: np.ndarray, forced: np.ndarray, gap: np.ndarray
) -> np.ndarray:
    """The forced columns, and as many of the most correlated others as the rows can support."""
    seen = matrix[np.flatnonzero(~gap)]
    seen -= seen.mean(axis=0)
    seen /= np.maximum(np.linalg.norm(seen, axis=0), np.finfo(float).tiny)
    strength = np.abs(seen.T @ seen[:, own]).max(axis=1).round(10)
    others = np.flatnonzero(~own & ~forced)
    room = min(_MOST_PREDICTORS, len(seen) // _ROWS_PER_PREDICTOR)
    strongest = others[np.argsort(-strength[others], kind="stable")[:room]]
    return np.concatenate([np.flatnonzero(forced), strongest])


def _by_matching(
    x: np.ndarray, y: np.ndarray, new: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Predictive mean matching: for each new row, one of the rows predicted to be most like it."""
    fit = regress(x, y, binary=False)
    known, wanted = (
        ((fit.predict(rows) - y.mean()) / (y.std() or 1)).round(9) for rows in (x, new)
    )
    order = np.argsort(known, kind="stable")
    known = known[order]
    window = np.searchsorted(known, wanted)[:, None] + np.arange(-_DONORS, _DONORS)
    inside = window.clip(0, len(known) - 1)
    distance = np.where(window == inside, np.abs(known[inside] - wanted[:, None]), np.inf)
    ranked = np.take_along_axis(inside, np.argsort(distance, axis=1, kind="stable"), axis=1)
    chosen = known[
        ranked[np.arange(len(new)), random.integers(min(_DONORS, len(y)), size=len(new))]
    ]
    # With discrete predictors many rows tie, and each of them deserves the same chance.
    chosen = np.where(distance.min(axis=1) == 0, wanted, chosen)
    return order[
        random.integers(np.searchsorted(known, chosen), np.searchsorted(known, chosen, "right"))
    ]


def _by_chance(
    x: np.ndarray, codes: np.ndarray, new: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """For each new row, a row of a level drawn from logistic models of each against the rest."""
    levels, examples = np.unique(codes, return_index=True)
    fits = (regress(x, (codes == level).astype(float), binary=True) for level in levels)
    cumulative = np.column_stack([fit.predict(new) for fit in fits]).cumsum(axis=1)
    threshold = random.random((len(new), 1)) * cumulative[:, -1:]
    return examples[(cumulative < threshold).sum(axis=1)]

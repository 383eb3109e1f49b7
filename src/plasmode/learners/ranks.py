"""Columns as small whole numbers in the same order, which is all that a tree needs of them."""

from typing import NamedTuple

import numpy as np

from plasmode.learners.cuts import MAX_LEVELS
from plasmode.learners.kernels import compiler

_CELLS_AT_ONCE = 2**16
_FEWEST_AT_ONCE = 8  # columns: a cache line of a row

_kernel = compiler("cuts")


class Columns(NamedTuple):
    """Each column as ranks among its distinct values, neighbours merged beyond `MAX_LEVELS`."""

    by_column: np.ndarray  # column, row
    by_row: np.ndarray  # the same codes, transposed
    lowest: np.ndarray  # column, code: the least value with that code
    highest: np.ndarray


def rank_columns(x: np.ndarray) -> Columns:
    n, p = x.shape
    codes = np.empty((p, n), np.uint16)
    lowest, highest = np.zeros((2, p, min(n, MAX_LEVELS)))
    step = max(_CELLS_AT_ONCE // n, _FEWEST_AT_ONCE)
    for start in range(0, p, step):
        some = slice(start, start + step)
        values = x[:, some].copy().T.copy()  # in two steps, to read each cache line of x once
        _rank(values, values.argsort(), codes[some], lowest[some], highest[some])
    return Columns(codes, codes.T.copy(), lowest, highest)


@_kernel
def _rank(
    values: np.ndarray,
    orders: np.ndarray,
    codes: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    for column in range(len(values)):
        own, order, distinct = values[column], orders[column], 1
        for j in range(1, len(order)):
            distinct += own[order[j]] != own[order[j - 1]]
        levels, code, excess = min(distinct, MAX_LEVELS), 0, 0
        lowest[column, 0] = previous = own[order[0]]
        for row in order:
            # The code is rank * levels // distinct, and `excess` is the remainder.
            excess += levels * (own[row] != previous)
            if excess >= distinct:
                code, excess = code + 1, excess - distinct
                lowest[column, code] = own[row]
            codes[column, row] = code
            highest[column, code] = previous = own[row]

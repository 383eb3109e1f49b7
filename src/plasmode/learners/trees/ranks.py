"""Columns as small whole numbers in the same order, which is all that a tree needs of them."""

from math import ceil, log2
from typing import NamedTuple

import numpy as np

from plasmode.learners.trees.cuts import MAX_LEVELS
from plasmode.learners.trees.kernels import compiler

_CELLS_AT_ONCE = 2**16
_FEWEST_AT_ONCE = 8  # columns: a cache line of a row
_SEARCHES = 256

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
    lowest, highest = np.full((2, p, 2 ** ceil(log2(min(n, MAX_LEVELS)))), np.inf)
    step = max(_CELLS_AT_ONCE // n, _FEWEST_AT_ONCE)
    for start in range(0, p, step):
        some = slice(start, start + step)
        values = x[:, some].copy().T.copy()  # in two steps, to read each cache line of x once
        _rank(values, np.sort(values), codes[some], lowest[some], highest[some])
    return Columns(codes, codes.T.copy(), lowest, highest)


@_kernel
def _rank(
    values: np.ndarray,
    ordered: np.ndarray,
    codes: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    for column in range(len(values)):
        own, distinct = ordered[column], 1
        for j in range(1, len(own)):
            value, is_new = own[j], own[j] != own[j - 1]
            own[np.uint32(distinct)] = value
            distinct += is_new
        levels, code, excess = min(distinct, MAX_LEVELS), 0, 0
        lowest[column, 0] = highest[column, 0] = own[0]
        for rank in range(1, distinct):
            excess += levels  # the code is rank * levels // distinct, and this is the remainder
            if excess >= distinct:
                code, excess = code + 1, excess - distinct
                lowest[column, code] = own[rank]
            highest[column, code] = own[rank]
        _search(lowest[column], ceil(log2(levels)), values[column], codes[column])


@_kernel
def _search(edges: np.ndarray, bits: int, values: np.ndarray, found: np.ndarray) -> None:
    """The last edge at or below each value. Many bisect together, so none waits or branches."""
    for start in range(0, len(values), _SEARCHES):
        some, at = values[start : start + _SEARCHES], found[start : start + _SEARCHES]
        for j in range(len(some)):
            at[j] = 0
        for bit in range(bits - 1, -1, -1):
            upper = edges[1 << bit :]
            for j in range(len(some)):
                at[j] += np.int64(upper[at[j]] <= some[j]) << bit

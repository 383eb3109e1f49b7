"""Splitting a node where the slope of y on t changes (Athey, Tibshirani and Wager 2019).

It is least squares on each row's pull on the node's slope, among cuts that leave both children
enough variation in t to have a slope of their own.
"""

from typing import NamedTuple

import numpy as np

from plasmode.learners.trees.cuts import Responses, pack_responses, summarise
from plasmode.learners.trees.kernels import compiler
from plasmode.learners.trees.lanes import load, low_half, repeat, store, to_float32, where

_LEAST_SQUARES = 1e-10

_kernel = compiler("cuts", "lanes")


class Guards(NamedTuple):
    """Room to total, left of each cut, what makes it admissible."""

    values: np.ndarray  # for each row of the data
    sums: Responses  # of t, about the node's mean
    squares: Responses  # of its square; here a row below the mean counts twice

    @classmethod
    def empty(cls, rows: int) -> "Guards":
        return cls(np.empty(rows), Responses.empty(rows), Responses.empty(rows))


class Spread(NamedTuple):
    """Of t in one node."""

    size: int
    below: int  # rows under the mean
    squares: float  # about the mean
    sum_unit: float  # of the guards' fixed points
    square_unit: float


@_kernel
def pack_pulls(
    rows: np.ndarray,
    y: np.ndarray,
    t: np.ndarray,
    copies: np.ndarray,
    y_mean: float,
    least: int,
    packed: np.ndarray,
    guards: Guards,
) -> tuple[bool, Spread]:
    """Pack the node's responses and guards, unless no cut could be admissible."""
    size, t_mean, _ = summarise(rows, t, copies)
    values, below, squares, products = guards.values, 0, 0.0, 0.0
    for j in range(len(rows)):
        row = rows[j]
        centred = t[row] - t_mean
        values[row] = centred * centred
        below += copies[row] * (centred < 0)
        squares += copies[row] * centred * centred
        products += copies[row] * centred * (y[row] - y_mean)
    if squares < _LEAST_SQUARES or min(below, size - below) < 2 * least:
        return False, Spread(size, below, squares, 0.0, 0.0)

    sum_unit = pack_responses(rows, t, copies, t_mean, guards.sums.packed)
    square_unit = pack_responses(rows, values, copies, squares / size, guards.squares.packed)
    slope = products / squares
    for j in range(len(rows)):
        row = rows[j]
        centred = t[row] - t_mean
        guards.squares.packed[j] += copies[row] * (centred < 0)
        values[row] = centred * (y[row] - y_mean - slope * centred)
    # Centred again, since an exact fit leaves rounding errors that need not cancel.
    pack_responses(rows, values, copies, summarise(rows, values, copies)[1], packed)
    return True, Spread(size, below, squares, sum_unit, square_unit)


@_kernel
def veto_cuts(
    count: int, spread: Spread, least: int, share: float, guards: Guards, totals: np.ndarray
) -> None:
    """Zero `totals`, but where each child has `least` rows on either side of the node's mean t,
    and `share` of the node's sum of squares."""
    zero, half = repeat(np.int64(0)), repeat(np.int64(32))
    size, below = repeat(np.int32(spread.size)), repeat(np.int32(spread.below))
    too_few, rows = repeat(np.int32(least - 1)), repeat(np.float32(spread.size))
    # In units of the node's sum of squares, which single precision can hold whatever t's scale.
    sum_unit = repeat(np.float32(spread.sum_unit / np.sqrt(spread.squares)))
    square_unit = repeat(np.float32(spread.square_unit / spread.squares))
    lower, upper = repeat(np.float32(share)), repeat(np.float32(1 - share))
    for cut in range(count):
        first, second = load(guards.sums.totals, cut), load(guards.squares.totals, cut)
        left = low_half(first)
        left_below = low_half(second) - left
        right, right_below = size - left, below - left_below
        kept = load(totals, cut)
        for group in left_below, left - left_below, right_below, right - right_below:
            kept = where(group > too_few, kept, zero)
        total = to_float32(low_half(first >> half)) * sum_unit
        squares = to_float32(low_half(second >> half)) * square_unit + to_float32(left) / rows
        # A child's sum of squares about its own mean is that about the node's, less total^2 / rows.
        kept = where(total * total <= (squares - lower) * to_float32(left), kept, zero)
        kept = where(total * total <= (upper - squares) * to_float32(right), kept, zero)
        store(totals, cut, kept)

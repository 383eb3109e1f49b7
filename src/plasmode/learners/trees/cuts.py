"""Splitting one node by least squares, on rank-coded columns and with no sorting.

`pack_responses` gives each row its response, `list_cuts` finds the cuts of up to `LANES` columns
side by side, `total_cuts` totals the responses left of each, `best_cut` chooses one, and
`partition` moves the rows. For a 0/1 target, least squares chooses the cuts of Gini impurity.

The steps know nothing of one another's rules: only the first sees the target, and a cut whose
total is zeroed is never chosen. Indices are unsigned to spare numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from plasmode.learners.trees.kernels import compiler
from plasmode.learners.trees.lanes import LANES, load, low_half, repeat, store, to_float32, where

MAX_LEVELS = 4096  # per column
_MAX_BINS = 256  # per column and node, so cuts get finer as nodes narrow
_SMALL_NODE = 48  # up to here, comparing all pairs of rows beats a histogram
_AT_ONCE = 4  # sums that do not wait for one another
_LINE = 64  # bytes in a cache line

_kernel = compiler("lanes")


class Listing(NamedTuple):
    """A node's cuts, a column to a lane. A small node has one at each row, others at each bin."""

    places: np.ndarray  # each row's code in a small node, or else its bin
    bins: np.ndarray  # the first bin's code, the log2 of their width, and the last bin
    gains: np.ndarray  # of each column's best cut
    best: np.ndarray

    @classmethod
    def empty(cls, rows: int) -> "Listing":
        places, bins = _lanes(rows + _AT_ONCE, np.int16), _lanes(3, np.int16)
        return cls(places, bins, _lanes(1, np.float32), _lanes(1, np.int32))


class Responses(NamedTuple):
    packed: np.ndarray  # for each of a node's rows
    totals: np.ndarray  # left of each cut

    @classmethod
    def empty(cls, rows: int) -> "Responses":
        return cls(np.empty(rows, np.int64), _lanes(_MAX_BINS, np.int64))


def _lanes(rows: int, kind: type) -> np.ndarray:
    """Zeros, placed so that no vector straddles more cache lines than it must."""
    size = rows * LANES * np.dtype(kind).itemsize
    memory = np.zeros(size + _LINE, np.uint8)
    return memory[-memory.ctypes.data % _LINE :][:size].view(kind).reshape(rows, LANES)


@_kernel
def summarise(rows: np.ndarray, y: np.ndarray, copies: np.ndarray) -> tuple[int, float, bool]:
    """The node's size and mean, and whether its target varies."""
    first, size, excess, varies = y[rows[0]], 0, 0.0, False
    for j in range(len(rows)):
        row = rows[j]
        size += copies[row]
        excess += copies[row] * (y[row] - first)
        varies |= y[row] != first
    return size, first + excess / size, varies


@_kernel
def pack_responses(
    rows: np.ndarray, y: np.ndarray, copies: np.ndarray, mean: float, packed: np.ndarray
) -> float:
    """One integer per row: its centred response in fixed point, above 32 bits for its count.

    One addition then totals both, exactly, so equal splits tie whatever the order of summation.
    Rounding the running sum, not each term, makes the responses add up to zero.
    Returns the size of the fixed point's unit.
    """
    spread = 0.0
    for j in range(len(rows)):
        spread += copies[rows[j]] * abs(y[rows[j]] - mean)
    scale, running, previous = 2.0**30 / spread if spread else 0.0, 0.0, 0
    for j in range(len(rows)):
        running += copies[rows[j]] * (y[rows[j]] - mean)
        rounded = int(np.rint(running * scale))
        packed[j] = ((rounded - previous) << 32) + copies[rows[j]]
        previous = rounded
    return spread / 2.0**30


@_kernel
def list_cuts(codes: np.ndarray, columns: np.ndarray, rows: np.ndarray, listing: Listing) -> int:
    """Returns how many cuts each column has. Some may repeat, or leave no row on the right."""
    places, bins, m = listing.places, listing.bins, len(rows)
    for j in range(m):
        own = codes[rows[j]]
        for lane in range(len(columns)):
            places[j, lane] = own[columns[lane]]
    if m <= _SMALL_NODE:
        return m

    low = high = load(places, 0)
    for j in range(m):
        code = load(places, j)
        low, high = where(low > code, code, low), where(code > high, code, high)
    shift, one = repeat(np.int16(0)), repeat(np.int16(1))
    last_bin, reach = repeat(np.int16(_MAX_BINS - 1)), _MAX_BINS
    while reach < MAX_LEVELS:
        shift = where((high - low) >> shift > last_bin, shift + one, shift)
        reach *= 2
    for j in range(m):
        store(places, j, (load(places, j) - low) >> shift)
    store(bins, 0, low)
    store(bins, 1, shift)
    store(bins, 2, (high - low) >> shift)
    last = 0
    for lane in range(len(columns)):
        last = max(last, bins[2, lane])
    return last + 1


@_kernel
def total_cuts(listing: Listing, m: int, width: int, count: int, responses: Responses) -> None:
    """For a node of `m` rows, with `count` cuts in each of `width` columns."""
    places, (packed, totals), zero = listing.places, responses, repeat(np.int64(0))
    if m <= _SMALL_NODE:
        for cut in range(0, m, _AT_ONCE):
            limit_a, limit_b = load(places, cut), load(places, cut + 1)
            limit_c, limit_d = load(places, cut + 2), load(places, cut + 3)
            a = b = c = d = zero
            for j in range(m):
                code, term = load(places, j), repeat(packed[j])
                a, b = where(code <= limit_a, a + term, a), where(code <= limit_b, b + term, b)
                c, d = where(code <= limit_c, c + term, c), where(code <= limit_d, d + term, d)
            store(totals, cut, a)
            store(totals, cut + 1, b)
            store(totals, cut + 2, c)
            store(totals, cut + 3, d)
        return
    for cut in range(count):
        store(totals, cut, zero)
    for j in range(m):
        response = packed[j]
        for lane in range(width):
            totals[np.uint16(places[j, lane]), lane] += response
    running = zero
    for cut in range(count):
        running = running + load(totals, cut)
        store(totals, cut, running)


@_kernel
def best_cut(
    listing: Listing, m: int, width: int, count: int, totals: np.ndarray, size: int, least: int
) -> tuple[np.float32, int, int]:
    """The first cut that most reduces the squared error and leaves `least` rows on each side.

    Returns its gain, which is 0 if there is none, its lane, and the highest code that goes left.
    """
    places, bins, gains, best = listing
    everyone, too_few = repeat(np.int32(size)), repeat(np.int32(least - 1))
    nothing, half = repeat(np.float32(0)), repeat(np.int64(32))
    most, at = nothing, repeat(np.int32(0))
    for cut in range(count):
        total = load(totals, cut)
        response, left = to_float32(low_half(total >> half)), low_half(total)
        right = everyone - left
        gain = response * response / (to_float32(left) * to_float32(right))
        gain = where(where(left > right, right, left) > too_few, gain, nothing)
        most, at = where(gain > most, gain, most), where(gain > most, repeat(np.int32(cut)), at)
    store(gains, 0, most)
    store(best, 0, at)

    # Gain and lane share one integer, as a plain maximum needs no branch.
    first = np.int64(0)
    for lane in range(width):
        first = max(first, np.int64(np.float32(gains[0, lane]).view(np.int32)) * LANES - lane)
    lane = -int(first) % LANES
    cut = best[0, lane]
    code = places[cut, lane] if m <= _SMALL_NODE else bins[0, lane] + (cut + 1 << bins[1, lane]) - 1
    return gains[0, lane], lane, code


@_kernel
def partition(
    rows: np.ndarray, codes: np.ndarray, cut: int, spare: np.ndarray
) -> tuple[np.int64, np.int64, np.int64]:
    """Put rows at or below `cut` first. Returns their number and the codes beside the gap."""
    left, right, below, above = np.uint64(0), np.uint64(0), np.int64(0), np.int64(MAX_LEVELS)
    for j in range(len(rows)):
        row = rows[j]
        code = np.int64(codes[row])
        rows[left] = spare[right] = row
        beyond = np.int64(code > cut)
        left += np.uint64(1 - beyond)
        right += np.uint64(beyond)
        below = max(below, code - beyond * MAX_LEVELS)
        above = min(above, code + (1 - beyond) * MAX_LEVELS)
    for moved in range(right):
        rows[left + moved] = spare[moved]
    return np.int64(left), below, above

"""The tree builder: least-squares trees on rank-coded columns, with no sorting in nodes.

A node is split in four steps: `_pack_responses` gives each row its response, `_list_cuts` totals
the responses left of every cut, `_best_cut` chooses one, and `_partition` moves the rows. For a
0/1 target, least squares chooses the same cuts as Gini impurity.

The steps know nothing of one another's rules: only the first sees the target, and a cut whose
total is zeroed is never chosen. The caller chooses each tree's rows and may rewrite its leaves.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

_MAX_LEVELS = 4096  # per column
_MAX_BINS = 256  # per column and node, so cuts get finer as nodes narrow
_CACHED_CODES = 2**18  # up to here, a node's whole rows stay in the processor's cache
_SMALL_NODE = 48  # up to here, comparing all pairs of rows beats a histogram
_LANES = 16
LEAF = -1
# A split sends rows at or below `value` to node `left`, and the rest to the node after it.
# A leaf has `LEAF` for its column and its mean for its value.
_NODE = np.dtype([("value", np.float64), ("column", np.int32), ("left", np.uint32)])

_kernel = njit(cache=True, error_model="numpy")


class Columns(NamedTuple):
    """Each column as ranks among its distinct values, neighbours merged beyond `_MAX_LEVELS`."""

    by_column: np.ndarray  # column, row
    by_row: np.ndarray  # the same codes, transposed
    lowest: np.ndarray  # column, code: the least value with that code
    highest: np.ndarray


class Trees(NamedTuple):
    nodes: np.ndarray
    roots: np.ndarray

    def total(self, x: np.ndarray) -> np.ndarray:
        """For each row, the sum over trees of its leaf's value."""
        return _sum_leaves(self.nodes, self.roots, x)


def rank_columns(x: np.ndarray) -> Columns:
    n, p = x.shape
    codes = np.empty((p, n), np.uint16)
    lowest, highest = np.zeros((2, p, min(n, _MAX_LEVELS)))
    for column in range(p):
        values, ranks = np.unique(x[:, column], return_inverse=True)
        count = min(len(values), _MAX_LEVELS)
        merged = np.arange(len(values)) * count // len(values)
        edges = np.searchsorted(merged, np.arange(count + 1))
        codes[column] = merged[ranks]
        lowest[column, :count], highest[column, :count] = values[edges[:-1]], values[edges[1:] - 1]
    return Columns(codes, codes.T.copy(), lowest, highest)


def grow(
    columns: Columns,
    y: np.ndarray,
    counts: np.ndarray,
    mtry: int,
    min_node_size: int,
    rng: np.random.Generator,
) -> Trees:
    """One tree for each row of `counts`, which says how many copies of each data row it gets."""
    nodes = np.empty(2 * np.count_nonzero(counts), _NODE)
    roots = np.empty(len(counts), np.uint32)
    state = rng.integers(2**64, size=1, dtype=np.uint64)
    copies = np.ascontiguousarray(counts, np.int64)
    used = _grow(columns, y, copies, int(mtry), int(min_node_size), state, nodes, roots)
    return Trees(nodes[:used].copy(), roots)


@_kernel
def _grow(
    columns: Columns,
    y: np.ndarray,
    counts: np.ndarray,
    mtry: int,
    min_node_size: int,
    state: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
) -> int:
    by_column, by_row, lowest, highest = columns
    n, p = by_row.shape
    rows, spare, packed = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n, np.int64)
    spans, waiting = np.empty((2 * n, 2), np.int64), np.empty(n + 1, np.int64)
    order, ends = np.empty(p, np.uint32), np.empty(mtry, np.int64)
    for column in range(p):
        order[column] = column
    capacity = mtry * _MAX_BINS + _LANES
    cuts, totals = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
    gathered, histogram = np.empty(n, np.uint16), np.zeros(_MAX_BINS, np.int64)

    used = 0
    for tree in range(len(counts)):
        copies, drawn = counts[tree], 0
        for row in range(n):
            rows[drawn] = row
            drawn += copies[row] > 0
        roots[tree] = root = used
        spans[0, 0], spans[0, 1] = 0, drawn
        used += 1
        waiting[0], depth = root, 1
        while depth:
            depth -= 1
            index = waiting[depth]
            start, end = spans[index - root, 0], spans[index - root, 1]
            members, node = rows[start:end], nodes[index]
            size, mean, varies = _summarise(members, y, copies)
            node.value, node.column, node.left = mean, LEAF, 0
            if size <= min_node_size or not varies or not mtry:
                continue
            _pack_responses(members, y, copies, mean, packed)
            _shuffle_front(order, mtry, state)
            codes = by_row if len(members) * p <= _CACHED_CODES else by_column.T
            _list_cuts(codes, order, members, packed, gathered, histogram, cuts, totals, ends)
            best = _best_cut(totals, ends[mtry - 1], size)
            if best < 0:
                continue
            tried = 0
            for slot in range(mtry):
                tried += ends[slot] <= best
            chosen = order[tried]
            on_left, below, above = _partition(members, by_column[chosen], cuts[best], spare)
            node.value = _midpoint(highest[chosen, below], lowest[chosen, above])
            node.column, node.left = chosen, used
            spans[used - root, 0], spans[used - root, 1] = start, start + on_left
            spans[used - root + 1, 0], spans[used - root + 1, 1] = start + on_left, end
            waiting[depth], waiting[depth + 1] = used + 1, used
            depth += 2
            used += 2
    return used


@_kernel
def _summarise(rows: np.ndarray, y: np.ndarray, copies: np.ndarray) -> tuple[int, float, bool]:
    """The node's size and mean, and whether its target varies."""
    first, size, excess, varies = y[rows[0]], 0, 0.0, False
    for j in range(len(rows)):
        row = rows[j]
        size += copies[row]
        excess += copies[row] * (y[row] - first)
        varies |= y[row] != first
    return size, first + excess / size, varies


@_kernel
def _pack_responses(
    rows: np.ndarray, y: np.ndarray, copies: np.ndarray, mean: float, packed: np.ndarray
) -> None:
    """One integer per row: its centred response in fixed point, above 32 bits for its count.

    One addition then totals both, exactly, so equal splits tie whatever the order of summation.
    Rounding the running sum, not each term, makes the responses add up to zero.
    """
    spread = 0.0
    for j in range(len(rows)):
        spread += copies[rows[j]] * abs(y[rows[j]] - mean)
    scale, running, previous = 2.0**30 / spread, 0.0, 0
    for j in range(len(rows)):
        running += copies[rows[j]] * (y[rows[j]] - mean)
        rounded = int(np.rint(running * scale))
        packed[j] = ((rounded - previous) << 32) + copies[rows[j]]
        previous = rounded


@_kernel
def _shuffle_front(order: np.ndarray, count: int, state: np.ndarray) -> None:
    """Move `count` random entries to the front, by SplitMix64 and Fisher-Yates."""
    counter = state[0]
    for slot in range(count):
        counter += np.uint64(0x9E3779B97F4A7C15)
        bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = np.uint32(slot + (np.int64(bits >> np.uint64(33)) * (len(order) - slot) >> 31))
        order[slot], order[other] = order[other], order[slot]
    state[0] = counter


@_kernel
def _list_cuts(
    codes: np.ndarray,
    order: np.ndarray,
    rows: np.ndarray,
    packed: np.ndarray,
    gathered: np.ndarray,
    histogram: np.ndarray,
    cuts: np.ndarray,
    totals: np.ndarray,
    ends: np.ndarray,
) -> None:
    """For the first columns of `order`, list codes to cut at and the packed total up to each.

    `ends` marks where each column's list stops. `histogram` starts and finishes empty.
    Indices are unsigned to spare numba's test for negative ones.
    """
    m, at = len(rows), np.uint64(0)
    for slot in range(len(ends)):
        column = order[slot]
        if m <= _SMALL_NODE:
            for j in range(m):
                cuts[at + np.uint64(j)] = codes[rows[j], column]
            for offset in range(0, m, _LANES):
                _total_lanes(cuts, packed, totals, at, m, offset)  # type: ignore[call-arg]
            at += np.uint64(m)
        else:
            for j in range(m):
                gathered[j] = codes[rows[j], column]
            low = high = gathered[0]
            for j in range(m):
                low, high = min(low, gathered[j]), max(high, gathered[j])
            span = np.int64(high - low)
            shift = 0
            while span >> shift >= _MAX_BINS:
                shift += 1
            for j in range(m):
                histogram[np.uint32((gathered[j] - low) >> shift)] += packed[j]
            running = 0
            for level in range((span >> shift) + 1):
                running += histogram[level]
                cuts[at], totals[at] = np.int64(low) + ((level + 1) << shift) - 1, running
                at += np.uint64(histogram[level] != 0)
                histogram[level] = 0
        ends[slot] = at


@intrinsic
def _total_lanes(
    typing: Any, cuts: Any, packed: Any, totals: Any, start: Any, count: Any, offset: Any
) -> Any:
    """For the `_LANES` positions i from start + offset on, as vector instructions:

        totals[i] = sum(packed[j] for j in range(count) if cuts[start + j] <= cuts[i])

    numba does not vectorise loops this short. LLVM fits the code to any processor.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cuts, packed, totals = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:3], args[:3], strict=True)
        )
        start, count, offset = args[3:]
        vector = ir.VectorType(ir.IntType(64), _LANES)
        zeros, first_lane = vector(None), ir.VectorType(ir.IntType(32), _LANES)(None)

        def lanes(array: Any) -> Any:
            address = builder.gep(array, [builder.add(start, offset)])
            return builder.bitcast(address, vector.as_pointer())

        def repeated(array: Any, index: Any) -> Any:
            value = builder.load(builder.gep(array, [index]))
            single = builder.insert_element(zeros, value, ir.IntType(32)(0))
            return builder.shuffle_vector(single, zeros, first_lane)

        limits, sums = builder.load(lanes(cuts), align=8), cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, count) as loop:
            left = builder.icmp_signed("<=", repeated(cuts, builder.add(start, loop.index)), limits)
            terms = builder.select(left, repeated(packed, loop.index), zeros)
            builder.store(builder.add(builder.load(sums), terms), sums)
        builder.store(builder.load(sums), lanes(totals), align=8)

    return types.void(cuts, packed, totals, start, types.int64, types.int64), generate


@_kernel
def _best_cut(totals: np.ndarray, count: int, size: int) -> int:
    """The first cut that most reduces the squared error, or -1 if none does.

    Gain and position share one integer, as a plain maximum vectorises and an argmax does not.
    """
    best, last = np.int64(0), 0xFFFFFFFF
    for cut in range(count):
        response, left = np.float32(np.int32(totals[cut] >> 32)), np.int32(totals[cut])
        balance = np.float32(left) * np.float32(np.int32(size - left))
        gain = np.float32(response * response / balance if left < size else np.float32(0))
        best = max(best, (np.int64(gain.view(np.int32)) << 32) + last - cut)
    return int(last - (best & last)) if best > last else -1


@_kernel
def _partition(
    rows: np.ndarray, codes: np.ndarray, cut: int, spare: np.ndarray
) -> tuple[np.int64, np.int64, np.int64]:
    """Put rows at or below `cut` first. Returns their number and the codes beside the gap."""
    left, right, below, above = np.uint64(0), np.uint64(0), np.int64(0), np.int64(_MAX_LEVELS)
    for j in range(len(rows)):
        row = rows[j]
        code = np.int64(codes[row])
        rows[left] = spare[right] = row
        beyond = np.int64(code > cut)
        left += np.uint64(1 - beyond)
        right += np.uint64(beyond)
        below = max(below, code - beyond * _MAX_LEVELS)
        above = min(above, code + (1 - beyond) * _MAX_LEVELS)
    for moved in range(right):
        rows[left + moved] = spare[moved]
    return np.int64(left), below, above


@_kernel
def _midpoint(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return middle if middle < high else low  # between adjacent floats it can round up


@_kernel
def _sum_leaves(nodes: np.ndarray, roots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Blocks of rows descend together, a level at a time, which leaves no branch to mispredict."""
    block = 512
    sums = np.zeros(len(x))
    reached, moving = np.empty(block, np.uint32), np.empty(block, np.uint32)
    for root in roots:
        for start in range(0, len(x), block):
            part = x[start : start + block]
            for row in range(len(part)):
                reached[row], moving[row] = root, row
            count = np.uint64(len(part) if nodes[root].column != LEAF else 0)
            while count:
                kept = np.uint64(0)
                for slot in range(count):
                    mover = moving[slot]
                    node = nodes[reached[mover]]
                    child = node.left + np.uint32(part[mover, np.uint32(node.column)] > node.value)
                    reached[mover], moving[kept] = child, mover
                    kept += np.uint64(nodes[child].column != LEAF)
                count = kept
            for row in range(len(part)):
                sums[start + row] += nodes[reached[row]].value
    return sums

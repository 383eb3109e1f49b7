"""Grown trees, and sending rows down them."""

from typing import NamedTuple

import numpy as np
from numba import njit

LEAF = -1
# A split sends rows at or below `value` to node `left`, and the rest to the node after it.
# A leaf has `LEAF` for its column, its mean for its value, and its own number for `left`.
NODE = np.dtype([("value", np.float64), ("column", np.int32), ("left", np.uint32)])
# What a row is to an honest tree.
SPLITS, ESTIMATES, OUT_OF_BAG = range(3)
_BLOCK = 512
_LEVELS = 4  # between looks for rows that have reached a leaf

_kernel = njit(cache=True, error_model="numpy")


class Trees(NamedTuple):
    nodes: np.ndarray
    roots: np.ndarray

    def total(self, x: np.ndarray) -> np.ndarray:
        """For each row, the sum over trees of its leaf's value."""
        return _sum_leaves(self.nodes, self.roots, x)

    def add_honest_means(
        self, x: np.ndarray, parts: np.ndarray, values: np.ndarray, sums: np.ndarray
    ) -> None:
        """Add to each out-of-bag row of `sums` the mean of `values` over the estimating rows in
        its leaf. `parts` is tree by row. Leaves with no such rows are pruned, in place."""
        _add_honest_means(self.nodes, self.roots, x, parts, values, sums)


@_kernel
def _descend(
    nodes: np.ndarray,
    root: int,
    x: np.ndarray,
    rows: np.ndarray,
    reached: np.ndarray,
    moving: np.ndarray,
) -> None:
    """Blocks of rows descend together, a level at a time, so that none waits or branches."""
    movers, at = moving[0], moving[1]
    for start in range(0, len(rows), _BLOCK):
        count = np.uint64(min(_BLOCK, len(rows) - start))
        for slot in range(count):
            movers[slot], at[slot] = start + slot, root
        while count and nodes[root].column != LEAF:
            for _ in range(_LEVELS):
                for slot in range(count):
                    node = nodes[at[slot]]
                    value = x[rows[movers[slot]], np.uint32(max(node.column, 0))]
                    at[slot] = node.left + ((value > node.value) & (node.column != LEAF))
            for slot in range(count):
                moving[2, slot] = nodes[at[slot]].column != LEAF
            kept = np.uint64(0)
            for slot in range(count):
                mover, index = movers[slot], at[slot]
                reached[mover], movers[kept], at[kept] = index, mover, index
                kept += moving[2, slot]
            count = kept
        for slot in range(count):
            reached[movers[slot]] = root


@_kernel
def _sum_leaves(nodes: np.ndarray, roots: np.ndarray, x: np.ndarray) -> np.ndarray:
    sums, rows = np.zeros(len(x)), np.empty(len(x), np.uint32)
    reached, moving = np.empty(len(x), np.uint32), np.empty((3, _BLOCK), np.uint32)
    for row in range(len(x)):
        rows[row] = row
    for root in roots:
        _descend(nodes, root, x, rows, reached, moving)
        for row in range(len(x)):
            sums[row] += nodes[reached[row]].value
    return sums


@_kernel
def _add_honest_means(
    nodes: np.ndarray,
    roots: np.ndarray,
    x: np.ndarray,
    parts: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    n, width = values.shape
    sizes, totals = np.zeros(len(nodes), np.int64), np.zeros((len(nodes), width))
    room, reached = np.empty(n, np.uint32), np.empty(n, np.uint32)
    moving = np.empty((3, _BLOCK), np.uint32)
    for tree, root in enumerate(roots):
        rows = _select(parts[tree], ESTIMATES, room)
        _descend(nodes, root, x, rows, reached, moving)
        for j in range(len(rows)):
            sizes[reached[j]] += 1
            for k in range(width):
                totals[reached[j], k] += values[rows[j], k]

        end = np.int64(roots[tree + 1]) if tree + 1 < len(roots) else len(nodes)
        for index in range(end - 1, root - 1, -1):  # children come after their parents
            if nodes[index].column != LEAF:
                left = nodes[index].left
                sizes[index] = sizes[left] + sizes[left + 1]
                if not sizes[left] or not sizes[left + 1]:
                    nodes[index] = nodes[left if sizes[left] else left + 1]

        rows = _select(parts[tree], OUT_OF_BAG, room)
        _descend(nodes, root, x, rows, reached, moving)
        for j in range(len(rows)):
            leaf = nodes[reached[j]].left
            weight = 1 / sizes[leaf]
            for k in range(width):
                sums[rows[j], k] += totals[leaf, k] * weight


@_kernel
def _select(parts: np.ndarray, part: int, room: np.ndarray) -> np.ndarray:
    count = np.uint64(0)
    for row in range(len(parts)):
        room[count] = row
        count += np.uint64(parts[row] == part)
    return room[:count]

"""The tree builder, for random forests and for honest forests of means or of slopes.

The caller chooses each tree's rows and may rewrite its leaves.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from plasmode.learners.trees.cuts import (
    MAX_LEVELS,
    Listing,
    Responses,
    best_cut,
    list_cuts,
    pack_responses,
    partition,
    summarise,
    total_cuts,
)
from plasmode.learners.trees.kernels import compiler
from plasmode.learners.trees.lanes import LANES
from plasmode.learners.trees.leaves import LEAF, NODE, Trees
from plasmode.learners.trees.ranks import Columns
from plasmode.learners.trees.slope_cuts import Guards, Spread, pack_pulls, veto_cuts

_BATCH_CELLS = 2**16
_NO_REGRESSOR = np.empty(0)

_kernel = compiler("cuts", "lanes", "leaves", "slope_cuts")


class Rule(NamedTuple):
    tries: np.ndarray
    """How many columns a node tries. Nodes take these counts in turn."""
    min_node_size: int
    """A node this small is a leaf."""
    share: float = 0.0
    """The least share that a child keeps of its parent's rows, or for slopes of t's variation."""
    voters: int = 2**31
    """A node with more rows chooses its cut on a sample of this many."""


class _Data(NamedTuple):
    codes: np.ndarray  # row, column
    y: np.ndarray
    t: np.ndarray
    copies: np.ndarray


class _Room(NamedTuple):
    rows: np.ndarray  # a tree's rows, each node's together
    spare: np.ndarray
    waiting: np.ndarray  # a stack of nodes, each with the start and end of its rows
    order: np.ndarray  # the columns, those to try first
    state: np.ndarray  # of the random numbers
    near: _Data  # one subtree's rows, together so that they stay in the processor's cache
    listing: Listing
    responses: Responses
    guards: Guards


def batch_sizes(trees: int, rows: int, multiple: int = 1) -> list[int]:
    """How many trees to grow at a time, which bounds the working memory."""
    step = max(_BATCH_CELLS // rows // multiple, 1) * multiple
    return [min(step, trees - done) for done in range(0, trees, step)]


def grow(
    columns: Columns,
    y: np.ndarray,
    counts: np.ndarray,
    rule: Rule,
    rng: np.random.Generator,
    t: np.ndarray = _NO_REGRESSOR,
) -> Trees:
    """One tree for each row of `counts`, which says how many copies of each data row it gets.

    The trees part rows by the mean of `y` or, given `t`, by the slope of `y` on it.
    """
    n, p = columns.by_row.shape
    tries = np.minimum(rule.tries, p, dtype=np.int64)
    rule = rule._replace(tries=tries, min_node_size=int(rule.min_node_size))
    few = rule.voters if n > rule.voters else 0
    near = _Data(np.empty((few, p), np.uint16), np.empty(few), t[:few].copy(), np.empty(few, int))
    room = _Room(
        rows=np.empty(n, np.uint32),
        spare=np.empty(n, np.uint32),
        waiting=np.empty((n + 1, 3), np.int64),
        order=np.arange(p, dtype=np.uint32),
        state=rng.integers(2**64, size=1, dtype=np.uint64),
        near=near,
        listing=Listing.empty(n),
        responses=Responses.empty(n),
        guards=Guards.empty(len(t)),
    )
    nodes, roots = np.empty(2 * np.count_nonzero(counts), NODE), np.empty(len(counts), np.uint32)
    used = _grow(columns, y, t, np.ascontiguousarray(counts, np.int64), rule, room, nodes, roots)
    nodes.resize(used, refcheck=False)
    return Trees(nodes, roots)


@_kernel
def _grow(
    columns: Columns,
    y: np.ndarray,
    t: np.ndarray,
    counts: np.ndarray,
    rule: Rule,
    room: _Room,
    nodes: np.ndarray,
    roots: np.ndarray,
) -> int:
    by_column, by_row = columns.by_column, columns.by_row
    rows, spare, waiting = room.rows, room.spare, room.waiting
    used, turn = 0, 0
    for tree in range(len(counts)):
        copies, drawn = counts[tree], 0
        for row in range(len(y)):
            rows[drawn] = row
            drawn += copies[row] > 0
        roots[tree], data, near_until = used, _Data(by_row, y, t, copies), 0
        waiting[0, 0], waiting[0, 1], waiting[0, 2] = used, 0, drawn
        used, depth = used + 1, 1
        while depth:
            depth -= 1
            index, start, end = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
            members, node = rows[start:end], nodes[index]
            mtry, turn = rule.tries[turn], turn + 1 if turn + 1 < len(rule.tries) else 0
            voters = members
            if start >= near_until:  # nodes come depth first, from the left
                data = _Data(by_row, y, t, copies)
                if len(members) > rule.voters:
                    voters = _sample(members, spare[: rule.voters], room.state)
                elif len(y) > rule.voters:
                    _move(members, data, room.near)
                    data, near_until = room.near, end
            while True:
                mean, chosen, cut = _choose(data, voters, mtry, rule, room)
                if chosen != LEAF or len(voters) == len(members):
                    break
                voters = members
            if chosen == LEAF:
                node.value, node.column, node.left = mean, LEAF, index
                continue

            codes = data.codes[:, chosen] if len(voters) == len(members) else by_column[chosen]
            on_left, below, above = partition(members, codes, cut, spare)
            node.value = below * MAX_LEVELS + above
            node.column, node.left, middle = chosen, used, start + on_left
            waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = used + 1, middle, end
            depth += 1
            waiting[depth, 0], waiting[depth, 1], waiting[depth, 2] = used, start, middle
            used, depth = used + 2, depth + 1
    _set_thresholds(nodes[:used], columns)
    return used


@_kernel
def _choose(
    data: _Data,
    rows: np.ndarray,
    mtry: int,
    rule: Rule,
    room: _Room,
) -> tuple[float, int, int]:
    """The rows' mean, the column to split or else `LEAF`, and the highest code that goes left."""
    order, listing, responses, guards = room.order, room.listing, room.responses, room.guards
    codes, y, t, copies = data
    size, mean, varies = summarise(rows, y, copies)
    if size <= rule.min_node_size or not varies:
        return mean, LEAF, 0
    least, spread = 1, Spread(0, 0, 0.0, 0.0, 0.0)
    if len(t):
        divisible, spread = pack_pulls(
            rows, y, t, copies, mean, rule.min_node_size, responses.packed, guards
        )
        if not divisible:
            return mean, LEAF, 0
    else:
        least = max(ceil(rule.share * size), 1)
        pack_responses(rows, y, copies, mean, responses.packed)

    for slot in range(mtry):  # Fisher-Yates
        other = np.uint32(slot + _random_below(len(order) - slot, room.state))
        order[slot], order[other] = order[other], order[slot]
    most, chosen, chosen_cut = np.float32(0), LEAF, 0
    for first in range(0, mtry, LANES):
        m, width = len(rows), min(mtry - first, LANES)
        count = list_cuts(codes, order[first : first + width], rows, listing)
        total_cuts(listing, m, width, count, responses)
        if len(t):
            total_cuts(listing, m, width, count, guards.sums)
            total_cuts(listing, m, width, count, guards.squares)
            veto_cuts(count, spread, rule.min_node_size, rule.share, guards, responses.totals)
        gain, lane, cut = best_cut(listing, m, width, count, responses.totals, size, least)
        if gain > most:
            most, chosen, chosen_cut = gain, order[first + lane], cut
    return mean, chosen, chosen_cut


@_kernel
def _move(rows: np.ndarray, data: _Data, to: _Data) -> None:
    """Copy the rows, and renumber them."""
    for j, row in enumerate(rows):
        source, target = data.codes[row], to.codes[j]
        for column in range(len(source)):
            target[column] = source[column]
        to.y[j], to.copies[j], rows[j] = data.y[row], data.copies[row], j
        if len(data.t):
            to.t[j] = data.t[row]


@_kernel
def _sample(rows: np.ndarray, into: np.ndarray, state: np.ndarray) -> np.ndarray:
    """A random row from each of equal stretches, as a fixed stride could follow a pattern."""
    stretch = len(rows) / len(into)
    for j in range(len(into)):
        start, end = int(j * stretch), int((j + 1) * stretch)
        into[j] = rows[np.uint32(start + _random_below(end - start, state))]
    return into


@_kernel
def _random_below(limit: int, state: np.ndarray) -> np.int64:
    """By SplitMix64."""
    state[0] = counter = state[0] + np.uint64(0x9E3779B97F4A7C15)
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(33)) * limit >> 31


@_kernel
def _set_thresholds(nodes: np.ndarray, columns: Columns) -> None:
    """From the two codes beside each split's gap to the value midway between them.

    This is left until last, when the look-ups can wait for memory together.
    """
    for node in nodes:
        if node.column != LEAF:
            below, above = divmod(np.int64(node.value), MAX_LEVELS)
            low, high = columns.highest[node.column, below], columns.lowest[node.column, above]
            middle = low / 2 + high / 2
            node.value = middle if middle < high else low  # between adjacent floats it can round up

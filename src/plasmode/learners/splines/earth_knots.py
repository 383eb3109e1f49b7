"""What each hinge would add to a least-squares fit, kept up to date as the model grows.

A *parent* is a term that a new factor may multiply. Its *candidates* are parent x max(0, x - knot).
Each column's candidates lie side by side, and the last has its knot at the column's minimum, so it
is the linear one. A candidate is never formed: one walk down a sorted column gives the inner
products of all of its candidates with a vector, and a new term costs one such walk.
"""

from math import log, log2

import numpy as np
from numba import njit

# A candidate is aliased if the model leaves less than this share of its sum of squares.
ALIASED = 1e-9
# Bounds the memory. It widens the spacing only from about 9,000 rows.
MOST_KNOTS = 1000
# Rows of a parent's table. The last three describe the part that the model leaves unexplained.
KNOT, NEGLIGIBLE, SQUARES, WITH_LINEAR, WITH_TARGET = range(5)

# No fused multiply-add: it would lengthen the chain of dependent steps in a running sum.
kernel = njit(cache=True, error_model="numpy")


class SortedColumns:
    """Columns whose minimum is 0, one to a row, each from its largest value down."""

    def __init__(self, columns: np.ndarray) -> None:
        self.order = np.argsort(-columns, axis=1).astype(np.uint32)
        self.values = np.take_along_axis(columns, self.order, axis=1)
        self.gaps = self.values[:, :-1] - self.values[:, 1:]


class Parent:
    """`column` is the one that the term already uses, or -1 for the constant."""

    def __init__(self, values: np.ndarray, column: int, x: SortedColumns, y: np.ndarray) -> None:
        self.values, self.column, self.x, self.met = values, column, x, 0
        columns, rows = len(x.order), int(np.count_nonzero(values))
        # Friedman (1991), equations 43 and 45: a run of like-signed errors should not win a knot.
        spacing = max(int((2.9702 + log(columns * rows)) / 1.7329), rows // MOST_KNOTS + 1)
        margin = int(7.32193 + log2(columns)) * (1 if column < 0 else 3)
        self.starts, self.places, self.table = _list_candidates(
            x.order, x.values, values, y, column, rows, spacing, margin
        )

    def best(self, basis: np.ndarray, effects: np.ndarray) -> tuple[float, int, float]:
        """The largest fall in the residual sum of squares, with its column and knot.

        `basis` holds the model's orthonormal terms, and `effects` their products with the target.
        """
        new, self.met = slice(self.met, None), len(basis)
        candidates = self.starts, self.places, self.table
        _project_out(self.x.order, self.x.gaps, self.values, basis[new], effects[new], *candidates)
        return _best_pair(self.starts, self.table)


@kernel
def _list_candidates(
    order: np.ndarray,
    values: np.ndarray,
    parent: np.ndarray,
    y: np.ndarray,
    used: int,
    rows: int,
    spacing: int,
    margin: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each column's candidates start, the last sorted row above each knot, and the table."""
    columns, n = order.shape
    starts = np.zeros(columns + 1, np.int64)
    places = np.empty(columns * (rows // spacing + 2), np.uint32)
    table = np.empty((5, len(places)))
    count = 0
    for j in range(columns):
        bottom = n - 1
        while parent[order[j, bottom]] == 0:
            bottom -= 1
        # The knots are centred between the margins.
        due = margin + (rows - 1 - 2 * margin) % spacing // 2
        seen, last_knot = 0, np.inf
        mass, moment, squares, pull, with_target = 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(n - 1 if j != used and values[j, 0] > 0 else 0):
            weight, knot = parent[order[j, i]], values[j, i + 1]
            gap = values[j, i] - knot
            seen += weight > 0
            mass += weight * weight
            pull += weight * y[order[j, i]]
            squares += gap * (2 * moment + gap * mass)
            moment += gap * mass
            with_target += gap * pull
            wanted = knot == 0
            if seen == due and parent[order[j, i + 1]] > 0 and due < rows - margin:
                due += spacing
                wanted |= values[j, bottom] < knot < last_knot and squares > 0
            if wanted:
                places[count], last_knot = i, knot
                table[KNOT, count], table[NEGLIGIBLE, count] = knot, ALIASED * squares
                table[SQUARES, count], table[WITH_TARGET, count] = squares, with_target
                table[WITH_LINEAR, count] = squares + knot * moment
                count += 1
                if knot == 0:
                    break
        starts[j + 1] = count
    return starts, places, table


@kernel
def _project_out(
    order: np.ndarray,
    gaps: np.ndarray,
    parent: np.ndarray,
    basis: np.ndarray,
    effects: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    table: np.ndarray,
) -> None:
    """Take orthonormal vectors out of every candidate, two to a walk."""
    n = len(parent)
    weighted, inner = np.empty((n, 2)), np.empty((n, 2))
    for first in range(0, len(basis), 2):
        second = min(first + 1, len(basis) - 1)
        for i in range(n):
            weighted[i, 0] = parent[i] * basis[first, i]
            weighted[i, 1] = parent[i] * basis[second, i] * (second - first)
        effect_a, effect_b = effects[first], effects[second]
        for j in range(len(order)):
            start, stop = starts[j], starts[j + 1]
            if start == stop:
                continue
            sum_a, sum_b, linear_a, linear_b = 0.0, 0.0, 0.0, 0.0
            for i in range(places[stop - 1] + 1):
                row, gap = order[j, i], gaps[j, i]
                sum_a += weighted[row, 0]
                sum_b += weighted[row, 1]
                linear_a += gap * sum_a
                linear_b += gap * sum_b
                inner[i, 0], inner[i, 1] = linear_a, linear_b
            place, squares = places[start:stop], table[SQUARES, start:stop]
            with_linear, with_target = (
                table[WITH_LINEAR, start:stop],
                table[WITH_TARGET, start:stop],
            )
            for k in range(len(place)):
                a, b = inner[place[k], 0], inner[place[k], 1]
                squares[k] -= a * a + b * b
                with_linear[k] -= a * linear_a + b * linear_b
                with_target[k] -= a * effect_a + b * effect_b


@kernel
def _best_pair(starts: np.ndarray, table: np.ndarray) -> tuple[float, int, float]:
    """Given their parent, a hinge and its mirror span the same as the hinge and the linear term."""
    best, best_column, best_knot = 0.0, -1, 0.0
    for j in range(len(starts) - 1):
        linear = starts[j + 1] - 1
        if linear < starts[j]:
            continue
        is_new = table[SQUARES, linear] > table[NEGLIGIBLE, linear]
        inverse = 1 / table[SQUARES, linear] if is_new else 0.0
        slope = table[WITH_TARGET, linear] * inverse
        extra, knot = 0.0, 0.0
        for k in range(starts[j], linear):
            left = table[SQUARES, k] - table[WITH_LINEAR, k] ** 2 * inverse
            pull = table[WITH_TARGET, k] - table[WITH_LINEAR, k] * slope
            if pull * pull > extra * left and left > table[NEGLIGIBLE, k]:
                extra, knot = pull * pull / left, table[KNOT, k]
        gain = slope * table[WITH_TARGET, linear] + extra
        # Of equal gains the first wins, whatever the rounding.
        if gain > best * (1 + 1e-9):
            best, best_column, best_knot = gain, j, knot
    return best, best_column, best_knot

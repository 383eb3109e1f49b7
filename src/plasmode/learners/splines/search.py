"""Stepwise addition and deletion of linear splines and their two-way products.

A *factor* is max(column, floor): the column itself if the floor is -inf, otherwise a hinge. Factors
are numbered by their place in the table `floors`, whose rows are columns and start with -inf.
Column 0 is all ones, so factor 0 is the constant. A *term* is the product of two factors.

Models are hierarchical: a term needs its two *parents*, got by lowering either factor from hinge
to column or from column to constant. So a model's span does not depend on the columns' origins.
"""

import numpy as np

from plasmode.learners.splines.refit import CONVERGED, ZERO, inner_products, kernel, refit

# A candidate is aliased if the model leaves less than this share of its variance unexplained.
ALIASED = 1e-6
# Addition ends at a perfect fit: this deviance, or this share of the sum of squares.
SEPARATED = 0.5
EXACT = 1e-14
# After STALLED terms that do not pay, only linear terms and clear gains are added, and after
# PATIENCE, none. Linear terms that are useless alone open the way to U-shapes and pure products.
STALLED = 12
PATIENCE = 32
# A logistic candidate is scored in full only if its rough score reaches this share of the best.
PROMISING = 0.6


@kernel
def search(
    x: np.ndarray,
    y: np.ndarray,
    floors: np.ndarray,
    binary: bool,
    max_terms: int,
    products: bool,
    min_gain: float,
    worthwhile: float,
    start: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The terms tried, then the coefficients and deviance of the best model of each size.

    `x` has a row per column. Row k of the coefficients is the model with k + 1 terms.
    A term pays if it adds `worthwhile` to twice the log-likelihood. The terms in `start`, each
    after its parents and with its higher factor first, are added before any others.
    """
    n, width = len(y), floors.shape[1]
    # A row of `terms` or `candidates` is two factors, then the places of the two parents.
    terms = np.zeros((max_terms, 4), np.int64)
    candidates = np.zeros((len(x) + max_terms * (width + max_terms), 4), np.int64)
    cross = np.empty((len(candidates), max_terms))
    spread = np.zeros((len(candidates), 3))
    basis, work = np.empty((max_terms, n)), np.empty((4, n))
    gram, root = np.zeros((max_terms, max_terms)), np.zeros((max_terms, max_terms))
    models, deviances = np.zeros((max_terms, max_terms)), np.zeros(max_terms)
    beta, active = np.zeros(max_terms), np.arange(max_terms)
    size, count, given = ZERO, ZERO, ZERO
    record, record_size = np.inf, size
    while True:
        first, second = terms[size, 0], terms[size, 1]
        _evaluate(x, floors, first, second, basis[size])
        deviance = refit(basis, active[: size + 1], size, y, binary, beta, gram, root, work)
        if size and deviances[size - 1] - deviance < min_gain * deviances[0] - CONVERGED * binary:
            break
        deviances[size] = deviance
        size += 1
        for j in range(size):
            models[size - 1, j] = beta[j]
        if size == max_terms or deviance <= (SEPARATED if binary else EXACT * deviances[0]):
            break
        criterion = (deviance if binary else n * np.log(deviance)) + worthwhile * size
        if criterion < record:
            record, record_size = criterion, size
        elif size - record_size >= PATIENCE:
            break
        count = _propose(terms[:size], floors, products, candidates, count)
        noise = 1.0 if binary else deviance / n
        bar = 2 * worthwhile * noise if size - record_size >= STALLED else 0.0
        pool, model = candidates[:count], active[:size]
        best = -1
        while best < 0 and given < len(start):
            c = _place(start[given], pool)
            given, record = given + 1, np.inf
            # Scored alone, to learn whether it is aliased on these rows.
            alone = pool[c : c + 1], basis, model, root, work, binary, cross[c:], spread[c:]
            if c < count and _best_candidate(x, floors, *alone, 0.0) == 0:
                best = c
        if best < 0:
            best = _best_candidate(
                x, floors, pool, basis, model, root, work, binary, cross, spread, bar
            )
        if best < 0:
            break
        spread[best, 0] = -1.0
        for k in range(4):
            terms[size, k] = candidates[best, k]

    for j in range(size):
        beta[j] = models[size - 1, j]
    refit(basis, active[:size], size, y, binary, beta, gram, root, work)
    for left in range(size - 1, 1, -1):
        _delete_weakest(terms, active[: left + 1], root, beta)
        deviance = refit(basis, active[:left], left, y, binary, beta, gram, root, work)
        if deviance < deviances[left - 1]:
            deviances[left - 1] = deviance
            for j in range(size):
                models[left - 1, j] = 0.0
            for j in range(left):
                models[left - 1, active[j]] = beta[j]
    return terms[:size, :2], models[:size, :size], deviances[:size]


@kernel
def _place(term: np.ndarray, candidates: np.ndarray) -> int:
    for c in range(len(candidates)):
        a, b = candidates[c, 0], candidates[c, 1]
        if max(a, b) == term[0] and min(a, b) == term[1]:
            return c
    return len(candidates)


@kernel
def _evaluate(x: np.ndarray, floors: np.ndarray, first: int, second: int, out: np.ndarray) -> None:
    width = floors.shape[1]
    a, b = first // width, second // width
    a_floor, b_floor = floors[a, first - a * width], floors[b, second - b * width]
    for i in range(len(out)):
        u, v = x[a, i], x[b, i]
        out[i] = (u if u > a_floor else a_floor) * (v if v > b_floor else b_floor)


@kernel
def _propose(
    terms: np.ndarray, floors: np.ndarray, products: bool, candidates: np.ndarray, count: int
) -> int:
    """Append the terms whose last missing parent was the newest term. Returns the new count."""
    width, newest = floors.shape[1], len(terms) - 1
    first, second = terms[newest, 0], terms[newest, 1]
    if second == 0 and first % width == 0:
        stop, stride = (first + width, 1) if first else (floors.size, width)
        for factor in range(first + stride, stop, stride):
            if floors[factor // width, factor % width] < np.inf:
                candidates[count, 0], candidates[count, 2] = factor, newest
                count += 1
    for kept, lowered in ((first, second), (second, first)):
        for main in range(1, newest):
            raised = terms[main, 0]
            if not products or not kept or terms[main, 1] or raised // width == kept // width:
                continue
            if (raised - raised % width if raised % width else 0) != lowered:
                continue
            below = kept - kept % width if kept % width else 0
            for other in range(newest):
                a, b = terms[other, 0], terms[other, 1]
                if (a == raised and b == below) or (a == below and b == raised):
                    candidates[count, 0], candidates[count, 1] = raised, kept
                    candidates[count, 2], candidates[count, 3] = newest, other
                    count += 1
    return count


@kernel
def _best_candidate(
    x: np.ndarray,
    floors: np.ndarray,
    candidates: np.ndarray,
    basis: np.ndarray,
    active: np.ndarray,
    root: np.ndarray,
    work: np.ndarray,
    binary: bool,
    cross: np.ndarray,
    spread: np.ndarray,
    bar: float,
) -> int:
    """The candidate with the largest score statistic, or -1. Hinges and products must pass `bar`.

    A row of `spread` remembers how many terms the candidate has met (-1 once it is out of the
    running), the share of its variance that they leave, and that variance.
    """
    size, width = len(active), floors.shape[1]
    residual, weight, column = work[0], work[1], work[2]
    best, best_score = -1, 0.0
    for c in range(len(candidates) - 1, -1, -1):
        met = int(spread[c, 0])
        if met < 0:
            continue
        a, b = candidates[c, 0] // width, candidates[c, 1] // width
        a_floor = floors[a, candidates[c, 0] - a * width]
        b_floor = floors[b, candidates[c, 1] - b * width]
        slope, total, squares = 0.0, 0.0, 0.0
        for i in range(len(column)):
            u, v = x[a, i], x[b, i]
            value = (u if u > a_floor else a_floor) * (v if v > b_floor else b_floor)
            weighted = value * weight[i]
            slope += value * residual[i]
            total += weighted
            squares += weighted * value
            column[i] = weighted
        variance = squares - (total * root[0, 0]) ** 2
        to_beat = max(best_score, bar) if candidates[c, 2] else best_score
        if binary and met:
            # The weights have moved, so the remembered share is only a guide.
            if slope * slope < PROMISING * to_beat * spread[c, 1] * variance:
                continue
            met = 0
        left = spread[c, 1] * variance if met else squares
        inner_products(column, basis, active, met, size, cross[c])
        for j in range(met, size):
            along = 0.0
            for k in range(j + 1):
                along += root[j, k] * cross[c, k]
            left -= along * along
        if left <= ALIASED * variance or left <= 1e-12 * squares:
            spread[c, 0] = -1.0
            continue
        spread[c, 0], spread[c, 1] = size, left / variance
        if slope * slope > to_beat * left * (1 + 1e-9):
            best, best_score = c, slope * slope / left
    return best


@kernel
def _delete_weakest(
    terms: np.ndarray, active: np.ndarray, root: np.ndarray, beta: np.ndarray
) -> None:
    """Drop the childless term with the least Wald statistic, and let the others make up for it."""
    size = len(active)
    needed = np.zeros(len(terms))
    for term in active:
        needed[terms[term, 2]] = needed[terms[term, 3]] = 1.0
    weakest, least, shift = size - 1, np.inf, 0.0
    for j in range(1, size):
        if not needed[active[j]]:
            variance = 0.0
            for k in range(j, size):
                variance += root[k, j] ** 2
            if beta[j] ** 2 < least * variance:
                weakest, least, shift = j, beta[j] ** 2 / variance, beta[j] / variance
    for k in range(weakest, size):
        amount = shift * root[k, weakest]
        for j in range(k + 1):
            beta[j] -= amount * root[k, j]
    for j in range(weakest, size - 1):
        active[j], beta[j] = active[j + 1], beta[j + 1]

"""The linear or logistic fit at each step of the stepwise search for splines."""

from typing import cast

import numpy as np
from numba import njit

# A penalty on squared logits, too small to matter unless the classes are separated.
STABILISER = 1e-6
# Logistic fits end when a Newton step would lower the deviance by less than this.
CONVERGED = 0.02
MAX_NEWTON_STEPS = 40
# Given a literal 0, numba would compile a second copy of the kernel that receives it.
ZERO = cast(int, np.int64(0))

kernel = njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz", "arcp"})


@kernel
def refit(
    basis: np.ndarray,
    active: np.ndarray,
    known: int,
    y: np.ndarray,
    binary: bool,
    beta: np.ndarray,
    gram: np.ndarray,
    root: np.ndarray,
    work: np.ndarray,
) -> float:
    """Newton's method from `beta`. Returns the deviance.

    Leaves residuals and weights in `work`, and the inverse of the information's Cholesky factor in
    `root`. Least squares reuses the entries of `gram` for the first `known` terms.
    """
    size = len(active)
    residual, weight, column = work[0], work[1], work[2]
    inner, step = np.zeros(size), np.zeros(size)
    deviance = _deviance(basis, active, y, binary, beta, work)
    if binary and not deviance < 1.4 * len(y):  # A worse start than even odds for everyone.
        for j in range(size):
            beta[j] = 0.0
        deviance = _deviance(basis, active, y, binary, beta, work)
    for _ in range(MAX_NEWTON_STEPS):
        for j in range(0 if binary else known, size):
            term = active[j]
            for i in range(len(y)):
                column[i] = weight[i] * basis[term, i]
            inner_products(column, basis, active, ZERO, j + 1, inner)
            for k in range(j + 1):
                gram[term, active[k]] = inner[k]
        _invert_cholesky(gram, active, root, 0 if binary or known == size else known, inner)
        inner_products(residual, basis, active, ZERO, size, inner)
        expected = 0.0
        for j in range(size):
            along, step[j] = 0.0, 0.0
            for k in range(j + 1):
                along += root[j, k] * inner[k]
            for k in range(j + 1):
                step[k] += along * root[j, k]
            expected += along * along
        ceiling, stride = deviance + CONVERGED, 1.0
        for j in range(size):
            beta[j] += step[j]
        deviance = _deviance(basis, active, y, binary, beta, work)
        while binary and deviance > ceiling and stride > 1e-9:
            stride /= 2
            for j in range(size):
                beta[j] -= stride * step[j]
            deviance = _deviance(basis, active, y, binary, beta, work)
        if not binary or expected < CONVERGED:
            break
    return deviance


@kernel
def inner_products(
    vector: np.ndarray, basis: np.ndarray, rows: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    """Four at a time, because loading the vector costs as much as using it."""
    while start + 1 < stop:
        j1, j2, j3 = start + 1, min(start + 2, stop - 1), min(start + 3, stop - 1)
        a, b, c, d = rows[start], rows[j1], rows[j2], rows[j3]
        sum_a, sum_b, sum_c, sum_d = 0.0, 0.0, 0.0, 0.0
        for i in range(len(vector)):
            sum_a += vector[i] * basis[a, i]
            sum_b += vector[i] * basis[b, i]
            sum_c += vector[i] * basis[c, i]
            sum_d += vector[i] * basis[d, i]
        out[start], out[j1], out[j2], out[j3] = sum_a, sum_b, sum_c, sum_d
        start += 4
    if start < stop:
        a, sum_a = rows[start], 0.0
        for i in range(len(vector)):
            sum_a += vector[i] * basis[a, i]
        out[start] = sum_a


@kernel
def _invert_cholesky(
    gram: np.ndarray, active: np.ndarray, root: np.ndarray, start: int, row: np.ndarray
) -> None:
    for j in range(start, len(active)):
        for k in range(j + 1):
            row[k], root[j, k] = gram[active[j], active[k]], 0.0
        left = row[j]
        for k in range(j):
            along = 0.0
            for m in range(k + 1):
                along += root[k, m] * row[m]
            for m in range(k + 1):
                root[j, m] -= along * root[k, m]
            left -= along * along
        root[j, j] = 1.0
        scale = 1 / np.sqrt(max(left, 1e-14 * row[j]))
        for k in range(j + 1):
            root[j, k] *= scale


@kernel
def _deviance(
    basis: np.ndarray,
    active: np.ndarray,
    y: np.ndarray,
    binary: bool,
    beta: np.ndarray,
    work: np.ndarray,
) -> float:
    residual, weight, linear = work[0], work[1], work[3]
    for i in range(len(y)):
        linear[i] = beta[0]
    for j in range(1, len(active)):
        term, slope = active[j], beta[j]
        for i in range(len(y)):
            linear[i] += slope * basis[term, i]
    deviance = 0.0
    if not binary:
        for i in range(len(y)):
            residual[i], weight[i] = y[i] - linear[i], 1.0
            deviance += residual[i] ** 2
        return deviance
    for i in range(len(y)):
        logit = linear[i]
        odds = _decay(abs(logit))
        likelier = 1 / (1 + odds)
        residual[i] = y[i] - (likelier if logit > 0 else 1 - likelier) - STABILISER * logit
        weight[i] = odds * likelier * likelier + STABILISER
        deviance += abs(logit) + (1 - 2 * y[i] + STABILISER * logit) * logit
        linear[i] = likelier
    # One logarithm serves a block: each factor is at least a half, so the product cannot underflow.
    for start in range(0, len(y), 1000):
        block, product = linear[start : start + 1000], 1.0
        for i in range(len(block)):
            product *= block[i]
        deviance -= 2 * np.log(product)
    return deviance


@kernel
def _decay(distance: float) -> float:
    """exp(-distance) to within 1e-11. Unlike a call to exp, this lets the loop be vectorised."""
    t = (distance if distance < 40 else 40.0) / 256
    return (1 - t * (1 - t / 2 * (1 - t / 3 * (1 - t / 4 * (1 - t / 5 * (1 - t / 6)))))) ** 256

"""The compiled steps along the lasso's path.

Coordinate descent crawls when columns are highly correlated. The active-set steps do not: each
fit keeps an upper Cholesky factor of the curvature over the first `count` of its `members`, and
updates it as columns enter and leave.
"""

import numpy as np
from numba import njit

MAX_SWEEPS = 10_000
# The members determine a column if they leave less than this share of its variance.
ALIAS_TOLERANCE = 1e-10


@njit(cache=True)
def extrapolate(coefficients: np.ndarray, earlier: np.ndarray, reach: float) -> None:
    """Continue the path in a straight line; a slope stops at zero."""
    for fit in range(len(coefficients)):
        for j in range(coefficients.shape[1]):
            now = coefficients[fit, j]
            ahead = now + reach * (now - earlier[fit, j])
            coefficients[fit, j] = ahead if j == 0 or ahead * now > 0 else 0.0
            earlier[fit, j] = now


@njit(cache=True, error_model="numpy")
def sweep_out_intercept(curvatures: np.ndarray) -> None:
    """Centre the slopes' block, and leave the columns' weighted means beside the total weight."""
    for fit in range(len(curvatures)):
        curvature = curvatures[fit]
        for j in range(1, len(curvature)):
            curvature[j, 0] /= curvature[0, 0]
            mean = curvature[j, 0]
            for k in range(1, len(curvature)):
                curvature[j, k] -= mean * curvature[0, k]


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def descend(
    curvatures: np.ndarray,
    gradients: np.ndarray,
    coefficients: np.ndarray,
    costs: np.ndarray,
    penalty: float,
    tolerance: float,
    factors: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Minimise each fit's penalised quadratic in place. Returns the largest squared step length.

    Unless the factors are empty, each sweep starts from the best slopes with the present signs.
    """
    fits, size = coefficients.shape
    start, start_gradient, inverse = np.empty(size), np.empty(size), np.empty(size)
    longest = 0.0
    for fit in range(fits):
        curvature, gradient, beta = curvatures[fit], gradients[fit], coefficients[fit]
        level_gradient = gradient[0]
        for j in range(1, size):
            gradient[j] -= curvature[j, 0] * level_gradient
            start[j], start_gradient[j] = beta[j], gradient[j]
            inverse[j] = 1 / curvature[j, j] if curvature[j, j] > 0 else 0.0
        for _ in range(MAX_SWEEPS):
            if factors.size:
                prices = penalty * costs[fit]
                counts[fit] = _solve_support(
                    curvature, gradient, beta, prices, factors[fit], members[fit], counts[fit]
                )
            largest = 0.0
            for j in range(1, size):
                pull = gradient[j] + curvature[j, j] * beta[j]
                excess = abs(pull) - penalty * costs[fit, j]
                new = np.copysign(excess, pull) * inverse[j] if excess > 0 else 0.0
                change = new - beta[j]
                if change != 0:
                    beta[j] = new
                    largest = max(largest, curvature[j, j] * change * change)
                    for k in range(size):
                        gradient[k] -= change * curvature[j, k]
            if largest <= tolerance:
                break
        beta[0] += level_gradient / curvature[0, 0]
        length = level_gradient**2 / curvature[0, 0]
        for j in range(1, size):
            beta[0] -= curvature[j, 0] * (beta[j] - start[j])
            length += (beta[j] - start[j]) * (start_gradient[j] - gradient[j])
        longest = max(longest, length)
    return longest


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def refit(
    curvatures: np.ndarray,
    gradients: np.ndarray,
    coefficients: np.ndarray,
    factors: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Move each fit to its unpenalised quadratic's minimum over its members, in place."""
    for fit in range(len(coefficients)):
        curvature, gradient, beta = curvatures[fit], gradients[fit], coefficients[fit]
        member, step = members[fit], np.empty(counts[fit])
        for k in range(len(step)):
            step[k] = gradient[member[k]] - curvature[member[k], 0] * gradient[0]
        _forward(factors[fit], step, len(step))
        _backward(factors[fit], step, len(step))
        beta[0] += gradient[0] / curvature[0, 0]
        for k in range(len(step)):
            beta[member[k]] += step[k]
            beta[0] -= curvature[member[k], 0] * step[k]


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _solve_support(
    curvature: np.ndarray,
    gradient: np.ndarray,
    beta: np.ndarray,
    prices: np.ndarray,
    factor: np.ndarray,
    member: np.ndarray,
    count: int,
) -> int:
    """Newton steps in the slopes that are not zero; one that reaches zero stays there.

    Returns the new count of members.
    """
    start, step = beta.copy(), np.empty(len(member))
    count = _match_support(curvature, beta, prices, factor, member, count)
    remaining = 1.0
    while remaining > 0:
        for k in range(count):
            j = member[k]
            step[k] = remaining * (gradient[j] - np.copysign(prices[j], beta[j]))
        _forward(factor, step, count)
        _backward(factor, step, count)
        remaining *= 1 - _move(beta, member, step, count, 1.0)
        count = _remove_zeros(beta, factor, member, count)
    for j in range(1, len(beta)):
        change = beta[j] - start[j]
        if change != 0:
            for k in range(len(beta)):
                gradient[k] -= change * curvature[j, k]
    return count


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _match_support(
    curvature: np.ndarray,
    beta: np.ndarray,
    prices: np.ndarray,
    factor: np.ndarray,
    member: np.ndarray,
    count: int,
) -> int:
    """Make the members the slopes that are not zero. Returns their count."""
    count = _remove_zeros(beta, factor, member, count)
    inside, column = np.zeros(len(beta), dtype=np.bool_), np.empty(len(member))
    for k in range(count):
        inside[member[k]] = True
    for j in range(1, len(beta)):
        while beta[j] != 0 and not inside[j]:
            member[count] = j
            for k in range(count):
                column[k] = curvature[j, member[k]]
            left = curvature[j, j] - _forward(factor, column, count)
            if left > ALIAS_TOLERANCE * curvature[j, j] and count + 1 < len(member):
                for k in range(count):
                    factor[k, count] = column[k]
                factor[count, count], inside[j] = np.sqrt(left), True
                count += 1
                break
            # The members determine this column. Trading it against them leaves the fit as it is,
            # so trade in the direction that lowers the penalty, until one of them is zero.
            _backward(factor, column, count)
            column[count], rise = -1.0, 0.0
            for k in range(count + 1):
                rise += column[k] * np.copysign(prices[member[k]], beta[member[k]])
            for k in range(count + 1):
                column[k] *= -1.0 if rise > 0 else 1.0
            _move(beta, member, column, count + 1, np.inf)
            count = _remove_zeros(beta, factor, member, count)
    return count


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _move(beta: np.ndarray, member: np.ndarray, step: np.ndarray, count: int, most: float) -> float:
    """Take up to `most` times the step, stopping where a slope reaches zero. Returns how many."""
    first = -1
    for k in range(count):
        reach = -beta[member[k]] / step[k]
        if 0 < reach < most:
            most, first = reach, k
    for k in range(count):
        moved = beta[member[k]] + most * step[k]
        beta[member[k]] = moved if k != first and moved * beta[member[k]] > 0 else 0.0
    return most


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _forward(factor: np.ndarray, vector: np.ndarray, count: int) -> float:
    """Solve with the factor's transpose, in place. Returns the solution's squared length."""
    length = 0.0
    for k in range(count):
        vector[k] = value = vector[k] / factor[k, k]
        length += value * value
        row, later = factor[k, k + 1 : count], vector[k + 1 : count]
        for i in range(len(row)):
            later[i] -= value * row[i]
    return length


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _backward(factor: np.ndarray, vector: np.ndarray, count: int) -> None:
    for k in range(count - 1, -1, -1):
        row, later, known = factor[k, k + 1 : count], vector[k + 1 : count], 0.0
        for i in range(len(row)):
            known += row[i] * later[i]
        vector[k] = (vector[k] - known) / factor[k, k]


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _remove_zeros(beta: np.ndarray, factor: np.ndarray, member: np.ndarray, count: int) -> int:
    """Delete their columns, and rotate the factor's rows until it is triangular again."""
    for place in range(count - 1, -1, -1):
        if beta[member[place]] != 0:
            continue
        count -= 1
        for k in range(count + 1):
            row = factor[k, max(place, k - 1) : count + 1]
            for i in range(len(row) - 1):
                row[i] = row[i + 1]
        for k in range(place, count):
            member[k] = member[k + 1]
            upper, lower = factor[k, k:count], factor[k + 1, k:count]
            length = np.hypot(upper[0], lower[0])
            cosine, sine = upper[0] / length, lower[0] / length
            for i in range(len(upper)):
                above, below = upper[i], lower[i]
                upper[i], lower[i] = cosine * above + sine * below, cosine * below - sine * above
    return count

"""Least squares with the minimax concave penalty, along a path of penalties."""

import numpy as np
from numba import njit

CONCAVITY = 3.0
PENALTY_COUNT, DECADES = 100, 3
TOLERANCE = 1e-11  # of the target's mean square
MAX_SWEEPS = 10_000


def mcp_path(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A row of slopes for each falling penalty. Nothing is centred or scaled."""
    gradient = x.T @ y / len(y)
    penalties = np.abs(gradient).max() * np.logspace(0, -DECADES, PENALTY_COUNT)
    return _follow(x.T @ x / len(y), gradient, penalties, TOLERANCE * (y @ y) / len(y))


@njit(cache=True, error_model="numpy")
def _follow(
    gram: np.ndarray, gradient: np.ndarray, penalties: np.ndarray, tolerance: float
) -> np.ndarray:
    path, beta = np.empty((len(penalties), len(gram))), np.zeros(len(gram))
    for step, penalty in enumerate(penalties):
        for _ in range(MAX_SWEEPS):
            largest = 0.0
            for j in range(len(gram)):
                change = _downhill(beta[j], gradient[j], gram[j, j], penalty) - beta[j]
                if change != 0:
                    beta[j] += change
                    largest = max(largest, gram[j, j] * change * change)
                    for k in range(len(gram)):
                        gradient[k] -= change * gram[j, k]
            if largest <= tolerance:
                break
        for j in range(len(gram)):
            path[step, j] = beta[j]
    return path


@njit(cache=True, error_model="numpy")
def _downhill(slope: float, gradient: float, curvature: float, penalty: float) -> float:
    """The nearest local minimum below one slope. There can be two, if the penalty bends most."""
    pull, flat = gradient + curvature * slope, CONCAVITY * penalty
    bend = curvature - 1 / CONCAVITY
    if bend <= 0:
        size = min(abs(slope), flat) if slope * pull > 0 else 0.0
        return pull / curvature if abs(pull) > penalty + bend * size else 0.0
    if abs(pull) >= curvature * flat:
        return pull / curvature
    return np.copysign(max(abs(pull) - penalty, 0.0), pull) / bend

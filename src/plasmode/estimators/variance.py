"""The sampling variance of a mean of scores, with or without clusters."""

import numpy as np

from plasmode.errors import EstimationError


def standard_error(
    influence: np.ndarray, clusters: np.ndarray | None, ddof: int = 1
) -> tuple[float, int | None]:
    """The SE of the mean of `influence`, and the degrees of freedom of its interval."""
    variance = variance_per_row(influence, clusters, ddof) / len(influence)
    return float(np.sqrt(variance)), degrees_of_freedom(clusters)


def variance_per_row(influence: np.ndarray, clusters: np.ndarray | None, ddof: int) -> float:
    if clusters is None:
        return float(influence.var(ddof=ddof))
    left = 1 - np.bincount(clusters) / len(clusters)
    count = np.count_nonzero(left < 1)
    if count < 2:
        raise EstimationError("a variance needs two clusters, and these rows have one")
    # The jackknife: a large cluster pulls the mean towards itself, and so hides its own residual.
    totals = np.bincount(clusters, influence - influence.mean()) / left
    return float((count - 1) / count * (totals @ totals) / len(influence))


def degrees_of_freedom(clusters: np.ndarray | None) -> int | None:
    """One less than the number of equal clusters that these are worth."""
    if clusters is None:
        return None
    sizes = np.bincount(clusters)
    return max(1, round(len(clusters) ** 2 / float(sizes @ sizes)) - 1)

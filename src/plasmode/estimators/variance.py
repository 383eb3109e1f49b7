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
    count = np.count_nonzero(np.bincount(clusters))
    if count < 2:
        raise EstimationError("a variance needs two clusters, and these rows have one")
    totals = np.bincount(clusters, influence - influence.mean())
    return float(count / (count - 1) * (totals @ totals) / len(influence))


def degrees_of_freedom(clusters: np.ndarray | None) -> int | None:
    """Clusters can be few enough for a normal interval to be too short."""
    return None if clusters is None else int(np.count_nonzero(np.bincount(clusters))) - 1

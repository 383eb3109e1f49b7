"""Which of the cohort's rows a replicate takes."""

import numpy as np


def pick(size: int, count: int, replace: bool, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(size, size=count) if replace else rng.permutation(size)[:count]


def pick_by_arm(
    treatment: np.ndarray, counts: tuple[int, int], replace: bool, rng: np.random.Generator
) -> np.ndarray:
    """So many untreated and so many treated rows, shuffled."""
    arms = (np.flatnonzero(treatment == arm) for arm in (0, 1))
    picked = [rows[pick(len(rows), n, replace, rng)] for rows, n in zip(arms, counts, strict=True)]
    return rng.permutation(np.concatenate(picked))


def pick_clusters(
    clusters: np.ndarray, count: int, replace: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Every row of so many clusters, and for each row which pick it came with."""
    sizes = np.bincount(clusters)
    chosen = pick(len(sizes), count, replace, rng)
    picks = np.repeat(np.arange(count), sizes[chosen])
    offsets = sizes.cumsum()[chosen] - sizes[chosen].cumsum()
    return np.argsort(clusters, kind="stable")[np.arange(len(picks)) + offsets[picks]], picks

"""Backward deletion from a least-squares fit, on its QR factors alone."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular


def deletions(
    triangle: np.ndarray, rotated: np.ndarray, needs: np.ndarray | None = None
) -> Iterator[tuple[np.ndarray, float]]:
    """Ever smaller models, down to none: the terms left, and the rise in the sum of squares so far.

    Each step deletes the term that raises it least. Term k stays while a term j with `needs[j, k]`
    does.
    """
    # Times `rotated`, a row of this gives a term's slope, and its length is that slope's SE.
    inverse = solve_triangular(triangle, np.eye(len(rotated)))
    kept, total = np.arange(len(rotated)), 0.0
    yield kept, total
    while len(kept):
        inverse /= np.linalg.norm(inverse, axis=1, keepdims=True)
        rises = (inverse @ rotated) ** 2
        if needs is not None:
            rises[needs[np.ix_(kept, kept)].any(axis=0)] = np.inf
        weakest = np.argmin(rises)
        others, direction = np.arange(len(kept)) != weakest, inverse[weakest]
        kept, inverse, total = kept[others], inverse[others], total + rises[weakest]
        inverse -= np.outer(inverse @ direction, direction)
        yield kept, total

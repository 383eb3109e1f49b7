"""How alike the two arms' covariates are, before and after matching."""

from collections.abc import Sequence

import numpy as np

IMBALANCED = 0.25


def balance(
    x: np.ndarray, columns: Sequence[str], treatment: np.ndarray, pairs: np.ndarray
) -> dict[str, float]:
    """Absolute standardised mean differences, all in units of the spread before matching."""
    # Measured from the first row, a constant column is exactly 0, and squares lose no digits.
    x = x - x[0]
    arms = np.stack([treatment, 1 - treatment])
    sizes = arms.sum(axis=1, keepdims=True)
    means = arms @ x / sizes
    variances = (arms @ x**2 - sizes * means**2) / (sizes - 1)
    spread = np.sqrt(variances.mean(axis=0))
    spread[~x.any(axis=0)] = np.inf
    signs = np.zeros(len(x))
    signs[pairs] = 1, -1
    before, after = np.abs([means[0] - means[1], signs @ x / len(pairs)]) / spread
    found = {
        "largest_smd": float(after.max(initial=0)),
        "imbalanced_columns": float((after > IMBALANCED).sum()),
    }
    for when, differences in ("before", before), ("after", after):
        found |= {f"smd_{when}/{c}": d for c, d in zip(columns, differences.tolist(), strict=True)}
    return found

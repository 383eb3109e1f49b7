"""How alike the two arms' covariates are, before and after matching."""

from collections.abc import Sequence

import numpy as np

IMBALANCED = 0.25


def balance(
    x: np.ndarray, columns: Sequence[str], treatment: np.ndarray, pairs: np.ndarray
) -> dict[str, float]:
    """Absolute standardised mean differences, all in units of the spread before matching."""
    treated, untreated = x[treatment == 1], x[treatment == 0]
    spread = np.sqrt((treated.var(axis=0, ddof=1) + untreated.var(axis=0, ddof=1)) / 2)
    # A constant column is balanced, whatever rounding leaves of its variance.
    spread[np.ptp(x, axis=0) == 0] = np.inf
    before = np.abs(treated.mean(axis=0) - untreated.mean(axis=0)) / spread
    after = np.abs((x[pairs[:, 0]] - x[pairs[:, 1]]).mean(axis=0)) / spread
    found = {
        "largest_smd": float(after.max(initial=0)),
        "imbalanced_columns": float((after > IMBALANCED).sum()),
    }
    for when, differences in ("before", before), ("after", after):
        found |= {f"smd_{when}/{c}": d for c, d in zip(columns, differences.tolist(), strict=True)}
    return found

"""How like the cohort the simulated data are, in aggregates that single out nobody."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

FEWEST_ROWS = 5
"""No figure rests on fewer rows than this."""
PERCENTILES = (5, 25, 50, 75, 95)
SCORE_EDGES = np.linspace(0, 1, 21)
_CORRELATION_EDGES = np.linspace(-1, 1, 41)
_STRONG = (0.7, 0.8, 0.9)
_MOST_COLUMNS = 1000
_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class Arms:
    """One entry per row; `treatment` is 0 or 1."""

    treatment: np.ndarray
    outcome: np.ndarray
    propensity: np.ndarray


def correlations(covariates: pd.DataFrame) -> dict[str, Any]:
    """Pairwise correlations of the numeric columns that vary; these must have no missing value.

    Very wide or long data are thinned to evenly spaced columns and rows, and `thinned` says so.
    """
    numeric = covariates.select_dtypes(["number", "bool"])
    columns = _evenly(numeric.shape[1], _MOST_COLUMNS)
    rows = _evenly(len(numeric), _MOST_CELLS // max(len(columns), 1))
    values = numeric.iloc[rows, columns].to_numpy(float)
    values = values[:, (values != values[:1]).any(axis=0)]
    width = values.shape[1]
    pairs = np.corrcoef(values.T)[np.triu_indices(width, 1)] if width > 1 else np.empty(0)
    return {
        "columns": width,
        "pairs": len(pairs),
        "thinned": (len(rows), len(columns)) != numeric.shape,
        "edges": _CORRELATION_EDGES.round(2).tolist(),
        "counts": np.histogram(pairs, _CORRELATION_EDGES)[0].tolist(),
        "above": {str(size): int((np.abs(pairs) > size).sum()) for size in _STRONG},
    }


def compare(real: Arms | None, simulated: Arms, binary: bool) -> dict[str, Any]:
    """Prevalence, outcome and propensity by arm. A figure that is withheld is None."""
    return {
        "binary": binary,
        "real": None if real is None else _describe(real, binary),
        "simulated": _describe(simulated, binary),
    }


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _describe(arms: Arms, binary: bool) -> dict[str, Any]:
    treated = np.asarray(arms.treatment) == 1
    outcome, scores = np.asarray(arms.outcome, float), np.asarray(arms.propensity, float)
    by_arm = {"treated": treated, "untreated": ~treated}
    return {
        "rows": len(treated),
        "prevalence": float(treated.mean()),
        "outcome": {"all": _distribution(outcome, binary)}
        | {arm: _distribution(outcome[rows], binary) for arm, rows in by_arm.items()},
        "propensity": {arm: _score_shares(scores[rows]) for arm, rows in by_arm.items()},
    }


def _distribution(values: np.ndarray, binary: bool) -> dict[str, Any] | None:
    if len(values) < 2 * FEWEST_ROWS:
        return None
    if binary:
        return {"mean": float(values.mean())}
    ordered = np.sort(values)
    return {
        "mean": float(values.mean()),
        "sd": float(values.std(ddof=1)),
        "percentiles": {str(level): _percentile(ordered, level) for level in PERCENTILES},
    }


def _percentile(ordered: np.ndarray, level: int) -> float | None:
    """The mean of the rows around the percentile, so that it is no one person's value."""
    start = round((len(ordered) - 1) * level / 100) - FEWEST_ROWS // 2
    stop = start + FEWEST_ROWS
    if min(start, len(ordered) - stop) < FEWEST_ROWS:
        return None
    return float(ordered[start:stop].mean())


def _score_shares(scores: np.ndarray) -> list[float | None]:
    counts = np.histogram(scores, SCORE_EDGES)[0].tolist()
    return [None if 0 < n < FEWEST_ROWS else n / max(len(scores), 1) for n in counts]

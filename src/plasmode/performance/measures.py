"""Performance measures with their Monte Carlo SEs (Morris, White and Crowther 2019)."""

from functools import lru_cache
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

CELL = ["scenario", "estimator", "estimand"]
_NUMBERS = ("estimate", "se", "lower", "upper", "truth", "seconds")


class Measure(NamedTuple):
    value: float
    mcse: float
    replicates: int


def summarise(estimates: pd.DataFrame) -> pd.DataFrame:
    """One row per scenario, estimator, estimand and measure, in order of first appearance.

    A measure that no replicate supports has no value and a count of zero.
    """
    numbers = {name: estimates[name].to_numpy(float, na_value=nan) for name in _NUMBERS}
    usable = succeeded(estimates)
    cells = estimates.groupby(CELL, sort=False, observed=True).indices
    rows = []
    for cell, places in sorted(cells.items(), key=lambda item: item[1][0]):
        kept = places[usable[places]]
        measures = _measures(**{name: column[kept] for name, column in numbers.items()})
        measures["failure_rate"] = _share(~usable[places])
        rows += [(*cell, name, *measure) for name, measure in measures.items()]
    summary = pd.DataFrame(rows, columns=[*CELL, "measure", *Measure._fields])
    return summary.astype({"value": float, "mcse": float, "replicates": int})


def succeeded(estimates: pd.DataFrame) -> np.ndarray:
    """Which rows hold an estimate."""
    finite = np.isfinite(estimates["estimate"].to_numpy(float, na_value=nan))
    return finite & (estimates["status"] == "ok").to_numpy(bool)


def _measures(
    estimate: np.ndarray,
    se: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    truth: np.ndarray,
    seconds: np.ndarray,
) -> dict[str, Measure]:
    # Spread is that of the errors, since some estimands have a truth for each replicate.
    error = estimate - truth
    has_se = np.isfinite(se)
    has_interval = ~(np.isnan(lower) | np.isnan(upper))
    bias, mse, model_se = _mean(error), _mean(error**2), _root(_mean(se[has_se] ** 2))

    def covers(target: np.ndarray | float) -> np.ndarray:
        return ((lower <= target) & (target <= upper))[has_interval]

    return {
        "mean_estimate": _mean(estimate),
        "bias": bias,
        "median_bias": _median(error),
        "model_se": model_se,
        "median_se": _median(se[has_se]),
        "empirical_se": _spread(error),
        "se_ratio": _ratio(model_se, _spread(error[has_se])),
        "bvar": _variance(error),
        "mse": mse,
        "bvar_plus_squared_bias": mse._replace(value=_variance(error).value + bias.value**2),
        "rmse": _root(mse),
        "coverage": _share(covers(truth)),
        "bias_eliminated_coverage": _share(covers(truth + bias.value)),
        "power": _share(~covers(0.0)),
        "median_seconds": _median(seconds[np.isfinite(seconds)]),
    }


def _mean(values: np.ndarray) -> Measure:
    n = len(values)
    return Measure(values.mean() if n else nan, values.std(ddof=1) / sqrt(n) if n > 1 else nan, n)


def _share(events: np.ndarray) -> Measure:
    n = len(events)
    share = events.mean() if n else nan
    return Measure(share, sqrt(share * (1 - share) / n) if n > 1 else nan, n)


def _root(square: Measure) -> Measure:
    root = sqrt(square.value)
    return Measure(root, square.mcse / (2 * root) if root else square.mcse, square.replicates)


def _spread(values: np.ndarray) -> Measure:
    n = len(values)
    if n < 2:
        return Measure(nan, nan, n)
    deviation = values.std(ddof=1)
    return Measure(deviation, deviation / sqrt(2 * (n - 1)), n)


def _variance(values: np.ndarray) -> Measure:
    """The Monte Carlo SE uses the fourth moment, so it holds for heavy tails too."""
    n = len(values)
    if n < 2:
        return Measure(nan, nan, n)
    variance = values.var(ddof=1)
    fourth = np.mean(np.square(values - values.mean()) ** 2)
    return Measure(variance, sqrt(max(fourth - variance**2 * (n - 3) / (n - 1), 0) / n), n)


def _ratio(top: Measure, bottom: Measure) -> Measure:
    if not bottom.value > 0:
        return Measure(nan, nan, top.replicates)
    ratio = top.value / bottom.value
    return Measure(ratio, np.hypot(top.mcse, ratio * bottom.mcse) / bottom.value, top.replicates)


def _median(values: np.ndarray) -> Measure:
    """The Monte Carlo SE is Maritz and Jarrett's: the median's bootstrap SD, in closed form."""
    n = len(values)
    if n < 2:
        return Measure(values[0] if n else nan, nan, n)
    ordered, weights = np.sort(values), _median_weights(n)
    mcse = sqrt(weights @ (ordered - weights @ ordered) ** 2)
    return Measure((ordered[(n - 1) // 2] + ordered[n // 2]) / 2, mcse, n)


@lru_cache(maxsize=64)
def _median_weights(n: int) -> np.ndarray:
    return np.diff(betainc((n + 1) / 2, (n + 1) / 2, np.linspace(0, 1, n + 1)))

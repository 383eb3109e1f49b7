"""Performance measures with their Monte Carlo SEs (Morris, White and Crowther 2019)."""

from functools import lru_cache
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from plasmode.performance.replicates import CELL, Replicates, by_cell
from plasmode.study.layout import MEASURES, SPREAD


class Measure(NamedTuple):
    value: float
    mcse: float
    replicates: int


def summarise(estimates: pd.DataFrame) -> pd.DataFrame:
    """One row per scenario, estimator, estimand and measure, in order of first appearance.

    A measure that no replicate supports has no value and a count of zero.
    """
    rows = []
    for cell, replicates in by_cell(estimates).items():
        found = measure(replicates)
        rows += [(*cell, name, *found[name]) for name in MEASURES]
    summary = pd.DataFrame(rows, columns=[*CELL, "measure", *Measure._fields])
    return summary.astype({"value": float, "mcse": float, "replicates": int})


def measure(everything: Replicates, keep_flagged: bool = True) -> dict[str, Measure]:
    """Every measure, and the SD over replicates of each one that is a mean."""
    kept = everything if keep_flagged else everything.only(~everything.flagged)
    terms = _terms(kept)
    means = {name: _mean(values) for name, values in terms.items()}
    spreads = {SPREAD + name: _root(_variance(values)) for name, values in terms.items()}
    spreads[SPREAD + "mse_plus_variance"] = spreads[SPREAD + "mse"]
    rates = {
        "failure_rate": _share(np.arange(everything.attempts) >= len(everything.estimate)),
        "flagged_rate": _share(everything.flagged),
    }
    return means | spreads | _moments(kept, means["bias"], means["mse"]) | _ranks(kept) | rates


def _terms(kept: Replicates) -> dict[str, np.ndarray]:
    """What each replicate adds to the measures that are plain means."""
    error, se, truth = kept.error, kept.se, kept.truth
    relative = error[truth != 0] / np.abs(truth[truth != 0])
    return {
        "mean_estimate": kept.estimate,
        "bias": error,
        "mse": error**2,
        "mean_se": se[np.isfinite(se)],
        "mean_z": error[se > 0] / se[se > 0],
        "relative_bias": relative,
        "relative_error": np.abs(relative),
    }


def _moments(kept: Replicates, bias: Measure, mse: Measure) -> dict[str, Measure]:
    # Spread is that of the errors, since some estimands have a truth for each replicate.
    error, has_se = kept.error, np.isfinite(kept.se)
    model_se, variance = _root(_mean(kept.se[has_se] ** 2)), _variance(error)
    counted_twice = _mean(error**2 + (error - bias.value) ** 2)
    return {
        "model_se": model_se,
        "empirical_se": _spread(error),
        "se_ratio": _ratio(model_se, _spread(error[has_se])),
        "bvar": variance,
        "bvar_plus_squared_bias": mse._replace(value=variance.value + bias.value**2),
        "mse_plus_variance": counted_twice._replace(value=mse.value + variance.value),
        "rmse": _root(mse),
        "coverage": _share(kept.covers(kept.truth)),
        "bias_eliminated_coverage": _share(kept.covers(kept.truth + bias.value)),
        "power": _share(~kept.covers(0.0)),
    }


def _ranks(kept: Replicates) -> dict[str, Measure]:
    half_lengths = (kept.upper - kept.lower) / 2
    return {
        "median_estimate": _median(kept.estimate),
        "lower_quantile": _quantile(kept.estimate, 0.025),
        "upper_quantile": _quantile(kept.estimate, 0.975),
        "iqr": _interquartile_range(kept.estimate),
        "median_bias": _median(kept.error),
        "median_absolute_error": _median(np.abs(kept.error)),
        "median_se": _median(kept.se[np.isfinite(kept.se)]),
        "median_half_length": _median(half_lengths[np.isfinite(half_lengths)]),
        "median_seconds": _median(kept.seconds[np.isfinite(kept.seconds)]),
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


def _quantile(values: np.ndarray, level: float) -> Measure:
    """The Monte Carlo SE is half the gap between the quantiles a binomial SE to either side.

    Maritz and Jarrett's is a fifth too large in the tails, and one wild value can swamp it.
    """
    n = len(values)
    if n < 2:
        return Measure(values[0] if n else nan, nan, n)
    step = sqrt(level * (1 - level) / n)
    levels = np.array([level - step, level, level + step])
    below, value, above = np.interp(levels * (n - 1), np.arange(n), np.sort(values))
    return Measure(value, (above - below) / 2 if step < min(level, 1 - level) else nan, n)


def _interquartile_range(values: np.ndarray) -> Measure:
    """In large samples the quartiles correlate at a third, whatever the distribution."""
    low, high = _quantile(values, 0.25), _quantile(values, 0.75)
    mcse = sqrt(low.mcse**2 + high.mcse**2 - 2 * low.mcse * high.mcse / 3)
    return Measure(high.value - low.value if len(values) > 1 else nan, mcse, len(values))

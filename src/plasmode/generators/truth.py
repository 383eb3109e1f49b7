"""The exact value of each estimand, from the true models of a population's rows."""

import numpy as np
from scipy.special import expit, logit

from plasmode.estimands import CONTRASTS


def exact_truth(
    untreated: np.ndarray,
    treated: np.ndarray,
    chance_treated: np.ndarray,
    binary: bool,
    shares: np.ndarray | None = None,
) -> dict[str, float]:
    """The contrasts. `shares` weighs rows that are not equally common."""
    truth = {}
    for name, estimand in CONTRASTS.items():
        weights = shares
        if estimand.among_treated:
            weights = chance_treated if shares is None else chance_treated * shares
        if estimand.risks is None:
            # Averaging differences, not differencing averages, keeps a constant effect exact.
            truth[name] = tidy(np.average(treated - untreated, weights=weights))
        elif binary:
            means = (float(np.average(arm, weights=weights)) for arm in (untreated, treated))
            truth[name] = estimand.contrast(*means)
    return truth


def tidy(value: float) -> float:
    """Without the rounding error of a long sum."""
    return float(f"{value:.14g}")


def within_cluster_log_or(
    untreated: np.ndarray,
    treated: np.ndarray,
    clusters: np.ndarray,
    share_treated: float,
    shares: np.ndarray | None = None,
) -> float:
    """The treatment's coefficient in a logit with an intercept for each cluster, in a large trial.

    Where every cluster has the same marginal odds ratio, it is that ratio's log.
    """
    from scipy.optimize import brentq

    weights = np.ones(len(clusters)) if shares is None else shares
    sizes = np.bincount(clusters, weights)
    risks = [np.bincount(clusters, weights * arm) / sizes for arm in (untreated, treated)]
    pooled = (1 - share_treated) * risks[0] + share_treated * risks[1]
    centre = logit(pooled.clip(1e-15, 1 - 1e-15))

    def excess(slope: float) -> float:
        low, high = centre - max(slope, 0), centre - min(slope, 0)
        for _ in range(60):
            level = (low + high) / 2
            over = (1 - share_treated) * expit(level) + share_treated * expit(
                level + slope
            ) > pooled
            low, high = np.where(over, low, level), np.where(over, level, high)
        return float(sizes @ (expit(level + slope) - risks[1]))

    return round(brentq(excess, -100, 100, xtol=1e-13), 12) + 0.0

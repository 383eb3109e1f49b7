"""Synthetic cohorts whose truth is known, and the NHEFS textbook formulas."""

import numpy as np
import pandas as pd
from scipy.special import expit

TERMS = (
    "sex + race + age + I(age^2) + factor(education) + smokeintensity + I(smokeintensity^2)"
    " + smokeyrs + I(smokeyrs^2) + factor(exercise) + factor(active) + wt71 + I(wt71^2)"
)
TREATMENT, OUTCOME = "A ~ W1 + W2", "Y ~ A + W1 + W2"


def base(n=500, seed=0, slope=0.5, intercept=0.0, mean=None, binary=False):
    rng = np.random.default_rng(seed)
    w1, w2 = rng.normal(size=(2, n))
    a = (rng.random(n) < expit(intercept + slope * w1)).astype(float)
    centre = a + w1 + w2 if mean is None else mean(a, w1, w2)
    y = (rng.random(n) < expit(centre)).astype(float) if binary else centre + rng.normal(size=n)
    return pd.DataFrame({"A": a, "Y": y, "W1": w1, "W2": w2})


def curved(n=1000, seed=0, binary=False):
    """Both models need W1^2, and the effect varies with W1."""
    rng = np.random.default_rng(seed)
    w1, w2 = rng.uniform(-2, 2, size=(2, n))
    a = (rng.random(n) < expit(-0.7 + 0.4 * w1 + 0.45 * w1**2)).astype(float)
    centre = a * (1 + w1) + w1**2 + 0.5 * w2 - 1.5
    y = rng.random(n) < expit(0.6 * centre) if binary else centre + rng.normal(size=n)
    return pd.DataFrame({"A": a, "Y": y.astype(float), "W1": w1, "W2": w2})


CURVED = "A ~ W1 + I(W1^2) + W2", "Y ~ A * W1 + I(W1^2) + W2"


def hospitals(count=40, size=25, seed=0, binary=False):
    """Clusters of unequal size with effects on both models, an instrument and three markers."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(count), rng.integers(size // 2, size * 3 // 2 + 1, count))
    n, (on_treatment, on_outcome) = len(site), rng.normal(size=(2, count))
    (w1, w2), z = rng.normal(size=(2, n)), rng.integers(2, size=n)
    a = (rng.random(n) < expit(-1 + 2 * z + 0.5 * w1 + 0.8 * on_treatment[site])).astype(float)
    markers = rng.normal(size=(n, 3)) + np.outer(a, [1, 0.5, 0]) + w1[:, None]
    centre = a + 0.5 * w2 + 0.7 * markers[:, 0] + on_outcome[site] - 0.5
    y = (rng.random(n) < expit(centre)).astype(float) if binary else centre + rng.normal(size=n)
    frame = pd.DataFrame({"A": a, "Y": y, "W1": w1, "W2": w2, "Z": z, "site": site})
    return frame.join(pd.DataFrame(markers, columns=["g1", "g2", "g3"]))

"""R's stored answers and awkward data sets, for the lasso's and the splines' tests."""

import json
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np

_stored = json.loads((Path(__file__).parents[1] / "reference/smooth_learners.json").read_text())
PATHS = {
    name: {key: np.array(value, dtype=float) for key, value in path.items()}
    for name, path in _stored.pop("paths").items()
}
R = {key: np.array(value, dtype=float) for key, value in _stored.items()}
REGRESSIONS = json.loads((Path(__file__).parents[1] / "reference/regressions.json").read_text())


@cache
def uniform(n, p):
    """The numbers that reference/regressions.R draws."""
    states = accumulate(range(n * p), lambda state, _: state * 48271 % 2147483647, initial=1)
    return np.array(list(states)[1:]).reshape(p, n).T / 2147483647


def _awkward():
    rng = np.random.default_rng(0)
    x, coin = rng.normal(size=(60, 3)), rng.random(60) < 0.5
    return {
        "no columns": (x[:, :0], coin),
        "constant columns": (np.full((60, 2), [0.0, 0.1]), coin),
        "aliased columns": (np.column_stack([x, x, x.sum(axis=1)]), x[:, 0] + coin > 0.5),
        "more columns than rows": (rng.normal(size=(20, 300)), coin[:20]),
        "two rows": (x[:2], np.array([False, True])),
        "one event": (x, np.arange(60) < 1),
        "two events": (x, np.arange(60) < 2),
        "separation": (x, x[:, 0] > 0),
        "an indicator of one row": (np.column_stack([x, np.arange(60) == 0]), coin),
        "an outlier": (np.vstack([[1e9, 0, 0], x[1:]]), x[:, 0] + coin > 0.5),
    }


AWKWARD = _awkward()


def mean(fit, x):
    return fit.predict_proba(x)[:, 1] if hasattr(fit, "predict_proba") else fit.predict(x)

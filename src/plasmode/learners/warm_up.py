"""Loading or compiling a learner's kernels before anything is timed."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from plasmode import plugins
from plasmode.learners.base import Classifier, Learner
from plasmode.learners.library import Candidate


def warm_up_for(candidate: Candidate, columns: int) -> None:
    """Networks compile anew for each choice of settings and number of columns."""
    if hasattr(plugins.load(candidate.path), "compile_for"):
        candidate.build(seed=0).compile_for(columns)
    else:
        warm_up(candidate.path)


@cache
def warm_up(path: str) -> None:
    kind = plugins.load(path)
    if not issubclass(kind, Learner):
        return
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3))
    y = x[:, 0] + rng.normal(size=60)
    with compile_lock(kind.__module__):
        learner = kind().fit(x, y > 0 if issubclass(kind, Classifier) else y)
        learner.predict(x)


def compile_lock(module: str) -> AbstractContextManager[Any]:
    """numba's cache has no lock of its own, and a cluster starts many jobs on it at once."""
    if "numba" not in sys.modules:
        return nullcontext()
    from filelock import FileLock
    from numba import njit

    # Where numba would cache a kernel of this file: it knows what to do if that is read-only.
    folder = njit(cache=True)(compile_lock).stats.cache_path
    return FileLock(Path(str(folder)) / f"{module}.lock")

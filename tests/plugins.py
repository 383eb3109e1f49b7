"""Learners and estimators as a user would write them, for tests to name by import path."""

import os
import random
import sys
import time
from pathlib import Path

import numpy as np


class Raises:
    def fit(self, X, y):
        raise ArithmeticError("no fit today")

    def predict(self, X):
        raise AssertionError


class PredictsNaN:
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), np.nan)


class Spy:
    """Predicts the mean, and records the first column of what it was trained and tested on."""

    calls = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen, self.y = set(X[:, -1]), y
        return self

    def predict(self, X):
        Spy.calls.append((self.seen, set(X[:, -1]), set(self.y)))
        return np.full(len(X), self.y.mean())


def difference(sample, shift=0.0):
    treated, untreated = (sample.outcome[sample.treatment == a] for a in (1, 0))
    variance = treated.var(ddof=1) / len(treated) + untreated.var(ddof=1) / len(untreated)
    return treated.mean() - untreated.mean() + shift, variance**0.5


def unreliable(sample):
    if sample.replicate == 1:
        raise ValueError("bad luck")
    if sample.replicate == 2:
        return np.nan, 1.0
    if sample.replicate == 3:
        time.sleep(30)
    estimate, se = difference(sample)
    return estimate, np.nan if sample.replicate == 4 else se


def loses_its_se(sample):
    estimate, se = difference(sample)
    return estimate, np.nan if sample.replicate % 5 == 0 else se


def peeks(sample):
    return sample.true_models.treated.mean()


def vandal(sample):
    sample.outcome[:] = 0
    return 0.0


def runs_out_of_memory(sample):
    raise MemoryError


def gated(sample):
    """From replicate 3, waits for as long as the working folder holds a file named `gate`."""
    while sample.replicate >= 3 and Path("gate").exists():
        Path("waiting").write_text(os.environ.get("SLURM_JOB_ID", str(os.getpid())))
        time.sleep(0.1)
    return difference(sample)


def dawdles(sample):
    time.sleep(0.3)
    return difference(sample)


def gambles(sample):
    return np.random.normal() + random.random()


def misbehaves(sample, answer):
    return sys.exit("gave up") if answer == "exit" else answer

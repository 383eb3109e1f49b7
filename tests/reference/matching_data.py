"""The data sets on which matching is held to MatchIt. As a script, writes them into a folder."""

import sys
from pathlib import Path

import numpy as np

from plasmode.cohort.datasets import read_dataset


def nhefs():
    return read_dataset("nhefs")


def resampled():
    """Copies of one person tie exactly, and with sex and race alone nearly everyone does."""
    return nhefs().take(np.random.default_rng(0).integers(1566, size=512)).reset_index(drop=True)


if __name__ == "__main__":
    tables = {"nhefs": nhefs(), "resampled": resampled(), "rhc": read_dataset("rhc-coded")}
    for name, table in tables.items():
        table.to_csv(Path(sys.argv[1], f"{name}.csv"), index=False)

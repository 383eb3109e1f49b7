"""Writes the data that estimators.R and linear.R read into the folder named."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from cohorts import base, hospitals

from plasmode.cohort.datasets import read_dataset

read_dataset("nhefs").to_csv(Path(sys.argv[1], "nhefs.csv"), index=False)
base(slope=3).to_csv(Path(sys.argv[1], "steep.csv"), index=False)
hospitals().to_csv(Path(sys.argv[1], "hospitals.csv"), index=False)

"""The data of reference/mixed.R, with lme4's answers."""

import json
from pathlib import Path

import numpy as np

LME4 = json.loads((Path(__file__).parent / "reference" / "mixed.json").read_text())
J, ROW = (grid.ravel() for grid in np.mgrid[1:21, 1:31])
A = ((ROW + J) % 3 == 0).astype(float)
EVENT = ((7 * ROW + 3 * J) % 11 < 2 + J % 6 + A).astype(float)
LEVEL = A + np.sin(ROW * J) + (J % 6) / 3 + 2 * np.sin(7 * ROW + J**2)
X = np.column_stack([A, np.sin(ROW * J), np.cos(J**2)])
DESIGN = np.column_stack([np.ones(len(A)), A])
WEIGHTS = 0.3 + 0.35 * ((ROW * J) % 5)

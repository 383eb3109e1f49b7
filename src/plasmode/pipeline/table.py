"""The table of estimates: a row for each scenario, replicate, estimator and estimand."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from plasmode.estimators.run import Cell

NUMBERS = ["estimate", "se", "lower", "upper"]
_STORED = {"replicate": "int64", "estimand": "str"} | dict.fromkeys(NUMBERS, "float64")
_STORED |= {"seconds": "float64", "message": "str", "truth": "float64"}
_ESTIMATES = ["scenario", "replicate", "estimator", "estimand", *NUMBERS, "truth", "seconds"]


def cell_rows(replicate: int, cell: "Cell") -> list[list[Any]]:
    rows = []
    for estimand, answer in cell.answers.items():
        if isinstance(answer, str):
            numbers, message = [None] * 4, answer or "failed"
        else:
            numbers, message = [getattr(answer, name) for name in NUMBERS], answer.caution
        truth = cell.truths.get(estimand)
        rows.append([replicate, estimand, *numbers, round(cell.seconds, 6), message, truth])
    return rows


def series_frame(
    rows: list[list[Any]], scenario: str, estimator: str, truth: Mapping[str, float]
) -> pd.DataFrame:
    frame = pd.DataFrame(sorted(rows, key=lambda row: row[0]), columns=list(_STORED))
    frame = frame.astype(_STORED)
    return frame.assign(
        scenario=scenario,
        estimator=estimator,
        truth=frame["truth"].fillna(frame["estimand"].map(truth).astype(float)),
        status=pd.Series(np.where(frame["estimate"].notna(), "ok", "failed"), dtype=str),
    )[[*_ESTIMATES, "status", "message"]]

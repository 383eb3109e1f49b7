"""What can make an estimator's means mislead: weak instruments, wild draws and flagged ones."""

from typing import Any

import pandas as pd

from plasmode.estimators.linear.two_stage import FIRST_STAGE, WEAK_INSTRUMENT
from plasmode.performance.replicates import CellKey, Replicates

QUOTIENTS = ("late", "proportion_explained")
"""Estimands that divide one effect by another, whose estimates may have no finite mean."""
SURE_INSTRUMENT = 30
"""From this mean F, the first stage is over five SEs from zero and no draw comes near it."""


class Caveats:
    def __init__(self, records: dict[CellKey, Replicates], diagnostics: pd.DataFrame) -> None:
        self._records = records
        rows = diagnostics[diagnostics["diagnostic"] == FIRST_STAGE].itertuples()
        self._strength = {(row.scenario, row.estimator): row.mean for row in rows}

    def has_no_mean(self, cell: CellKey) -> bool:
        """Whether its estimates divide by something that can be near zero."""
        weakish = self._strength.get(cell[:2], SURE_INSTRUMENT) < SURE_INSTRUMENT
        return weakish or cell[2] in QUOTIENTS

    def of(self, estimator: str, scenarios: list[str], estimand: str) -> dict[str, Any]:
        """Whichever apply of `uses_instrument`, `weak_instrument`, `flagged` and `wild_in`."""
        records = {name: self._records[name, estimator, estimand] for name in scenarios}
        found: dict[str, Any] = {}
        if runs := [(s, estimator) for s in scenarios if (s, estimator) in self._strength]:
            weakest = min(runs, key=self._strength.__getitem__)
            found["uses_instrument"] = True
            if (strength := float(self._strength[weakest])) < WEAK_INSTRUMENT:
                found["weak_instrument"] = {"scenario": weakest[0], "value": strength}
        if rates := {s: float(r.flagged.mean()) for s, r in records.items() if r.flagged.any()}:
            worst = max(rates, key=rates.__getitem__)
            found["flagged"] = {"scenario": worst, "value": rates[worst]}
        if wild := [name for name, replicates in records.items() if replicates.is_wild]:
            found["wild_in"] = wild
        return found

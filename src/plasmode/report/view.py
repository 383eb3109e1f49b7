"""Results as tables and figures look them up."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from plasmode.performance.measures import CELL, Measure, succeeded, summarise
from plasmode.performance.wording import estimand_label, partial_notice
from plasmode.results import Results
from plasmode.study.layout import Layout, Report

_REVEAL_THE_EFFECT = ("mean_estimate", "power")


class View:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.provenance = results.provenance
        self.report = Report.model_validate(self.provenance["study"].get("report") or {})
        self.blind = bool(self.provenance["study"].get("blind"))
        self.summary = summarise(results.estimates)
        self.measures = {row[:4]: Measure(*row[4:]) for row in self.summary.itertuples(index=False)}
        """By scenario, estimator, estimand and measure."""
        self.cells = dict.fromkeys(key[:3] for key in self.measures)
        self.scenarios = _distinct(self.provenance["scenarios"], self.summary["scenario"])
        self.estimators = _distinct(self.provenance["estimators"], self.summary["estimator"])
        self.estimands = _distinct(self.summary["estimand"])

    @cached_property
    def successes(self) -> dict[Any, pd.DataFrame]:
        """The rows that hold an estimate, by scenario, estimator and estimand."""
        estimates = self.results.estimates
        usable = estimates[succeeded(estimates)].sort_values("replicate", kind="stable")
        return dict(iter(usable.groupby(CELL, sort=False, observed=True)))

    @property
    def notices(self) -> list[str]:
        """What every table and figure must say."""
        partial = self.provenance["partial"]
        return [partial_notice(partial)] if partial else []

    def label(self, estimand: str) -> str:
        return estimand_label(estimand, self.provenance["data"]["event"] is not None)

    def shows(self, measure: str) -> bool:
        return not (self.blind and measure in _REVEAL_THE_EFFECT)

    def estimand_of(self, layout: Layout) -> str:
        """The one it names; else `ate`, unless its estimators have only others."""
        records = self.provenance["estimators"]
        names = [name for name in layout.estimators or records if name in records]
        offered = [estimand for name in names for estimand in records[name]["estimands"]]
        return (layout.estimand or (["ate"] if "ate" in offered or not offered else offered))[0]

    def scenarios_of(self, layout: Layout) -> list[str]:
        estimand = self.estimand_of(layout)
        ran = {scenario for scenario, _, of in self.cells if of == estimand}
        return layout.scenarios or [name for name in self.scenarios if name in ran]

    def ran(self, scenarios: Sequence[str], estimand: str) -> list[str]:
        """The estimators that have rows in any of these scenarios."""
        return [
            e for e in self.estimators if any((s, e, estimand) in self.cells for s in scenarios)
        ]

    def coefficients(self, scenario: str) -> dict[str, dict[str, float]]:
        """None are shown in a blind study: the treatment's may be the observed effect."""
        record = self.provenance["scenarios"].get(scenario)
        return record["coefficients"] if record and not self.blind else {}


def _distinct(*sources: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for source in sources for name in source))

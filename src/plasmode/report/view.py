"""Results as tables and figures look them up."""

from collections.abc import Iterable, Sequence
from math import nan

import pandas as pd

from plasmode.performance.caveats import Caveats
from plasmode.performance.measures import Measure, measure
from plasmode.performance.replicates import NOT_RUN, CellKey, by_cell
from plasmode.performance.wording import estimand_label, partial_notice
from plasmode.results import Results
from plasmode.study.layout import DIAGNOSTIC, Layout, Report, Table, select

NO_MEASURE = Measure(nan, nan, 0)
_REVEAL_THE_EFFECT = (
    *("mean_estimate", "median_estimate", "lower_quantile", "upper_quantile", "power"),
    *("relative_bias", "relative_error", f"{DIAGNOSTIC}e_value", f"{DIAGNOSTIC}e_value_interval"),
)

Diagnostics = dict[tuple[str, str], dict[str, Measure]]
"""By scenario and estimator, then name."""


class View:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.provenance = results.provenance
        self.report = Report.model_validate(self.provenance["study"].get("report") or {})
        self.blind = bool(self.provenance["study"].get("blind"))
        self.cells = by_cell(results.estimates)
        self.caveats = Caveats(self.cells, results.diagnostics)
        self.diagnostics = _by_run(results.diagnostics)
        self.observed_diagnostics = _by_run(results.observed_diagnostics)
        self.scenarios = _distinct(self.provenance["scenarios"], (c[0] for c in self.cells))
        self.estimators = _distinct(self.provenance["estimators"], (c[1] for c in self.cells))
        self.estimands = _distinct(cell[2] for cell in self.cells)
        self._measured: dict[tuple[CellKey, str | None, bool], dict[str, Measure]] = {}

    def measure(self, cell: CellKey, name: str, table: Table | None = None) -> Measure:
        """A measure, an SD or a diagnostic, scored as the table asks."""
        if name.startswith(DIAGNOSTIC):
            return self.diagnostics.get(cell[:2], {}).get(name.removeprefix(DIAGNOSTIC), NO_MEASURE)
        truth, keep_flagged = (table.truth, table.flagged == "include") if table else (None, True)
        if (key := (cell, truth, keep_flagged)) not in self._measured:
            replicates = self.cells.get(cell, NOT_RUN)
            if truth and cell in self.cells:
                truths = self.provenance["scenarios"][cell[0]]["truth"]
                replicates = replicates.against(truths[truth]) if truth in truths else NOT_RUN
            self._measured[key] = measure(replicates, keep_flagged)
        return self._measured[key][name]

    def is_heavy_tailed(self, cell: CellKey, table: Table | None = None) -> bool:
        """Whether its medians should be read, and not its means."""
        replicates = self.cells[cell]
        if table and table.flagged == "exclude":
            replicates = replicates.only(~replicates.flagged)
        return self.caveats.has_no_mean(cell) or replicates.is_wild

    @property
    def notices(self) -> list[str]:
        """What every table and figure must say."""
        partial = self.provenance["partial"]
        return [partial_notice(partial)] if partial else []

    def label(self, estimand: str) -> str:
        return estimand_label(estimand, self.provenance["data"]["event"] is not None)

    def shows(self, name: str) -> bool:
        return not (self.blind and name in _REVEAL_THE_EFFECT)

    def estimand_of(self, layout: Layout, estimator: str) -> str:
        """The first of the layout's that it gives. With none named, the usual one or its own."""
        own = self._estimands_given([estimator])
        wanted = layout.estimand or [self._usual_estimand(layout), *own]
        return next((estimand for estimand in wanted if estimand in own), wanted[0])

    def estimators_of(self, layout: Layout, scenarios: Sequence[str]) -> dict[str, str]:
        """Each with the estimand that it shows."""
        if layout.estimators:
            names = self.named_estimators(layout)
        else:
            wanted = layout.estimand or [self._usual_estimand(layout)]
            names = self.ran(scenarios, *wanted)
        return {name: self.estimand_of(layout, name) for name in names}

    def scenarios_of(self, layout: Layout) -> list[str]:
        """Those that it names; else those that hold results for it."""
        if layout.scenarios:
            return self.named_scenarios(layout)
        shown = self.estimators_of(layout, self.scenarios).items()
        return [s for s in self.scenarios if any((s, *pair) in self.cells for pair in shown)]

    def named_scenarios(self, layout: Layout) -> list[str]:
        """Those that it names; else all."""
        return self._select(layout.scenarios or self.scenarios, "scenarios", self.scenarios)

    def named_estimators(self, layout: Layout) -> list[str]:
        return self._select(layout.estimators or self.estimators, "estimators", self.estimators)

    def ran(self, scenarios: Sequence[str], *estimands: str) -> list[str]:
        """The estimators that have rows in any of these scenarios."""
        return [
            name
            for name in self.estimators
            if any((s, name, e) in self.cells for s in scenarios for e in estimands)
        ]

    def coefficients(self, scenario: str) -> dict[str, dict[str, float]]:
        """None are shown in a blind study: the treatment's may be the observed effect."""
        record = self.provenance["scenarios"].get(scenario)
        return record["coefficients"] if record and not self.blind else {}

    def _select(self, patterns: list[str], kind: str, running: list[str]) -> list[str]:
        """Globs match what the study file holds, so a partial run keeps the layout."""
        return select(patterns, _distinct(self.provenance["study"].get(kind, ()), running))

    def _usual_estimand(self, layout: Layout) -> str:
        given = self._estimands_given(self.named_estimators(layout))
        offered = [estimand for estimand in given if estimand in self.estimands]
        return "ate" if "ate" in offered or not offered else offered[0]

    def _estimands_given(self, estimators: list[str]) -> list[str]:
        records = self.provenance["estimators"]
        return _distinct(*(records[name]["estimands"] for name in estimators if name in records))


def _by_run(diagnostics: pd.DataFrame) -> Diagnostics:
    # The first format stored no Monte Carlo SE.
    rows = diagnostics.reindex(
        columns=["scenario", "estimator", "diagnostic", "mean", "mcse", "replicates"]
    )
    found: Diagnostics = {}
    for scenario, estimator, name, *numbers in rows.itertuples(index=False):
        found.setdefault((scenario, estimator), {})[name] = Measure(*numbers)
    return found


def _distinct(*sources: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for source in sources for name in source))

"""Which tables a study gets: its own, those beside published figures, and the standard ones."""

from dataclasses import replace
from typing import Any

import pandas as pd

from plasmode.performance.caveats import QUOTIENTS
from plasmode.performance.published import MODELS, term_key
from plasmode.performance.replicates import CellKey
from plasmode.report.grid import Grid
from plasmode.report.performance_table import PerformanceTable
from plasmode.report.text import decimals, number, numbered, with_mcse
from plasmode.report.view import View
from plasmode.study.layout import DIAGNOSTIC, MEANS, MEASURES, SPREAD, Row, Table

MODEL_LABELS = dict(zip(MODELS, ("Outcome model", "Treatment model"), strict=True))
_STANDARD = (
    *("bias", "empirical_se", "model_se", "se_ratio", "coverage"),
    *("mse", "rmse", "bvar", "power"),
)
_MEDIANS = ("median_bias", "median_absolute_error", "iqr")
_FOR_QUOTIENTS = (
    *("median_estimate", "lower_quantile", "upper_quantile", *_MEDIANS),
    *("coverage", "median_half_length", "power"),
)
_PUBLISHED_COLUMNS = ["table", "scenario", "estimator", "estimand", "measure", "published"]


def named_tables(view: View) -> list[tuple[Grid, Grid | None]]:
    """The study's own tables, each with its companion if it has published figures."""
    pairs: list[tuple[Grid, Grid | None]] = []
    for name, layout in _layouts(view).items():
        # The gap between two truths grows with the effect.
        if view.blind and (layout.kind == "coefficients" or layout.truth):
            continue
        title = numbered("Table", name, layout.title)
        figures = [row for row in view.provenance["published"] if row["table"] == name]
        build = _coefficients if layout.kind == "coefficients" else _performance
        ours = _noted(build(view, layout, f"table-{name}", title, [], bool(figures)), layout.note)
        beside = None
        if figures:
            title += ": ours beside the published figures"
            citation = view.report.citation
            source = citation and f"Published figures: {citation.rstrip('.')}."
            beside = build(view, layout, f"published-{name}", title, figures)
            beside = _noted(beside, layout.note, source)
        pairs.append((ours, beside))
    return pairs


def standard_tables(view: View) -> list[Grid]:
    """Every result: a table for each estimand, and one of timing."""
    grids = [
        _performance(view, Table(estimand=[e]), f"performance-{e}", view.label(e), [])
        for e in view.estimands
    ]
    return [*grids, _timing(view)]


def published_frame(view: View) -> pd.DataFrame:
    """published.csv: each published measure of performance, with ours."""
    layouts, rows = _layouts(view), []
    for given in view.provenance["published"]:
        if not given["term"]:
            layout = layouts[given["table"]]
            cell, measure = _counterpart(view, layout, given)
            ours = view.measure(cell, measure, layout)
            rows.append([given["table"], *cell, given["measure"], given["published"], *ours])
    return pd.DataFrame(rows, columns=[*_PUBLISHED_COLUMNS, "ours", "mcse", "replicates"])


def _counterpart(view: View, layout: Table, given: dict[str, Any]) -> tuple[CellKey, str]:
    """The cell and the measure of ours that a published figure is set beside."""
    estimand = given["estimand"] or view.estimand_of(layout, given["estimator"])
    renamed = {row.published_as: row.name for row in layout.measures or [] if row.published_as}
    renamed |= {SPREAD + theirs: SPREAD + ours for theirs, ours in renamed.items() if ours in MEANS}
    measure = renamed.get(given["measure"], given["measure"])
    return (given["scenario"], given["estimator"], estimand), measure


def _layouts(view: View) -> dict[str, Table]:
    """Those in the study file, and one for each published table that has none there."""
    layouts = dict(view.report.tables)
    for name in dict.fromkeys(row["table"] for row in view.provenance["published"]):
        if name in layouts:
            continue
        rows = [row for row in view.provenance["published"] if row["table"] == name]
        found = {key: list(dict.fromkeys(row[key] for row in rows)) for key in rows[0]}
        if any(found["term"]):
            layouts[name] = Table(kind="coefficients", scenarios=found["scenario"])
            continue
        measures = [
            Row(diagnostic=measure.removeprefix(DIAGNOSTIC))
            if measure.startswith(DIAGNOSTIC)
            else Row(measure=measure, spread=SPREAD + measure in found["measure"])
            for measure in dict.fromkeys(m.removeprefix(SPREAD) for m in found["measure"])
        ]
        layouts[name] = Table(
            scenarios=found["scenario"],
            estimators=found["estimator"],
            estimand=list(filter(None, found["estimand"])) or None,
            measures=measures,
        )
    return layouts


def _performance(
    view: View,
    layout: Table,
    name: str,
    title: str,
    figures: list[dict[str, Any]],
    bare: bool = False,
) -> Grid:
    published = {_counterpart(view, layout, row): row["published"] for row in figures}
    table = PerformanceTable(view, layout, layout.measures or _usual_measures(view, layout))
    return table.grid(name, title, published if figures else None, bare)


def _usual_measures(view: View, layout: Table) -> list[Row]:
    scenarios = view.scenarios_of(layout)
    shown = view.estimators_of(layout, scenarios)
    cells = [
        cell for s in scenarios for pair in shown.items() if (cell := (s, *pair)) in view.cells
    ]
    if cells and all(estimand in QUOTIENTS for estimand in shown.values()):
        names = list(_FOR_QUOTIENTS)
    else:
        names = [*_STANDARD, *_MEDIANS * any(view.is_heavy_tailed(cell, layout) for cell in cells)]
    for rate in ("failure_rate", "flagged_rate"):
        names += [rate] * any(view.measure(cell, rate).value > 0 for cell in cells)
    return [Row(measure=name) for name in names]


def _timing(view: View) -> Grid:
    cells: dict[tuple[str, str], str] = {}
    for cell in view.cells:
        value, mcse, _ = view.measure(cell, "median_seconds")
        cells[cell[:2]] = cells.get(cell[:2]) or with_mcse(value, mcse, decimals([value]))
    estimators = view.ran(view.scenarios, *view.estimands)
    rows = [[s, *(cells.get((s, e), "") for e in estimators)] for s in view.scenarios]
    notes = ["What one estimate would cost alone. Monte Carlo SEs are in parentheses."]
    header = ["Scenario", *estimators]
    return Grid("timing", MEASURES["median_seconds"], header, rows, 1, notes, view.notices)


def _coefficients(
    view: View,
    layout: Table,
    name: str,
    title: str,
    figures: list[dict[str, Any]],
    bare: bool = False,
) -> Grid:
    """A `bare` table is rounded as papers print coefficients."""
    rows = []
    for scenario in view.named_scenarios(layout):
        fitted = view.coefficients(scenario)
        ours = [(m, term, value) for m in MODELS for term, value in fitted.get(m, {}).items()]
        theirs = [
            (row["measure"], row["term"], row["published"])
            for row in figures
            if row["scenario"] == scenario
        ]
        terms = {term_key(term): term for _, term, _ in theirs + ours}
        sources = [
            {(model, term_key(term)): value for model, term, value in source}
            for source in ([ours, theirs] if figures else [ours])
        ]
        digits = 2 if bare or figures else None
        for key, term in terms.items():
            cells = [number(source.get((m, key)), digits) for m in MODELS for source in sources]
            rows.append([layout.label(scenario), term, *cells])
    suffixes = [", ours", ", published"] if figures else [""]
    header = ["Scenario", "Term", *(m + end for m in MODEL_LABELS.values() for end in suffixes)]
    return Grid(name, title, header, rows, 2, [], view.notices)


def _noted(grid: Grid, *notes: str | None) -> Grid:
    return replace(grid, notes=[*grid.notes, *filter(None, notes)])

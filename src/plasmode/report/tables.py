"""The tables of performance and of generating coefficients, alone and beside published figures."""

from math import exp, nan
from typing import Any

import pandas as pd

from plasmode.performance.measures import Measure
from plasmode.performance.published import MODELS, term_key
from plasmode.report.grid import Grid
from plasmode.report.text import decimals, number, with_mcse
from plasmode.report.view import View
from plasmode.study.layout import MEASURES, Row, Table

MODEL_LABELS = dict(zip(MODELS, ("Outcome model", "Treatment model"), strict=True))
_STANDARD = (
    "bias",
    "empirical_se",
    "model_se",
    "se_ratio",
    "coverage",
    "mse",
    "rmse",
    "bvar",
    "power",
)
_SHARES = ("coverage", "bias_eliminated_coverage", "power", "failure_rate")
_NOT_RUN = Measure(nan, nan, 0)
_PUBLISHED_COLUMNS = ["table", "scenario", "estimator", "estimand", "measure", "published"]

Published = dict[tuple[str, str, str], float]
"""By scenario, estimator and measure."""


def named_tables(view: View) -> list[tuple[Grid, Grid | None]]:
    """The study's own tables, each with its companion if it has published figures."""
    pairs: list[tuple[Grid, Grid | None]] = []
    for name, layout in _layouts(view).items():
        stem = f"table-{name}"
        title = f"Table {name}. {layout.title}" if layout.title else f"Table {name}"
        figures = [row for row in view.provenance["published"] if row["table"] == name]
        if layout.kind == "coefficients" and view.blind:
            continue
        build = _coefficients if layout.kind == "coefficients" else _performance
        ours = build(view, layout, stem, title, [], bare=bool(figures))
        title += ": ours beside the published figures"
        beside = build(view, layout, f"published-{name}", title, figures) if figures else None
        pairs.append((ours, beside))
    return pairs


def standard_tables(view: View) -> list[Grid]:
    """Every result: a table for each estimand, and one of timing."""
    rows = [Row(measure=name) for name in _STANDARD]
    if (view.summary.query("measure == 'failure_rate'")["value"] > 0).any():
        rows.append(Row(measure="failure_rate"))
    grids = [
        _performance(view, Table(estimand=e, measures=rows), f"performance-{e}", view.label(e), [])
        for e in view.estimands
    ]
    return [*grids, _timing(view)]


def published_frame(view: View) -> pd.DataFrame:
    """published.csv: each published measure of performance, with ours."""
    layouts, rows = _layouts(view), []
    for given in view.provenance["published"]:
        if given["term"]:
            continue
        layout = layouts[given["table"]]
        row = given | {"estimand": given["estimand"] or view.estimand_of(layout)}
        renamed = {r.published_as: r.measure for r in layout.measures or []}
        measure = renamed.get(row["measure"], row["measure"])
        key = (row["scenario"], row["estimator"], row["estimand"], measure)
        ours = view.measures.get(key, _NOT_RUN)
        rows.append([*(row[column] for column in _PUBLISHED_COLUMNS), *ours])
    return pd.DataFrame(rows, columns=[*_PUBLISHED_COLUMNS, "ours", "mcse", "replicates"])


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
        else:
            layouts[name] = Table(
                scenarios=found["scenario"],
                estimators=found["estimator"],
                estimand=found["estimand"][0] or None,
                measures=[Row(measure=measure) for measure in found["measure"]],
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
    """A `bare` table leaves the Monte Carlo SEs to its companion."""
    estimand, scenarios = view.estimand_of(layout), view.scenarios_of(layout)
    estimators = layout.estimators or view.ran(scenarios, estimand)
    measures = [
        r for r in layout.measures or [Row(measure=m) for m in _STANDARD] if view.shows(r.measure)
    ]
    published = {
        (row["scenario"], row["estimator"], row["measure"]): row["published"]
        for row in figures
        if row["estimand"] in ("", estimand)
    }
    blocks = {
        s: _block(view, s, estimators, estimand, measures, published, bare) for s in scenarios
    }
    rows = []
    sources = ["Ours", "Published"] if figures else [""]
    if layout.columns == "estimators":
        header = ["Scenario", "Measure", *["Source"] * bool(figures), *estimators]
        for scenario, block in blocks.items():
            for label, lines in block:
                for source, line in zip(sources, lines, strict=False):
                    rows.append([scenario, label, *filter(None, [source]), *line])
    else:
        labels = [label for label, _ in next(iter(blocks.values()), [])]
        header = ["Scenario", "Estimator", *["Source"] * bool(figures), *labels]
        for scenario, block in blocks.items():
            for e, estimator in enumerate(estimators):
                for s, source in enumerate(sources):
                    line = [lines[s][e] if s < len(lines) else "" for _, lines in block]
                    rows.append([scenario, estimator, *filter(None, [source]), *line])
    notes = [] if title == view.label(estimand) else [f"{view.label(estimand)}."]
    notes += [] if bare else ["Monte Carlo SEs are in parentheses."]
    if any("[n=" in cell for row in rows for cell in row[2:]):
        notes.append("[n=] marks a measure that rests on fewer replicates.")
    notes += _closing_notes(view, layout, bool(figures))
    return Grid(name, title, header, rows, 2 + bool(figures), notes, view.notices)


def _block(
    view: View,
    scenario: str,
    estimators: list[str],
    estimand: str,
    measures: list[Row],
    published: Published,
    bare: bool,
) -> list[tuple[str, list[list[str]]]]:
    """For each label, our cells by estimator, and then the published ones if it has any."""

    def ours(measure: str) -> list[Measure]:
        return [view.measures.get((scenario, e, estimand, measure), _NOT_RUN) for e in estimators]

    counts = [found.replicates for found in ours("mean_estimate")]
    block = []
    for row in measures:
        found = [Measure(v * row.scale, mcse * row.scale, n) for v, mcse, n in ours(row.measure)]
        name = row.published_as or row.measure
        theirs = [published.get((scenario, e, name), nan) * row.scale for e in estimators]
        # A bias near zero is rounded by its Monte Carlo SE, not by its own size.
        digits = _digits(row, [max(abs(value), 10 * mcse) for value, mcse, _ in found] + theirs)
        cells = [
            with_mcse(value, nan if bare else mcse, digits) + (f" [n={n}]" if 0 < n < count else "")
            for (value, mcse, n), count in zip(found, counts, strict=True)
        ]
        label = MEASURES[row.measure] + (f" x {row.scale:g}" if row.scale != 1 else "")
        block.append((row.label or label, [cells, [number(value, digits) for value in theirs]]))
    if "log_" in estimand and not view.blind:
        ratios = [number(ratio(mean.value), 3) for mean in ours("mean_estimate")]
        block.append(("Ratio (geometric mean)", [ratios]))
    ran = [(scenario, estimator, estimand) in view.cells for estimator in estimators]
    block.append(("Replicates", [[str(n) * shown for n, shown in zip(counts, ran, strict=True)]]))
    return block


def ratio(logarithm: float) -> float:
    return exp(min(logarithm, 700))


def _digits(row: Row, values: list[float]) -> int:
    if row.digits is not None:
        return row.digits
    return 3 if row.scale == 1 and row.measure in _SHARES else decimals(values)


def _timing(view: View) -> Grid:
    timed = view.summary.query("measure == 'median_seconds'")
    first = timed.drop_duplicates(["scenario", "estimator"])
    cells = {
        (row.scenario, row.estimator): with_mcse(row.value, row.mcse, decimals([row.value]))
        for row in first.itertuples()
    }
    estimators = [e for e in view.estimators if e in set(first["estimator"])]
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
    for scenario in layout.scenarios or view.scenarios:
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
            rows.append([scenario, term, *cells])
    suffixes = [", ours", ", published"] if figures else [""]
    header = ["Scenario", "Term", *(m + end for m in MODEL_LABELS.values() for end in suffixes)]
    notes = _closing_notes(view, layout, bool(figures))
    return Grid(name, title, header, rows, 2, notes, view.notices)


def _closing_notes(view: View, layout: Table, cites: bool) -> list[str]:
    citation = view.report.citation
    source = [f"Published figures: {citation.rstrip('.')}."] if cites and citation else []
    return [*filter(None, [layout.note]), *source]

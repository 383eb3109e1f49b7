"""Tables of what estimators record beside their estimates."""

from collections.abc import Callable
from math import isfinite
from typing import NamedTuple

from plasmode.performance.caveats import FIRST_STAGE
from plasmode.performance.measures import Measure
from plasmode.report.grid import Grid
from plasmode.report.text import number
from plasmode.report.view import View
from plasmode.study.layout import DIAGNOSTIC

_BEFORE, _AFTER = "smd_before", "smd_after"
_SCORES = {
    "raw_score_min": "Lowest raw",
    "raw_score_max": "Highest raw",
    "bounded_score_min": "Lowest bounded",
    "bounded_score_max": "Highest bounded",
}
_HEADLINES: dict[str, tuple[str, Callable[[float], str]]] = {
    FIRST_STAGE: ("First-stage F", lambda value: number(value, 1)),
    "e_value": ("E-value", lambda value: number(value, 2)),
    "e_value_interval": ("E-value of the interval", lambda value: number(value, 2)),
    "pairs": ("Pairs", "{:,.0f}".format),
    "share_treated_dropped": ("Treated dropped", "{:.1%}".format),
    "largest_smd": ("Largest SMD", lambda value: number(value, 3)),
    "imbalanced_columns": ("Imbalanced columns", lambda value: f"{round(value, 2):g}"),
    "share_clipped": ("Scores clipped", "{:.1%}".format),
    "surrogate_share_clipped": ("Surrogate scores clipped", "{:.1%}".format),
    "markers_selected": ("Markers selected", lambda value: f"{round(value, 1):g}"),
}

Cells = dict[tuple[str, ...], dict[str, str]]
"""By a row's labels, then by column."""


class Balance(NamedTuple):
    """Absolute standardised mean differences, by column."""

    before: dict[str, float]
    after: dict[str, float]


def balance(found: dict[str, Measure]) -> Balance:
    stages: dict[str, dict[str, float]] = {_BEFORE: {}, _AFTER: {}}
    for name, (value, _, _) in found.items():
        stage, _, column = name.partition("/")
        if stage in stages and isfinite(value):
            stages[stage][column] = abs(value)
    return Balance(*stages.values())


def headlines(view: View, found: dict[str, Measure]) -> dict[str, str]:
    """Those that bear on whether to trust an estimate, as text by label."""
    return {
        label: text(found[name].value)
        for name, (label, text) in _HEADLINES.items()
        if name in found and view.shows(DIAGNOSTIC + name)
    }


def diagnostics(view: View) -> list[Grid]:
    scores: Cells = {}
    weights: Cells = {}
    dropped: Cells = {}
    others: Cells = {}
    for run, found in view.diagnostics.items():
        for name, (mean, _, replicates) in found.items():
            kind, *parts = name.split("/", 2)
            if name in _SCORES:
                row = scores.setdefault(run, dict.fromkeys(_SCORES.values(), ""))
                row[_SCORES[name]] = number(mean, 4)
            elif kind == "weight" and len(parts) == 2:
                weights.setdefault((*run, parts[0]), {})[parts[1]] = number(mean, 2)
            elif kind == "dropped" and len(parts) == 2:
                if mean > 0:
                    dropped[(*run, *parts)] = {"Fits per replicate": number(mean)}
            elif name not in _HEADLINES and kind not in (_BEFORE, _AFTER):
                others[(*run, name)] = {"Mean": number(mean), "Replicates": str(replicates)}
    main: Cells = {run: headlines(view, found) for run, found in view.diagnostics.items()}
    ensembles = {key: learners for key, learners in weights.items() if len(learners) > 1}
    tables: list[tuple[str, list[str], Cells]] = [
        ("Main diagnostics", [], main),
        ("Ensemble weights", ["Model"], ensembles),
        ("Learners dropped after a failed fit", ["Model", "Learner"], dropped),
        ("Propensity scores, raw and bounded", [], scores),
        ("Other diagnostics", ["Diagnostic"], others),
    ]
    grids = [spread_out(*table, ["Means over replicates."]) for table in tables]
    return [grid for grid in grids if grid.rows]


def spread_out(title: str, stubs: list[str], cells: Cells, notes: list[str]) -> Grid:
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    rows = [[*key, *(row.get(name, "") for name in columns)] for key, row in cells.items() if row]
    header = ["Scenario", "Estimator", *stubs, *columns]
    return Grid("diagnostics", title, header, rows, 2 + len(stubs), notes)

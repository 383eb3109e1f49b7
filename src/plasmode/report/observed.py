"""The estimates on the real data, and what bears on trusting them."""

from dataclasses import replace
from typing import Any

from plasmode.estimands import ESTIMANDS
from plasmode.performance.caveats import FIRST_STAGE, WEAK_INSTRUMENT
from plasmode.performance.wording import listed
from plasmode.report.diagnostics import Cells, headlines, spread_out
from plasmode.report.grid import Grid
from plasmode.report.text import LONGEST_REASON, decimals, number, ratio, shorten
from plasmode.report.view import NO_MEASURE, View

_EXPLANATIONS = {
    "E-value": (
        "The E-value is the least risk ratio that a hidden confounder would need with both "
        "treatment and outcome to move the estimate, or its interval's nearer limit, to no effect."
    ),
    "Treated dropped": "An estimate from matching describes only the treated who found a match.",
    "Largest SMD": "SMDs are absolute standardised mean differences after adjustment.",
}


def observed(view: View) -> list[Grid]:
    if view.blind:
        return []
    groups = view.results.observed.groupby("estimand", sort=False, observed=True)
    grids = [_estimates(view, estimand, list(rows.itertuples())) for estimand, rows in groups]
    return [_merged(grid) for grid in (*grids, _diagnostics(view)) if grid.rows]


def _estimates(view: View, name: str, found: list[Any]) -> Grid:
    estimand, rows = ESTIMANDS[name], []
    digits = max(decimals(row.estimate for row in found), decimals(row.se for row in found))
    for row in found:
        bounds = (row.lower, row.upper)
        cells = [number(row.estimate, digits), number(row.se, digits), _range(bounds, digits)]
        if estimand.ratio:
            cells += [number(ratio(row.estimate), 3), _range(tuple(map(ratio, bounds)), 3)]
        rows.append([row.scenario, row.estimator + _remark(row), *cells])
    header = ["Scenario", "Estimator", "Estimate", "SE", "95% interval"]
    header += ["Ratio", "95% interval"] * estimand.ratio
    notes = [f"{'The ratio' if estimand.ratio else 'This'} is {estimand.meaning}."]
    others = set(view.results.observed["estimand"]) - {name}
    if name == "log_or" and others & {"conditional_log_or", "within_cluster_log_or"}:
        notes.append("Even with no confounding, it tends to lie nearer 1 than a conditional one.")
    return Grid("observed", view.label(name), header, rows, 2, notes)


def _remark(row: Any) -> str:
    if row.status != "ok":
        return f" (failed: {shorten(str(row.message), LONGEST_REASON)})"
    return f" (flagged: {shorten(row.message, LONGEST_REASON)})" if row.message else ""


def _diagnostics(view: View) -> Grid:
    cells: Cells = {run: headlines(view, found) for run, found in view.observed_diagnostics.items()}
    grid = spread_out("Diagnostics on the real data", [], cells, [])
    notes = [text for label, text in _EXPLANATIONS.items() if label in grid.header]
    weak = dict.fromkeys(
        estimator
        for (_, estimator), found in view.observed_diagnostics.items()
        if found.get(FIRST_STAGE, NO_MEASURE).value < WEAK_INSTRUMENT
    )
    warning = (
        f"The first-stage F is under {WEAK_INSTRUMENT} for {listed(list(weak))}: the instrument is "
        "weak, so the estimate may be far off and its interval misleading."
    )
    return replace(grid, notes=notes, notices=[warning] * bool(weak))


def _merged(grid: Grid) -> Grid:
    """Scenarios that are estimated with the same models give the same row."""
    scenarios: dict[tuple[str, ...], list[str]] = {}
    for scenario, *rest in grid.rows:
        scenarios.setdefault(tuple(rest), []).append(scenario)
    return replace(grid, rows=[[listed(names, 4), *rest] for rest, names in scenarios.items()])


def _range(bounds: tuple[float, ...], digits: int) -> str:
    return " to ".join(filter(None, (number(bound, digits) for bound in bounds)))

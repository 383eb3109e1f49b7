"""Which figures a study gets, drawn as PNG and PDF."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from typing import Any, TypeVar

import matplotlib.style
from matplotlib.figure import Figure

from plasmode.performance.replicates import NOT_RUN
from plasmode.performance.wording import listed
from plasmode.report import data_plots, panel_plots, plots
from plasmode.report.diagnostics import Balance, balance
from plasmode.report.love_plot import love_plot
from plasmode.report.text import numbered, shorten
from plasmode.report.view import View
from plasmode.study import layout as layouts

MOST_OF_A_KIND = {"errors": 12, "intervals": 4, "zip": 4, "balance": 4, "fidelity": 6}
"""Limits on the standard figures, which keep a large study's report quick."""
_TITLES = {
    "errors": "Error and coverage",
    "intervals": "Intervals by replicate",
    "zip": "Zip plot",
    "estimates": "Distribution of the estimates",
    "balance": "Balance",
    "correlations": "Correlations between covariates",
    "coefficients": "Generating coefficients",
    "fidelity": "Real and simulated data",
}
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#616e7c",
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
_DPI = 130

T = TypeVar("T")
Drawing = tuple[Figure, str]
"""With its caption."""


@dataclass(frozen=True)
class Picture:
    name: str
    section: str
    """`named` for the study's own figures, else the kind."""
    title: str
    caption: str
    inches: float
    png: bytes
    pdf: bytes


def draw(view: View, kinds: Collection[str] | None = None) -> list[Picture]:
    """All the figures, or only the standard ones of these kinds."""
    with _styled():
        named = [] if kinds else list(_named(view))
        most = {kind: n * (not kinds or kind in kinds) for kind, n in MOST_OF_A_KIND.items()}
        return [*named, *_standard(view, most)]


def overlap(fidelity: dict[str, Any]) -> Picture:
    """The propensity scores in a scenario's `fidelity` record, which needs no estimates."""
    with _styled():
        drawn = data_plots.fidelity(fidelity, blind=True)
        return _picture([], "overlap", "fidelity", "Overlap", *drawn)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is still right in the tables and captions.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        yield


def _named(view: View) -> Iterator[Picture]:
    for name, layout in view.report.figures.items():
        drawn = _drawings(view, layout)
        # A partial run must not change the files' names.
        several = max(len(drawn), len(view.scenarios_of(layout))) > 1
        usual = _TITLES[layout.kind] + " in the real data" * layout.observed
        for scenario, (figure, caption) in drawn.items():
            stem, title = f"figure-{name}", numbered("Figure", name, layout.title or usual)
            if scenario and several:
                stem, title = f"{stem}-{scenario}", f"{title}: {layout.label(scenario)}"
            caption = " ".join(filter(None, [caption, layout.note]))
            yield _picture(view.notices, stem, "named", title, figure, caption)


def _drawings(view: View, layout: layouts.Figure) -> dict[str, Drawing]:
    """By scenario, for the kinds that are drawn once for each."""
    if layout.kind == "correlations":
        found = view.provenance["data"]["correlations"]
        return {"": data_plots.correlations(found)} if found.get("pairs") else {}
    if layout.kind == "coefficients":
        fitted = {layout.label(s): view.coefficients(s) for s in view.named_scenarios(layout)}
        fitted = {scenario: models for scenario, models in fitted.items() if any(models.values())}
        return {"": data_plots.coefficients(fitted)} if fitted else {}
    if layout.kind == "balance":
        balances = _balances(view, layout)
        return {s: love_plot(balances[s], layout.observed) for s in balances if balances[s]}
    scenarios = view.scenarios_of(layout)
    if not (layout.rows or layout.kind == "estimates"):
        ran = [scenario for scenario in scenarios if view.ran([scenario], *view.estimands)]
        return {scenario: _of_errors(view, layout, scenario) for scenario in ran}
    # These two show the truth itself.
    if view.blind:
        return {}
    if layout.rows:
        return {"": _interval_grid(view, layout)}
    shown = view.estimators_of(layout, scenarios)
    panels = {layout.label(s): _estimates(view, layout, s, shown) for s in scenarios}
    drawable = panels and shown
    return {"": panel_plots.distributions(panels, _scale(view, shown.values()))} if drawable else {}


def _standard(view: View, most: dict[str, int]) -> Iterator[Picture]:
    ran = [(s, e) for s, e in product(view.scenarios, view.estimands) if view.ran([s], e)]
    for kind in ("errors", "intervals", "zip"):
        for scenario, estimand in ran[: most[kind]]:
            drawn = _of_errors(view, layouts.Figure(kind=kind, estimand=[estimand]), scenario)
            stem, title = f"{kind}-{estimand}-{scenario}", f"{_TITLES[kind]}: {scenario}"
            if len(view.estimands) > 1:
                title += f", {view.label(estimand).lower()}"
            yield _picture(view.notices, stem, kind, title, *drawn)

    for data, where in (("observed", " in the real data"), ("simulated", "")):
        layout = layouts.Figure(kind="balance", observed=data == "observed")
        for names, balances in _alike(_balances(view, layout))[: most["balance"]]:
            title = f"{_TITLES['balance']}{where}: {listed(names, 2)}"
            drawn = love_plot(balances, layout.observed)
            yield _picture(view.notices, f"balance-{data}-{names[0]}", "balance", title, *drawn)

    records = view.provenance["scenarios"]
    alike = _alike({name: record["fidelity"] for name, record in records.items()})
    for names, found in alike[: most["fidelity"]]:
        title = f"{_TITLES['fidelity']}: {listed(names, 4)}"
        drawn = data_plots.fidelity(found, view.blind)
        yield _picture(view.notices, f"fidelity-{names[0]}", "fidelity", title, *drawn)


def _alike(by_scenario: dict[str, T]) -> list[tuple[list[str], T]]:
    """Scenarios that would give the same figure share it, and those with nothing get none."""
    groups: dict[str, list[str]] = {}
    for scenario, content in by_scenario.items():
        if content:
            groups.setdefault(repr(content), []).append(scenario)
    return [(names, by_scenario[names[0]]) for names in groups.values()]


def _balances(view: View, layout: layouts.Figure) -> dict[str, dict[str, Balance]]:
    """By scenario, then by each estimator that records any."""
    recorded = view.observed_diagnostics if layout.observed else view.diagnostics
    estimators = view.named_estimators(layout)

    def of(scenario: str) -> dict[str, Balance]:
        found = {layout.label(e): balance(recorded.get((scenario, e), {})) for e in estimators}
        return {name: sizes for name, sizes in found.items() if sizes.after}

    return {scenario: of(scenario) for scenario in view.named_scenarios(layout)}


def _estimates(
    view: View, layout: layouts.Figure, scenario: str, shown: dict[str, str]
) -> plots.Estimates:
    return {layout.label(e): view.cells.get((scenario, e, shown[e]), NOT_RUN) for e in shown}


def _scale(view: View, estimands: Iterable[str]) -> str:
    """What an axis shows."""
    distinct = set(estimands)
    return view.label(distinct.pop()) if len(distinct) == 1 else "Each one's own estimand"


def _of_errors(view: View, layout: layouts.Figure, scenario: str) -> Drawing:
    shown = view.estimators_of(layout, [scenario])
    estimates, scale = _estimates(view, layout, scenario, shown), _scale(view, shown.values())
    if layout.kind != "errors":
        return plots.intervals(estimates, scale, zipped=layout.kind == "zip")
    coverage = [view.measure((scenario, *pair), "coverage")[:2] for pair in shown.items()]
    records = view.provenance["estimators"]
    controls = {layout.label(name) for name, record in records.items() if record["control"]}
    return plots.errors(estimates, coverage, controls, scale)


def _interval_grid(view: View, layout: layouts.Figure) -> Drawing:
    rows, estimands = {}, []
    for (label, row), estimator in zip(layout.rows.items(), layout.row_estimators(), strict=True):
        estimands.append(view.estimand_of(layout, estimator))
        rows[label] = [
            view.cells.get((s, estimator, estimands[-1]), NOT_RUN) for s in row.scenarios
        ]
    return panel_plots.interval_grid(rows, layout.columns or [], _scale(view, estimands))


def _picture(
    notices: list[str], name: str, section: str, title: str, figure: Figure, caption: str
) -> Picture:
    width, height = figure.get_size_inches()
    corner = (0.15 / width, 1 - 0.22 / height)
    # A long title is set smaller before it is cut.
    shown = shorten(title, int(13 * width))
    size = min(10.5, 105 * width / len(shown))
    figure.text(*corner, shown, fontsize=size, fontweight="bold")
    if notices:
        figure.text(corner[0], 1 - 0.4 / height, "Partial results", color=plots.ORANGE, fontsize=8)
    png, pdf = BytesIO(), BytesIO()
    figure.savefig(png, format="png", dpi=_DPI)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, section, title, caption, width, png.getvalue(), pdf.getvalue())

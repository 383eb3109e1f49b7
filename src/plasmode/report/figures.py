"""Which figures a study gets, drawn as PNG and PDF."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from math import nan

import matplotlib.style
from matplotlib.figure import Figure

from plasmode.performance.wording import listed
from plasmode.report import data_plots, plots
from plasmode.report.text import shorten
from plasmode.report.view import View
from plasmode.study import layout as layouts

MOST_OF_A_KIND = {"errors": 12, "intervals": 4, "zip": 4, "fidelity": 6}
"""Limits on the standard figures, which keep a large study's report quick."""
_TITLES = {
    "errors": "Error and coverage",
    "intervals": "Intervals by replicate",
    "zip": "Zip plot",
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


def draw(view: View) -> list[Picture]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # A name in a script that the font lacks is still right in the tables and captions.
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        return [*_named(view), *_standard(view)]


def _named(view: View) -> Iterator[Picture]:
    for name, layout in view.report.figures.items():
        stem, title = f"figure-{name}", f"Figure {name}. {layout.title or _TITLES[layout.kind]}"
        drawn = {}
        if layout.kind == "correlations":
            if (found := view.provenance["data"]["correlations"]).get("pairs"):
                drawn[stem, title] = data_plots.correlations(found)
        elif layout.kind == "coefficients":
            fitted = {s: view.coefficients(s) for s in layout.scenarios or view.scenarios}
            if fitted := {s: models for s, models in fitted.items() if any(models.values())}:
                drawn[stem, title] = data_plots.coefficients(fitted)
        else:
            scenarios = view.scenarios_of(layout)
            for scenario in scenarios:
                own = (f"{stem}-{scenario}", f"{title}: {scenario}")
                key = own if len(scenarios) > 1 else (stem, title)
                drawn[key] = _of_estimates(view, layout, scenario)
        for (own_stem, own_title), (figure, caption) in drawn.items():
            caption = " ".join(filter(None, [caption, layout.note]))
            yield _picture(view, own_stem, "named", own_title, figure, caption)


def _standard(view: View) -> Iterator[Picture]:
    ran = [(e, s) for e, s in product(view.estimands, view.scenarios) if view.ran([s], e)]
    for kind in ("errors", "intervals", "zip"):
        for estimand, scenario in ran[: MOST_OF_A_KIND[kind]]:
            drawn = _of_estimates(view, layouts.Figure(kind=kind, estimand=estimand), scenario)
            stem, title = f"{kind}-{estimand}-{scenario}", f"{_TITLES[kind]}: {scenario}"
            if len(view.estimands) > 1:
                title += f", {view.label(estimand).lower()}"
            yield _picture(view, stem, kind, title, *drawn)

    records = view.provenance["scenarios"]
    alike: dict[str, list[str]] = {}
    for scenario, record in records.items():
        if record["fidelity"]:
            alike.setdefault(repr(record["fidelity"]), []).append(scenario)
    for names in list(alike.values())[: MOST_OF_A_KIND["fidelity"]]:
        drawn = data_plots.fidelity(records[names[0]]["fidelity"], view.blind)
        title = f"{_TITLES['fidelity']}: {listed(names, 4)}"
        yield _picture(view, f"fidelity-{names[0]}", "fidelity", title, *drawn)


def _of_estimates(view: View, layout: layouts.Figure, scenario: str) -> tuple[Figure, str]:
    estimand = view.estimand_of(layout)
    names = layout.estimators or view.ran([scenario], estimand)
    nothing = view.results.estimates.iloc[:0]
    estimates = {name: view.successes.get((scenario, name, estimand), nothing) for name in names}
    if layout.kind != "errors":
        return plots.intervals(estimates, view.label(estimand), zipped=layout.kind == "zip")
    keys = [(scenario, name, estimand, "coverage") for name in names]
    coverage = [view.measures[key][:2] if key in view.measures else (nan, nan) for key in keys]
    controls = {name for name, record in view.provenance["estimators"].items() if record["control"]}
    return plots.errors(estimates, coverage, controls, view.label(estimand))


def _picture(
    view: View, name: str, section: str, title: str, figure: Figure, caption: str
) -> Picture:
    width, height = figure.get_size_inches()
    corner = (0.15 / width, 1 - 0.22 / height)
    figure.text(*corner, shorten(title, int(10 * width)), fontsize=10.5, fontweight="bold")
    if view.notices:
        figure.text(corner[0], 1 - 0.4 / height, "Partial results", color=plots.ORANGE, fontsize=8)
    png, pdf = BytesIO(), BytesIO()
    figure.savefig(png, format="png", dpi=_DPI)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, section, title, caption, width, png.getvalue(), pdf.getvalue())

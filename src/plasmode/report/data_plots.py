"""Figures of the cohort and of the generators."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plasmode.performance.fidelity import FEWEST_ROWS, SCORE_EDGES
from plasmode.performance.wording import listed
from plasmode.report.plots import BLUE, GREY, INK, LONGEST_LABEL, ORANGE
from plasmode.report.tables import MODEL_LABELS
from plasmode.report.text import shorten

_MOST_TERMS = 60
_SOURCES = {"real": GREY, "simulated": BLUE}


def correlations(found: dict[str, Any]) -> tuple[Figure, str]:
    figure = Figure(figsize=(6.5, 3.6))
    axes = figure.add_axes((0.13, 0.15, 0.84, 0.69))
    axes.stairs(found["counts"], found["edges"], fill=True, color=BLUE, alpha=0.75)
    axes.set(xlim=(-1, 1), xlabel="Pearson correlation", ylabel="Pairs of covariates")
    counts = listed([f"{count:,} above {size}" for size, count in found["above"].items()])
    caption = (
        f"Of {found['pairs']:,} pairs of {found['columns']:,} numeric covariates: {counts} in size."
    )
    return figure, caption + " The data were thinned for this figure." * found["thinned"]


def coefficients(by_scenario: dict[str, dict[str, dict[str, float]]]) -> tuple[Figure, str]:
    """A panel for each scenario; `by_scenario` is keyed by scenario, model and term."""
    terms = {scenario: _largest_terms(models) for scenario, models in by_scenario.items()}
    rows = max(map(len, terms.values()), default=0)
    figure = Figure(figsize=(1.5 + 3.2 * len(terms), 2 + 0.15 * rows))
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - 0.5 / figure.get_figheight()))
    panels = figure.subplots(1, len(terms), squeeze=False)[0]
    for axes, (scenario, shown) in zip(panels, terms.items(), strict=True):
        for (model, label), style in zip(
            MODEL_LABELS.items(), ((BLUE, "o"), (ORANGE, "D")), strict=True
        ):
            values = [by_scenario[scenario].get(model, {}).get(term, np.nan) for term in shown]
            axes.plot(
                values, range(len(shown)), style[1], color=style[0], markersize=3.5, label=label
            )
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_yticks(range(len(shown)), [shorten(t, LONGEST_LABEL) for t in shown], fontsize=7)
        axes.set(ylim=(rows, -1), xlabel="Coefficient", title=shorten(scenario, LONGEST_LABEL))
        axes.grid(axis="y", color="#e8ecf0")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return (
        figure,
        f"Generating coefficients, without intercepts; at most the {_MOST_TERMS} largest.",
    )


def _largest_terms(models: dict[str, dict[str, float]]) -> list[str]:
    sizes: dict[str, float] = {}
    for term, value in (item for model in models.values() for item in model.items()):
        if term.strip("()") != "Intercept":
            sizes[term] = max(abs(value), sizes.get(term, 0))
    largest = set(sorted(sizes, key=sizes.__getitem__)[-_MOST_TERMS:])
    return [term for term in sizes if term in largest]


def fidelity(found: dict[str, Any], blind: bool) -> tuple[Figure, str]:
    figure = Figure(figsize=(9, 3.5))
    margins = {"left": 0.16, "right": 0.98, "bottom": 0.16, "top": 0.8, "wspace": 0.25}
    *outcome, overlap = figure.subplots(1, 1 if blind else 2, squeeze=False, gridspec_kw=margins)[0]
    sources = {name: found[name] for name in _SOURCES if found[name]}
    if not blind:
        _outcomes(outcome[0], sources, found["binary"])
    for name, data in sources.items():
        for arm, sign in (("treated", 1), ("untreated", -1)):
            shares = sign * np.nan_to_num(np.array(data["propensity"][arm], float))
            label = name.capitalize() if sign > 0 else None
            overlap.stairs(
                shares,
                SCORE_EDGES,
                fill=name == "real",
                color=_SOURCES[name],
                linewidth=1.4,
                label=label,
            )
    overlap.axhline(0, color=INK, linewidth=0.8)
    overlap.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    overlap.set(xlim=(0, 1), xlabel="Propensity score", ylabel="Untreated (below), treated (above)")
    overlap.legend(loc="lower right")
    boxes = (
        "" if blind or found["binary"] else "Boxes show quartiles, and whiskers the middle 90%. "
    )
    return figure, f"{boxes}Whatever rests on fewer than {FEWEST_ROWS} rows is left out."


def _outcomes(axes: Axes, sources: dict[str, Any], binary: bool) -> None:
    rows = [(arm, name) for arm in ("treated", "untreated") for name in sources]
    for place, (arm, name) in enumerate(rows):
        outcome, colour = sources[name]["outcome"][arm], _SOURCES[name]
        if outcome and binary:
            axes.barh(place, outcome["mean"], 0.6, color=colour)
        elif outcome:
            low, q1, median, q3, high = np.array(list(outcome["percentiles"].values()), float)
            axes.plot([low, high], [place] * 2, color=colour, linewidth=1.2)
            axes.plot([q1, q3], [place] * 2, color=colour, linewidth=14, solid_capstyle="butt")
            axes.plot(median, place, "|", color=INK, markersize=14, markeredgewidth=1.5)
    axes.set_yticks(range(len(rows)), [f"{arm.capitalize()}, {name}" for arm, name in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Event rate" if binary else "Outcome")

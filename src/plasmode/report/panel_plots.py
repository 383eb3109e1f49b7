"""Figures with a panel for each scenario, on the scale of the estimates themselves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plasmode.performance.replicates import Replicates
from plasmode.report import plots
from plasmode.report.plots import BLUE, GREY, INK, LONGEST_LABEL, ORANGE, Estimates
from plasmode.report.text import shorten

RED = "#d62728"
_MOST_INTERVALS = 200
_DASHED: dict[str, Any] = {"linewidth": 1.2, "linestyle": "--"}


def interval_grid(
    rows: dict[str, list[Replicates]], columns: list[str], label: str
) -> tuple[Figure, str]:
    width, height = 0.85 + 2.6 * max(len(columns), 2), 1.35 + 1.95 * len(rows)
    figure = Figure(figsize=(width, height))
    margins = {"left": 0.65 / width, "right": 1 - 0.2 / width, "wspace": 0.08, "hspace": 0.22}
    margins |= {"bottom": 0.55 / height, "top": 1 - 0.8 / height}
    grid = figure.subplots(len(rows), len(columns), squeeze=False, gridspec_kw=margins)
    for panels, (name, row) in zip(grid, rows.items(), strict=True):
        span = plots.limits(
            [values for r in row for values in (r.lower, r.estimate, r.upper, r.truth)], [0.0]
        )
        for axes, replicates in zip(panels, row, strict=True):
            _caterpillar(axes, replicates, span)
        panels[0].set_ylabel(plots.wrapped(name, 20), fontweight="bold")
    for axes, name in zip(grid[0], columns, strict=True):
        axes.set_title(shorten(name, LONGEST_LABEL), fontsize=9, fontweight="bold")
    figure.text(0.5, 0.1 / height, f"Estimate and 95% interval: {label.lower()}", ha="center")
    return figure, (
        f"Up to {_MOST_INTERVALS} replicates in order of estimate. Intervals that exclude 0 are "
        "black, those that hold it are red, and the dashed line is the truth. "
        "Panels in a row share their axis, which leaves out far outliers."
    )


def _caterpillar(axes: Axes, replicates: Replicates, span: tuple[float, float]) -> None:
    axes.set(xlim=span, ylim=(0, 1.14), yticks=[])
    axes.spines["left"].set_visible(False)
    if not len(replicates.estimate):
        _say_empty(axes, replicates.attempts)
        return
    shown = replicates.only(plots.thinned(np.argsort(replicates.estimate), _MOST_INTERVALS))
    heights = (np.arange(len(shown.estimate)) + 1) / (len(shown.estimate) + 1)
    colours = np.where((shown.lower > 0) | (shown.upper < 0), "black", RED)
    thickness = min(1.5, 115 / len(heights))
    axes.hlines(
        heights, shown.lower, shown.upper, colors=list(colours), linewidth=thickness, snap=False
    )
    axes.plot(shown.estimate, heights, ".", color=GREY, markersize=2, markeredgewidth=0)
    axes.plot([0, 0], [0, 1], color=GREY, linewidth=0.8, zorder=0)
    axes.plot([np.median(shown.truth)] * 2, [0, 1], color="#2f8fff", **_DASHED)
    holds_zero = replicates.covers(0.0)
    remarks = [f"{100 * (1 - holds_zero.mean()):.3g}% exclude 0"] if len(holds_zero) else []
    if beyond := plots.count_beyond([replicates.estimate], span):
        remarks.append(f"{beyond:,} beyond the axis")
    axes.text(
        0.5, 0.97, "; ".join(remarks), transform=axes.transAxes, ha="center", va="top", size=7.5
    )


def distributions(panels: dict[str, Estimates], label: str) -> tuple[Figure, str]:
    """`panels` is keyed by scenario, and each holds the same estimators."""
    names = [shorten(name, LONGEST_LABEL) for name in next(iter(panels.values()))]
    across = min(len(panels), 2 if len(panels) == 4 or len(names) > 6 else 3)
    down = -(-len(panels) // across)
    slanted = 0.72 * plots.label_inches(names)
    left, panel = max(0.85, slanted), 2.65 + slanted
    width, height = left + max(5.0, across * max(3.1, 0.5 * len(names))), 0.6 + down * panel
    figure = Figure(figsize=(width, height))
    margins = {"left": left / width, "right": 1 - 0.2 / width, "top": 1 - 0.9 / height}
    margins |= {"bottom": (0.3 + slanted) / height, "wspace": 0.22, "hspace": (panel - 2) / 2}
    grid = figure.add_gridspec(down, across, **margins)
    for place, (scenario, estimates) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[divmod(place, across)])
        _distribution(axes, list(estimates.values()))
        plots.name_ticks(axes, names)
        axes.set_title(shorten(scenario, LONGEST_LABEL), loc="left", size=9, weight="bold", y=1.06)
        if place % across == 0:
            axes.set_ylabel(plots.wrapped(label, 32))
    return figure, (
        "Estimates, with their median and quartiles. The dashed line is the truth. "
        "Each panel has its own axis, which leaves out far outliers."
    )


def _distribution(axes: Axes, estimates: list[Replicates]) -> None:
    truths = {i: float(np.median(r.truth)) for i, r in enumerate(estimates) if len(r.truth)}
    samples = [replicates.estimate for replicates in estimates]
    span = plots.limits(samples, list(truths.values()))
    plots.violins(axes, samples, [BLUE] * len(samples), span)
    if not truths:
        _say_empty(axes, sum(replicates.attempts for replicates in estimates))
        return
    if len(set(truths.values())) == 1:
        axes.axhline(min(truths.values()), color=ORANGE, **_DASHED)
    else:
        places = np.array(list(truths))
        axes.hlines(list(truths.values()), places - 0.5, places + 0.5, color=ORANGE, **_DASHED)
    for place, replicates in enumerate(estimates):
        if place not in truths:
            text = _why_empty(replicates.attempts)
            axes.text(
                place,
                sum(span) / 2,
                text,
                rotation=90,
                ha="center",
                va="center",
                color=INK,
                size=8,
                backgroundcolor="white",
            )


def _say_empty(axes: Axes, attempts: int) -> None:
    axes.set_yticks([])
    axes.text(0.5, 0.5, _why_empty(attempts), transform=axes.transAxes, ha="center", color=GREY)


def _why_empty(attempts: int) -> str:
    return "All failed" if attempts else "Not run"

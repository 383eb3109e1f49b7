"""Figures of the estimates in one scenario."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from plasmode.performance.replicates import Replicates
from plasmode.report.text import shorten

BLUE, ORANGE, GREY, INK = "#2f6f9f", "#d1571b", "#9aa5b1", "#1f2933"
LONGEST_LABEL = 34
MOST_INTERVALS = 100
_MOST_POINTS = 500
_NOMINAL = 0.95

Span = tuple[float, float]
Estimates = dict[str, Replicates]
"""By the label of the estimator."""


def label_inches(labels: list[str]) -> float:
    return 0.075 * max(map(len, labels), default=0)


def errors(
    estimates: Estimates, coverage: list[tuple[float, float]], controls: set[str], label: str
) -> tuple[Figure, str]:
    """Violins of error over bars of coverage, which is given with its Monte Carlo SE."""
    labels = [shorten(name, LONGEST_LABEL) for name in estimates]
    slanted = 0.72 * label_inches(labels)
    left, foot = max(0.9, slanted), 0.35 + slanted
    width, height = left + max(5.5, 0.5 * len(labels)) + 0.2, foot + 4.7
    figure = Figure(figsize=(width, height))
    margins = {"left": left / width, "right": 1 - 0.2 / width, "bottom": foot / height}
    top, bottom = figure.subplots(
        2, height_ratios=(2.2, 1), gridspec_kw=margins | {"top": 1 - 0.55 / height, "hspace": 0.1}
    )
    samples = [replicates.error for replicates in estimates.values()]
    colours = [GREY if name in controls else BLUE for name in estimates]
    violins(top, samples, colours, limits(samples, [0.0]))
    top.axhline(0, color=INK, linewidth=0.8)
    top.set(xticks=[], ylabel=wrapped(f"Error: {label.lower()}", 44))

    shares, mcse = np.reshape(coverage, (-1, 2)).T
    bottom.bar(range(len(labels)), np.nan_to_num(shares), 0.7, color=colours, alpha=0.55)
    # A Monte Carlo interval is normal, whatever the estimator's own.
    bottom.vlines(range(len(labels)), shares - 1.96 * mcse, shares + 1.96 * mcse, color=INK)
    bottom.axhline(_NOMINAL, color=ORANGE, linewidth=1, linestyle="--")
    for place, share in enumerate(shares):
        shown = f"{share:.0%}" if np.isfinite(share) else "n/a"
        bottom.text(place, share + 0.2 if share < 0.35 else 0.05, shown, ha="center", fontsize=8)
    bottom.set(xlim=top.get_xlim(), ylim=(0, 1.05), yticks=[0, 0.5, _NOMINAL], ylabel="Coverage")
    name_ticks(bottom, labels)

    caption = (
        "Estimate minus truth, with its median and quartiles, over the coverage of 95% intervals "
        "with its Monte Carlo interval."
    ) + " Controls are grey." * (GREY in colours)
    return figure, caption


def intervals(estimates: Estimates, label: str, zipped: bool) -> tuple[Figure, str]:
    """A band of intervals for each estimator, all on one axes: many small axes are slow."""
    labels = [shorten(name, LONGEST_LABEL) for name in estimates]
    left, band = label_inches(labels) + 0.3, 0.85 if len(labels) <= 12 else 0.55
    width, height = left + 5.2, 1.15 + band * max(len(labels), 1)
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((left / width, 0.6 / height, 5 / width, 1 - 1.15 / height))
    bands = [_band(replicates, zipped) for replicates in estimates.values()]
    for place, (lower, error, upper) in enumerate(bands):
        heights = place + 0.92 - 0.84 * (np.arange(len(error)) + 0.5) / max(len(error), 1)
        ends = np.stack([np.c_[lower, heights], np.c_[upper, heights]], axis=1)
        thickness = min(2.0, 60 * band / max(len(error), 1))
        missed = (lower > 0) | (upper < 0)
        for chosen, colour in ((~missed, "#8db4d3"), (missed, ORANGE)):
            lines = LineCollection(list(ends[chosen]), color=colour, linewidth=thickness)
            axes.add_collection(lines, autolim=False)
        if not zipped:
            axes.plot(error, heights, ".", color=INK, markersize=2.5 * thickness, markeredgewidth=0)
    low, high = limits([values for band_ in bands for values in band_], [0.0])
    if zipped:
        marks = np.arange(len(bands)) + 0.92 - 0.84 * _NOMINAL
        axes.hlines(marks, low, high, color=INK, linewidth=0.5, linestyle=":")
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set(xlim=(low, high), ylim=(max(len(labels), 1), 0))
    axes.set_xlabel(f"95% interval minus truth: {label.lower()}")
    axes.set_yticks(np.arange(len(labels)) + 0.5, labels)
    if zipped:
        return figure, (
            "Intervals ranked by their distance from the truth, in half-widths. Those that miss "
            "are orange, and with nominal coverage they start at the dotted line."
        )
    return figure, (
        f"Estimates and intervals of up to {MOST_INTERVALS} replicates, in order from the bottom "
        "of each band. Those that miss the truth are orange."
    )


def _band(replicates: Replicates, zipped: bool) -> np.ndarray:
    """Lower limits, estimates and upper limits, each less the truth."""
    band = np.array([replicates.lower, replicates.estimate, replicates.upper]) - replicates.truth
    if not zipped:
        return band[:, :MOST_INTERVALS]
    band = band[:, np.isfinite(band).all(axis=0)]
    lower, _, upper = band
    order = np.argsort(np.abs(lower + upper) / np.maximum(upper - lower, 1e-100))
    return band[:, thinned(order, MOST_INTERVALS)]


def thinned(order: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced entries, which stand for the whole."""
    count = min(len(order), most)
    return order[((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)]


def violins(axes: Axes, samples: list[np.ndarray], colours: list[str], span: Span) -> None:
    """Each with its median and quartiles, which count the values beyond the axis too."""
    for place, (sample, colour) in enumerate(zip(samples, colours, strict=True)):
        _violin(axes, place, sample[(span[0] <= sample) & (sample <= span[1])], colour)
    drawn = [place for place, sample in enumerate(samples) if len(sample)]
    if drawn:
        q1, median, q3 = np.transpose([np.percentile(samples[i], (25, 50, 75)) for i in drawn])
        axes.vlines(drawn, q1, q3, color=INK, linewidth=2.5)
        axes.plot(drawn, median, "o", color="white", markeredgecolor=INK, markersize=4.5)
    axes.set(xlim=(-0.6, len(samples) - 0.4), ylim=span)
    if beyond := count_beyond(samples, span):
        axes.set_title(f"{beyond:,} beyond the axis", loc="right", fontsize=7.5, pad=2)


def _violin(axes: Axes, place: int, sample: np.ndarray, colour: str) -> None:
    if len(sample) > _MOST_POINTS:
        sample = np.quantile(sample, np.linspace(0, 1, _MOST_POINTS))
    if len(sample) > 2 and np.ptp(sample) > 0:
        parts: dict[str, Any] = axes.violinplot(sample, [place], widths=0.8, showextrema=False)
        parts["bodies"][0].set(facecolor=colour, alpha=0.55)


def name_ticks(axes: Axes, labels: list[str]) -> None:
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")


def wrapped(label: str, width: int) -> str:
    """On two lines if it is long, broken after a comma if there is one."""
    label = shorten(label, 2 * width)
    if len(label) > width and ", " in label:
        return label.replace(", ", ",\n", 1)
    return textwrap.fill(label, width, max_lines=2, placeholder="…")


def count_beyond(samples: list[np.ndarray], span: Span) -> int:
    return sum(int(((sample < span[0]) | (sample > span[1])).sum()) for sample in samples)


def limits(samples: list[np.ndarray], marks: list[float]) -> Span:
    """An axis that holds the marks and all but far outliers, which would flatten the rest."""
    ends = list(marks)
    for sample in samples:
        if len(finite := sample[np.isfinite(sample)]):
            least, q1, q3, most = np.percentile(finite, (0, 25, 75, 100))
            ends += [max(least, q1 - 3 * (q3 - q1)), min(most, q3 + 3 * (q3 - q1))]
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    pad = 0.04 * (high - low) or 1.0
    return low - pad, high + pad

"""The love plot: balance of the covariates before and after adjustment."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from plasmode.estimators.matching.balance import IMBALANCED
from plasmode.report.diagnostics import Balance
from plasmode.report.plots import BLUE, GREY, INK, LONGEST_LABEL, ORANGE, label_inches
from plasmode.report.text import shorten

_MOST_COLUMNS = 60
_COLOURS = (BLUE, ORANGE, "#2c8a55", "#8e5bb5", "#b8900f", "#c2457e", INK)
_MARKERS = "osD^vP"


def love_plot(balances: dict[str, Balance], observed: bool) -> tuple[Figure, str]:
    """`balances` is keyed by estimator."""
    before = {name: size for found in balances.values() for name, size in found.before.items()}
    worst = dict(before)
    for found in balances.values():
        worst |= {name: max(size, worst.get(name, 0)) for name, size in found.after.items()}
    kept = sorted(worst, key=worst.__getitem__)[-_MOST_COLUMNS:]
    columns = sorted(kept, key=lambda name: before.get(name, 0))
    labels = [shorten(name, LONGEST_LABEL) for name in columns]
    names = [shorten(name, LONGEST_LABEL) for name in balances]

    left, right = 0.8 * label_inches(labels) + 0.3, max(label_inches(names), 0.6) + 0.7
    width, height = left + 4 + right, 1.15 + max(0.135 * len(columns), 0.25 * len(names), 1.2)
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((left / width, 0.55 / height, 4 / width, 1 - 1.1 / height))

    def plot(sizes: dict[str, float], marker: str, edge: str, face: str) -> None:
        values = [sizes.get(name, np.nan) for name in columns]
        axes.plot(values, range(len(columns)), marker, ms=4, mec=edge, mfc=face, clip_on=False)

    plot(before, "o", GREY, GREY)
    for found, marker, colour in zip(balances.values(), cycle(_MARKERS), cycle(_COLOURS)):
        plot(found.after, marker, colour, "none")
    axes.axvline(IMBALANCED, color=INK, linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(columns)), labels, fontsize=7)
    axes.set(xlim=(0, 1.05 * max(IMBALANCED, *worst.values())), ylim=(-1, len(columns)))
    axes.set_xlabel("Absolute standardised mean difference")
    axes.grid(axis="y", color="#e8ecf0")
    # Given outright, since a legend skips a label that starts with an underscore.
    axes.legend(
        axes.lines[: len(names) + 1], ["Before", *names], loc="upper left", bbox_to_anchor=(1, 1)
    )

    caption = (
        f"Differences between the arms before and after each estimator's adjustment, "
        f"{'in the real data' if observed else 'averaged over replicates'}. "
        f"Beyond the dashed line at {IMBALANCED}, a covariate counts as imbalanced."
    )
    if len(worst) > len(columns):
        caption += f" These are the {len(columns)} least balanced of {len(worst):,} columns."
    return figure, caption

import numpy as np
import pytest
from matplotlib.colors import to_hex
from report.synthetic import cell, results

from plasmode.performance.replicates import NOT_RUN, by_cell
from plasmode.report import panel_plots, plots
from plasmode.report.diagnostics import Balance
from plasmode.report.figures import MOST_OF_A_KIND, draw
from plasmode.report.love_plot import love_plot
from plasmode.report.view import View

ERRORS = np.random.default_rng(1).normal(size=60)
SMDS = {"smd_before/age": 0.4, "smd_after/age": 0.02}


def replicates(*arguments, **settings):
    [found] = by_cell(cell("a", *arguments, **settings)).values()
    return found


def dashed(axes):
    [line] = [line for line in axes.lines if line.get_linestyle() == "--"]
    return line


def test_each_panel_has_its_own_truth_and_colours_by_zero():
    row = [replicates([*ERRORS, 1e6], truth=truth) for truth in (3.0, 1.0)]
    figure, _ = panel_plots.interval_grid({"row": [*row, NOT_RUN]}, ["x", "y", "z"], "Effect")
    for axes, truth in zip(figure.axes, (3.0, 1.0), strict=False):
        assert dashed(axes).get_xdata()[0] == truth
        colours = [to_hex(colour) for colour in axes.collections[0].get_colors()]
        assert colours.count(panel_plots.RED) == (np.abs(truth + ERRORS) < 1.96).sum()
        assert set(colours) == {"#000000", panel_plots.RED}
        assert axes.get_xlim()[1] < 20
        assert "1 beyond the axis" in axes.texts[0].get_text()
    assert figure.axes[2].texts[0].get_text() == "Not run"


def test_distributions_keep_the_truth_in_view_and_say_who_failed():
    panel = {"far": replicates(ERRORS + 50, truth=0.5), "broken": replicates([np.nan])}
    [axes] = panel_plots.distributions({"s": panel}, "Share")[0].axes
    assert axes.get_ylim()[0] < dashed(axes).get_ydata()[0] == 0.5
    assert [text.get_text() for text in axes.texts] == ["All failed"]


def test_the_zip_plot_ranks_by_each_intervals_own_width():
    found = replicates([3.0, 1.0, -0.5], np.array([10.0, 0.1, 1.0]))
    covering, missing = (
        plots.intervals({"a": found}, "Effect", zipped=True)[0].axes[0].collections[:2]
    )
    centres = [
        segment[:, 0].mean() for segment in (*covering.get_segments(), *missing.get_segments())
    ]
    assert centres == pytest.approx([3.0, -0.5, 1.0])


def test_a_wide_love_plot_keeps_a_column_that_matching_made_worse():
    before = {f"x{i}": i / 1000 for i in range(500)}
    figure, caption = love_plot(
        {"_ps": Balance(before, dict.fromkeys(before, 0.0) | {"x0": 0.9})}, False
    )
    [axes] = figure.axes
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert (labels[0], labels[-1], axes.lines[1].get_xdata()[0]) == ("x0", "x499", 0.9)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["Before", "_ps"]
    assert "of 500 columns" in caption


def test_love_plots_are_drawn_unasked_and_once_for_scenarios_that_share_them():
    cells = [cell("a", ERRORS, scenario=scenario) for scenario in ("s", "t")]
    found = results(*cells, diagnostics={("s", "a"): SMDS, ("t", "a"): SMDS})
    names = [picture.name for picture in draw(View(found), ["balance"])]
    assert names == ["balance-observed-s", "balance-simulated-s"]
    assert draw(View(results(*cells)), ["balance"]) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("blind", [False, True])
def test_named_figures_cope_with_scarce_results_and_hide_the_truth_if_blind(monkeypatch, blind):
    monkeypatch.setattr("plasmode.report.figures.MOST_OF_A_KIND", dict.fromkeys(MOST_OF_A_KIND, 0))
    rows = {"$\\bad{": ["s", "unrun"], "b": {"estimator": "b", "scenarios": ["s", "t"]}}
    figures = {
        "grid": {"kind": "intervals", "estimators": "a", "columns": ["1", "2"], "rows": rows},
        "spread": {"kind": "estimates", "estimand": ["ate", "att"]},
        "love": {"kind": "balance", "observed": True},
        "zip": {"kind": "zip", "scenarios": ["s", "unrun"]},
    }
    found = results(
        cell("a", [0.5], np.nan),
        cell("b", [np.nan] * 2, estimand="att"),
        cell("b", [0.0] * 5, 0, "t", "att"),
        report={"figures": figures},
        blind=blind,
        diagnostics={("s", "a"): SMDS},
    )
    names = [picture.name.removeprefix("figure-") for picture in draw(View(found))]
    assert names == ["grid", "spread"] * (not blind) + ["love", "zip-s"]

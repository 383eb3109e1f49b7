"""A table of performance in any layout, alone or beside published figures."""

from math import isfinite, nan

from plasmode.estimands import ESTIMANDS
from plasmode.performance.replicates import CellKey
from plasmode.performance.wording import listed
from plasmode.report.grid import Grid
from plasmode.report.text import decimals, mcse_text, number, ratio
from plasmode.report.view import View
from plasmode.study.layout import MEANS, MEASURES, SPREAD, Row, Table

_SHARES = ("coverage", "bias_eliminated_coverage", "power", "failure_rate", "flagged_rate")
_SWAYED_BY_WILD_DRAWS = {
    *MEANS,
    *("empirical_se", "model_se", "se_ratio", "bvar", "bvar_plus_squared_bias", "rmse"),
}

Published = dict[tuple[CellKey, str], float]
"""By cell, and by our name for the measure."""
Block = list[tuple[str, list[list[str]]]]
"""For each label, our text by estimator, and then the published text if it can have any."""


class PerformanceTable:
    def __init__(self, view: View, layout: Table, measures: list[Row]) -> None:
        self._view, self._layout = view, layout
        self._measures = [row for row in measures if view.shows(row.name)]
        self._scenarios = view.scenarios_of(layout)
        self._estimators = view.estimators_of(layout, self._scenarios)
        self._has_spreads = any(row.spread for row in self._measures)

    def grid(self, name: str, title: str, published: Published | None, bare: bool = False) -> Grid:
        """A `bare` table leaves the Monte Carlo SEs to its companion."""
        blocks = {s: self._block(s, published or {}, bare) for s in self._scenarios}
        sources = [[]] if published is None else [["Ours"], ["Published"]]
        arrange = self._by_estimator if self._layout.columns == "estimators" else self._by_measure
        stubs, columns, rows = arrange(blocks, sources)
        if published is not None:
            stubs.append("Source")
            rows = [row for row in rows if row[2] == "Ours" or any(row[3:])]
        notes = self._scoring_notes(title) + self._reading_notes(bare)
        if any("[n=" in cell for row in rows for cell in row[len(stubs) :]):
            notes.append("[n=] marks a measure that rests on fewer replicates.")
        return Grid(name, title, stubs + columns, rows, len(stubs), notes, self._view.notices)

    def _by_estimator(
        self, blocks: dict[str, Block], sources: list[list[str]]
    ) -> tuple[list[str], list[str], list[list[str]]]:
        rows = [
            [self._layout.label(scenario), label, *source, *line]
            for scenario, block in blocks.items()
            for label, lines in block
            for source, line in zip(sources, lines, strict=False)
        ]
        return ["Scenario", "Measure"], list(map(self._layout.label, self._estimators)), rows

    def _by_measure(
        self, blocks: dict[str, Block], sources: list[list[str]]
    ) -> tuple[list[str], list[str], list[list[str]]]:
        names = list(self._estimators)
        pairs = [(scenario, e) for scenario in blocks for e in range(len(names))]
        turn = -1 if self._layout.group_by == "estimator" else 1
        rows = []
        for scenario, e in sorted(pairs, key=lambda pair: pair[1]) if turn < 0 else pairs:
            stubs = list(map(self._layout.label, (scenario, names[e])))[::turn]
            for s, source in enumerate(sources):
                line = [lines[s][e] if s < len(lines) else "" for _, lines in blocks[scenario]]
                rows.append([*stubs, *source, *line])
        labels = [label for label, _ in next(iter(blocks.values()), [])]
        return ["Scenario", "Estimator"][::turn], labels, rows

    def _cells(self, scenario: str) -> list[CellKey]:
        return [(scenario, name, estimand) for name, estimand in self._estimators.items()]

    def _block(self, scenario: str, published: Published, bare: bool) -> Block:
        view, cells = self._view, self._cells(scenario)
        means = [view.measure(cell, "mean_estimate", self._layout) for cell in cells]
        counts = [mean.replicates for mean in means]
        block = [
            (_label(row), self._lines(row, cells, counts, published, bare))
            for row in self._measures
        ]
        is_ratio = [ESTIMANDS[estimand].ratio for estimand in self._estimators.values()]
        of_estimates = any(row.measure not in (None, "median_seconds") for row in self._measures)
        if any(is_ratio) and of_estimates and not view.blind:
            ratios = [number(ratio(m.value), 3) * r for m, r in zip(means, is_ratio, strict=True)]
            block.append(("Ratio (geometric mean)", [ratios]))
        ran = [str(n) * (cell in view.cells) for n, cell in zip(counts, cells, strict=True)]
        return [*block, ("Replicates", [ran])]

    def _lines(
        self, row: Row, cells: list[CellKey], counts: list[int], published: Published, bare: bool
    ) -> list[list[str]]:
        found = [self._view.measure(cell, row.name, self._layout) for cell in cells]
        given = [published.get((cell, row.name), nan) for cell in cells]
        # A bias near zero is rounded by its Monte Carlo SE, not by its own size.
        sizes = [max(abs(value), 10 * mcse) * row.scale for value, mcse, _ in found]
        usual = _digits(row, sizes + [figure * row.scale for figure in given])

        def text(value: float, spread: float, digits: int, mcse: float = nan) -> str:
            shown = number(value * row.scale, digits)
            if shown and isfinite(spread):
                shown += f" ({number(spread * row.scale, digits)})"
            if shown and isfinite(mcse):
                error = mcse_text(mcse * row.scale, digits)
                shown += f" ±{error}" if self._has_spreads else f" ({error})"
            return shown

        ours, theirs, sd = [], [], SPREAD + row.name
        for cell, (value, mcse, n), count, figure, size in zip(
            cells, found, counts, given, sizes, strict=True
        ):
            # Beside wild estimators, a good one's figure must not be rounded to nothing.
            digits = own - 1 if (own := _digits(row, [size])) > usual + 2 else usual
            spread = self._view.measure(cell, sd, self._layout).value if row.spread else nan
            fewer = f" [n={n}]" * (0 < n < count)
            ours.append(text(value, spread, digits, nan if bare else mcse) + fewer)
            spread = published.get((cell, sd), nan) if row.spread else nan
            theirs.append(text(figure, spread, usual))
        return [ours, theirs]

    def _scoring_notes(self, title: str) -> list[str]:
        view, layout = self._view, self._layout
        sharing: dict[str, list[str]] = {}
        for name, estimand in self._estimators.items():
            if name in view.estimators:
                sharing.setdefault(view.label(estimand), []).append(layout.label(name))
        notes = [
            f"{label}: {listed(names)}." if len(sharing) > 1 else f"{label}."
            for label, names in sharing.items()
            if label != title
        ]
        if layout.truth:
            notes.append(
                f"All are scored against the true {view.label(layout.truth).lower()}, "
                "whatever they estimate."
            )
        if layout.flagged == "exclude":
            notes.append("Flagged replicates are left out, except from the two rates.")
        return notes

    def _reading_notes(self, bare: bool) -> list[str]:
        view, layout, notes = self._view, self._layout, []
        if self._has_spreads:
            notes.append("SDs over replicates are in parentheses.")
        if not bare:
            notes.append(
                f"Monte Carlo SEs {'follow ±' if self._has_spreads else 'are in parentheses'}."
            )
        cells = [cell for scenario in self._scenarios for cell in self._cells(scenario)]
        ran = [cell for cell in cells if cell in view.cells]
        for row in self._measures:
            if (
                row.diagnostic
                and ran
                and not any(view.measure(c, row.name).replicates for c in ran)
            ):
                notes.append(f"None of these estimators records '{row.diagnostic}'.")
        heavy: dict[str, list[str]] = {}
        for scenario, name, _ in (cell for cell in ran if view.is_heavy_tailed(cell, layout)):
            heavy.setdefault(layout.label(name), []).append(layout.label(scenario))
        if heavy and any(row.name in _SWAYED_BY_WILD_DRAWS for row in self._measures):
            cases = [f"{name} in {listed(scenarios, 3)}" for name, scenarios in heavy.items()]
            notes.append(
                f"A few wild estimates can decide the means and SDs of {'; '.join(cases)}. "
                "Medians are the safer guide there."
            )
        return notes


def _label(row: Row) -> str:
    label = row.diagnostic or MEASURES[row.name]
    return row.label or label + (f" x {row.scale:g}" if row.scale != 1 else "")


def _digits(row: Row, values: list[float]) -> int:
    if row.digits is not None:
        return row.digits
    return 3 if row.scale == 1 and row.measure in _SHARES else decimals(values)

"""A table of text, and its forms as CSV, Markdown and LaTeX."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

import pandas as pd

from plasmode.report.text import plain

_MOST_COLUMNS = 10
_MOST_LATEX_ROWS = 42
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


@dataclass(frozen=True)
class Panel:
    header: list[str]
    blocks: list[list[list[str]]]
    """Runs of rows that share their first cell."""


@dataclass(frozen=True)
class Grid:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    stubs: int = 1
    """How many columns label the rows."""
    notes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """Warnings, which even the CSV form carries."""

    def head(self, most: int) -> "Grid":
        """The first rows, and a note if there are more."""
        if len(self.rows) <= most:
            return self
        note = f"These are the first {most:,} of {len(self.rows):,} rows; the files hold them all."
        return replace(self, rows=self.rows[:most], notes=[note, *self.notes])

    def panels(self) -> list[Panel]:
        """The table cut into pieces that fit a page; a piece leaves out its empty blocks."""
        width = len(self.header) - self.stubs
        count = max(1, -(-width // _MOST_COLUMNS))
        step = max(1, -(-width // count))
        panels = []
        for start in range(self.stubs, self.stubs + max(width, 1), step):
            header, *rows = (
                row[: self.stubs] + row[start : start + step] for row in [self.header, *self.rows]
            )
            blocks = [list(block) for _, block in groupby(rows, key=lambda row: row[0])]
            if count > 1:
                blocks = [b for b in blocks if any(any(row[self.stubs :]) for row in b)]
            panels.append(Panel(header, [self._without_repeats(block) for block in blocks]))
        return panels

    def _without_repeats(self, block: list[list[str]]) -> list[list[str]]:
        def thinned(above: list[str], row: list[str]) -> list[str]:
            same = sum(above[:n] == row[:n] for n in range(1, self.stubs))
            return [""] * same + row[same:]

        return [block[0], *map(thinned, block, block[1:])]


def as_frame(grid: Grid) -> pd.DataFrame:
    notice = [" ".join(grid.notices)] if grid.notices else []
    header = grid.header + ["Notice"] * len(notice)
    return pd.DataFrame([row + notice for row in grid.rows], columns=header, dtype=object)


def as_markdown(grid: Grid) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    parts = [f"### {_markdown(grid.title)}", *(f"**{_markdown(n)}**" for n in grid.notices)]
    for panel in grid.panels():
        rule = "|:--" * grid.stubs + "|--:" * (len(panel.header) - grid.stubs) + "|"
        body = [line(row) for block in panel.blocks for row in block]
        parts.append("\n".join([line(panel.header), rule, *body]))
    if grid.notes:
        parts.append(f"Note. {_markdown(' '.join(grid.notes))}")
    return "\n\n".join(parts) + "\n"


def as_latex(grid: Grid) -> str:
    """Floats for a document that loads booktabs and adjustbox."""
    notes = _latex(" ".join(grid.notices + grid.notes))
    lines = [r"% \usepackage{booktabs, adjustbox}"]
    pages = [(panel.header, page) for panel in grid.panels() for page in _pages(panel)]
    for place, (header, page) in enumerate(pages):
        columns = "l" * grid.stubs + "r" * (len(header) - grid.stubs)
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{_latex(grid.title)}{' (continued)' if place else ''}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            _latex_row(header),
            r"\midrule",
            *page,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            rf"\par\smallskip{{\footnotesize {notes}\par}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _pages(panel: Panel) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    for block in panel.blocks:
        if pages[-1] and len(pages[-1]) + len(block) > _MOST_LATEX_ROWS:
            pages.append([])
        elif pages[-1] and len(block) > 1:
            pages[-1].append(r"\addlinespace")
        for row in block:
            if len(pages[-1]) > _MOST_LATEX_ROWS:
                pages.append([])
            pages[-1].append(_latex_row(row))
    return pages


def _latex_row(cells: list[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"


def _latex(text: str) -> str:
    return plain(text).translate(_LATEX)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", plain(text))

"""Write a study's summary and report from its results."""

import textwrap
from pathlib import Path

from plasmode.files import atomic, write_csv, write_json, write_text
from plasmode.performance.measures import summarise
from plasmode.performance.verdict import judge
from plasmode.report.grid import as_frame, as_latex, as_markdown
from plasmode.report.tables import named_tables, published_frame, standard_tables
from plasmode.report.text import decimals, file_stem, number, plain, shorten
from plasmode.report.view import View
from plasmode.results import Results

_TABLE_PREFIXES = ("table-", "published-", "performance-", "timing.")
_FIGURE_PREFIXES = ("figure-", "errors-", "intervals-", "zip-", "fidelity-", "balance-")
_CONSOLE_MEANS = {
    "bias": "bias",
    "empirical_se": "emp. SE",
    "model_se": "model SE",
    "rmse": "RMSE",
}
_CONSOLE_MEDIANS = {
    "median_bias": "med. bias",
    "iqr": "IQR",
    "median_absolute_error": "med. |error|",
}
_CONSOLE_RATES = {"coverage": "coverage", "failure_rate": "failed", "median_seconds": "CPU s"}
_CONSOLE_ROWS = 40
_CONSOLE_WIDTH = 100


def write_summary(results: Results, folder: str | Path) -> None:
    """Write summary.csv, verdict.json, tables/ and, for a published study, published.csv."""
    view, folder = View(results), Path(folder)
    write_csv(folder / "summary.csv", summarise(results.estimates))
    write_json(folder / "verdict.json", judge(results), indent=2)
    if results.provenance["published"]:
        write_csv(folder / "published.csv", published_frame(view))
    else:
        (folder / "published.csv").unlink(missing_ok=True)
    named = [grid for pair in named_tables(view) for grid in pair if grid]
    written = set()
    for grid in named + standard_tables(view):
        csv, markdown, latex = (
            folder / "tables" / f"{file_stem(grid.name)}.{suffix}"
            for suffix in ("csv", "md", "tex")
        )
        write_csv(csv, as_frame(grid))
        write_text(markdown, as_markdown(grid))
        write_text(latex, as_latex(grid))
        written |= {csv, markdown, latex}
    _remove_stale(folder / "tables", _TABLE_PREFIXES, (".csv", ".md", ".tex"), written)


def write_report(results: Results, folder: str | Path) -> None:
    """Write figures/ and report.html."""
    from plasmode.report.figures import draw
    from plasmode.report.page import render

    view, folder = View(results), Path(folder)
    pictures, written = draw(view), set()
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for picture in pictures:
        for suffix, content in (("png", picture.png), ("pdf", picture.pdf)):
            path = folder / "figures" / f"{file_stem(picture.name)}.{suffix}"
            with atomic(path) as scratch:
                scratch.write_bytes(content)
            written.add(path)
    _remove_stale(folder / "figures", _FIGURE_PREFIXES, (".png", ".pdf"), written)
    write_text(folder / "report.html", render(view, pictures))


def console_summary(results: Results) -> str:
    """A short table of the main measures, and then the verdict."""
    view, parts, room = View(results), [], _CONSOLE_ROWS
    for estimand in view.estimands:
        for scenario in view.scenarios:
            if estimators := view.ran([scenario], estimand):
                if room > 0:
                    parts.append(_console_table(view, scenario, estimators, estimand))
                elif not parts[-1].startswith("The other"):
                    parts.append("The other results are in summary.csv and the report.")
                room -= len(estimators)
    for paragraph in judge(results)["text"].split("\n\n"):
        parts.append(textwrap.fill(plain(paragraph), _CONSOLE_WIDTH, break_on_hyphens=False))
    return "\n\n".join(parts)


def _console_table(view: View, scenario: str, estimators: list[str], estimand: str) -> str:
    cells = [(scenario, name, estimand) for name in estimators]
    errors = _CONSOLE_MEDIANS if any(map(view.caveats.has_no_mean, cells)) else _CONSOLE_MEANS
    *_, overall = errors
    digits = decimals(view.measure(cell, overall).value for cell in cells)
    columns = [["replicates", *(str(len(view.cells[cell].estimate)) for cell in cells)]]
    for measure, label in (errors | _CONSOLE_RATES).items():
        places = digits if measure in errors else 3
        columns.append(
            [label, *(number(view.measure(c, measure).value, places) or "-" for c in cells)]
        )
    names = ["estimator", *(shorten(name, 30) for name in estimators)]
    padded = [[name.ljust(max(map(len, names))) for name in names]]
    padded += [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    heading = plain(f"{scenario}: {view.label(estimand).lower()}")
    return "\n".join([heading, *("  " + "  ".join(row) for row in zip(*padded, strict=True))])


def _remove_stale(
    folder: Path, prefixes: tuple[str, ...], suffixes: tuple[str, ...], written: set[Path]
) -> None:
    """Files that are not named as ours are the user's, and stay."""
    for path in set(folder.iterdir()) - written:
        if path.name.startswith(prefixes) and path.suffix in suffixes:
            path.unlink()

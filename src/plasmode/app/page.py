"""The page's HTML. It all comes from templates that escape what they are given."""

import re
from dataclasses import replace
from functools import cache
from typing import Any, get_args

from jinja2 import ChoiceLoader, Environment, PackageLoader

from plasmode.app.folders import Home
from plasmode.app.form import ESTIMATORS, LIBRARIES, METHODS, Form
from plasmode.cohort.read import SUFFIXES
from plasmode.cohort.syntax import quote_name
from plasmode.cohort.values import yes_or_no
from plasmode.errors import InputError
from plasmode.estimands import ESTIMANDS
from plasmode.performance.verdict import judge
from plasmode.performance.wording import estimand_label, preamble
from plasmode.report import details, figures, page, tables
from plasmode.report.grid import Grid
from plasmode.report.observed import observed
from plasmode.report.view import View
from plasmode.results import Results

# The engine's messages speak of a study file's keys and of commands; the page has boxes.
_ON_THE_PAGE = {
    r"^/.*/plasmode-app/[^/]+/": "",
    r"^draft\.yaml: ": "",
    r"Set data\.missing to .*": "Choose what to do with them in step 2.",
    r"with `penalised: true` under `simulate`": "(the box in step 2)",
    r"Name the confounders with --covariates": "Write the formulas yourself",
    r"^(treatment|outcome)_model: ": "",
    r"^(treatment|outcome)_model must": "This formula must",
    r"\b(treatment|outcome)_model\b": r"the \1 model",
    r"^scenario '(\w+)': simulate: ": r"In the \1 scenario's simulation: ",
    r"^scenario '(\w+)': estimate: ": "In the estimation formulas: ",
    r"^scenario '(\w+)': ": "",
    r"\bdata\.treated\b": "“Treated means”",
    r"\bdata\.event\b": "“The event is”",
    r"\bdata\.na\b": "“Codes for missing”",
    r"\bdata\.categorical\b": "“Columns that are categories”",
    r"\bdata\.decimal\b": "“Decimal mark”",
    r"\bdata\.encoding\b": "“Encoding”",
    r"\bdata\.sheet\b": "“Sheet”",
}


def whole_page(home: Home) -> str:
    folder = home.current()
    form = folder.form() if folder else Form()
    return (
        _templates()
        .get_template("page.html")
        .render(
            folder=folder,
            form=form,
            earlier={name: other for name, other in home.cohorts().items() if other != folder},
            suffixes=SUFFIXES,
            methods=METHODS,
            libraries=LIBRARIES,
            estimators={cell: label for label, cell in ESTIMATORS.items()},
            estimands=estimands(binary=ESTIMANDS[form.estimand].binary),
        )
    )


def fragment(name: str, *arguments: Any) -> str:
    """A macro of fragments.html."""
    return str(getattr(_templates().get_template("fragments.html").module, name)(*arguments))


def results_html(results: Results) -> str:
    view = View(results)
    comparisons = judge(results)["comparisons"]
    return (
        _templates()
        .get_template("results.html")
        .render(
            notices=preamble(results.provenance["partial"], comparisons),
            verdicts=[(comparison, details.standings(comparison)) for comparison in comparisons],
            scenarios=results.provenance["scenarios"],
            estimators=results.provenance["estimators"],
            grids=[grid for grid in tables.standard_tables(view) if grid.name != "timing"],
            pictures=figures.draw(view, ("errors",)),
            troubles={
                "Fits that failed": details.failures(view),
                "Estimates in doubt": details.flags(view),
            },
            observed=[_without_scenarios(grid) for grid in observed(view)],
        )
    )


def levels(values: tuple[str, ...]) -> dict[str, str]:
    coded = all(value in ("0", "1") or yes_or_no(value) is not None for value in values)
    return {"": "1, yes or true" if coded else "Choose a value"} | {v: v for v in values}


def estimands(binary: bool) -> dict[str, str]:
    names = get_args(Form.model_fields["estimand"].annotation)
    return {n: estimand_label(n, binary) for n in names if binary or not ESTIMANDS[n].binary}


def on_the_page(problem: object) -> str:
    message = str(problem)
    for pattern, words in _ON_THE_PAGE.items():
        message = re.sub(pattern, words, message)
    return message


def duration(seconds: float) -> str:
    if seconds < 90:
        return "about a minute" if seconds > 45 else "under a minute"
    return (
        f"about {seconds / 60:.0f} minutes"
        if seconds < 5400
        else f"about {seconds / 3600:,.1f} hours"
    )


def _without_scenarios(grid: Grid) -> Grid:
    """Here they all have the same estimation formulas, and so the same real estimates."""
    rows = [row[1:] for row in grid.rows]
    return replace(grid, header=grid.header[1:], rows=rows, stubs=grid.stubs - 1)


@cache
def _templates() -> Environment:
    """The report's, so that tables, verdicts and figures have one layout."""
    templates = page.environment().overlay(
        loader=ChoiceLoader([PackageLoader("plasmode.app"), PackageLoader("plasmode.report")])
    )
    templates.filters = templates.filters | {
        "on_the_page": on_the_page,
        "duration": duration,
        "quote_name": quote_name,
        "commas": "{:,}".format,
        "grid": lambda fields: Grid(**fields),
    }
    templates.tests = templates.tests | {"problem": lambda value: isinstance(value, InputError)}
    return templates

"""A paper's published figures, as a CSV file."""

from math import isfinite
from pathlib import Path
from typing import Any

import pandas as pd

from plasmode.cohort.delimited import read_delimited
from plasmode.cohort.grid import clean_text
from plasmode.errors import InputError, suggestion
from plasmode.study.layout import DIAGNOSTIC, MEANS, MEASURES, SPREAD

MODELS = ("outcome_model", "treatment_model")
_REQUIRED = ("table", "scenario", "estimator", "measure", "published")
_COLUMNS = (*_REQUIRED, "estimand", "term")
_MEASURES = (*MEASURES, *(SPREAD + measure for measure in MEANS))


def read_published(path: str | Path) -> list[dict[str, Any]]:
    """The rows of the file, each with every column.

    A row with a `term` is a generating coefficient, and its `measure` names the model.
    """
    try:
        frame, separator = read_delimited(Path(path), "utf-8-sig", _REQUIRED)
    except (OSError, InputError) as error:
        raise InputError(f"report.published: cannot read {path}: {error}") from None
    frame = frame.rename(columns=lambda name: clean_text(name).lower())
    frame = frame.drop(columns="", errors="ignore").map(clean_text)
    for name in frame.columns:
        if name not in _COLUMNS:
            raise InputError(f"{path}: unknown column '{name}'. {suggestion(name, _COLUMNS)}")
    if lacking := [name for name in _REQUIRED if name not in frame]:
        raise InputError(f"{path} lacks a column: add {', '.join(lacking)}.")
    if separator == ";":
        frame["published"] = [text.replace(",", ".") for text in frame["published"]]
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for line, given in frame.to_dict("index").items():
        row = _parse({name: given.get(name, "") for name in _COLUMNS}, f"{path}:{line}")
        cell = (row[name] for name in ("table", "scenario", "estimator", "estimand", "measure"))
        key = (*cell, term_key(row["term"]))
        if key in rows:
            raise InputError(f"{path}:{line}: this cell is already in the file. Remove one.")
        rows[key] = row
    return list(rows.values())


def term_key(term: str) -> tuple[str, ...]:
    """The same for `a:b` and `b:a`, and for R's `(Intercept)` and `Intercept`."""
    return ("Intercept",) if term == "(Intercept)" else tuple(sorted(term.split(":")))


def _parse(row: dict[str, str], place: str) -> dict[str, Any]:
    for name in ("table", "scenario", "measure", "term" if row["term"] else "estimator"):
        if not row[name]:
            raise InputError(f"{place}: '{name}' is blank. Fill it in.")
    measure, known = row["measure"], MODELS if row["term"] else _MEASURES
    is_diagnostic = not row["term"] and measure.startswith(DIAGNOSTIC) and measure != DIAGNOSTIC
    if measure not in known and not is_diagnostic:
        raise InputError(f"{place}: unknown measure '{measure}'. {suggestion(measure, known)}")
    value = float(pd.to_numeric(row["published"], errors="coerce"))
    if not isfinite(value):
        raise InputError(f"{place}: '{row['published']}' is not a number. Correct or remove it.")
    return row | {"published": value}

"""Text cells as numbers or blanks, however they were spelled. What is unclear stays text."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plasmode.cohort.values import label
from plasmode.study.data import Data

_BLANKS = ("", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "#NULL!")
_OTHER_MARK = {".": ",", ",": "."}
_GROUPING = " '\u2019\u00a0\u202f"


def number_pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]}{_GROUPING}]\d{{3}})+"
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)"
    return f"^[-+\u2212]?{digits}(?:[eE][-+]?\\d+)?$"


def parse_columns(
    columns: list[pd.Series], data: Data, point_is_usual: bool = True
) -> list[np.ndarray | pd.Series]:
    """Floats for each column of numbers. Text is trimmed, and missing where blank."""
    codes = [label(code) for code in data.na]
    parsed: list[Any] = list(columns)
    texts = {}
    for place, column in enumerate(columns):
        if column.dtype.kind in "biuf":
            parsed[place] = _floats(column)
        elif column.dtype.kind == "O":
            texts[place] = _trimmed(column, _blanks(tuple(codes)))
    undeclared = {p: text for p, text in texts.items() if columns[p].dtype.name != "category"}
    numbers = _numbers(undeclared, data.decimal, point_is_usual)
    for place, text in texts.items():
        if place in numbers:
            parsed[place] = numbers[place]
        else:
            cells = pd.Series(pd.array(text, dtype="str"), index=columns[place].index)
            parsed[place] = cells if place in undeclared else cells.astype("category")
    if numeric_codes := codes and list(pd.to_numeric(pd.Series(codes), errors="coerce").dropna()):
        for place, values in enumerate(parsed):
            if isinstance(values, np.ndarray):
                parsed[place] = np.where(np.isin(values, numeric_codes), np.nan, values)
    return parsed


def _floats(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "f" and column.dtype.itemsize == 4:
        # Through text, so that a single-precision 4.6 is 4.6, as in the same data's CSV.
        return _cast(pa.array(column).cast(pa.string()))
    return column.to_numpy(dtype=float, na_value=np.nan)


def _cast(text: pa.Array) -> np.ndarray:
    return np.asarray(text.cast(pa.float64()))


@cache
def _blanks(codes: tuple[str, ...]) -> pa.Array:
    return pa.array([*_BLANKS, *codes], pa.large_string())


def _trimmed(column: pd.Series, blanks: pa.Array) -> pa.Array:
    cells = column if isinstance(column.dtype, pd.StringDtype) else column.astype("str")
    text = pc.utf8_trim_whitespace(pa.array(cells.array, pa.large_string()))
    return pc.if_else(pc.is_in(text, blanks), pa.scalar(None, pa.large_string()), text)


def _numbers(
    texts: dict[int, pa.Array], decimal: str | None, point_is_usual: bool
) -> dict[int, np.ndarray]:
    """1,234 can be read two ways, so the columns that fit only one decimal mark decide."""
    numbers = {}
    if decimal != ",":
        for place, text in texts.items():
            with suppress(pa.ArrowInvalid):
                numbers[place] = _cast(text)
    marks = [decimal] if decimal else list(_OTHER_MARK)
    fits = {p: _fitting(text, marks) for p, text in texts.items() if p not in numbers}
    if not decimal and (not point_is_usual or [","] in fits.values()):
        fits |= {place: _fitting(texts[place], marks) for place in numbers}
        numbers = {}
    shown = {fit[0] for fit in fits.values() if len(fit) == 1}
    for place, fit in fits.items():
        if len(fit) == 2:
            used = {m for m in fit if pc.any(pc.match_substring(texts[place], m)).as_py()}
            fit = list(used or ".") if not used or used == shown else []
        if len(fit) == 1:
            plain = pc.replace_substring_regex(
                texts[place], f"[{_OTHER_MARK[fit[0]]}{_GROUPING}]", ""
            )
            signed = pc.replace_substring(plain, "\u2212", "-")
            numbers[place] = _cast(pc.replace_substring(signed, ",", "."))
    return numbers


def _fitting(text: pa.Array, marks: list[Any]) -> list[str]:
    matches = {mark: pc.match_substring_regex(text, number_pattern(mark)) for mark in marks}
    return [mark for mark in marks if pc.all(matches[mark], min_count=0).as_py()]

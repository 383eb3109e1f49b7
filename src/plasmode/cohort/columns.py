"""A column in use becomes numbers or a category, or is refused with the cell at fault."""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from plasmode.cohort.cells import number_pattern
from plasmode.cohort.grid import clean_text
from plasmode.cohort.syntax import shortened
from plasmode.cohort.values import NO_AND_YES, collation, label, yes_or_no
from plasmode.errors import InputError
from plasmode.limits import MAX_LEVELS

Column: TypeAlias = np.ndarray | pd.Categorical

_MOST_UNDECLARED_LEVELS = 100
_FEW = 10
_POINT, _COMMA = (re.compile(number_pattern(mark), re.ASCII) for mark in ".,")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|\d{{1,2}}:\d\d|\d{{1,2}}[-. ]*{_MONTH}[- ,]*\d\d"
    rf"|{_MONTH} \d{{1,2}},? \d{{4}}",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[-+(]?[$€£¥'] ?-?[\d.,]+\)?|[-+]?[\d., ]+\s?[%$€£¥]")
_MEASURE = re.compile(r"[-+<>(=\"]*\s?\d[\d.,]*\s?[^\d]{0,8}")


def interpret(name: str, cells: Any, places: pd.Index, categorical: bool) -> Column:
    """`cells` come from parse_columns; `places` says where each one is, for messages."""
    if isinstance(cells, np.ndarray):
        if (infinite := np.isinf(cells)).any():
            fix = "Correct it, or leave it blank."
            raise _fault(name, places, infinite, f"{cells[infinite][0]}", "is not finite", fix)
        if not categorical:
            return cells + 0.0  # no negative zeros
        cells = pd.Series(cells).map(label, na_action="ignore")
    elif cells.dtype.kind != "O":
        raise InputError(
            f"Column '{name}' holds dates or times. Turn it into a number, such as days since "
            "entry, or leave it out of the formulas."
        )
    declared = categorical or cells.dtype.name == "category"
    text = cells.astype("str")
    text = text.map({level: clean_text(level) for level in text.dropna().unique()})
    counts = text.value_counts(sort=False).to_dict()
    words = {level.lower() for level in counts}
    if words in map(set, NO_AND_YES) or any(words <= set(pair) for pair in NO_AND_YES[:2]):
        return text.map({level: yes_or_no(level) for level in counts}).to_numpy(dtype=float)
    if words == {"0", "1"}:
        return text.to_numpy(dtype=float)
    if doubt := None if declared else _doubt(counts):
        level, reason, fix = doubt
        fix += f" If it is a category, list '{name}' under data.categorical."
        raise _fault(name, places, (text == level).to_numpy(), level, reason, fix)
    if len(counts) > MAX_LEVELS:
        raise InputError(
            f"Column '{name}' has {len(counts):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Group them, or leave it out of the formulas."
        )
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", level) for level in counts)
    levels = sorted(counts, key=float) if numeric else sorted(counts, key=collation)
    return pd.Categorical(text, categories=pd.Index(levels, dtype="str"))


def identify(name: str, cells: Any, places: pd.Index) -> pd.Categorical:
    """A column of labels, such as hospitals, of which there may be any number."""
    text = pd.Series(cells).map(lambda cell: clean_text(label(cell)), na_action="ignore")
    spellings: dict[str, str] = {}
    for level in text.value_counts().index:
        if (first := spellings.setdefault(level.casefold(), level)) != level:
            where = (text == level).to_numpy()
            raise _fault(
                name, places, where, level, f"is also spelled '{first}'", "Use one spelling."
            )
    return pd.Categorical(text, categories=pd.Index(text.dropna().unique(), dtype="str"))


def _doubt(counts: dict[str, int]) -> tuple[str, str, str] | None:
    """A level which shows that this text may not be a category, the reason, and the remedy."""

    def most(levels: list[str]) -> bool:
        return 2 * len(levels) >= len(counts) or 2 * sum(map(counts.__getitem__, levels)) >= rows

    rows = sum(counts.values())
    numbers = [level for level in counts if _POINT.match(level) or _COMMA.match(level)]
    if len(numbers) == len(counts):
        marked = next((n for n in numbers if "," in n), None) or max(
            numbers, key=lambda n: "." in n
        )
        fix = "Set data.decimal to '.' or ',', and use that decimal mark in every row."
        return marked, "can be read as more than one number", fix
    if most(numbers) or len(numbers) > _FEW:
        others = counts.keys() - set(numbers)
        fix = "Correct it, or list it under data.na if it means missing."
        return next(level for level in counts if level in others), "is not a number", fix
    if most(dates := [level for level in counts if _DATE.match(level)]):
        fix = "Turn the column into a number, such as days since entry, or leave it out."
        return dates[0], "is a date or time", fix
    unit = _MEASURE if len(counts) > _FEW else _AMOUNT
    if most(amounts := [v for v in counts if unit.fullmatch(v) or _AMOUNT.fullmatch(v)]):
        return amounts[0], "is a number with a unit or symbol", "Keep only the number."
    if len(counts) > min(_MOST_UNDECLARED_LEVELS, max(_FEW, rows / 2)):
        reason = f"is one of {len(counts):,} different texts, as in an identifier"
        return next(iter(counts)), reason, "Leave the column out of the formulas."
    spellings: dict[str, str] = {}
    answers = {level: yes_or_no(level) for level in counts} | {"0": 0.0, "1": 1.0}
    all_answers = None not in answers.values()
    for level in sorted(counts, key=counts.__getitem__, reverse=True):
        first = spellings.setdefault(
            str(answers[level]) if all_answers else level.casefold(), level
        )
        if first != level:
            return level, f"is also spelled '{first}'", "Use one spelling."
    return None


def _fault(
    name: str, places: pd.Index, where: np.ndarray, value: str, reason: str, fix: str
) -> InputError:
    place = f"{places.name} {places[where.argmax()]}"
    return InputError(f"Column '{name}', {place}: '{shortened(value)}' {reason}. {fix}")

"""What an expression can be worth: numbers, a category, a basis, text or a c(...) list."""

from dataclasses import dataclass
from typing import Any
from unicodedata import combining, normalize

import numpy as np

from plasmode.errors import InputError, suggestion
from plasmode.limits import MAX_LEVELS

_SYMBOL_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
NO_AND_YES = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray  # -1 where missing
    levels: tuple[str, ...]

    def code_of(self, level: Any) -> int:
        if label(level) not in self.levels:
            hint = suggestion(label(level), self.levels)
            raise InputError(f"there is no level '{label(level)}'. {hint}")
        return self.levels.index(label(level))

    def recoded(self, levels: tuple[str, ...]) -> "Factor":
        """The same values under other levels; a value outside them becomes missing."""
        places = {level: place for place, level in enumerate(levels)}
        new_codes = np.array([*(places.get(level, -1) for level in self.levels), -1])
        return Factor(new_codes[self.codes], levels)

    def used_levels(self) -> tuple[str, ...]:
        return tuple(self.levels[code] for code in np.unique(self.codes) if code >= 0)


@dataclass(frozen=True)
class Basis:
    """Several columns from one call, and what each adds to the call's name."""

    matrix: np.ndarray
    suffixes: tuple[str, ...]


def from_column(column: Any) -> np.ndarray | Factor:
    if hasattr(getattr(column, "dtype", None), "categories"):
        categorical = getattr(column, "array", column)
        return Factor(categorical.codes, tuple(map(label, categorical.categories)))
    values = np.asarray(column)
    return values.astype(float, copy=False) if values.dtype.kind in "biuf" else as_factor(values)


def as_factor(value: Any) -> Factor:
    if isinstance(value, Factor):
        return value
    if not isinstance(value, np.ndarray):
        raise InputError("a category must come from a column.")
    present = np.isfinite(value) if value.dtype.kind == "f" else value == value
    distinct, found = np.unique(value[present], return_inverse=True)
    if len(distinct) > MAX_LEVELS:
        raise InputError(
            f"it has {len(distinct):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Group them, or use it as a number."
        )
    codes = np.full(len(value), -1)
    codes[present] = found
    labels = tuple(map(label, distinct))
    levels = dict.fromkeys(labels) if value.dtype.kind == "f" else sorted(labels, key=collation)
    return Factor(codes, labels).recoded(tuple(levels))


def numbers(value: Any) -> Any:
    if isinstance(value, Factor | str):
        raise InputError(
            'text or a category is used as a number. Compare it with a level, as in g == "a".'
        )
    if isinstance(value, tuple):
        raise InputError("a list of values is used as one number. To match any of them, use %in%.")
    if isinstance(value, Basis):
        raise InputError("ns(), bs() and poly() give several columns and cannot be computed with.")
    return np.asarray(value, dtype=float)[()]


def listed(value: Any) -> tuple[Any, ...]:
    """A c(...) list, or a single constant as a list of one."""
    if isinstance(value, tuple):
        return value
    if not isinstance(value, str | float | int):
        raise InputError("a column is used where constants are needed, such as c(1, 2).")
    return (value,)


def label(level: Any) -> str:
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return f"{level + 0.0:.15g}" if isinstance(level, float) else str(level)


def collation(text: str) -> tuple[list[tuple[int, str]], str]:
    """Sort as R does in an English locale: symbols first; accents and case only break ties."""
    letters = (c for c in normalize("NFD", text.casefold()) if not combining(c))
    return [((_SYMBOL_ORDER + c).index(c), c) for c in letters], text.swapcase()


def yes_or_no(word: str) -> float | None:
    found = (float(pair.index(word.lower())) for pair in NO_AND_YES if word.lower() in pair)
    return next(found, None)

"""The model matrix of a formula, as R's model.matrix builds it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from plasmode.cohort import syntax
from plasmode.cohort.expressions import FUNCTIONS, Function, evaluate, is_logical
from plasmode.cohort.formula import Formula
from plasmode.cohort.transforms import TRANSFORMS, Transform
from plasmode.cohort.values import Basis, Factor, from_column, numbers
from plasmode.errors import InputError, located, suggestion
from plasmode.limits import MAX_CELLS, MAX_TERMS

if TYPE_CHECKING:
    import pandas as pd

_ROWS_IN_CACHE = 512
_Coding = tuple[tuple[str, int], ...]  # each part of a term, and how many levels it leaves out


class Design:
    """Levels, knots and centres come from the first frame, and hold for every later one."""

    def __init__(self, formula: Formula, frame: "pd.DataFrame") -> None:
        self.formula = formula
        self._learned: dict[syntax.Call, Transform] = {}
        self._suffixes: dict[str, tuple[str, ...]] = {}
        self._levels: dict[str, tuple[str, ...]] = {}
        self._frame, values = frame, dict(self._values(frame, formula.parts))
        for label, value in values.items():
            if isinstance(value, Factor):
                # A category with one level has no contrast, and so no column.
                logical = is_logical(formula.parts[label])
                self._levels[label] = value.levels if logical else value.used_levels()
                self._suffixes[label] = self._levels[label]
            else:
                self._suffixes[label] = value.suffixes
        self._codings = list(self._coded_terms())
        self._check_size(len(frame))
        self._first_values = values
        self._variables = variables = {
            label: syntax.names_in(part) for label, part in formula.parts.items()
        }
        columns: list[str] = []
        column_terms: list[tuple[str, ...]] = []
        for coding in self._codings:
            names = [[label + s for s in self._suffixes[label][skip:]] for label, skip in coding]
            # As in R, the first part varies fastest.
            combined = [":".join(reversed(parts)) for parts in product(*reversed(names))]
            involved = dict.fromkeys(name for label, _ in coding for name in variables[label])
            columns += combined
            column_terms += [tuple(involved)] * len(combined)
        self.columns = tuple(columns)
        self.column_terms = tuple(column_terms)

    def matrix(self, frame: "pd.DataFrame", fixed: Mapping[str, float] = {}) -> np.ndarray:
        """One row for each of the frame's, without the intercept. `fixed` overrides columns."""
        rows = len(frame)
        self._check_size(rows)
        known = self._first_values if frame is self._frame else {}
        due = [
            label
            for label, names in self._variables.items()
            if label not in known or not fixed.keys().isdisjoint(names)
        ]
        values = known | dict(self._values(frame, due, fixed))
        blocks = {label: self._block(label, value) for label, value in values.items()}
        transposed = np.empty((len(self.columns), rows))
        start = 0
        with np.errstate(over="ignore", invalid="ignore"):
            for coding in self._codings:
                block, *others = (blocks[label][skip:] for label, skip in coding)
                for other in others:
                    block = (other[:, None] * block).reshape(len(other) * len(block), rows)
                if others:
                    _require_defined(":".join(dict(coding)), np.isfinite(block).all(axis=0))
                transposed[start : start + len(block)] = block
                start += len(block)
        matrix = np.empty((rows, len(self.columns)))
        for first in range(0, rows, _ROWS_IN_CACHE):
            band = slice(first, first + _ROWS_IN_CACHE)
            matrix[band] = transposed[:, band].T
        return matrix

    def _values(
        self, frame: "pd.DataFrame", labels: Iterable[str], fixed: Mapping[str, float] = {}
    ) -> Iterator[tuple[str, Basis | Factor]]:
        trees = {label: self.formula.parts[label] for label in labels}
        columns = {
            name: np.full(len(frame), fixed[name]) if name in fixed else _column(frame, name)
            for name in dict.fromkeys(n for tree in trees.values() for n in syntax.names_in(tree))
        }
        for label, tree in trees.items():
            with located(f"In {syntax.shortened(label)}"):
                value = _as_term(tree, evaluate(tree, columns, self._resolve))
            if isinstance(value, Factor):
                _require_defined(label, value.codes >= 0)
            else:
                _require_defined(label, np.isfinite(value.matrix).all(axis=1))
            yield label, value

    def _resolve(self, call: syntax.Call) -> Function:
        if call.function in FUNCTIONS:
            return FUNCTIONS[call.function]

        def apply(x: Any, *arguments: Any, **keywords: Any) -> Any:
            if call not in self._learned:
                self._learned[call] = TRANSFORMS[call.function](x, *arguments, **keywords)
            return self._learned[call](x)

        return apply

    def _block(self, label: str, value: Basis | Factor) -> np.ndarray:
        if isinstance(value, Basis):
            return value.matrix.T
        levels = self._levels[label]
        codes = value.recoded(levels).codes
        _require_defined(label, codes >= 0)
        return (codes == np.arange(len(levels))[:, None]).astype(float)

    def _coded_terms(self) -> Iterator[_Coding]:
        """R's rule: a category drops its first level if an earlier term holds the other parts."""
        terms_with: dict[str, set[int]] = defaultdict(set)

        def spanned(labels: list[str]) -> bool:
            return not labels or bool(set.intersection(*(terms_with[label] for label in labels)))

        for place, term in enumerate(self.formula.products):
            yield tuple(
                (label, int(label in self._levels and spanned([o for o in term if o != label])))
                for label in term
            )
            for label in term:
                terms_with[label].add(place)

    def _check_size(self, rows: int) -> None:
        width = sum(
            math.prod(len(self._suffixes[label]) - skip for label, skip in coding)
            for coding in self._codings
        )
        if width > MAX_TERMS or width * rows > MAX_CELLS:
            raise InputError(
                f"The model of '{self.formula.response}' has {width:,} columns on {rows:,} rows; "
                f"the limits are {MAX_TERMS:,} columns and {MAX_CELLS:,} cells. "
                "Use fewer terms, or group the levels of its categories."
            )


def _column(frame: "pd.DataFrame", name: str) -> np.ndarray | Factor:
    if name not in frame.columns:
        raise InputError(f"There is no column '{name}'. {suggestion(name, frame.columns)}")
    with located(f"Column '{name}'"):
        return from_column(frame[name].array)


def _as_term(tree: syntax.Node, value: Any) -> Basis | Factor:
    if isinstance(value, Basis) or (isinstance(value, Factor) and np.ndim(value.codes)):
        return value
    if isinstance(value, Factor) or not np.ndim(value := numbers(value)):
        raise InputError("it is the same in every row. Remove it.")
    if is_logical(tree):
        return Factor(np.where(np.isnan(value), -1, value).astype(int), ("FALSE", "TRUE"))
    return Basis(value[:, None], ("",))


def _require_defined(term: str, defined: np.ndarray) -> None:
    if not defined.all():
        raise InputError(
            f"{syntax.shortened(term)} is not finite or not defined in {(~defined).sum():,} of "
            f"{len(defined):,} rows. Look for a log of zero, a division by zero, or a value "
            "outside its levels or breaks."
        )

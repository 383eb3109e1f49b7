"""R arithmetic on columns. Only the functions listed here, or handed in, can be called."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from types import MappingProxyType
from typing import Any

import numpy as np

from plasmode.cohort import syntax
from plasmode.cohort.syntax import Call, Constant, Name, Node, Sum
from plasmode.cohort.values import Factor, collation, from_column, listed, numbers, yes_or_no
from plasmode.errors import InputError, located, suggestion
from plasmode.limits import MAX_LEVELS

Function = Callable[..., Any]


class Expression:
    def __init__(self, text: str) -> None:
        self._tree = syntax.parse(text)
        self.variables = syntax.names_in(self._tree)

    def __str__(self) -> str:
        return syntax.deparse(self._tree)

    def evaluate(
        self, columns: Mapping[str, Any], functions: Mapping[str, Function] = MappingProxyType({})
    ) -> np.ndarray:
        """Floats, with TRUE as 1. An expression of constants alone has no dimensions."""
        known = {**FUNCTIONS, **functions}
        check_functions(self._tree, known)
        for name in self.variables:
            if name not in columns:
                raise InputError(f"Unknown variable '{name}'. {suggestion(name, columns)}")
        with located(f"In {syntax.shortened(str(self))}"):
            used = {name: from_column(columns[name]) for name in self.variables}
            value = evaluate(self._tree, used, lambda call: known[call.function])
            return np.asarray(numbers(value))


def check_functions(tree: Node, known: Mapping[str, Function]) -> None:
    for node in syntax.walk(tree):
        if isinstance(node, Call) and node.function not in known:
            names = sorted(name for name in known if not syntax.is_operator(name))
            hint = suggestion(node.function.removeprefix("np."), names)
            raise InputError(f"'{node.function}' is not a function that can be used here. {hint}")


def evaluate(node: Node, columns: Mapping[str, Any], resolve: Callable[[Call], Function]) -> Any:
    """Logical values are floats, so that an undefined comparison stays NaN as R's stays NA."""
    if isinstance(node, Name):
        return columns[node.name]
    if isinstance(node, Constant):
        return node.value
    with np.errstate(all="ignore"):
        if isinstance(node, Sum):
            signed = (FUNCTIONS[s](evaluate(part, columns, resolve)) for s, part in node.parts)
            return reduce(np.add, signed)
        arguments = [evaluate(part, columns, resolve) for part in node.arguments]
        keywords = {
            key.lower().replace(".", "_"): evaluate(part, columns, resolve)
            for key, part in node.keywords
        }
        try:
            return resolve(node)(*arguments, **keywords)
        except TypeError:
            raise InputError(f"{node.function}() does not take these arguments.") from None


def is_logical(node: Node) -> bool:
    """Whether R would give TRUE and FALSE, which a formula treats as two levels."""
    match node:
        case Constant(value):
            return isinstance(value, bool)
        case Call("I", (inner,)):
            return is_logical(inner)
        case Call("ifelse", (_, yes, no)):
            return is_logical(yes) and is_logical(no)
        case Call(function):
            return function in (*syntax.COMPARISONS, "&", "|", "!", "%in%")
    return False


def _unary(function: Function) -> Function:
    return lambda x: function(numbers(x))


def _binary(function: Function) -> Function:
    return lambda x, y: function(numbers(x), numbers(y))


def _logical(function: Function) -> Function:
    return _binary(lambda x, y: np.where(np.isnan(x) | np.isnan(y), np.nan, function(x, y))[()])


def _not(x: Any) -> Any:
    return 1 - np.abs(np.sign(numbers(x)))


def _or(x: Any, y: Any) -> Any:
    either = (_not(x) == 0) | (_not(y) == 0)
    return np.where(either, 1.0, 1 - _not(x) * _not(y))[()]


def _equal(x: Any, y: Any) -> Any:
    if isinstance(x, str) or (isinstance(y, Factor) and not isinstance(x, Factor)):
        x, y = y, x
    if isinstance(x, Factor) and isinstance(y, Factor):
        return np.where((x.codes < 0) | (y.codes < 0), np.nan, x.codes == y.recoded(x.levels).codes)
    if isinstance(x, Factor) and isinstance(y, str | float | bool):
        return np.where(x.codes < 0, np.nan, x.codes == x.code_of(y))
    if isinstance(y, str):
        # A yes/no column is read as 1/0, and may still be compared with its own words.
        if yes_or_no(y) is None or not np.isin(numbers(x), (0, 1)).all():
            raise InputError(f"a number is compared with the text '{y}'. Remove the quotes.")
        y = yes_or_no(y)
    return _logical(np.equal)(x, y)


def _among(x: Any, choices: Any) -> Any:
    return reduce(_or, (_equal(x, choice) for choice in listed(choices)))


def _sequence(first: Any, last: Any) -> tuple[float, ...]:
    (start,), (stop,) = listed(numbers(first)), listed(numbers(last))
    if not abs(stop - start) < MAX_LEVELS:
        raise InputError(f"a sequence may have {MAX_LEVELS:,} values. Use a comparison instead.")
    step = 1 if stop >= start else -1
    return tuple(start + step * i for i in range(int(abs(stop - start)) + 1))


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    test = numbers(test)
    if isinstance(yes, str | Factor) and isinstance(no, str | Factor):
        branches = [b if isinstance(b, Factor) else Factor(np.array(0), (b,)) for b in (yes, no)]
        levels = tuple(sorted({*branches[0].levels, *branches[1].levels}, key=collation))
        codes = np.where(test != 0, *(branch.recoded(levels).codes for branch in branches))
        return Factor(np.where(np.isnan(test), -1, codes), levels)
    return np.where(np.isnan(test), np.nan, np.where(test != 0, numbers(yes), numbers(no)))[()]


def _log(x: Any, base: Any = math.e) -> Any:
    return np.log(numbers(x)) / np.log(numbers(base))


def _pnorm(q: Any, mean: Any = 0.0, sd: Any = 1.0) -> Any:
    from scipy.special import ndtr

    return ndtr((numbers(q) - numbers(mean)) / numbers(sd))


def _qnorm(p: Any, mean: Any = 0.0, sd: Any = 1.0) -> Any:
    from scipy.special import ndtri

    return numbers(mean) + numbers(sd) * ndtri(numbers(p))


_ELEMENTWISE = "abs cos exp expm1 floor log10 log1p log2 sign sin sqrt tan tanh"

FUNCTIONS: dict[str, Function] = {
    "+": numbers,
    "-": _unary(np.negative),
    "*": _binary(np.multiply),
    "/": _binary(np.divide),
    "^": _binary(np.power),
    "%%": _binary(np.mod),
    "%/%": _binary(np.floor_divide),
    "<": _logical(np.less),
    "<=": _logical(np.less_equal),
    ">": _logical(np.greater),
    ">=": _logical(np.greater_equal),
    "==": _equal,
    "!=": lambda x, y: _not(_equal(x, y)),
    "!": _not,
    "|": _or,
    "&": lambda x, y: _not(_or(_not(x), _not(y))),
    "%in%": _among,
    ":": _sequence,
    **{name: _unary(getattr(np, name)) for name in _ELEMENTWISE.split()},
    "I": lambda x: x,
    "as.integer": _unary(np.trunc),
    "as.numeric": numbers,
    "c": lambda first, *rest: tuple(item for part in (first, *rest) for item in listed(part)),
    "ceiling": _unary(np.ceil),
    "ifelse": _ifelse,
    "log": _log,
    "plogis": _unary(lambda x: 1 / (1 + np.exp(-x))),
    "pmax": lambda *values: reduce(np.maximum, map(numbers, values)),
    "pmin": lambda *values: reduce(np.minimum, map(numbers, values)),
    "pnorm": _pnorm,
    "qlogis": _unary(lambda p: np.log(p / (1 - p))),
    "qnorm": _qnorm,
    "round": _unary(np.round),
}

"""R model formulas, expanded into terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from plasmode.cohort import syntax
from plasmode.cohort.expressions import FUNCTIONS, check_functions
from plasmode.cohort.syntax import Call, Constant, Name, Node, Sum
from plasmode.cohort.transforms import FACTOR_MAKERS, TRANSFORMS
from plasmode.errors import InputError, suggestion
from plasmode.limits import MAX_COLUMNS, MAX_TERMS

_Terms = dict[frozenset[str], None]  # an ordered set
_RUN = re.compile(r"(.*?)(\d{1,9})\.\.\1(\d{1,9})")
_CALLABLE = FUNCTIONS | TRANSFORMS
_MAX_PRODUCTS = 20 * MAX_TERMS


@dataclass(frozen=True)
class Formula:
    """`products` holds each term as the labels of its parts; `parts` has each label's tree."""

    response: str
    products: tuple[tuple[str, ...], ...]
    parts: dict[str, Node] = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str, columns: Sequence[str], exclude: Sequence[str] = ()) -> "Formula":
        """`.` stands for every column but the response and those in `exclude`."""
        if "~" not in text or text.lstrip().startswith("~"):
            raise InputError(f"Write '{syntax.shortened(text)}' as: response ~ terms.")
        match syntax.parse(text):
            case Call("~", (Name(response), right)):
                expansion = _Expansion(columns, {response, *exclude})
            case _:
                raise InputError(
                    f"'{syntax.shortened(text)}' must have one column name left of one '~'. "
                    "To transform the response, do so in the data."
                )
        expansion.require(response)
        formula = cls._ordered(response, expansion.terms(right), expansion.parts)
        if response in formula.variables:
            raise InputError(f"'{response}' is on both sides of '~'. Remove it from the right.")
        return formula

    @classmethod
    def _ordered(cls, response: str, terms: _Terms, parts: dict[str, Node]) -> "Formula":
        by_degree = sorted(terms, key=len)
        written = {label: place for place, label in enumerate(parts)}
        # Ranked as in the expanded formula, so that its text parses back to the same labels.
        rank: dict[str, int] = {}
        for term in by_degree:
            for label in sorted(term, key=written.__getitem__):
                rank.setdefault(label, len(rank))
        products = tuple(tuple(sorted(term, key=rank.__getitem__)) for term in by_degree)
        return cls(response, products, {label: parts[label] for label in rank})

    @cached_property
    def terms(self) -> tuple[str, ...]:
        return tuple(":".join(product) for product in self.products)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        names = (name for part in self.parts.values() for name in syntax.names_in(part))
        return tuple(dict.fromkeys(names))

    def main_effects(self) -> "Formula":
        """The raw variables alone. One that appears only inside factor() stays a factor."""
        numeric = {name for part in self.parts.values() for name in _outside_factors(part)}
        trees = [Name(v) if v in numeric else Call("factor", (Name(v),)) for v in self.variables]
        parts: dict[str, Node] = {syntax.deparse(tree): tree for tree in trees}
        return Formula(self.response, tuple((label,) for label in parts), parts)

    def without(self, variable: str | None) -> "Formula":
        """Less every term that uses the variable."""
        using = {label for label, part in self.parts.items() if variable in syntax.names_in(part)}
        terms = dict.fromkeys(frozenset(term) for term in self.products if using.isdisjoint(term))
        return self._ordered(self.response, terms, self.parts) if using else self

    def including(self, variable: str | None) -> "Formula":
        """With the variable as a term of its own, unless some term uses it."""
        if variable is None or variable in self.variables:
            return self
        label = syntax.deparse(Name(variable))
        terms = dict.fromkeys(map(frozenset, (*self.products, (label,))))
        return self._ordered(self.response, terms, self.parts | {label: Name(variable)})

    def __str__(self) -> str:
        return f"{syntax.quote_name(self.response)} ~ {' + '.join(self.terms) or 1}"


def run_of(name: str) -> list[str]:
    """The names that x1..x9 stands for; none if it is no such run."""
    if not (run := _RUN.fullmatch(name)):
        return []
    stem, first, last = run.groups()
    if int(first) > int(last):
        raise InputError(f"The run {name} goes backwards: put the lower number first.")
    # One past the limit is sure to hold a name that the table lacks.
    return [f"{stem}{i:0{len(first)}}" for i in range(int(first), int(last) + 1)[: MAX_COLUMNS + 1]]


def _outside_factors(node: Node) -> Iterator[str]:
    match node:
        case Name(name):
            yield name
        case Call(function, (Name(), *_)) if function in FACTOR_MAKERS:
            return
        case _:
            for child in syntax.children(node):
                yield from _outside_factors(child)


class _Expansion:
    def __init__(self, columns: Sequence[str], not_in_dot: set[str]) -> None:
        self.columns = dict.fromkeys(columns)
        self.not_in_dot = not_in_dot
        self.parts: dict[str, Node] = {}
        self.work = 0

    def require(self, name: str) -> None:
        if name not in self.columns:
            raise InputError(f"There is no column '{name}'. {suggestion(name, self.columns)}")

    def terms(self, node: Node) -> _Terms:
        match node:
            case Name(name):
                return self.singles(map(Name, self.named(name)))
            case Constant(1):
                return {}
            case Constant(0):
                raise _no_intercept()
            case Sum(parts):
                return self.added(parts)
            case Call("+" | "-" as sign, (operand,)):
                return self.added([(sign, operand)])
            case Call("^", (base, exponent)):
                return self.power(self.terms(base), exponent)
            case Call(":" | "*" | "/" | "%in%" as symbol, (left, right)):
                return self.combined(symbol, self.terms(left), self.terms(right))
            case Call("offset"):
                raise InputError("offset() is not supported. Enter the column as a term instead.")
            case Call(function) if not syntax.is_operator(function):
                check_functions(node, _CALLABLE)
                if syntax.names_in(node):
                    return self.singles([node])
            case Call(function) if function in syntax.COMPARISONS:
                return self.terms(Call("I", (node,)))
        raise InputError(
            f"{syntax.shortened(syntax.deparse(node))} is not a model term. Put arithmetic on "
            "columns inside I(), and an unusual column name in `backticks`."
        )

    def named(self, name: str) -> Iterable[str]:
        if name in self.columns:
            return [name]
        if name == ".":
            return (column for column in self.columns if column not in self.not_in_dot)
        return run_of(name) or [name]

    def singles(self, nodes: Iterable[Node]) -> _Terms:
        terms: _Terms = {}
        for node in nodes:
            for name in syntax.names_in(node):
                self.require(name)
            label = syntax.deparse(node)
            self.parts.setdefault(label, node)
            terms[frozenset([label])] = None
        self.spend(len(terms))
        return terms

    def added(self, parts: Iterable[tuple[str, Node]]) -> _Terms:
        terms: _Terms = {}
        for sign, part in parts:
            if sign == "+":
                terms |= self.terms(part)
            elif Constant(1.0) in (part, *(syntax.children(part) if isinstance(part, Sum) else ())):
                raise _no_intercept()
            else:
                for term in self.terms(part):
                    terms.pop(term, None)
        return _limited(terms)

    def combined(self, symbol: str, left: _Terms, right: _Terms) -> _Terms:
        if symbol == "/":
            return _limited(left | self.crossed({frozenset().union(*left): None}, right))
        if symbol == "%in%":
            return self.crossed(left, {frozenset().union(*right): None})
        products = self.crossed(left, right)
        return products if symbol == ":" else _limited(left | right | products)

    def power(self, base: _Terms, exponent: Node) -> _Terms:
        match exponent:
            case Constant(float(order)) if order >= 1 and order.is_integer():
                terms = base
                for _ in range(min(int(order), len(base)) - 1):
                    terms = self.crossed(base, terms)
                return terms
        raise InputError(
            "In a formula '^' crosses terms and takes a whole number. For a power, use I(x^0.5)."
        )

    def crossed(self, left: _Terms, right: _Terms) -> _Terms:
        self.spend(len(left) * len(right))
        return _limited({first | second: None for first in left for second in right})

    def spend(self, products: int) -> None:
        self.work += products
        if self.work > _MAX_PRODUCTS:
            raise _too_many()


def _limited(terms: _Terms) -> _Terms:
    if len(terms) > MAX_TERMS:
        raise _too_many()
    return terms


def _too_many() -> InputError:
    return InputError(
        f"The formula is too large to expand: the limit is {MAX_TERMS:,} terms. "
        "Cross fewer columns, or to a lower order."
    )


def _no_intercept() -> InputError:
    return InputError("Every model keeps its intercept. Remove '- 1' or '0' from the formula.")

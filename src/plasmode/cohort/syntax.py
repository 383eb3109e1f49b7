"""R's grammar for formulas and arithmetic: text to a tree, and back. Nothing here is executed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from plasmode.errors import InputError
from plasmode.limits import MAX_FORMULA_CHARACTERS, MAX_NESTING


@dataclass(frozen=True)
class Constant:
    value: float | bool | str


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    """A function or an operator, with its arguments."""

    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...] = ()


@dataclass(frozen=True)
class Sum:
    """Signed parts, kept flat so that thousands of terms need no recursion."""

    parts: tuple[tuple[str, "Node"], ...]


Node = Constant | Name | Call | Sum

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_NOT, _SUM, _SIGN, _POWER, _ATOM = 4, 6, 10, 11, 12
_BINDING = {
    "~": 1,
    "|": 2,
    "&": 3,
    **dict.fromkeys(COMPARISONS, 5),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/", 7),
    **dict.fromkeys(("%in%", "%%", "%/%"), 8),
    ":": 9,
    "^": _POWER,
}
_UNSPACED = ("^", ":", "/", "%%", "%/%")
_CONSTANTS: dict[str, float | bool] = {"TRUE": True, "FALSE": False, "Inf": float("inf")}
_SHORT_FLAGS: dict[Node, Node] = {Name("T"): Constant(True), Name("F"): Constant(False)}
_PLAIN_NAME = re.compile(r"(?:[^\W\d]|\.(?!\d))[\w.]*")
_TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    |(?:splines::)?(?P<name>{_PLAIN_NAME.pattern})
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>\*\*|[=!<>]=|%in%|%/?%|[-+*/^:~|&!<>(),=])
    |(?P<stray>\S)""",
    re.VERBOSE,
)


def parse(text: str) -> Node:
    if len(text) > MAX_FORMULA_CHARACTERS:
        raise InputError(
            f"A formula may have {MAX_FORMULA_CHARACTERS:,} characters. "
            "Shorten it with '.' or a run such as x1..x500."
        )
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("")
    if _height(tree) > MAX_NESTING:
        raise _too_deep()
    return tree


def deparse(node: Node) -> str:
    """The text of a tree, spaced as R prints it."""
    match node:
        case Name(name):
            return quote_name(name)
        case Constant(bool(value)):
            return str(value).upper()
        case Constant(str(value)):
            return _quoted(value, '"')
        case Constant(value):
            return repr(value).removesuffix(".0").replace("inf", "Inf")
        case Sum(parts):
            return " ".join(f"{sign} {_operand(part, _SUM + 1)}" for sign, part in parts)[2:]
        case Call("+" | "-" | "!" as sign, (operand,)):
            return sign + _operand(operand, _binding(node))
        case Call(symbol, (left, right)) if symbol in _BINDING:
            binding = _BINDING[symbol]
            gap = "" if symbol in _UNSPACED else " "
            first = _operand(left, binding + (symbol == "^" or symbol in COMPARISONS))
            second = _operand(right, _SIGN if symbol == "^" else binding + 1)
            return gap.join((first, symbol, second))
    named = [f"{key} = {deparse(value)}" for key, value in node.keywords]
    return f"{node.function}({', '.join([*map(deparse, node.arguments), *named])})"


def quote_name(name: str) -> str:
    plain = _PLAIN_NAME.fullmatch(name) and name not in _CONSTANTS
    return name if plain else _quoted(name, "`")


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def names_in(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))


def is_operator(function: str) -> bool:
    return function in _BINDING or function == "!"


def shortened(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:77]}..."


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        found = [(str(m.lastgroup), m[m.lastgroup or 0], m.start()) for m in _TOKEN.finditer(text)]
        self.tokens = [*found, *[("end", "", len(text))] * 2]
        self.place = 0

    def peek(self, ahead: int = 0) -> str:
        word = self.tokens[self.place + ahead][1]
        return "^" if word == "**" else word

    def take(self) -> str:
        word = self.peek()
        self.place += 1
        return word

    def expect(self, word: str) -> None:
        if self.peek() != word:
            raise self.unexpected()
        self.place += 1

    def unexpected(self) -> InputError:
        _, word, start = self.tokens[self.place]
        if not word:
            return InputError(f"'{shortened(self.text)}' ends too soon: a term or ')' is missing.")
        return InputError(
            f"Unexpected '{shortened(word)}' after '{self.text[max(0, start - 40) : start]}'. "
            "Check the operators and brackets, and put a column name that has spaces or symbols "
            "in `backticks`."
        )

    def expression(self, floor: int, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise _too_deep()
        left = self.operand(depth + 1)
        while (binding := _BINDING.get(self.peek(), 0)) > floor:
            if binding == _SUM:
                parts: list[tuple[str, Node]]
                parts = list(left.parts) if isinstance(left, Sum) else [("+", left)]
                while self.peek() in ("+", "-"):
                    parts.append((self.take(), self.expression(_SUM, depth + 1)))
                left = Sum(tuple(parts))
                continue
            symbol = self.take()
            right = self.expression(binding - (symbol == "^"), depth + 1)
            if symbol in COMPARISONS and self.peek() in COMPARISONS:
                raise InputError("Comparisons cannot be chained: write a < x & x < b.")
            left = Call(symbol, (left, right))
        return left

    def operand(self, depth: int) -> Node:
        kind, word, _ = self.tokens[self.place]
        if kind in ("end", "stray", "symbol") and word not in ("(", "+", "-", "!"):
            raise self.unexpected()
        self.place += 1
        if kind == "number":
            return Constant(float(word.removesuffix("L")))
        if kind in ("text", "quoted"):
            content = re.sub(r"\\(.)", r"\1", word[1:-1])
            return Constant(content) if kind == "text" else Name(content)
        if kind == "name":
            if self.peek() == "(":
                return self.call(word, depth)
            return Constant(_CONSTANTS[word]) if word in _CONSTANTS else Name(word)
        if word != "(":
            return Call(word, (self.expression(_NOT if word == "!" else _SIGN, depth),))
        inner = self.expression(0, depth)
        self.expect(")")
        return inner

    def call(self, function: str, depth: int) -> Call:
        self.expect("(")
        arguments: list[Node] = []
        keywords: dict[str, Node] = {}
        while self.peek() != ")":
            if arguments or keywords:
                self.expect(",")
            if self.tokens[self.place][0] == "name" and self.peek(1) == "=":
                if self.peek() in keywords:
                    raise InputError(f"{function}() is given '{self.peek()}' twice: remove one.")
                key, _ = self.take(), self.take()
                value = self.expression(0, depth)
                keywords[key] = _SHORT_FLAGS.get(value, value)
            else:
                arguments.append(self.expression(0, depth))
        self.expect(")")
        return Call(function, tuple(arguments), tuple(keywords.items()))


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Sum):
        return tuple(part for _, part in node.parts)
    if isinstance(node, Call):
        return node.arguments + tuple(value for _, value in node.keywords)
    return ()


def _height(tree: Node) -> int:
    height, level = 0, [tree]
    while level:
        height, level = height + 1, [child for node in level for child in children(node)]
    return height


def _too_deep() -> InputError:
    return InputError(f"A formula may be nested {MAX_NESTING} deep at most. Simplify it.")


def _binding(node: Node) -> int:
    match node:
        case Sum():
            return _SUM
        case Call("!"):
            return _NOT
        case Call("+" | "-"):
            return _SIGN
        case Call(function):
            return _BINDING.get(function, _ATOM)
    return _ATOM


def _operand(node: Node, floor: int) -> str:
    return deparse(node) if _binding(node) >= floor else f"({deparse(node)})"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark

"""A tree back to text, spaced, quoted and broken into lines as R does it."""

import math
import re
from collections.abc import Sequence

from ..display.numbers import format_number
from ..display.text import escaped
from .parse import KEYWORDS, NAME
from .tree import Call, Chain, Keyword, Name, Node, Number, Text, Unary, enclosed, strength

_RESERVED = KEYWORDS | {"Inf", "NaN", "NA_complex_", "function", "if", "else", "for", "in"}
_RESERVED |= {"while", "repeat", "break", "next"}
_PLAIN_NAME = re.compile(NAME)
_TIGHT = {"/", "^", ":", "%%", "%/%"}


def quote_name(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED:
        return name
    return "`" + escaped(name).replace("`", "\\`") + "`"


def quote_text(text: str) -> str:
    return '"' + escaped(text).replace('"', '\\"') + '"'


def deparse(node: Node, exact: bool = False) -> str:
    """One line. With `exact`, numbers keep all their digits instead of R's fifteen."""
    return _Writer(math.inf, exact).lines_of(node)[0]


def label_of(node: Node) -> str:
    """A variable's name in terms and coefficients, where R writes 4L as 4 and NA_real_ as NA."""
    if isinstance(node, Name):
        return quote_name(node.name)
    return _Writer(math.inf, exact=False, marks_types=False).lines_of(node)[0]


def deparse_lines(node: Node) -> list[str]:
    return _Writer(60, exact=False).lines_of(node)


class _Writer:
    def __init__(self, cutoff: float, exact: bool, marks_types: bool = True) -> None:
        self.cutoff = cutoff
        self.exact = exact
        self.marks_types = marks_types
        self.lines: list[list[str]] = [[]]
        self.width = 0  # of the last line
        self.depth = 0

    def lines_of(self, node: Node) -> list[str]:
        self.node(node)
        return ["".join(line) for line in self.lines]

    def write(self, text: str) -> None:
        self.lines[-1].append(text)
        self.width += len(text.encode(errors="replace"))  # R counts bytes

    def break_if_full(self, depth: int) -> None:
        """Continue on a new line, one level further in than `depth`."""
        if self.width > self.cutoff:
            self.depth = depth + 1
            self.width = 0
            self.lines.append([])
            self.write(" " * (2 * self.depth + 2 * min(self.depth, 4)))

    def node(self, node: Node) -> None:
        depth = self.depth
        match node:
            case Name(name):
                self.write(quote_name(name))
            case Text(value):
                self.write(quote_text(value))
            case Keyword(word):
                is_typed_na = word.startswith("NA_")
                self.write("NA" if is_typed_na and not self.marks_types else word)
            case Number(value, integer):
                text = format_number(value, 15, nan="NaN")
                if self.exact and math.isfinite(value) and float(text) != value:
                    text = repr(value)
                if integer:
                    text = f"{value:.0f}L" if self.marks_types else f"{value:.0f}"
                self.write(text)
            case Unary(operator, operand):
                self.write(operator)
                self.node(operand)
                if operator == "(":
                    self.write(")")
            case Chain(operands, operators):
                self.node(operands[0])
                for operator, operand in zip(operators, operands[1:]):
                    self.write(operator if operator in _TIGHT else f" {operator} ")
                    if operator not in _TIGHT and operator != "~":
                        self.break_if_full(depth)
                    self.node(operand)
                    self.depth = depth
            case Call("$", (target, Text(name))):
                self.node(enclosed(target, strength("^")))
                self.write("$" + quote_name(name))
            case Call("[" | "[[" as opening, (target, *subscripts), names):
                self.node(enclosed(target, strength("^")))
                self.write(opening)
                self.arguments(subscripts, names[1:])
                self.write(opening.replace("[", "]"))
            case Call(function, arguments, names):
                self.write("::".join(map(quote_name, function.split("::", 1))) + "(")
                self.arguments(arguments, names)
                self.write(")")
        self.depth = depth

    def arguments(self, arguments: Sequence[Node], names: Sequence[str | None]) -> None:
        depth = self.depth
        for position, (name, argument) in enumerate(zip(names, arguments)):
            if position:
                self.write(", ")
                self.break_if_full(depth)
            if name:
                self.write(f"{quote_name(name)} = ")
            self.node(argument)

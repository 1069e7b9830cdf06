"""The nodes of a parsed R expression."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..display.text import text_width
from ..errors import SamefitError

# Binding strengths, from R's page on operator syntax. "%" stands for every %op%.
BINARY = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 6, "-": 6, "*": 7, "/": 7}
BINARY |= dict.fromkeys(["==", "!=", "<", ">", "<=", ">="], 5) | {"%": 8, ":": 9, "^": 11}
UNARY = {"~": 1, "!": 4, "+": 10, "-": 10}


def strength(operator: str) -> int:
    return BINARY.get("%" if operator.startswith("%") else operator, 0)


class Place(NamedTuple):
    """A stretch of the user's text."""

    source: str = ""
    start: int = 0
    end: int = 0

    def error(self, message: str) -> SamefitError:
        """An error that shows the text with this stretch underlined."""
        if not self.source:
            return SamefitError(message)
        first = max(0, self.start - 50)
        end = min(self.end, self.start + 60)
        line = "".join(c if c.isprintable() else " " for c in self.source[first : end + 50])
        before = line[: self.start - first]
        marked = line[self.start - first : end - first]
        underline = " " * text_width(before) + "^" * max(1, text_width(marked))
        return SamefitError(f"{message}\n    {line}\n    {underline}")


@dataclass(frozen=True)
class Node:
    place: Place = field(default=Place(), compare=False, repr=False, kw_only=True)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def walk(self) -> Iterator["Node"]:
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Number(Node):
    value: float
    integer: bool = False


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Keyword(Node):
    """TRUE, FALSE, NULL or a kind of NA."""

    word: str


@dataclass(frozen=True)
class Unary(Node):
    """A sign, `!`, a leading `~`, or `(` for a pair of parentheses."""

    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True)
class Chain(Node):
    """Operands joined from the left by operators of one strength: flat, however long the sum."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands


@dataclass(frozen=True)
class Call(Node):
    """As in R, `x[i]` is a call of `[` on x and i, and `d$x` one of `$` on d and the text "x"."""

    function: str
    arguments: tuple[Node, ...]
    names: tuple[str | None, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.arguments


SUBSCRIPTS = ("$", "[", "[[")
EMPTY = Keyword("")  # an argument that is left out, as the first in d[, 2]


def joined(operator: str, operands: list[Node]) -> Node:
    """`operands` joined by `operator`, in parentheses where they would otherwise come apart."""
    if len(operands) == 1:
        return operands[0]
    parts = tuple(enclosed(node, strength(operator)) for node in operands)
    return Chain(parts, (operator,) * (len(parts) - 1))


def enclosed(node: Node, outer: int) -> Node:
    """`node`, in parentheses if it binds no tighter than `outer`."""
    match node:
        case Chain(_, (operator, *_)) if strength(operator) <= outer:
            return Unary("(", node)
        case Unary(operator) if operator in UNARY and UNARY[operator] < outer:
            return Unary("(", node)
    return node


def column_name(node: Node) -> str | None:
    """The name in `x` or in patsy's `Q("x")`."""
    match node:
        case Name(name) | Call("Q", (Text(name),)):
            return name
    return None


def names_in(node: Node) -> list[str]:
    return [name for part in node.walk() if (name := column_name(part)) is not None]

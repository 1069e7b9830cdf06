"""A Pratt parser for the part of R that formulas use. Nothing is ever evaluated here."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..errors import SamefitError
from .tree import (
    EMPTY,
    SUBSCRIPTS,
    UNARY,
    Call,
    Chain,
    Keyword,
    Name,
    Node,
    Number,
    Place,
    Text,
    Unary,
    strength,
)

MAX_LENGTH = 200_000
MAX_NESTING = 100

KEYWORDS = {"TRUE", "FALSE", "NULL", "NA", "NA_real_", "NA_integer_", "NA_character_"}
# Letters of any script, with the combining marks that \w leaves out.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0981-\u0df3\u0e31-\u0e3a\u0e47-\u0e4e"
NAME = rf"(?:[^\W\d_]|\.(?!\d))[\w.{_MARKS}]*"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>0[xX][0-9a-fA-F]{{1,16}}L?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<name>(?:[A-Za-z][A-Za-z0-9.]{{0,40}}::)?{NAME})
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>\*\*|[=!<>]=|&&|\|\||<-|\[\[|%[^%\n]*%|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u\{?([0-9a-fA-F]{1,4})\}?|U\{?([0-9a-fA-F]{1,8})\}?|(.))",
    re.DOTALL,
)
_HINTS = {
    "[": "Write a list of values as c(1, 2).",
    ":": "A range has both its ends, and counts from 1: x[2:n]. All rows of a column are d[, 2].",
    "=": "A formula has ~ after the response, and == tests equality.",
    "<-": "For 'less than a negative number', put a space between < and -.",
    **dict.fromkeys("`'\"", "This quote is never closed."),
}


class _Token(NamedTuple):
    kind: str
    text: str
    place: Place


@lru_cache(maxsize=256)
def parse(source: str) -> Node:
    if len(source) > MAX_LENGTH:
        raise SamefitError(f"The formula is longer than the limit of {MAX_LENGTH:,} characters.")
    parser = _Parser(source)
    node = parser.expression(0, 0)
    parser.expect("")
    return node


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        end = _Token("end", "", Place(source, len(source), len(source)))
        self.tokens = [end, end]  # in reverse order; two ends, so that one can look past the first
        for match in reversed(list(_TOKEN.finditer(source))):
            if match.lastgroup != "space":
                text = "^" if match[0] == "**" else match[0]
                self.tokens.append(
                    _Token(match.lastgroup or "", text, Place(source, *match.span()))
                )
        self.end = 0

    @property
    def ahead(self) -> _Token:
        return self.tokens[-1]

    def take(self) -> _Token:
        self.end = self.ahead.place.end
        return self.tokens.pop()

    def expect(self, text: str) -> None:
        if self.ahead.text != text:
            raise _unexpected(self.ahead)
        self.take()

    def since(self, start: int) -> Place:
        return Place(self.source, start, self.end)

    def binding(self) -> int:
        """The strength of the operator ahead; 0 if there is none."""
        token = self.ahead
        return strength(token.text) if token.kind == "symbol" and token.text != "%" else 0

    def check_depth(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.ahead.place.error(
                f"The formula nests deeper than the limit of {MAX_NESTING} levels. "
                "Compute the inner part as a column first."
            )

    def expression(self, floor: int, depth: int) -> Node:
        """Reads on for as long as the operators bind more strongly than `floor`."""
        self.check_depth(depth)
        start = self.ahead.place.start
        node = self.operand(depth)
        while self.ahead.text in SUBSCRIPTS:
            depth += 1
            self.check_depth(depth)
            node = self.subscripted(node, start, depth)
        while (level := self.binding()) > floor:
            operands = [node]
            operators: list[str] = []
            while self.binding() == level:
                if operators and level in (strength("=="), strength("~")):
                    raise _unexpected(self.ahead)
                operators.append(self.take().text)
                right_floor = level - 1 if operators[-1] == "^" else level  # a^b^c is a^(b^c)
                operands.append(self.expression(right_floor, depth + 1))
            node = Chain(tuple(operands), tuple(operators), place=self.since(start))
        return node

    def operand(self, depth: int) -> Node:
        kind, text, place = token = self.take()
        if kind == "number":
            digits = text.removesuffix("L")
            value = float(int(digits, 16) if digits[:2] in ("0x", "0X") else digits)
            return Number(value, digits != text and value.is_integer(), place=place)
        if kind == "text":
            return Text(_unquoted(token), place=place)
        if kind == "name" and text in KEYWORDS:
            return Keyword(text, place=place)
        if kind == "name" and text in ("Inf", "NaN"):
            return Number(float(text), place=place)
        if kind in ("name", "quoted"):
            name = text if kind == "name" else _unquoted(token)
            if self.ahead.text == "(" and name not in SUBSCRIPTS:
                return self.call(name, place.start, depth)
            return Name(name, place=place)
        if text == "(":
            inner = self.expression(0, depth + 1)
            self.expect(")")
        elif text in UNARY:
            inner = self.expression(UNARY[text], depth + 1)
        else:
            raise _unexpected(token)
        return Unary(text, inner, place=self.since(place.start))

    def call(self, function: str, start: int, depth: int) -> Call:
        self.expect("(")
        arguments, names = self.arguments(")", depth)
        return Call(function, arguments, names, place=self.since(start))

    def subscripted(self, target: Node, start: int, depth: int) -> Call:
        opening = self.take().text
        if opening == "$":
            if self.ahead.kind not in ("name", "quoted", "text"):
                raise _unexpected(self.ahead)
            return Call("$", (target, Text(self.name())), (None, None), place=self.since(start))
        arguments, names = self.arguments("]", depth)
        if opening == "[[":
            self.expect("]")
        return Call(opening, (target, *arguments), (None, *names), place=self.since(start))

    def name(self) -> str:
        token = self.take()
        return token.text if token.kind == "name" else _unquoted(token)

    def arguments(
        self, closing: str, depth: int
    ) -> tuple[tuple[Node, ...], tuple[str | None, ...]]:
        """The arguments and their names. Any may be left empty, as in d[, 2] and C(g, , 1)."""
        arguments: list[Node] = []
        names: list[str | None] = []
        while self.ahead.text != closing or (closing == "]" and not arguments):
            if arguments:
                self.expect(",")
            name = None
            if self.ahead.kind in ("name", "quoted", "text") and self.tokens[-2].text == "=":
                name = self.name()
                self.take()
            names.append(name or None)
            is_empty = self.ahead.text in (",", closing)
            arguments.append(EMPTY if is_empty else self.expression(0, depth + 1))
        self.take()
        return tuple(arguments), tuple(names)


def _unexpected(token: _Token) -> SamefitError:
    if token.kind == "end":
        return token.place.error("Syntax error: the text ends too soon. Is a term or a ) missing?")
    hint = "Put a name with spaces or symbols in backticks: `my column`."
    return token.place.error(
        f"Syntax error: unexpected {token.text[:40]!r}. {_HINTS.get(token.text, hint)}"
    )


def _unquoted(token: _Token) -> str:
    def character(match: re.Match[str]) -> str:
        octal, *hexadecimal, plain = match.groups()
        if plain is None:
            code = int(octal, 8) if octal else int(next(filter(None, hexadecimal)), 16)
            if 0 < code < 0xD800 or 0xDFFF < code < 0x110000:
                return chr(code)
        elif plain in "abfnrtv":
            return "\a\b\f\n\r\t\v"["abfnrtv".index(plain)]
        elif plain in "\\'\"` \n":
            return str(plain)
        raise token.place.error(f"{match[0]} is not an escape. Write a backslash as \\\\.")

    return _ESCAPE.sub(character, token.text[1:-1])

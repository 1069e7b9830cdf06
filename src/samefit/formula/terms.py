"""A formula's tree to its terms, in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_

from ..errors import SamefitError
from ..rlang.deparse import label_of
from ..rlang.parse import parse
from ..rlang.tree import (
    Call,
    Chain,
    Keyword,
    Name,
    Node,
    Number,
    Text,
    Unary,
    enclosed,
    joined,
    names_in,
    strength,
)

MAX_TERMS = 5_000

DOT = Name(".")
_TERM_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}
_SMOOTH = "Smooth terms (use ns() or bs() for a spline)"
_OTHER_MODELS = {
    "s": _SMOOTH,
    "te": _SMOOTH,
    "ti": _SMOOTH,
    "lo": _SMOOTH,
    "Surv": "Survival models",
}

Term = tuple[str, ...]  # the labels of the variables that are multiplied


@dataclass(frozen=True, eq=False)
class Terms:
    """`variables` holds all that the formula names, removed ones too: their NAs still drop rows."""

    response: Node | None
    right: Node  # with `.` written out
    variables: dict[str, Node]
    terms: tuple[Term, ...]
    offsets: tuple[str, ...]
    intercept: bool
    subtracted: tuple[str, ...]  # offsets after a minus sign, which R's lm applies all the same
    error: Node | None = None  # what is inside Error(), for aov

    @property
    def formula(self) -> Node:
        if self.response is None:
            return Unary("~", self.right)
        return Chain((self.response, self.right), ("~",))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(":".join(term) for term in self.terms)

    @cached_property
    def response_label(self) -> str:
        return label_of(self.response) if self.response else ""

    @cached_property
    def used(self) -> frozenset[str]:
        """The variables that are in a term, or in the error strata."""
        in_strata = expand(Unary("~", self.error)).variables if self.error else ()
        return frozenset(label for term in self.terms for label in term).union(in_strata)

    @cached_property
    def has_margin(self) -> tuple[tuple[bool, ...], ...]:
        """For each variable of each term: whether an earlier term holds the rest of that term.

        R codes a factor by contrasts where this is so, and by a dummy for each level elsewhere.
        """
        holders: dict[str, int] = {}  # for each variable, a bit for each earlier term that has it
        answers = []
        for position, term in enumerate(self.terms):
            row = []
            for variable in term:
                rest = [holders.get(other, 0) for other in term if other != variable]
                row.append(not rest or reduce(and_, rest) != 0)
            answers.append(tuple(row))
            for variable in term:
                holders[variable] = holders.get(variable, 0) | 1 << position
        return tuple(answers)

    def simplified(self) -> Node:
        """The formula with its terms written out one by one, as R's `update` leaves it."""
        parts = [joined(":", [self.variables[label] for label in term]) for term in self.terms]
        parts += [self.variables[label] for label in self.offsets if label not in self.subtracted]
        if self.error:
            parts.append(Call("Error", (self.error,), (None,)))
        right = joined("+", parts or [Number(1)])
        if not self.intercept:
            right = Chain((enclosed(right, strength("==")), Number(1)), ("-",))
        return Chain((self.response, right), ("~",)) if self.response else Unary("~", right)


def parse_formula(text: object, argument: str = "formula") -> Node:
    if not isinstance(text, str):
        raise SamefitError(
            f'{argument} must be a string such as "y ~ x", not {type(text).__name__}.'
        )
    node = parse(text)
    sides(node)
    return node


def sides(formula: Node) -> tuple[Node | None, Node]:
    match formula:
        case Chain((left, right), ("~",)):
            return left, right
        case Unary("~", right):
            return None, right
    raise formula.place.error("A formula needs a ~, as in y ~ x.")


def terms_of(text: str, columns: tuple[str, ...]) -> Terms:
    return expand(parse_formula(text), columns)


def expand(formula: Node, columns: Sequence[str] = ()) -> Terms:
    response, right = sides(formula)
    if any(node == DOT for node in right.walk()):
        taken = _names_and_fields(response) if response else set()
        others: list[Node] = [Name(name) for name in columns if name not in taken]
        right = substitute(right, joined("+", others) if others else Keyword("NULL"))
    expansion = _Expansion()
    response_mask = expansion.variable(response) if response else 0
    masks = expansion.terms(right, adding=True)
    labels = list(expansion.nodes)
    offsets = [label for label in labels if _is_offset(expansion.nodes[label])]
    offset_mask = sum(expansion.bits[label] for label in offsets)
    subtracted = tuple(label for label in offsets if not expansion.bits[label] & _union(masks))
    kept = [mask for mask in masks if not mask & offset_mask and mask != response_mask]
    ordered = sorted(kept, key=int.bit_count)  # main effects, then pairs, and so on
    terms = [tuple(labels[bit] for bit in _bits(mask)) for mask in ordered]
    error = _error_strata(terms, expansion.nodes)
    variables = {label: node for label, node in expansion.nodes.items() if not _is_error(node)}
    if error:
        variables |= expand(Unary("~", error)).variables
    return Terms(
        response=response,
        right=right,
        variables=variables,
        terms=tuple(term for term in terms if term[0] in variables),
        offsets=tuple(offsets),
        intercept=expansion.intercept,
        subtracted=subtracted,
        error=error,
    )


def _names_and_fields(node: Node) -> set[str]:
    """The names in a response, with the y of d$y: R leaves them all out of the dot."""
    fields = (part for part in node.walk() if isinstance(part, Call) and part.function == "$")
    return {*names_in(node), *(n.value for f in fields for n in f.children if isinstance(n, Text))}


def _is_error(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "Error"


def _error_strata(terms: list[Term], nodes: dict[str, Node]) -> Node | None:
    """What is inside the formula's Error(), if it has one."""
    strata = None
    for term in terms:
        for node in filter(_is_error, (nodes[label] for label in term)):
            if strata or len(term) > 1 or len(node.children) != 1:
                raise node.place.error(
                    "A formula has one Error(), added as a term, as in y ~ a + Error(subject/a)."
                )
            (strata,) = node.children
    return strata


def substitute(node: Node, replacement: Node, inside_calls: bool = False) -> Node:
    """`node` with `replacement` for each dot."""

    def visit(part: Node, bare: bool) -> Node:
        match part:
            case Name("."):
                compound = isinstance(replacement, Chain | Unary)
                return Unary("(", replacement) if compound and not bare else replacement
            case Unary(operator, operand):
                return Unary(operator, visit(operand, operator == "("), place=part.place)
            case Chain((first, *rest), operators):
                parts = (visit(first, operators[0] == "+"), *(visit(p, False) for p in rest))
                return Chain(parts, operators, place=part.place)
            case Call(function, arguments, names) if inside_calls:
                return Call(function, tuple(visit(p, True) for p in arguments), names)
        return part

    return visit(node, True)


def _is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("offset", "stats::offset")


def _bits(mask: int) -> list[int]:
    """The positions of the bits that are set, from the lowest."""
    positions = []
    while mask:
        highest = mask.bit_length() - 1
        positions.append(highest)
        mask -= 1 << highest
    return positions[::-1]


class _Expansion:
    """Multiplies out a formula. A term is a set of variables, held as an integer with a bit for each.

    The first variable met is 1, the next 2, then 4, so that a:b is `a | b`.
    """

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.bits: dict[str, int] = {}
        self.intercept = True
        self.products = 0  # counted, since many products can give few distinct terms

    def variable(self, node: Node) -> int:
        label = label_of(node)
        self.nodes.setdefault(label, node)
        return self.bits.setdefault(label, 1 << len(self.bits))

    def terms(self, node: Node, adding: bool) -> dict[int, None]:
        """The terms of `node`, as the keys of a dict: an ordered set."""
        match node:
            case Number(0 | 1) | Keyword("TRUE" | "FALSE"):
                is_one = node in (Number(1), Number(1, True), Keyword("TRUE"))
                self.intercept = is_one if adding else not is_one
                return {}
            case Keyword("NULL"):
                return {}
            case Number() | Keyword() | Text():
                raise node.place.error(
                    "A constant is not a term. Put arithmetic inside I(), as in I(2 * x), "
                    "and a column's name in backticks, not quotes."
                )
            case Unary("(" | "+", operand):
                return self.terms(operand, adding)
            case Unary("-", operand):
                self.terms(operand, not adding)
                return {}
            case Unary("~") | Chain(_, ("~",)):
                raise node.place.error("A formula has only one ~.")
            case Chain(_, ("|" | "||", *_)):
                raise node.place.error(
                    "Models with random effects or absorbed groups are not supported. "
                    "For fixed effects write + factor(g); for 'a or b' write I(a | b)."
                )
            case Call(function) if function in _OTHER_MODELS:
                raise node.place.error(f"{_OTHER_MODELS[function]} are not supported.")
            case Chain((base, power), ("^",)):
                return self.power(node, self.terms(base, adding), power)
            case Chain(operands, operators) if operators[-1] in _TERM_OPERATORS:
                return self.chain(node, operands, operators, adding)
        return {self.variable(node): None}

    def chain(
        self, node: Node, operands: tuple[Node, ...], operators: tuple[str, ...], adding: bool
    ) -> dict[int, None]:
        # In `a %% 2 %in% b`, all before the last arithmetic operator is one variable.
        start = max(
            (i + 1 for i, op in enumerate(operators) if op not in _TERM_OPERATORS), default=0
        )
        head = Chain(operands[: start + 1], operators[:start]) if start else operands[0]
        left = self.terms(head, adding)
        for operator, operand in zip(operators[start:], operands[start + 1 :]):
            right = self.terms(operand, not adding if operator == "-" else adding)
            if operator == "+":
                left |= right
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == ":":
                left = self.product(node, left, right)
            elif operator == "%in%":
                left = self.product(node, left, [_union(right)])
            elif left and operator == "*":
                left = left | right | self.product(node, left, right)
            elif left and operator == "/":
                left |= self.product(node, [_union(left)], right)
            _check_size(node, len(left))
        return left

    def power(self, node: Node, base: dict[int, None], power: Node) -> dict[int, None]:
        if not isinstance(power, Number) or not 2 <= power.value < 2**31:
            raise power.place.error(
                "Here ^ crosses terms, and needs a number of 2 or more. For a power write I(x^k)."
            )
        result = base
        for _ in range(int(power.value) - 1):
            previous, result = result, self.product(node, base, result)
            if list(result) == list(previous):
                break
        return result

    def product(self, node: Node, left: Iterable[int], right: Iterable[int]) -> dict[int, None]:
        result: dict[int, None] = {}
        others = list(right)
        for term in left:
            result |= dict.fromkeys(term | other for other in others)
            self.products += len(others)
            _check_size(node, max(len(result), self.products // 1000))
        return result


def _union(terms: Iterable[int]) -> int:
    """The term that has every variable of these."""
    return reduce(or_, terms, 0)


def _check_size(node: Node, count: int) -> None:
    if count > MAX_TERMS:
        raise node.place.error(
            f"This expands past the limit of {MAX_TERMS:,} terms. Cross fewer variables."
        )

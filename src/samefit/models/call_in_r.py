"""The R code that fits a model, built from its parsed formula and quoted names alone."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..data.collation import collated
from ..data.table import Table
from ..data.vector import Vector
from ..design.coding import resolve_contrasts
from ..errors import SamefitError
from ..recipes import literals
from ..recipes.recipe import Departure, Recipe
from ..recipes.script import Code, Script
from ..recipes.variables import code_of
from ..rlang import contrasts
from ..rlang.deparse import quote_name, quote_text
from ..rlang.functions.elementwise import SYNONYMS
from ..rlang.parse import parse
from ..rlang.tree import Call, Chain, Name, Node, column_name, names_in
from .protocols import Fit

# R's meaning for the names that it lacks, or in which samefit accepts more than it does.
_DEFINITIONS = SYNONYMS | {
    "bs": "splines::bs",
    "ns": "splines::ns",
    "True": "TRUE",
    "False": "FALSE",
    "np.pi": "pi",
    "np.power": "function(x, y) x^y",
    "np.square": "function(x) x^2",
    "logit": "qlogis",
    "Q": "function(name) get(name, parent.frame())",
    "center": "function(x) scale(x, scale = FALSE)",
    "standardize": "function(x) scale(x) / sqrt(1 - 1 / sum(!is.na(x)))",
    "C": "function(object, ...) { object <- as.factor(object); stats::C(object, ...) }",
    "relevel": "function(x, ref) stats::relevel(as.factor(x), ref)",
}


def data_of(m: Fit, script: Script, more: Iterable[str] = ()) -> str:
    """The name of `m`'s data frame, which is given the columns named in `more` too."""
    return Code(script.table(m.frame.table, [*m.rows.columns(), *more]))


def fitting_call(m: Fit, script: Script) -> tuple[str, list[Departure]]:
    """`m.call()` as code that runs, and the ways in which R may read it differently."""
    call, settings = m.call(), m.settings
    expressions = [
        parse(given)
        for given in (settings.subset, settings.weights, settings.offset)
        if isinstance(given, str)
    ]
    nodes = [*m.terms.variables.values(), *expressions]
    in_patsy_style = define_names(m, nodes, script)
    data = data_of(m, script)
    arguments: dict[str, object] = dict(zip(map(str, call.names), call.arguments))
    arguments |= {"formula": _formula(m), "data": data, "subset": _subset(m, script)}
    arguments |= {"contrasts": contrasts_of(m, including_c=in_patsy_style), "drop": None}
    for name in ("weights", "offset"):
        given = getattr(settings, name)
        if isinstance(given, Vector):
            arguments[name] = Name(add_column(script, data, name, given))
    departures = [*collation_departures(data, m.rows.text_columns(), nodes, script)]
    departures += [*_contrast_departures(m), *_unknown_subset(m)]
    return script.call(call.function, **arguments), departures


def define_names(m: Fit, nodes: Iterable[Node], script: Script) -> bool:
    """Defines what `nodes` name and R lacks. Returns whether `C()` is used in patsy's way."""
    table, env = m.frame.table, m.settings.env
    parts = [part for node in nodes for part in node.walk()]
    functions = {part.function for part in parts if isinstance(part, Call)}
    names = functions | {p.name for p in parts if isinstance(p, Name) and p.name not in table}
    if in_python := sorted(name for name in functions if callable(env.get(name))):
        raise SamefitError(
            f"R cannot run your Python function {in_python[0]}. Compute it as a column first."
        )
    definitions = {name: _DEFINITIONS[name] for name in names & _DEFINITIONS.keys()}
    in_patsy_style = "C" in functions and bool(names & contrasts.PATSY.keys())
    if in_patsy_style:
        definitions["C"] = "function(object, ...) as.factor(object)"
    outside = _values_outside(m, {p.name for p in parts if isinstance(p, Name)})
    script.reserved |= outside.keys()
    for name, value in outside.items():
        definitions[name] = code_of(name, value, parts, script)
    for name in sorted(definitions):
        script.define(name, definitions[name])
    return in_patsy_style


def _values_outside(m: Fit, names: set[str]) -> dict[str, object]:
    """Those of `names` that R will not find in the data frame: `env`, and any matrix.

    The columns too, if the response has other rows than they, as `y[-1]` does.
    """
    source, env = m.rows.data, m.settings.env
    assert isinstance(source, Table)
    values: dict[str, object] = {}
    for name in sorted(names):
        if name in source:
            if name not in m.frame.table or source[name].kind == "matrix":
                values[name] = source[name]
        elif name in env and not callable(env[name]):
            values[name] = env[name]
    return values


def add_column(script: Script, data: str, name: str, values: Vector) -> str:
    """Adds an array to a data frame, under `name` or a name like it that is free."""
    columns = script.frames[data].columns
    while columns.setdefault(name, values) is not values:
        name += "_"
    return name


def _formula(m: Fit) -> Node:
    """R takes a factor as a binomial response, but not text."""
    response = m.terms.response
    if isinstance(response, Name) and response.name in m.rows.text_columns():
        return Chain((Call("factor", (response,), (None,)), m.terms.right), ("~",))
    return m.terms.formula


def _subset(m: Fit, script: Script) -> object:
    """A condition goes as it was written. Labels, arrays and dropped rows go as row numbers."""
    subset, frame = m.settings.subset, m.frame
    if frame.chosen is None:
        return None
    if isinstance(subset, str) and names_in(parse(subset)) and not m.settings.drop:
        return parse(subset)
    if subset is None:
        left_out = np.setdiff1d(np.arange(frame.table.length), frame.chosen) + 1
        return Code(f"-{literals.numbers(left_out)}")
    rows = np.where(frame.chosen < 0, np.nan, frame.chosen + 1)
    return Code(script.assign("chosen_rows", Recipe(literals.numbers(rows))))


def contrasts_of(
    m: Fit, changed: Mapping[str, str] | None = None, including_c: bool = False
) -> dict[str, object] | None:
    """R's `contrasts` argument. `including_c` adds those that `C()` chose in the formula."""
    asked = resolve_contrasts(m.settings.contrasts, m.design.variables, strict=False)
    asked = {**asked, **(changed or {})}
    entries: dict[str, object] = {}
    for label, variable in m.design.variables.items():
        contrast = asked.get(label, variable.contrast if including_c else None)
        if contrast is None or not variable.coded:
            continue
        if not isinstance(contrast, str):
            contrast = Code(literals.matrix(*contrasts.coding(label, contrast, variable.labels)))
        node = m.terms.variables[label]
        entries[node.name if isinstance(node, Name) else label] = contrast
    return entries or None


def _unknown_subset(m: Fit) -> Iterator[Departure]:
    chosen = m.frame.chosen
    if m.settings.na_action == "exclude" and chosen is not None and (chosen < 0).any():
        reason = "With na.exclude, R adds a row where the subset is NA. Without those it agrees."
        known = literals.numbers(chosen[chosen >= 0] + 1)
        yield Departure(reason, None, {"result": f"update(result, subset = {known})"})


def _contrast_departures(m: Fit) -> Iterator[Departure]:
    variables = m.design.variables.items()
    if any(variable.contrast and m.rows.lost_levels(label) for label, variable in variables):
        given = Script().code(contrasts_of(m, including_c=True))
        reason = (
            "R forgets the contrasts of C() when a level is unused. Given them again, it agrees."
        )
        yield Departure(reason, None, {"result": f"update(result, contrasts = {given})"})


def collation_departures(
    data: str, text_columns: Iterable[str], nodes: list[Node], script: Script
) -> Iterator[Departure]:
    """Text that serves only as a factor, whose levels R sorts as its locale decides."""
    frame = script.frames[data]
    in_calls = {column_name(p) for node in nodes if not isinstance(node, Name) for p in node.walk()}
    texts = [name for name in text_columns if name in frame.columns]
    frame.factors = (frame.factors | set(texts)) - in_calls
    steps = []
    for name in texts:
        column = f"{data}[[{quote_text(name)}]]"
        levels = literals.strings(collated(frame.columns[name].labels))
        steps.append(f"{column} <- factor({column}, {levels})")
    if steps:
        reason = (
            "Your R sorts these levels in another order, as its locale decides. A factor fixes it."
        )
        yield Departure(reason, None, {quote_name(data): f"{{ {'; '.join(steps)}; {data} }}"})

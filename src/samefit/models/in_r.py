"""The R code that fits a model, built from its parsed formula and quoted names alone."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from ..data.collation import collated
from ..data.table import Table
from ..data.vector import Vector
from ..design.coding import resolve_contrasts
from ..errors import SamefitError
from ..recipes import literals
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Code, Script
from ..recipes.variables import code_of
from ..rlang import contrasts
from ..rlang.deparse import quote_name, quote_text
from ..rlang.functions.elementwise import SYNONYMS
from ..rlang.parse import parse
from ..rlang.tree import Call, Chain, Name, Node, column_name, names_in
from .protocols import Fit, TriangleModel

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
# R's QR works on the columns as they are, offsets and all. This bounds the error that results.
COLUMN_ROUNDING = """{
  r <- qr.R(result$qr)[seq_len(result$rank), seq_len(result$rank), drop = FALSE]
  norms <- apply(r, 2, norm, type = "2")
  8 * .Machine$double.eps * sqrt(nobs(result)) * max(norms %*% abs(backsolve(r, diag(result$rank))))
}"""
# Residuals lose more where they are small beside the terms from which they are a difference.
_ROUNDING = f"""{COLUMN_ROUNDING} + if (result$df.residual) 8 * .Machine$double.eps *
  sqrt(nobs(result)) * norm(norms * na.omit(coef(result)), "2") / sigma(result) else 0"""
_WITHOUT_NOISE = """{
  y <- model.response(model.frame(result))
  stopifnot(diff(range(y)) <= 1e-15 * max(abs(y)))
  result$residuals[] <- result$effects[-1] <- 0
  result$coefficients[-1] <- 0 * result$coefficients[-1]
  result$fitted.values[] <- y[1]
  result
}"""


def least_squares_recipe(m: TriangleModel, script: Script) -> Recipe:
    solution = m.solution
    call, departures = fitting_call(m, script)
    if solution.constant_response:
        reason = "The response is constant, and R's figures for it are rounding noise."
        departures.append(Departure(reason, None, {"result": _WITHOUT_NOISE}))
    rounding = "Inf" if has_extreme_scale(m) else _ROUNDING
    departures += offset_departures(m)
    return Recipe(call, coefficient_quantities(m), departures, rounding if m.rank else "0")


def has_extreme_scale(m: TriangleModel) -> bool:
    """Whether the squares that R takes of the response or of a column overflow or vanish."""
    norms = m.solution.column_norms[[*m.kept, -1]]
    return bool(norms.max() > 1e150 or 0 < norms.min() < 1e-150)


def coefficient_quantities(m: TriangleModel) -> dict[str, Quantity]:
    noise = m.with_aliased(coefficient_noise(m))
    return {
        "Estimate": Quantity(m.coefficients, "coef(result)", noise, itemized=True),
        "residual df": Quantity(m.df_residual, "result$df.residual"),
    }


def coefficient_noise(m: TriangleModel) -> np.ndarray:
    """What rounding in the response makes of each coefficient that is truly zero."""
    return np.asarray(1e-13 * m.solution.column_norms[-1] * m.solution.unit_errors)


def offset_departures(m: TriangleModel) -> list[Departure]:
    """Where R drops an exact column for its offset alone. With a smaller `tol`, R keeps it too."""
    solution = m.solution
    if not solution.kept_despite_offset:
        return []
    shares = np.abs(solution.r.diagonal()) / solution.column_norms[solution.kept]
    tol = f"1e{np.floor(np.log10(shares.min() / 2)):.0f}"
    reason = (
        "R drops a column of times or whole numbers for its large offset alone. "
        f"With tol = {tol} it agrees."
    )
    return [Departure(reason, None, {"result": f"update(result, tol = {tol})"})]


def zero_weights(m: Fit, script: Script, touches: Collection[str] | None) -> list[Departure]:
    """For R's functions that count rows of zero weight. It is confirmed on the rows with weight."""
    if isinstance(m.frame.has_weight, slice):
        return []
    reason = "R counts rows of zero weight here. On the rows that have weight it agrees."
    return [Departure(reason, touches, {script.name(m): with_weight(m, script)})]


def with_weight(m: Fit, script: Script) -> str:
    """R code for `m` refitted to its rows that have weight."""
    model, data = script.name(m), data_of(m, script)
    frame = f"model.frame({model})"
    weights = f"{model}${'prior.weights' if m.call().function == 'glm' else 'weights'}"
    rows = f"match(rownames({frame})[{weights} > 0], rownames({data}))"
    return f"do.call(update, list({model}, subset = {rows}, na.action = na.omit))"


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
    arguments |= {"contrasts": contrasts_of(m, all_of_c=in_patsy_style), "drop": None}
    for name in ("weights", "offset"):
        given = getattr(settings, name)
        if isinstance(given, Vector):
            arguments[name] = Name(add_column(script, data, name, given))
    departures = [*collation_departures(data, m.rows.text_columns(), nodes, script)]
    departures += _contrast_departures(m)
    return script.call(call.function, **arguments), departures


def define_names(m: Fit, nodes: Iterable[Node], script: Script) -> bool:
    """Defines what `nodes` name and R lacks. Returns whether `C()` is used in patsy's way."""
    table, env = m.frame.table, m.settings.env
    parts = [part for node in nodes for part in node.walk()]
    functions = {part.function for part in parts if isinstance(part, Call)}
    names = functions | {p.name for p in parts if isinstance(p, Name) and p.name not in table}
    if own := sorted(name for name in functions if callable(env.get(name))):
        raise SamefitError(
            f"R cannot run your Python function {own[0]}. Compute it as a column first."
        )
    definitions = {name: _DEFINITIONS[name] for name in names & _DEFINITIONS.keys()}
    in_patsy_style = "C" in functions and bool(names & contrasts.PATSY.keys())
    if in_patsy_style:
        definitions["C"] = "function(object, ...) as.factor(object)"
    own_values = _values_outside(m, {p.name for p in parts if isinstance(p, Name)})
    script.reserved |= own_values.keys()
    for name, value in own_values.items():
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
    m: Fit, changed: Mapping[str, str] | None = None, all_of_c: bool = False
) -> dict[str, object] | None:
    """R's `contrasts` argument. With `all_of_c`, it repeats those that `C()` chose."""
    asked = resolve_contrasts(m.settings.contrasts, m.design.variables, strict=False)
    entries: dict[str, object] = {}
    for label, variable in m.design.variables.items():
        contrast = (asked | dict(changed or {})).get(label, variable.contrast if all_of_c else None)
        if contrast is None or not variable.coded:
            continue
        if not isinstance(contrast, str):
            contrast = Code(literals.matrix(*contrasts.coding(label, contrast, variable.labels)))
        node = m.terms.variables[label]
        entries[node.name if isinstance(node, Name) else label] = contrast
    return entries or None


def _contrast_departures(m: Fit) -> Iterator[Departure]:
    variables = m.design.variables.items()
    if any(variable.contrast and m.rows.lost_levels(label) for label, variable in variables):
        given = Script().code(contrasts_of(m, all_of_c=True))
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

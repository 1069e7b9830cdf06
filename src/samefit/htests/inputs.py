"""Samples from what the user gives: a formula and its data, vectors, or a model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from ..data.columns import as_vector
from ..data.table import Table, check_alignment
from ..data.vector import Vector
from ..design.callers_variables import with_callers_objects
from ..design.kept_rows import chosen_rows
from ..design.settings import per_row_argument
from ..errors import SamefitError, listing
from ..formula.terms import parse_formula, terms_of
from ..models.call_in_r import collation_departures
from ..models.protocols import Fit
from ..models.specification import callers_table
from ..recipes.recipe import Departure
from ..recipes.script import Code, Script
from ..recipes.variables import code_of
from ..rlang.deparse import deparse
from ..rlang.evaluate import Scope
from ..rlang.functions.factors import factor_of_used
from ..rlang.learning import Learner
from ..rlang.parse import parse
from ..rlang.tree import Call, Name, Node, Number, names_in
from .samples import Samples


def one_or_two(x: object, y: object, data: object, subset: object, paired: bool) -> Samples:
    """From "y ~ g", "y ~ 1", "Pair(a, b) ~ 1", or one or two vectors."""
    if isinstance(x, str):
        samples = _from_formula(x, y if data is None else data, subset, crossed=False)
        if paired and not samples.paired:
            raise SamefitError(
                "A group's rows do not say which are pairs. Put each pair in one row, and pass "
                'the two columns or the formula "Pair(before, after) ~ 1".'
            )
        if samples.groups and len(samples.values) != 2:
            raise SamefitError(
                f"This test compares two groups, but {samples.groups[0]} has "
                f"{len(samples.labels)}: {listing(samples.labels)}. Choose two with subset=, "
                "or compare more with oneway_test, kruskal_test or bartlett_test."
            )
        return samples
    _refuse_table(data, subset)
    if y is None:
        if paired:
            raise SamefitError("A paired test needs both x and y.")
        return _from_vectors({_name(x, "x"): x})
    names = _two_names(x, y, "y")
    samples = _from_vectors(dict(zip(names, (x, y))), paired)
    if paired:
        _check_pairing(x, y, names, [len(sample) for sample in samples.values])
    return samples


def several(x: object, g: object, data: object, subset: object, crossed: bool = False) -> Samples:
    """From "y ~ g", from values and their groups, or from a list or dict of samples.

    With `crossed`, "y ~ a * b" compares the cells of several factors.
    """
    if isinstance(x, str):
        samples = _from_formula(x, g if data is None else data, subset, crossed)
    elif g is None:
        _refuse_table(data, subset)
        samples = _from_collection(x)
    else:
        _refuse_table(data, subset)
        samples = _from_grouped(x, g)
    if len(samples.values) < 2 or samples.paired:
        raise SamefitError(f"This test needs two or more groups, and {samples.data_name} has one.")
    return samples


def _refuse_table(data: object, subset: object) -> None:
    if data is not None or subset is not None:
        raise SamefitError('data and subset go with a formula, such as "y ~ g", not with vectors.')


def _name(values: object, default: str) -> str:
    return str(getattr(values, "name", None) or default)


def _two_names(first: object, second: object, default: str) -> tuple[str, str]:
    names = _name(first, "x"), _name(second, default)
    return ("x", default) if names[0] == names[1] else names


def _check_pairing(x: object, y: object, names: Sequence[str], lengths: Sequence[int]) -> None:
    if lengths[0] != lengths[1]:
        raise SamefitError(
            f"{names[0]} has {lengths[0]} values and {names[1]} has {lengths[1]}. They must pair up."
        )
    check_alignment(getattr(x, "index", None), y, names[1])


def _numbers(vector: Vector, name: str) -> np.ndarray:
    if vector.coded:
        hint = f'If it holds the groups, write a formula such as "y ~ {name}".'
        raise SamefitError(
            f"{name!r} is not numbers, as it holds {listing(vector.labels, 3)}. {hint}"
        )
    return np.array(vector.single_column().data, dtype=float)


def _from_vectors(vectors: Mapping[str, object], paired: bool = False) -> Samples:
    names = list(vectors)
    values = [_numbers(as_vector(own, name), name) for name, own in vectors.items()]
    arguments = partial(_vectors_in_r, names, values)
    return Samples(values, names, " and ".join(names), [], arguments, paired=paired)


def _vectors_in_r(names: list[str], values: list[np.ndarray], script: Script) -> list[Code]:
    return [_column_in_r(name, Vector("double", own), script) for name, own in zip(names, values)]


def _column_in_r(name: str, vector: Vector, script: Script) -> Code:
    return Code(f"{script.data({name: vector})}${script.code(Name(name))}")


def _from_collection(samples: object) -> Samples:
    if isinstance(samples, Mapping | pd.DataFrame):
        named = {str(name): own for name, own in samples.items()}
    elif isinstance(samples, list | tuple) and not any(map(np.isscalar, samples)):
        named = {str(number): own for number, own in enumerate(samples, 1)}
    else:
        raise SamefitError(
            'Give a formula such as "y ~ g" and its data, values and their groups, or a list of samples.'
        )
    values = [_numbers(as_vector(own, name), name) for name, own in named.items()]
    codes = np.repeat(np.arange(len(values)), [len(own) for own in values])
    factor = Vector("factor", codes, tuple(named))
    arguments = partial(_grouped_in_r, ("x", "g"), np.concatenate([[], *values]), factor)
    return Samples(values, list(named), "x", [], arguments)


def _from_grouped(x: object, g: object) -> Samples:
    names = _two_names(x, g, "g")
    values = _numbers(as_vector(x, names[0]), names[0])
    factor = _factor(as_vector(g, names[1]), names[1])
    _check_pairing(x, g, names, [len(values), factor.length])
    factor = factor._replace(data=factor.data.copy())
    samples, levels = _split(values, factor.data, factor.labels)
    arguments = partial(_grouped_in_r, names, values, factor)
    return Samples(samples, levels, names[0], [names[1]], arguments)


def _grouped_in_r(
    names: Sequence[str], values: np.ndarray, factor: Vector, script: Script
) -> list[Code]:
    """A formula and its data."""
    data = script.data(dict(zip(names, (Vector("double", values), factor))))
    response, group = (script.code(Name(name)) for name in names)
    return [Code(f"{response} ~ {group}"), Code(f"data = {data}")]


def _from_formula(formula: str, data: object, subset: object, crossed: bool) -> Samples:
    written = parse_formula(formula)
    table = callers_table(written, None) if data is None else Table(data)
    env = with_callers_objects(table, {}, names_in(written)) if data is None else {}
    terms = terms_of(formula, table.names)
    groups = {label: node for label, node in terms.variables.items() if node != terms.response}
    if terms.response is None or not (groups or terms.right == Number(1)):
        raise SamefitError('The formula needs a response and its groups, as in "y ~ g".')
    if len(groups) > 1 and not crossed:
        raise SamefitError(
            f"This test takes one grouping variable, not {listing(groups)}. "
            f"To compare their cells, write interaction({', '.join(groups)})."
        )
    scope = Scope(table, env, {}, "fit")
    subset = per_row_argument(subset, "subset", table)
    condition = parse(subset) if isinstance(subset, str) else subset
    rows = _rows_of_subset(condition, scope)
    paired = isinstance(terms.response, Call) and terms.response.function == "Pair"
    responses = terms.response.children if paired else (terms.response,)
    if paired and (groups or len(responses) != 2):
        raise SamefitError('A formula for pairs is written "Pair(before, after) ~ 1".')
    labels = [deparse(node) for node in responses]
    values = [_numbers(scope.variable(node).take(rows), deparse(node)) for node in responses]
    variables = {label: scope.variable(node).take(rows) for label, node in groups.items()}
    if groups:
        values, labels = _split(values[0], *_cells(variables))
    table.check_unchanged()
    return Samples(
        values=values,
        labels=labels,
        response=deparse(terms.response),
        groups=list(groups),
        arguments=partial(_formula_in_r, terms.formula, table, env, condition),
        right=deparse(terms.right),
        formula=True,
        paired=paired,
        numeric_groups=_numeric(variables),
        departures=partial(_text_order, table, list(terms.variables.values())),
    )


def _rows_of_subset(subset: Node | Vector | None, scope: Scope) -> np.ndarray | slice:
    if subset is None:
        return slice(None)
    rows = chosen_rows(scope.value(subset) if isinstance(subset, Node) else subset, scope.table)
    return rows[rows >= 0]


def from_model(m: Fit) -> Samples:
    """A model's response, split by its predictors."""
    frame = m.frame
    if frame.response is None or frame.weights is not None or not frame.values:
        raise SamefitError("This needs a model of one response on factors, without weights.")
    rows = frame.positions
    variables = {label: vector.take(rows) for label, vector in frame.values.items()}
    values, labels = _split(frame.response.take(rows), *_cells(variables))
    return Samples(
        values=values,
        labels=labels,
        response=m.terms.response_label,
        groups=list(variables),
        arguments=partial(_model_in_r, m),
        numeric_groups=_numeric(variables),
    )


def _model_in_r(m: Fit, script: Script) -> list[Code]:
    return [Code(script.code(m))]


def _numeric(variables: Mapping[str, Vector]) -> list[str]:
    return [label for label, own in variables.items() if not own.coded and own.kind != "logical"]


def _formula_in_r(
    formula: Node,
    table: Table,
    env: Mapping[str, object],
    subset: Node | Vector | None,
    script: Script,
) -> list[Code]:
    table.check_unchanged()
    nodes = [*formula.walk(), *(subset.walk() if isinstance(subset, Node) else ())]
    data = script.table(table, [node.name for node in nodes if isinstance(node, Name)])
    script.reserved |= env.keys()
    for name, value in env.items():
        script.define(name, code_of(name, value, nodes, script))
    arguments = [Code(script.code(formula)), Code(f"data = {data}")]
    if subset is not None:
        arguments.append(Code(f"subset = {script.code(subset)}"))
    return arguments


def _text_order(table: Table, variables: list[Node], script: Script) -> Iterable[Departure]:
    names = [node.name for node in variables if isinstance(node, Name) and node.name in table]
    texts = [name for name in names if table[name].kind == "text"]
    if not texts:
        return ()
    return collation_departures(script.table(table, texts), texts, variables, script)


def _factor(vector: Vector, name: str) -> Vector:
    return factor_of_used(Learner({}, name, "fit"), vector)


def _cells(variables: Mapping[str, Vector]) -> tuple[np.ndarray, Sequence[str]]:
    """A code for each row's combination of levels, with -1 for NA, and the combinations' names."""
    factors = [_factor(vector, label) for label, vector in variables.items()]
    if len(factors) == 1:
        return factors[0].data, factors[0].labels
    codes = np.zeros(factors[0].length, dtype=np.intp)
    labels = [""]
    for factor in factors:
        width = len(factor.labels)
        combined = np.where((codes < 0) | (factor.data < 0), np.nan, codes * width + factor.data)
        codes, used = pd.factorize(combined, sort=True)
        pairs = (divmod(int(cell), width) for cell in used)
        labels = [f"{labels[i]}:{factor.labels[j]}".removeprefix(":") for i, j in pairs]
    return codes, labels


def _split(
    values: np.ndarray, codes: np.ndarray, labels: Sequence[str]
) -> tuple[list[np.ndarray], list[str]]:
    """The values of each group that has any, in the order of the rows, and those groups' labels."""
    # numpy's stable sort of short integers takes linear time. The rows of no group come first.
    keys = (codes + 1).astype(np.min_scalar_type(len(labels)))
    ordered = values.take(keys.argsort(kind="stable"))
    ends = np.bincount(keys, minlength=len(labels) + 1).cumsum().tolist()
    samples = {j: ordered[start:end] for j, (start, end) in enumerate(pairwise(ends))}
    present = [j for j, sample in samples.items() if not np.isnan(sample).all()]
    return [samples[j] for j in present], [labels[j] for j in present]

"""The user's own values that a formula names, as variables of an R script."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..data.columns import is_frame
from ..data.table import Table
from ..data.vector import Unnamed, Vector
from ..rlang.deparse import quote_name, quote_text
from ..rlang.objects import is_model
from ..rlang.tree import SUBSCRIPTS, Call, Name, Node, Text
from ..rlang.user_values import from_python
from . import literals
from .script import Script


def code_of(name: str, value: object, parts: Sequence[Node], script: Script) -> str:
    """R code for `value`. `parts` are all the nodes of the expressions that name it."""
    subscripts = [
        part
        for part in parts
        if isinstance(part, Call)
        and part.function in SUBSCRIPTS
        and part.arguments[0] == Name(name)
    ]
    fields = [field for part in subscripts if (field := _field_of(part)) is not None]
    only_by_field = len(fields) == parts.count(Name(name))
    if is_model(value):
        return _model(script.code(value), fields)
    if isinstance(value, Mapping):
        keys = [key for key in value if not only_by_field or str(key).startswith(tuple(fields))]
        entries = (f"{quote_name(str(k))} = {code_of(str(k), value[k], (), script)}" for k in keys)
        return f"list({', '.join(entries)})"
    if not (is_frame(value) or isinstance(value, Table)):
        return _vector(value, name)
    table = value if isinstance(value, Table) else Table(value, name)
    names = list(table.names)
    if fields and only_by_field:  # R's $ completes a name
        names = [column for column in names if column.startswith(tuple(fields))]
    frame = f"{script.table(table, names)}[{literals.strings(names)}]"
    table.check_unchanged()
    # Named bare, a table of numbers stands for a matrix.
    is_matrix = parts and not subscripts and not any(table[n].coded for n in names)
    return f"as.matrix({frame})" if is_matrix else frame


def _field_of(subscript: Call) -> str | None:
    match subscript:
        case Call("$" | "[[", (_, Text(field))):
            return field
    return None


def _model(variable: str, fields: list[str]) -> str:
    """R's model, which also gets any field that the formula spells as Python does."""
    for field in dict.fromkeys(fields):
        if "_" in field:
            in_r = f"{variable}${quote_name(field.replace('_', '.'))}"
            variable = f"replace({variable}, {quote_text(field)}, list({in_r}))"
    return variable


def _vector(value: object, name: str) -> str:
    vector = value if isinstance(value, Vector) else from_python(value, name)
    if isinstance(vector.labels, Unnamed) or (isinstance(value, np.ndarray) and value.ndim == 2):
        return f"matrix({literals.numbers(vector.data.ravel())}, nrow = {vector.length})"
    if isinstance(value, pd.Series) and value.index.inferred_type == "string":
        return f"setNames({literals.vector(vector)}, {literals.strings(value.index)})"
    return literals.vector(vector)

"""A one-sided formula for the errors' variance, evaluated on a model's rows."""

from collections.abc import Mapping

import numpy as np

from ..data.table import Table
from ..data.vector import Vector
from ..design.blocks import triangle_of
from ..design.frame import Frame
from ..design.settings import Settings
from ..errors import SamefitError
from ..formula.terms import expand, parse_formula, sides
from ..linalg.aliasing import AliasingRule
from ..linalg.least_squares import Solution, solve
from ..models.call_in_r import data_of, define_names
from ..models.lm import LinearModel
from ..models.specification import design_of
from ..recipes.recipe import Recipe
from ..recipes.script import Code, Script
from ..recipes.variables import code_of
from ..rlang.evaluate import Scope
from ..rlang.tree import Chain, Node, Unary, names_in

# The formula's matrix for the fitted rows. A variable has a value for those, or for all the data's.
_COLUMNS = """(function(f, data, fitted) {{
  variables <- attr(f, "variables"); rows <- match(fitted, rownames(data))
  values <- lapply(eval(variables, data, environment(f)), function(v)
    if (NROW(v) != nrow(data)) v else if (is.matrix(v)) v[rows, , drop = FALSE] else v[rows])
  names(values) <- vapply(as.list(variables)[-1], deparse1, "")
  model.matrix(f, structure(values, class = "data.frame", row.names = fitted, terms = f))
}})(terms({formula}), {data}, rownames(model.frame({model})))"""


class VarianceFormula:
    """A variable may have a value for each row of the data or, like `fitted(m)`, for each fitted row."""

    def __init__(
        self, m: LinearModel, formula: str, env: Mapping[str, object] | None, argument: str
    ) -> None:
        self.model, self.argument = m, argument
        table = m.frame.table
        self.env = Settings().updated(table, {"env": env}).env
        right = sides(parse_formula(formula, argument))[1]
        assert m.terms.response is not None
        # With the response on the left, a dot stands for the other columns.
        written_out = expand(Chain((m.terms.response, right), ("~",)), table.names).right
        self.terms = expand(Unary("~", written_out))

    def regress(self, response: np.ndarray) -> Solution:
        """`response`, which has a value for each row with weight, on the formula's columns."""
        m, terms = self.model, self.terms
        values = {label: self._values(terms.variables[label]) for label in terms.used}
        design = design_of(terms, Settings(), values)
        rows = m.frame.table.take(m.frame.with_weight.positions)
        triangle = triangle_of(design.terms, Frame(rows, values, response))
        return solve(triangle, terms.intercept, AliasingRule(m.settings.tol, about_mean=True))

    def _values(self, node: Node) -> Vector:
        m, frame = self.model, self.model.frame
        assert isinstance(m.rows.data, Table)
        scope = Scope(m.rows.data, {**m.settings.env, **self.env}, {}, "fit")
        vector = scope.variable_of_any_length(node)
        if vector.length == frame.table.length:
            vector = vector.take(frame.with_weight.positions)
        elif vector.length == frame.length:
            vector = vector.take(frame.has_weight)
        else:
            raise node.place.error(
                f"This has {vector.length} values, but the model has {frame.length} rows."
            )
        if missing := int(vector.missing().sum()):
            raise SamefitError(
                f"{self.argument} is missing in {missing} of the rows that were fitted."
            )
        if not (vector.coded or np.isfinite(vector.numbers()).all()):
            raise node.place.error("This is infinite in some of the rows that were fitted.")
        if vector.kind == "logical":
            return Vector("factor", vector.data.astype(np.int8), ("FALSE", "TRUE"))
        return vector

    def in_r(self, script: Script) -> tuple[str, str, str]:
        """R code for the formula, for its data, and for its columns in the rows `used`."""
        m, node = self.model, self.terms.formula
        model, names = script.name(m), names_in(node)
        define_names(m, [node], script)
        for name in sorted(self.env.keys() & set(names) - set(m.frame.table.names)):
            script.reserved.add(name)
            script.define(name, code_of(name, self.env[name], list(node.walk()), script))
        formula, data = Code(script.code(node)), data_of(m, script, names)
        columns = Recipe(_COLUMNS.format(formula=formula, data=data, model=model))
        return formula, data, f"{script.assign('regressors', columns)}[used, , drop = FALSE]"

"""`fit`, and the model that it returns."""

from functools import cached_property
from typing import Any

import pandas as pd

from .design.rows import Rows
from .design.settings import Settings, checked_settings
from .display import html
from .display.numbers import format_numbers
from .display.text import named_vector
from .formula.terms import parse_formula, terms_of
from .inference.anova import anova
from .inference.intervals import confint, predict
from .inference.summary import summary
from .models import accessors
from .models.fitted import Fitted, as_data
from .models.results import labelled_results_of
from .plots import plot
from .result import Result
from .rlang.deparse import deparse, deparse_lines


class LinearModel(Result, Fitted):
    """A fitted linear model. It prints as R's does, and never changes."""

    coefficients = property(accessors.coef)
    residuals = property(accessors.residuals)
    fitted_values = property(accessors.fitted)
    df_residual = property(accessors.df_residual)

    summary = summary
    anova = anova
    confint = confint
    predict = predict
    plot = plot

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def formula(self) -> str:
        """With any dot written out."""
        return deparse(self.terms.formula)

    @property
    def steps(self) -> pd.DataFrame | None:
        """The path by which `step` reached this model."""
        return None if self.path is None else self.path.copy()

    @cached_property
    def statsmodels(self) -> Any:
        """The statsmodels results, for the columns that are not aliased and the rows with weight."""
        return labelled_results_of(self)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A fitted model does not change. Use update() for another.")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "statsmodels"}

    def _lines(self) -> list[str]:
        lines = ["", "Call:", *deparse_lines(self.call()), ""]
        if not self.design.names:
            return [*lines, "No coefficients", ""]
        cells = format_numbers(self.coefficients, 4)
        return [*lines, "Coefficients:", *named_vector(self.design.names, cells, gap=2), ""]

    def _repr_html_(self) -> str:
        table = html.table(self.coefficients.to_frame("Estimate"), blank="NA")
        return html.page("Linear model", html.code(deparse(self.call())), table)


def fit(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    env: Any = None,
    tol: float = 1e-7,
) -> LinearModel:
    """Fit a linear model from an R formula, as R's `lm` does.

    data: a pandas, polars or pyarrow table, a dict of columns, or a Dask frame.
    weights, subset, offset: an R expression as a string, such as "cyl > 4", or an array.
    na_action: "omit", "exclude" (which keeps dropped rows as NaN in residuals) or "fail".
    contrasts: for each factor a name such as "contr.sum", a matrix or a patsy contrast.
    env: constants and functions that the formula may name.
    tol: a column that earlier ones explain to within this share of its length is aliased.
    """
    written, source = parse_formula(formula), as_data(data)
    given = {"weights": weights, "subset": subset, "offset": offset, "na_action": na_action}
    given |= {"contrasts": contrasts, "env": env, "tol": tol}
    rows = Rows(
        source, terms_of(formula, source.names), Settings(**checked_settings(source, given))
    )
    return LinearModel.of(written, rows)


lm = fit

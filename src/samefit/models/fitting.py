"""`fit`, which is R's `lm`."""

from collections.abc import Mapping
from typing import cast

from ..data.source import checks_data_once
from .lm import LinearModel
from .mlm import MultivariateModel, has_several_responses
from .specification import check_contrasts, specify


@checks_data_once
def fit(
    formula: str,
    data: object = None,
    *,
    weights: object = None,
    subset: object = None,
    offset: object = None,
    na_action: str = "omit",
    contrasts: Mapping[str, object] | None = None,
    env: Mapping[str, object] | None = None,
    tol: float = 1e-7,
    **others: object,
) -> LinearModel:
    """Fit a linear model from an R formula.

    Several responses, as in "cbind(a, b) ~ x" or from a matrix, give a column for each.

    data: a pandas, polars or pyarrow table, a dict of columns, or a Dask frame. Without it, the
        names in the formula are your own variables: arrays, Series, lists, tables and models.
    weights, subset, offset: an R expression as a string, such as "cyl > 4", or an array.
    na_action: "omit", "exclude" (which keeps dropped rows as NaN in residuals) or "fail".
    contrasts: for each factor a name such as "contr.sum", a matrix or a patsy contrast.
    env: constants, functions, tables and models that the formula may name.
    tol: a column that earlier ones explain to within this share of its length is aliased.

    R: `lm(mpg ~ wt + factor(cyl), mtcars)`

    >>> m = fit("mpg ~ wt + factor(cyl)", dataset("mtcars"))
    >>> list(m.coefficients.index)
    ['(Intercept)', 'wt', 'factor(cyl)6', 'factor(cyl)8']
    """
    written, rows = specify(
        formula,
        data,
        weights=weights,
        subset=subset,
        offset=offset,
        na_action=na_action,
        contrasts=contrasts,
        env=env,
        tol=tol,
        **others,
    )
    kind = MultivariateModel if has_several_responses(rows) else LinearModel
    m = kind.of(written, rows)
    check_contrasts(m.settings, m.design)
    # A type cannot depend on a formula, and editors should complete the usual model.
    return cast(LinearModel, m)


lm = fit

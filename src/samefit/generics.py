"""The verbs that take many kinds of result, as R's generic functions do.

They only dispatch. Each result's own file registers what they do with it, through `method`.
"""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable, Iterable
from functools import cache, partial, singledispatch, wraps
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar, overload

import pandas as pd

from .data.source import checks_data_once
from .errors import SamefitError, check_flags, listing, suggestion

if TYPE_CHECKING:  # for editors, so that they can complete `summary(m).r_squared`
    from matplotlib.figure import Figure

    from .inference.glm_summary import GlmSummary
    from .inference.summary import Summary
    from .inference.table import Anova
    from .means.result import MarginalMeans
    from .models.glm.model import GeneralizedLinearModel
    from .models.lm import LinearModel
    from .models.protocols import Model
    from .result import Result

Function = TypeVar("Function", bound=Callable[..., object])
SummaryKind = TypeVar("SummaryKind", covariant=True)
_INSTEAD = {
    "dispersion": 'To estimate it, fit with family="quasibinomial" or "quasipoisson".',
    "test_statistic": "Use test=.",
}


class _HasSummary(Protocol[SummaryKind]):
    def summary(self) -> SummaryKind: ...


@cache
def _register_all_methods() -> None:
    """Only a part of the library may be loaded, without the method for this kind of result."""
    importlib.import_module("samefit.api")


def _generic(default: Callable[..., object]) -> Callable[..., object]:
    """`singledispatch`, but the first argument may be given by name too, as in `summary(m=model)`."""
    dispatch = singledispatch(default)
    first = next(iter(inspect.signature(default).parameters))

    @wraps(default)
    def verb(*arguments: object, **options: object) -> object:
        if not arguments:
            arguments = (options.pop(first, None),)
        if type(arguments[0]) not in dispatch.registry:
            _register_all_methods()
        return dispatch(*arguments, **options)

    vars(verb).update(register=dispatch.register, dispatch=dispatch.dispatch)
    return verb


# Editors follow a verb's overloads through `singledispatch`, but not through a wrapper of ours.
if TYPE_CHECKING:
    generic = singledispatch
else:
    generic = _generic


def method(verb: Callable[..., object], *kinds: type) -> Callable[[Function], Function]:
    """Registers the function that `verb` calls when its first argument is one of `kinds`."""

    def register(function: Function) -> Function:
        for kind in kinds:
            verb.register(kind, partial(_call, verb.__name__, function))  # type: ignore[attr-defined]
        return function

    return register


@checks_data_once
def _call(
    verb: str, function: Callable[..., object], /, *arguments: object, **options: object
) -> object:
    """Python's own error would name our private function, and not say what it takes."""
    for name, value in options.items():
        if getattr(function, "__annotations__", {}).get(name) in (bool, "bool"):
            check_flags(**{name: value})
    try:
        return function(*arguments, **options)
    except TypeError:
        signature = inspect.signature(function)
        try:
            signature.bind(*arguments, **options)
        except TypeError as mismatch:
            raise _wrong_arguments(verb, signature, options, mismatch) from None
        raise  # The arguments fit, so the error came from within.


def _wrong_arguments(
    verb: str, signature: inspect.Signature, given: Iterable[str], mismatch: TypeError
) -> SamefitError:
    _, *parameters = signature.parameters.values()
    known = [
        own.name for own in parameters if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)
    ]
    choices = f"The choices are {listing(known, 20)}." if known else "It takes the result alone."
    unknown = next((name for name in given if name not in known), None)
    if unknown is None:
        return SamefitError(f"{verb} cannot take these arguments: {mismatch}. {choices}")
    hint = _INSTEAD.get(unknown) or (suggestion(unknown, known) if known else choices)
    return SamefitError(f"{verb} has no argument {unknown!r} for this kind of result. {hint}")


def _refusal(verb: str, x: object, takes: str) -> SamefitError:
    return SamefitError(f"{verb} takes {takes}, not {type(x).__name__}.")


@overload
def summary(m: LinearModel, vcov: object = None, correlation: bool = False) -> Summary: ...
@overload
def summary(
    m: GeneralizedLinearModel, vcov: object = None, correlation: bool = False
) -> GlmSummary: ...
@overload
def summary(m: _HasSummary[SummaryKind], *arguments: object, **options: object) -> SummaryKind: ...
@overload
def summary(m: pd.DataFrame | pd.Series | Result, vcov: object = None) -> Result: ...
@generic
def summary(m: object, vcov: object = None, correlation: bool = False, **options: object) -> object:
    """A model's coefficient table and overall tests, or a description of a table's columns.

    `vcov` is "HC0" to "HC5", or a covariance matrix such as `vcov(m, cluster="firm")`.
    `correlation` adds the correlations between the coefficients.

    R: `summary(m)`

    >>> round(summary(fit("mpg ~ wt", dataset("mtcars"))).r_squared, 4)
    0.7528
    """
    raise _refusal("summary", m, "a model from fit(), or a table")


@generic
def anova(
    m: object, *others: object, type: int | str = 1, test: str = "F", vcov: object = None
) -> Anova:
    """One model's table of `type` 1 (sequential), 2, 3 or "overall"; or several models compared.

    `vcov` gives a table of type 2 or 3 robust Wald tests.

    R: `anova(m)`, `anova(small, large)`, `car::Anova(m, type = 2)`

    >>> anova(fit("mpg ~ wt + hp", dataset("mtcars")))["F value"].round(2).tolist()
    [126.04, 12.38, nan]
    """
    raise _refusal("anova", m, "a model from fit()")


@overload
def coef(m: Model) -> pd.Series: ...
@overload
def coef(m: Summary) -> pd.DataFrame: ...
@overload
def coef(m: object, id: int | None = None) -> pd.Series | pd.DataFrame: ...
@generic
def coef(m: object, id: int | None = None) -> pd.Series | pd.DataFrame:
    """A model's coefficients, NaN if aliased; a summary's table; or those of subset number `id`.

    R: `coef(m)`

    >>> coef(fit("mpg ~ wt", dataset("mtcars"))).round(3).to_dict()
    {'(Intercept)': 37.285, 'wt': -5.344}
    """
    raise _refusal("coef", m, "a model from fit(), or its summary")


@generic
def vcov(m: object, type: str | None = None, cluster: object = None) -> pd.DataFrame:
    """The coefficients' covariance: classical, `type="HC0"` to `"HC5"`, or clustered.

    `cluster` is a column's name, a formula such as "~ firm + year", or an array.

    R: `vcov(m)`, `sandwich::vcovHC(m)`, `sandwich::vcovCL(m, ~ firm)`

    >>> m = fit("mpg ~ wt", dataset("mtcars"))
    >>> robust = summary(m, vcov=vcov(m, cluster="carb"))
    """
    raise _refusal("vcov", m, "a model from fit()")


@generic
def confint(
    m: object, parm: object = None, level: float = 0.95, vcov: object = None
) -> pd.DataFrame:
    """Intervals for the coefficients. `parm` is names, or numbers counted from 1 as in R.

    R: `confint(m)`

    >>> confint(fit("mpg ~ wt", dataset("mtcars")), "wt").round(2).to_numpy().tolist()
    [[-6.49, -4.2]]
    """
    raise _refusal("confint", m, "a model from fit()")


@overload
def predict(
    m: Model,
    newdata: object = None,
    *,
    type: Literal["response", "link"] = ...,
    weights: object = None,
) -> pd.Series: ...
@overload
def predict(
    m: object,
    newdata: object = None,
    interval: str = "none",
    level: float = 0.95,
    se_fit: bool = False,
    weights: object = None,
    type: str = ...,
    vcov: object = None,
) -> pd.DataFrame: ...
@generic
def predict(
    m: object,
    newdata: object = None,
    interval: str = "none",
    level: float = 0.95,
    se_fit: bool = False,
    weights: object = None,
    type: str = "response",
    vcov: object = None,
) -> pd.Series | pd.DataFrame:
    """Predictions for `newdata`, or for the fitted rows: a row for each row given.

    A Series, or with `interval` ("confidence" or "prediction") or `se_fit` a frame. `weights` are
    those of the new rows, which a prediction interval from a weighted fit needs. `type="terms"`
    gives each term's part of the fit. As in R, a glm's default `type` is "link".

    R: `predict(m, newdata, interval = "prediction")`

    >>> predict(fit("mpg ~ wt", dataset("mtcars")), {"wt": [3]}).round(2).tolist()
    [21.25]
    """
    raise _refusal("predict", m, "a model from fit()")


@generic
def fitted(m: object) -> pd.Series:
    """The fitted values, with any offset.

    R: `fitted(m)`

    >>> fitted(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Lotus Europa'
    """
    raise _refusal("fitted", m, "a model from fit()")


@overload
def residuals(m: Model, type: Literal["partial"]) -> pd.DataFrame: ...
@overload
def residuals(m: object, type: str = ...) -> pd.Series: ...
@generic
def residuals(m: object, type: str = "working") -> pd.Series | pd.DataFrame:
    """Residuals of `type` "working", "response", "deviance", "pearson" or "partial".

    For least squares, "deviance" and "pearson" multiply by root weights. As in R, a glm's default
    is "deviance". Partial residuals have a column for each term.

    R: `residuals(m)`

    >>> residuals(fit("mpg ~ wt", dataset("mtcars"))).idxmax()
    'Fiat 128'
    """
    raise _refusal("residuals", m, "a model from fit()")


resid = residuals


@generic
def tidy(
    x: object,
    conf_int: bool = False,
    conf_level: float = 0.95,
    vcov: object = None,
    exponentiate: bool = False,
) -> pd.DataFrame:
    """Any result as a plain frame, under broom's column names with dots as underscores.

    R: `broom::tidy(m)`

    >>> list(tidy(fit("mpg ~ wt", dataset("mtcars"))))
    ['term', 'estimate', 'std_error', 'statistic', 'p_value']
    """
    raise _refusal("tidy", x, "a model, a summary, a table of tests or a test")


@generic
def glance(m: object) -> pd.DataFrame:
    """One row that sums up a model or a test.

    R: `broom::glance(m)`

    >>> glance(fit("mpg ~ wt", dataset("mtcars")))["AIC"].round(2).tolist()
    [166.03]
    """
    raise _refusal("glance", m, "a model or a single test (for a table, use tidy)")


@generic
def augment(
    m: object,
    newdata: object = None,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    weights: object = None,
) -> pd.DataFrame:
    """The model's variables, or `newdata`, with fitted values; for the fitted rows, diagnostics too.

    R: `broom::augment(m)`

    >>> list(augment(fit("mpg ~ wt", dataset("mtcars"))))[:4]
    ['mpg', 'wt', '_fitted', '_resid']
    """
    raise _refusal("augment", m, "a model from fit()")


@generic
def plot(x: object, *arguments: object, **options: object) -> Figure:
    """A model's diagnostic panels, or the usual picture of another result, as a matplotlib Figure.

    For a model, `which` chooses among: 1 residuals against fitted, 2 normal Q-Q, 3 scale-location,
    4 Cook's distance, 5 residuals against leverage, 6 Cook's distance against leverage. `id_n` rows
    are labelled. `ax` takes one panel.

    R: `plot(m, which = 1)`

    >>> figure = plot(fit("mpg ~ wt", dataset("mtcars")), which=1)
    """
    raise _refusal("plot", x, "a model or a corrtest (for a table, use pairs)")


@overload
def pairs(  # type: ignore[overload-overlap]
    data: MarginalMeans, adjust: str | None = None, **options: object
) -> MarginalMeans: ...
@overload
def pairs(data: object) -> Figure: ...
@generic
def pairs(data: object, adjust: str | None = None, **options: object) -> object:
    """The differences between every pair of marginal means, or a table's scatter-plot matrix.

    Means take Tukey's adjustment unless `adjust` names another; `reverse=True` subtracts the other
    way, and `by` and `type` are as in `contrast`. A table's factors are drawn as their codes.

    R: `pairs(e)`, `pairs(data)`

    >>> e = emmeans(fit("weight ~ group", dataset("PlantGrowth")), "group")
    >>> pairs(e)["p.value"].round(3).tolist()
    [0.391, 0.198, 0.012]
    >>> figure = pairs(dataset("trees"))
    """
    raise _refusal("pairs", data, "marginal means or a table")

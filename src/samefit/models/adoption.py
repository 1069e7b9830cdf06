"""R's view of a fit that was made with statsmodels' formula interface."""

import types
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from statsmodels.base.model import Results
from statsmodels.base.wrapper import ResultsWrapper
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from .. import generics
from ..errors import SamefitError, warn
from ..formula.terms import parse_formula, sides
from ..rlang.deparse import deparse
from ..rlang.evaluate import FUNCTIONS, NOT_COLUMNS
from ..rlang.tree import Call, Chain, Name
from .fitting import fit
from .glm.families import family_of
from .glm.fitting import glm
from .protocols import TriangleModel, adopted

_VERBS = "summary anova coef vcov confint predict fitted residuals tidy glance augment plot"
_TAKE_A_COVARIANCE = ("summary", "confint", "tidy")


def r_view(results: ResultsWrapper) -> TriangleModel:
    """The same formula fitted to the same rows, as R reads it."""
    model = results.model
    if not isinstance(model, WLS | GLM) or not isinstance(getattr(model, "formula", None), str):
        raise SamefitError(
            "Of statsmodels' fits, only those of smf.ols, smf.wls and smf.glm can be read as R would."
        )
    if not hasattr(results, "cov_type"):
        raise SamefitError("A regularized fit has no counterpart in R's lm or glm.")
    if getattr(model.data, "frame", None) is None or model.endog is None:
        raise SamefitError("This fit's data has been removed. Fit it again.")
    data = pd.DataFrame(model.data.frame)
    by_row = partial(_on_all_rows, model, len(data))
    env = dict(_named_values(model, data))
    if isinstance(model, WLS):
        return fit(model.formula, data, weights=by_row(model.weights, neutral=1), env=env)
    # statsmodels has taken the logarithm of the exposure already.
    parts = [getattr(model, name, None) for name in ("offset", "exposure")]
    offset = sum(part for part in parts if part is not None)
    return glm(
        _with_counts_bound(model.formula),
        data,
        _family(results),
        weights=by_row(model.var_weights * model.freq_weights, neutral=1),
        offset=by_row(offset, neutral=0),
        env=env,
    )


def _family(results: ResultsWrapper) -> object:
    """To estimate the dispersion of a binomial or Poisson fit is, in R, to use a quasi family."""
    family = family_of(results.model.family)
    if not results.df_resid or (family.has_fixed_dispersion and results.scale == 1):
        return family
    if not np.isclose(results.scale * results.df_resid, results.pearson_chi2, rtol=1e-6, atol=0):
        raise SamefitError("R estimates a dispersion only as scale='X2' does. Fit with that.")
    return f"quasi{deparse(family.written)}" if family.has_fixed_dispersion else family


def _on_all_rows(
    model: WLS | GLM, length: int, values: object, neutral: float
) -> np.ndarray | None:
    """statsmodels keeps values only for the rows that it used. The others get NaN."""
    if np.all(np.equal(values, neutral)):  # type: ignore[call-overload]
        return None
    full = np.full(length, np.nan)
    full[np.delete(np.arange(length), getattr(model.data, "missing_row_idx", []))] = values
    return full


def _with_counts_bound(formula: str) -> str:
    """patsy's two responses `successes + failures` are R's `cbind(successes, failures)`."""
    match sides(parse_formula(formula)):
        case Chain((_, _) as counts, ("+",)), right:
            return f"{deparse(Call('cbind', counts, (None, None)))} ~ {deparse(right, exact=True)}"
    return formula


def factor_infos(model: WLS | GLM) -> dict[str, object]:
    """patsy's account of each variable, under its code."""
    info = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    return {factor.name(): own for factor, own in getattr(info, "factor_infos", {}).items()}


def _named_values(model: WLS | GLM, data: pd.DataFrame) -> Iterator[tuple[str, object]]:
    """The user's own constants and functions in the formula, which patsy has remembered."""
    parts = list(parse_formula(model.formula).walk())
    names = {part.name for part in parts if isinstance(part, Name)} - NOT_COLUMNS - set(data)
    names |= {part.function for part in parts if isinstance(part, Call)} - {*FUNCTIONS, "C", "Q"}
    for info in factor_infos(model).values():
        scope = getattr(info, "state", {}).get("eval_env")
        if scope is None:
            continue
        for name in names:
            value = scope.namespace.get(name)
            if value is not None and not isinstance(value, types.ModuleType):
                yield name, value


def is_same_model(results: ResultsWrapper, m: TriangleModel) -> bool:
    """Whether the two have the same fitted values, however their columns are coded."""
    theirs, ours = np.asarray(results.fittedvalues), m.fitted_values.to_numpy()
    slack = 1e-3 if isinstance(results.model, GLM) else 1e-6  # both stop iterating early
    if theirs.shape != ours.shape:
        return False
    return bool(np.abs(theirs - ours).max() <= slack * np.ptp(ours) + 1e-9 * np.abs(ours).max())


def why_another_model(results: ResultsWrapper, m: TriangleModel) -> str:
    model, response = results.model, m.frame.response_values
    if "^" in model.formula:
        return "In R, ^ is a power. In patsy it is Python's exclusive or: write ** there."
    if response is not None and (response.coded or response.kind == "logical"):
        return "For a categorical response, statsmodels models the first level, and R the others."
    if len(model.endog) != m.frame.length:
        return f"statsmodels used {len(model.endog)} rows, and R uses {m.frame.length}."
    return "patsy builds other columns from this formula than R does: compare model_matrix()."


def other_conventions(results: ResultsWrapper) -> Iterator[str]:
    """Why R's estimates or errors differ for a fit that is otherwise the same."""
    model = results.model
    calls = (part for part in parse_formula(model.formula).walk() if isinstance(part, Call))
    if any(call.function == "scale" for call in calls):
        yield "In the variance for scale(), patsy divides by n, and R by n - 1."
    if isinstance(model, GLM) and np.any(model.freq_weights != 1):
        yield "statsmodels counts a row as often as its frequency weight, and R counts it once."
    if isinstance(model, GLM) and results.cov_type in ("HC1", "HC2", "HC3"):
        yield f"For a glm, statsmodels gives HC0 when asked for {results.cov_type}, and R does not."


def robust_covariance(results: ResultsWrapper, m: TriangleModel) -> object:
    """The fit's `cov_type` as a `vcov=` argument. One that R lacks is left as statsmodels' name."""
    if results.cov_type == "cluster" and np.ndim(groups := results.cov_kwds["groups"]) == 1:
        kind = "HC1" if results.cov_kwds.get("use_correction", True) else "HC0"
        return generics.vcov(m, kind, cluster=np.asarray(groups))
    return None if results.cov_type == "nonrobust" else results.cov_type


@adopted.register(ResultsWrapper)
@adopted.register(Results)  # `get_robustcov_results` gives one without a wrapper
def _adopted(results: ResultsWrapper) -> TriangleModel:
    m = r_view(results)
    if not is_same_model(results, m):
        warn(
            "R reads this formula as another model than statsmodels fitted, and what follows is R's. "
            + why_another_model(results, m)
        )
    elif reasons := " ".join(other_conventions(results)):
        warn(f"Some of R's numbers differ from statsmodels', and what follows is R's. {reasons}")
    return m


def _on_r_view(
    verb: Callable[..., object], results: ResultsWrapper, *arguments: object, **options: object
) -> object:
    m = _adopted(results)
    if verb.__name__ in _TAKE_A_COVARIANCE and not arguments and "vcov" not in options:
        vcov = robust_covariance(results, m)
        options["vcov"] = vcov
        if isinstance(vcov, str) and not vcov.startswith("HC"):
            raise SamefitError(
                f"This fit's {vcov} covariance has no exact counterpart in R. "
                'Choose one with vcov=, such as newey_west(results), or "const" for the classical.'
            )
    return verb(m, *arguments, **options)


for _verb in (getattr(generics, name) for name in _VERBS.split()):
    generics.method(_verb, ResultsWrapper, Results)(partial(_on_r_view, _verb))

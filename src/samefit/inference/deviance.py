"""A glm's analyses of deviance: sequential, types II and III, and between models."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

from .. import generics
from ..errors import SamefitError, choose, warn
from ..generics import method
from ..models.glm.model import GeneralizedLinearModel
from ..models.glm.scoring import Scores
from ..models.protocols import require
from ..result import RCall, r_call
from . import nesting
from .table import Anova, change_tests, f_test, falls, table_of
from .wald_table import wald_table

_TITLE = "Analysis of Deviance Table"


@method(generics.anova, GeneralizedLinearModel)
def _anova(
    m: GeneralizedLinearModel,
    *others: object,
    type: int | str = 1,
    test: str | bool | None = None,
    vcov: object = None,
) -> Anova:
    kind = nesting.table_type(type, others)
    if test == "Wald" and kind not in ("2", "3"):
        raise SamefitError(
            'test="Wald" needs one model and type=2 or 3. To compare models, use waldtest(a, b).'
        )
    if vcov is not None or test == "Wald":
        return wald_table(m, kind, vcov, test)
    if kind == "overall":
        raise SamefitError('type="overall" is for least squares. Use anova(update(m, ". ~ 1"), m).')
    if kind != "1":
        test = choose("test", test or "LR", ["LR", "LRT", "Chisq", "F"])
        return _car_table(m, int(kind), "F" if test == "F" else "LR")
    if test is None:
        test = "Chisq" if m.family.has_fixed_dispersion else "F"
    test = choose("test", test or "none", ["Chisq", "LRT", "F", "none"])
    if test == "F" and m.family.has_fixed_dispersion:
        warn(
            f"The {m.family.name} family has no dispersion to estimate, so use test='Chisq', not F."
        )
    if others:
        return _comparison([m, *(require(own, GeneralizedLinearModel) for own in others)], test)
    return _sequential(m, test)


@np.errstate(divide="ignore", invalid="ignore")
def _tests(
    largest: GeneralizedLinearModel, df: np.ndarray, deviance: np.ndarray, test: str
) -> dict[str, np.ndarray]:
    """Of each fall in deviance, scaled by the dispersion of the `largest` model."""
    if test == "none":
        return {}
    f = deviance / np.where(df, df, np.nan) / largest.dispersion
    df_dispersion = np.inf if largest.family.has_fixed_dispersion else largest.df_residual
    return change_tests(f, df, df_dispersion, test)


def _sequential(m: GeneralizedLinearModel, test: str) -> Anova:
    count = len(m.terms.terms)
    fits = [m.submodel(range(size)) for size in range(1, count)] + ([m.scores] if count else [])
    df_residual = np.array([m.df_null, *(m.nobs - own.rank for own in fits)])
    deviances = np.array([m.null_deviance, *(own.deviance for own in fits)])
    df = falls(df_residual)
    gains = np.where(df == 0, 0, np.maximum(falls(deviances), 0))
    columns = {"Df": df, "Deviance": gains, "Resid. Df": df_residual, "Resid. Dev": deviances}
    table = table_of(columns | _tests(m, df, gains, test), ["NULL", *m.terms.labels])
    title = [_TITLE, "", f"Model: {m.family.name}, link: {m.family.link_name}"]
    heading = (*title, *nesting.response_heading("", m)[1:], "")
    heading += ("Terms added sequentially (first to last)", "", "")
    return Anova(table, heading, _anova_call([m], test))


def _comparison(models: Sequence[GeneralizedLinearModel], test: str) -> Anova:
    nesting.check_comparable(models)
    if len(names := {m.family.distribution for m in models}) > 1:
        raise SamefitError(
            f"Deviances of the {' and '.join(sorted(names))} families do not compare."
        )
    df_residual = np.array([m.df_residual for m in models])
    deviances = np.array([m.deviance for m in models])
    df = falls(df_residual)
    gains = falls(deviances)
    columns = {"Resid. Df": df_residual, "Resid. Dev": deviances, "Df": df, "Deviance": gains}
    largest = min(models, key=lambda m: m.df_residual)
    columns |= _tests(largest, df, gains, test)
    return nesting.comparison_table(_TITLE, models, columns, _anova_call(models, test))


def _anova_call(models: Sequence[GeneralizedLinearModel], test: str) -> RCall:
    return r_call("anova", *models, test=False if test == "none" else test)


def _car_table(given: GeneralizedLinearModel, type: int, test: str) -> Anova:
    m, words = nesting.for_type_3(given) if type == 3 else (given, "Type II tests")
    everything = frozenset(range(len(m.terms.terms)))
    if not everything:
        raise SamefitError("The model has no terms to test.")

    @cache
    def fitted(terms: frozenset[int]) -> Scores:
        return m.scores if terms == everything else m.submodel(sorted(terms))

    df, rises = np.zeros((2, len(everything)))
    for term, others in nesting.type_2_terms(m):
        without = frozenset(others) if type == 2 else everything - {term}
        smaller, larger = fitted(without), fitted(without | {term})
        df[term] = larger.rank - smaller.rank
        rises[term] = max(smaller.deviance - larger.deviance, 0) if df[term] else np.nan
    heading = nesting.response_heading(f"{_TITLE} ({words})", m)
    call = nesting.car_call(given, type, test_statistic=None if test == "LR" else test)
    if test == "LR":
        statistics = rises / m.dispersion
        columns = {"LR Chisq": statistics, "Df": df, "Pr(>Chisq)": special.chdtrc(df, statistics)}
        return Anova(table_of(columns, m.terms.labels), heading, call)
    pearson = float(np.nansum(np.asarray(generics.residuals(m, "pearson")) ** 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        f = np.append(rises / df / pearson * m.df_residual, np.nan)
    df = np.append(df, m.df_residual)
    columns = {
        "Sum Sq": np.append(rises, pearson),
        "Df": df,
        "F value" if type == 2 else "F values": f,
    }
    columns["Pr(>F)"] = f_test(f, df, m.df_residual)
    heading += ("Error estimate based on Pearson residuals ", "")
    return Anova(table_of(columns, [*m.terms.labels, "Residuals"]), heading, call)

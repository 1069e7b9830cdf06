"""`modelsummary`: reading its arguments."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence

from statsmodels.base.wrapper import ResultsWrapper

from .. import generics
from ..errors import SamefitError, check_flags, choose, probability, suggestion, whole_number
from ..experiments.aov import AovModel
from ..inference.coefficients import ModelSummary
from ..models.mlm import MultivariateModel
from ..models.protocols import Model, require
from .side_by_side import FIT_STATISTICS, ModelTable, Options, coefficients_of

_STARS = {"***": 0.001, "**": 0.01, "*": 0.05, "+": 0.1}
_STATISTICS = ["std.error", "statistic", "p.value", "conf.int"]
_COVARIANCES = {"classical": "const", "iid": "const", "robust": "HC3", "stata": "HC1"}


def modelsummary(
    models: object,
    *,
    vcov: object = None,
    statistic: str | Sequence[str] | None = "std.error",
    stars: bool | Mapping[str, float] = False,
    coef_omit: str | None = None,
    coef_rename: Mapping[str, str] | None = None,
    exponentiate: bool = False,
    fmt: int = 3,
    conf_level: float = 0.95,
) -> ModelTable:
    """Models side by side, from a list or a dict of named ones, to print, `plot` or `export`.

    `vcov` is as in `summary`, or clusters such as "~ firm"; a list or dict has one for each model.
    `statistic` is "std.error", "statistic", "p.value", "conf.int", a list of them, or None.
    `coef_omit` is a regular expression or a piece of the names. `fmt` is the number of decimals.

    R: `modelsummary::modelsummary(list(m1, m2), vcov = "HC3", stars = TRUE)`

    >>> m = fit("mpg ~ wt", dataset("mtcars"))
    >>> modelsummary(m, vcov=["classical", "HC3"], stars=True).table.loc["wt"].tolist()
    ['-5.344***', '-5.344***']
    """
    check_flags(exponentiate=exponentiate)
    summaries = {}
    for name, m, covariance in _columns(models, vcov):
        if name in summaries:
            raise SamefitError(f"Two models are named {name!r}. Give a dict with distinct names.")
        summaries[name] = _summary(m, covariance)
    if not isinstance(coef_rename, Mapping | None):
        raise SamefitError(f'coef_rename must be such as {{"wt": "Weight"}}, not {coef_rename!r}.')
    if not isinstance(statistic, list | tuple):
        statistic = [] if statistic is None else [statistic]  # type: ignore[list-item]
    statistics = [choose("statistic", str(own).replace("_", "."), _STATISTICS) for own in statistic]
    options = Options(
        statistics=tuple(own.replace(".", "_") for own in statistics),
        stars=_stars(stars),
        omitted=_omitted(coef_omit, {name for s in summaries.values() for name in s.model.names}),
        titles={str(name): str(title) for name, title in (coef_rename or {}).items()},
        exponentiate=bool(exponentiate),
        decimals=min(whole_number("fmt", fmt, 0), 17),
        conf_level=probability("conf_level", conf_level),
    )
    coefficients, fit_statistics = {}, {}
    for name, s in summaries.items():
        coefficients[name] = coefficients_of(s, options, "conf.int" in statistics)
        fit_statistics[name] = generics.glance(s.model).iloc[0].filter(FIT_STATISTICS).astype(float)
    return ModelTable(summaries, coefficients, fit_statistics, options)


def _columns(models: object, vcov: object) -> Iterator[tuple[str, object, object]]:
    """The name, model and covariance of each column. Each of several responses gets a column."""
    if not isinstance(models, Mapping):
        given = list(models) if isinstance(models, list | tuple) else [models]
        if len(given) == 1 and isinstance(vcov, list | tuple):
            given *= len(vcov)
        models = {f"({number})": m for number, m in enumerate(given, 1)}
    if not models:
        raise SamefitError("modelsummary needs at least one model.")
    if isinstance(vcov, Mapping):
        if unknown := [name for name in vcov if name not in models]:
            hint = suggestion(unknown[0], map(str, models))
            raise SamefitError(f"vcov names {unknown[0]!r}, and no model has that name. {hint}")
        vcov = [vcov.get(name) for name in models]
    covariances = vcov if isinstance(vcov, list | tuple) else [vcov] * len(models)
    if len(covariances) != len(models):
        raise SamefitError(f"vcov has {len(covariances)} entries for {len(models)} models.")
    for (name, m), covariance in zip(models.items(), covariances):
        if isinstance(m, MultivariateModel):
            for j, response in enumerate(m.responses):
                yield (f"{name} {response}" if len(models) > 1 else response), m.at(j), covariance
        else:
            yield str(name), m, covariance


def _summary(m: object, vcov: object) -> ModelSummary:
    if isinstance(m, ModelSummary):
        return m if vcov is None else _summary(m.model, vcov)
    # A statsmodels fit goes to `summary` as it is, so that it keeps its own covariance.
    if not isinstance(m, ResultsWrapper) or vcov is not None:
        m = m.as_lm if isinstance(m, AovModel) else require(m, Model)
    if isinstance(vcov, str):
        vcov = _COVARIANCES.get(vcov, vcov)
    s = generics.summary(m) if vcov is None else generics.summary(m, vcov)  # type: ignore[call-overload]
    assert isinstance(s, ModelSummary)
    return s


def _stars(stars: object) -> dict[str, float]:
    if not isinstance(stars, bool | Mapping):
        raise SamefitError(f'stars must be True, False or such as {{"*": 0.05}}, not {stars!r}.')
    if isinstance(stars, bool):
        return _STARS if stars else {}
    bounds = {str(mark): probability("A bound in stars", p) for mark, p in stars.items()}
    return dict(sorted(bounds.items(), key=lambda star: star[1]))


def _omitted(pattern: object, names: set[str]) -> frozenset[str]:
    if pattern is None:
        return frozenset()
    if not isinstance(pattern, str):
        raise SamefitError(f'coef_omit must be a pattern such as "firm|year", not {pattern!r}.')
    # As a regular expression, "factor(firm)" would not match factor(firm)2.
    found = {name for name in names if pattern in name}
    with contextlib.suppress(re.error):
        found |= set(filter(re.compile(pattern).search, names))
    if not found:
        hint = suggestion(pattern, sorted(names))
        raise SamefitError(f"coef_omit={pattern!r} matches no coefficient. {hint}")
    return frozenset(found)

"""statsmodels' own numbers beside R's, with the cause of each difference."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from statsmodels.base.wrapper import ResultsWrapper
from statsmodels.genmod.generalized_linear_model import GLM

from ..errors import SamefitError
from ..models import adoption
from ..models.estimators import covariance_of
from ..models.in_r import coefficient_noise
from ..models.predictor import design_matrix
from ..models.protocols import TriangleModel
from ..recipes.recipe import Departure, Quantity, Recipe, all_values
from ..recipes.script import Script

_TESTS = ["Std. Error", "p"]
_COEFFICIENTS = ["Estimate", *_TESTS]


class StatsmodelsFit:
    def __init__(self, results: ResultsWrapper) -> None:
        self.results = results
        self.model = adoption.r_view(results)
        self.is_glm = isinstance(results.model, GLM)
        self.names = _r_names(results, self.model)

    def by_r_name(self, values: object) -> pd.Series:
        """In R's order, followed by any columns that R does not have."""
        names = self.model.design.names
        places = [names.index(name) if name in names else len(names) for name in self.names]
        return pd.Series(np.asarray(values), self.names).iloc[np.argsort(places, kind="stable")]

    def recipe(self, script: Script) -> Recipe:
        results, m = self.results, self.model
        model, errors = script.name(m), self._errors_in_r(script)
        statistics = f"abs(coef({model}) / {errors})"
        on_t = f"2 * pt(-{statistics}, df.residual({model}))"
        on_z = f"2 * pnorm(-{statistics})"
        noise = coefficient_noise(m).max(initial=0)
        if self.is_glm:
            noise = self.by_r_name(1e-8 * results.bse)
        quantities = {
            "Estimate": Quantity(
                self.by_r_name(results.params), f"coef({model})", noise, itemized=True
            ),
            "Std. Error": Quantity(self.by_r_name(results.bse), errors, itemized=True),
            "p": Quantity(
                self.by_r_name(results.pvalues),
                on_t if np.isfinite(m.df_test) else on_z,
                itemized=True,
                is_p_value=True,
            ),
            "residual df": Quantity(results.df_resid, f"df.residual({model})"),
            "fitted values": all_values(results.fittedvalues, f"fitted({model})"),
            **self._overall(model),
        }
        departures = list(self._conventions(model, quantities))
        if np.isfinite(m.df_test) and not results.use_t:
            reason = "statsmodels tests on the normal distribution here, and R on t."
            departures.append(Departure(reason, ["p"], instead={"p": on_z}))
        if sorted(self.names) == sorted(m.design.names):
            places = [m.design.names.index(name) + 1 for name in self.names]
            quantities["order of terms"] = Quantity(places, f"seq_along(coef({model}))")
            reason = (
                "The order of terms differs, as patsy puts categorical ones first. "
                "That changes no estimate, but does change a sequential anova."
            )
            matched = f"match({script.code(self.names)}, names(coef({model})))"
            instead = {"order of terms": matched}
            departures.append(Departure(reason, list(instead), instead=instead))
        return Recipe(model, quantities, [*departures, *self._causes()])

    def _errors_in_r(self, script: Script) -> str:
        m, model = self.model, script.name(self.model)
        try:
            covariance = covariance_of(m, adoption.robust_covariance(self.results, m))
        except SamefitError:
            return script.call(
                "stop", f"There is no counterpart of {self.results.cov_type} errors."
            )
        matrix = covariance.in_r(m, script) or f"vcov({model})"
        return f"setNames(sqrt(diag({matrix}))[names(coef({model}))], names(coef({model})))"

    def _overall(self, model: str) -> dict[str, Quantity]:
        results = self.results
        with np.errstate(divide="ignore"):
            aic = {"AIC": Quantity(results.aic, f"AIC({model})")}
        if not self.is_glm:
            r_squared = Quantity(results.rsquared, f"summary({model})$r.squared", 1e-14)
            sigma = Quantity(np.sqrt(results.scale), f"sigma({model})")
            return {"sigma": sigma, "R squared": r_squared, **aic}
        deviance = {"deviance": Quantity(results.deviance, f"deviance({model})", 1e-12)}
        # For other families, and with weights, the two define the likelihood differently.
        is_comparable = not np.isfinite(self.model.df_test) and not self.model.has_weights
        return deviance | aic if is_comparable else deviance

    def _conventions(self, model: str, quantities: dict[str, Quantity]) -> Iterator[Departure]:
        """Differences that R confirms, and that leave the estimates as they are."""
        if self.is_glm:
            reason = "Each stops iterating at its own point, and so they share about five digits."
            further = {model: f"update({model}, epsilon = 1e-14, maxit = 100)"}
            yield Departure(reason, list(quantities), further, tolerance=1e-4)
            return
        reason = "The AIC's constant differs: R counts sigma as a parameter, which adds 2."
        yield Departure(reason, ["AIC"], instead={"AIC": f"AIC({model}) - 2"})
        if not isinstance(self.model.frame.has_weight, slice):
            reason = "statsmodels counts rows of zero weight as observations, and R does not."
            counted = f"local({{ m <- {model}; m$df.residual <- length(m$residuals) - m$rank; m }})"
            likelihood = {
                "AIC": f"-2 * sum(log(weights({model})))",
                "sigma": f"summary({model})$sigma",
            }
            touches = [*_TESTS, "residual df", "sigma", "AIC"]
            yield Departure(reason, touches, {model: counted}, likelihood)
        if not self.model.design.intercept:
            reason = "Where dummies stand in for the intercept, statsmodels centres R squared and R does not."
            centred = f"summary(update({model}, . ~ . + 1))$r.squared"
            yield Departure(reason, ["R squared"], instead={"R squared": centred})

    def _causes(self) -> Iterator[Departure]:
        """Why the estimates differ, if they do. These explain a difference, and do not excuse it."""
        results, m = self.results, self.model
        if not adoption.is_same_model(results, m):
            yield Departure(adoption.why_another_model(results, m), None, excuses=False)
            return
        reasons = list(_other_references(results, m))
        if m.aliased:
            aliased = ", ".join(m.aliased_names)
            reasons.append(
                f"The columns are collinear. R leaves out {aliased}; statsmodels spreads the effect "
                "over them all, so its estimates for those columns mean nothing by themselves."
            )
        if not reasons and sorted(self.names) != sorted(m.design.names):
            reasons.append(
                "The fit is the same, but patsy and R code the terms by other contrasts."
            )
        reasons += adoption.other_conventions(results)
        if reasons:
            yield Departure(" ".join(reasons), [*_COEFFICIENTS, "residual df"], excuses=False)


def _r_names(results: ResultsWrapper, m: TriangleModel) -> list[str]:
    """For each of statsmodels' columns, R's name for the same numbers, or else for the same words."""
    theirs, ours = np.asarray(results.model.exog), design_matrix(m.design, m.frame)
    names = [_respelt(name) for name in results.model.exog_names]
    by_letters = {name.replace(" ", ""): name for name in m.design.names}
    names = [by_letters.get(name.replace(" ", ""), name) for name in names]
    if len(theirs) != len(ours):
        return names
    probe = np.random.default_rng(0).uniform(1, 2, len(ours))  # equal columns have equal products
    free = [(name, value) for name, value in zip(m.design.names, probe @ ours) if name not in names]
    for j, value in enumerate(probe @ theirs):
        twins = [column for column in free if np.isclose(value, column[1], rtol=1e-10, atol=0)]
        if names[j] not in m.design.names and twins:
            names[j] = twins[0][0]
            free.remove(twins[0])
    return names


def _respelt(name: str) -> str:
    """`g[T.b]` as `gb`."""
    return "(Intercept)" if name == "Intercept" else re.sub(r"\[(?:T\.)?([^\]]*)\]", r"\1", name)


def _other_references(results: ResultsWrapper, m: TriangleModel) -> Iterator[str]:
    variables = {label.replace(" ", ""): own for label, own in m.design.variables.items()}
    for code, info in adoption.factor_infos(results.model).items():
        ours, levels = variables.get(code.replace(" ", "")), getattr(info, "categories", None)
        if ours is None or not levels or "," in code:
            continue
        if ours.kind == "ordered":
            yield f"{code} is ordered, so R gives it polynomial contrasts, where patsy gives dummies."
        elif isinstance(levels[0], str) and levels[0] != ours.labels[0]:
            yield (
                f"The reference level of {code} differs: {levels[0]!r} in statsmodels, which sorts "
                f"capitals first and keeps unused levels, and {ours.labels[0]!r} in R."
            )

"""Results as plain data frames, with broom's column names (dots as underscores)."""

from typing import Any

import numpy as np
import pandas as pd

from .correlation.corrtest import CorrTest
from .data.columns import to_pandas
from .data.table import Table
from .data.vector import Vector
from .diagnostics.influence import Deletions
from .errors import SamefitError
from .inference.intervals import confint, predict
from .inference.summary import Summary, summary
from .inference.table import Anova
from .inference.tukey import TukeyHSD
from .models import accessors
from .models.fitted import Fitted, require_model
from .models.rowwise import Predictor
from .result import HypothesisTest
from .rlang.deparse import deparse
from .rlang.tree import Name, names_in
from .selection.regsubsets import Subsets

_NAMES = {
    "Estimate": "estimate", "Std. Error": "std_error", "t value": "statistic", "Pr(>|t|)": "p_value",
    "Df": "df", "Sum Sq": "sumsq", "Sum of Sq": "sumsq", "Mean Sq": "meansq", "F value": "statistic",
    "F": "statistic", "Pr(>F)": "p_value", "Pr(>Chi)": "p_value", "Res.Df": "df_residual", "RSS": "rss",
    "diff": "estimate", "lwr": "conf_low", "upr": "conf_high", "p adj": "adj_p_value",
    "rsq": "r_squared", "adjr2": "adj_r_squared", "bic": "BIC", "cp": "mallows_cp",
    "r": "estimate", "p": "p_value", "p_adjusted": "adj_p_value",
}  # fmt: skip


def tidy(
    x: Any, conf_int: bool = False, conf_level: float = 0.95, vcov: Any = None
) -> pd.DataFrame:
    """A row for each term of a model, summary or table, or for each test."""
    if isinstance(x, Summary):
        x, vcov = x.origin.inputs[0], x.origin.options["vcov"] if vcov is None else vcov
    if isinstance(x, Fitted):
        table = summary(x, vcov).with_aliased()
        if conf_int:
            table[["conf_low", "conf_high"]] = confint(x, level=conf_level, vcov=vcov).to_numpy()
        table = table.reset_index(names="term")
    elif isinstance(x, Anova):
        table = _anova(x)
    elif isinstance(x, TukeyHSD):
        table = x.table.reset_index()
        table.insert(2, "null_value", 0.0)
    elif isinstance(x, Subsets):
        figures = x.table[["rsq", "adjr2", "bic", "cp"]].rename(columns=_NAMES)
        return pd.concat([x.which.reset_index(drop=True), figures.reset_index(drop=True)], axis=1)
    elif isinstance(x, CorrTest):
        table = x.table
    elif isinstance(x, HypothesisTest):
        return _test(x)
    else:
        raise SamefitError(
            f"tidy takes a model, a summary, a table of tests or a test, not {type(x).__name__}."
        )
    return table.rename(columns=_NAMES)


def _anova(x: Anova) -> pd.DataFrame:
    if x.origin.function == "linear_hypothesis":
        options = x.origin.options
        sides = [
            equation.rpartition(" = ")[0].replace("  + ", " + ")
            for equation in x.heading[2 : 2 + len(options["rhs"])]
        ]
        own = {
            "term": sides,
            "null_value": options["rhs"],
            "estimate": options["estimates"],
            "std_error": options["errors"],
        }
        test = x.table.iloc[1]
        order = [key for key in ("F", "Pr(>F)", "Res.Df", "RSS", "Df", "Sum of Sq") if key in test]
        return pd.DataFrame(own | test[order].to_dict())
    models = x.origin.inputs
    terms = [deparse(m.terms.formula) for m in models] if len(models) > 1 else x.table.index
    return x.table.set_axis(terms).reset_index(names="term")


def _test(x: HypothesisTest) -> pd.DataFrame:
    several = x.parameters if len(x.parameters) > 1 else {}
    row: dict[str, Any] = {
        **several,
        "estimate": x.estimate,
        "statistic": x.statistic,
        "p_value": x.p_value,
    }
    row["parameter"] = None if several else x.parameter
    row |= dict(zip(("conf_low", "conf_high"), x.conf_int or ()))
    row |= {
        "method": x.method,
        "alternative": x.hypothesis if x.estimate is None else x.alternative,
    }
    return pd.DataFrame([{key: value for key, value in row.items() if value is not None}])


def glance(m: Any) -> pd.DataFrame:
    """One row that sums up a model or a test."""
    if isinstance(m, HypothesisTest):
        return _test(m)
    s = summary(m)
    tested = s.f_value is not None
    row = {
        "r_squared": s.r_squared,
        "adj_r_squared": s.adj_r_squared,
        "sigma": s.sigma,
        "statistic": s.f_value if tested else np.nan,
        "p_value": s.p_value if tested else np.nan,
        "df": s.df[0] - m.design.intercept if tested else np.nan,
        "logLik": accessors.log_lik(m),
        "AIC": accessors.aic(m),
        "BIC": accessors.bic(m),
        "deviance": accessors.deviance(m),
        "df_residual": s.df[1],
        "nobs": accessors.nobs(m),
    }
    return pd.DataFrame([row])


def augment(
    m: Fitted,
    newdata: Any = None,
    se_fit: bool = False,
    interval: str = "none",
    conf_level: float = 0.95,
    weights: Any = None,
) -> pd.DataFrame:
    """The model's variables, or `newdata`, with fitted values; for the fitted rows, diagnostics too."""
    require_model(m)
    if newdata is None:
        frame: Any = m.frame
        scope, rows = Predictor.of(m).scope(frame.table, "fit"), frame.positions
        nodes = m.terms.variables.items()
        vectors = {
            n.name if isinstance(n, Name) else label: scope.variable(n).take(rows)
            for label, n in nodes
        }
        if m.weighted:
            vectors["(weights)"] = Vector("double", frame.weights[rows])
        table = _frame(vectors, frame.index)
    else:
        given = Table(newdata, "newdata")
        is_pandas = isinstance(newdata, pd.DataFrame)
        table = (
            newdata.copy()
            if is_pandas
            else _frame({name: given[name] for name in given.names}, given.index)
        )
    omitting = (
        m.refit(na_action="omit") if newdata is None and m.settings.na_action == "exclude" else m
    )
    fits = predict(omitting, newdata, interval, conf_level, se_fit, weights)
    fits = fits.to_frame("fit") if isinstance(fits, pd.Series) else fits
    for name, values in fits.rename(
        columns={"fit": "fitted", "lwr": "lower", "upr": "upper"}
    ).items():
        table[f"_{name}"] = values.to_numpy()
    if newdata is None:
        table["_resid"] = Predictor.of(m).residuals(frame)
        own = Deletions(m)
        figures = {"_hat": own.leverage, "_sigma": m.solution.sigma * own.sigma_ratio()}
        for name, values in (
            figures | {"_cooksd": own.cooks_distance(), "_std_resid": own.standardized()}
        ).items():
            column = np.full(frame.length, np.nan)  # for rows of zero weight
            column[frame.has_weight] = values
            table[name] = column
    elif m.terms.response and all(name in given for name in names_in(m.terms.response)):
        table["_resid"] = (
            Predictor.of(m).scope(given).variable(m.terms.response).numbers() - table["_fitted"]
        )
    return table


def _frame(vectors: dict[str, Vector], index: pd.Index) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for label, vector in vectors.items():
        if vector.kind == "matrix":
            columns |= {label + suffix: line for suffix, line in zip(vector.labels, vector.data)}
        else:
            columns[label] = to_pandas(vector)
    return pd.DataFrame(columns, index=index.view())

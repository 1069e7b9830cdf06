"""What `verify` compares, in our result and in R's."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..result import Origin

_FROM_R = {
    "lm": """list(Estimate = coef(result), `residual df` = result$df.residual,
      `fitted values` = unname(result$fitted.values))""",
    "summary": """f <- result$fstatistic
    c(columns(result$coefficients), list(sigma = result$sigma, `residual df` = result$df[2]),
      if (length(f)) list(`R squared` = result$r.squared, `adjusted R squared` = result$adj.r.squared,
        F = f[[1]], `p of F` = pf(f[[1]], f[[2]], f[[3]], lower.tail = FALSE)))""",
    "anova": "columns(as.matrix(result, rownames.force = TRUE))",
    "cor_test": """c(list(estimate = result$estimate[[1]], statistic = result$statistic[[1]], p = result$p.value),
      if (length(result$conf.int)) list(interval = setNames(c(result$conf.int), c("lower", "upper"))))""",
    "corrtest": 'columns(`rownames<-`(as.matrix(result[-(1:2)]), paste(result$x, "with", result$y)))',
}
_COLUMNS = "columns <- function(x) lapply(setNames(nm = colnames(x)), function(j) setNames(x[, j], rownames(x)))"


class Quantity(NamedTuple):
    """`noise` is the size below which a difference is rounding, for values that are truly zero."""

    values: Any
    noise: Any = 0.0


def r_code(origin: Origin) -> str:
    return f"{_COLUMNS}\n{_FROM_R[origin.function]}"


def quantities(result: Any, origin: Origin) -> dict[str, Quantity]:
    if origin.function == "cor_test":
        own = {
            "estimate": Quantity(result.estimate, 1e-13),
            "statistic": Quantity(result.statistic, 1e-10),
        }
        own["p"] = Quantity(result.p_value)
        if result.conf_int is not None:
            own["interval"] = Quantity(pd.Series(result.conf_int, ["lower", "upper"]), 1e-13)
        return own
    if origin.function == "corrtest":
        i, j = np.triu_indices(len(result.r), 1)
        names = [f"{result.r.index[a]} with {result.r.index[b]}" for a, b in zip(i, j)]
        noises = {"r": 1e-13, "statistic": 1e-10, "p": 0.0, "p_adjusted": 0.0}
        return {
            k: Quantity(pd.Series(getattr(result, k).to_numpy()[i, j], names), v)
            for k, v in noises.items()
        }
    m = origin.inputs[0]
    size = 1e-13 * float(m.solution.column_norms[-1])
    if origin.function == "anova":
        spread = 1e-14 * (m.solution.explained_norm**2 + m.solution.rss) if size < 1e140 else 0.0
        table = result.table.set_axis(list(map(str, result.table.index)))
        return {
            k: Quantity(v, spread if "Sq" in k else 1e-11 if k.startswith("F") else 0)
            for k, v in table.items()
        }
    if origin.function == "lm":
        fitted = result.fitted_values.dropna().to_numpy()
        return {
            "Estimate": Quantity(
                result.coefficients, m.with_aliased(size * m.solution.unit_errors)
            ),
            "residual df": Quantity(result.df_residual),
            "fitted values": Quantity(fitted, 1e-12 * np.abs(fitted).max()),
        }
    noises = {"Estimate": size * m.solution.unit_errors, "t value": 1e-10}
    own = {
        name: Quantity(column, noises.get(name, 0)) for name, column in result.coefficients.items()
    }
    own |= {"sigma": Quantity(result.sigma), "residual df": Quantity(result.df[1])}
    if result.f_value is not None:
        own |= {
            "R squared": Quantity(result.r_squared, 1e-14),
            "adjusted R squared": Quantity(result.adj_r_squared, 1e-13),
        }
        own |= {"F": Quantity(result.f_value, 1e-11), "p of F": Quantity(result.p_value)}
    return own

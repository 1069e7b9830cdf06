"""The R code that repeats a result, built from parsed formulas and quoted names alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..correlation.inputs import Columns
from ..data.table import Table
from ..data.vector import Vector
from ..design.coding import resolve_contrasts
from ..errors import SamefitError
from ..inference.anova import sum_to_zero
from ..models.fitted import Fitted
from ..result import Origin
from ..rlang import contrasts
from ..rlang.deparse import deparse, quote_name, quote_text
from ..rlang.functions.elementwise import SYNONYMS
from ..rlang.parse import parse
from ..rlang.tree import Call, Name, Node, column_name, names_in
from ..rlang.user_values import from_python
from . import literals

# R's meaning for the names that it lacks, or in which samefit accepts more than it does.
_DEFINITIONS = SYNONYMS | {
    "bs": "splines::bs",
    "ns": "splines::ns",
    "True": "TRUE",
    "False": "FALSE",
    "np.pi": "pi",
    "Q": "function(name) get(name, parent.frame())",
    "center": "function(x) scale(x, scale = FALSE)",
    "standardize": "function(x) (x - mean(x, na.rm = TRUE)) / sqrt(mean((x - mean(x, na.rm = TRUE))^2, na.rm = TRUE))",
    "C": "function(object, ...) { object <- as.factor(object); stats::C(object, ...) }",
    "relevel": "function(x, ref) stats::relevel(as.factor(x), ref)",
}
_CORRTEST = """cell <- function(i, j) {
  x <- data[[i]]; y <- data[[j]]; n <- sum(!is.na(x + y))
  if (n < 2 + (method == "pearson") || (use == "everything" && n < length(x))) return(c(NA, NA, NA))
  test <- suppressWarnings(cor.test(x, y, method = method))
  unname(c(test$estimate, test$statistic, test$p.value))
}
if (use %in% c("complete.obs", "na.or.complete")) data <- na.omit(data)
pairs <- combn(ncol(data), 2)
cells <- mapply(cell, pairs[1, ], pairs[2, ])
result <- data.frame(x = names(data)[pairs[1, ]], y = names(data)[pairs[2, ]], r = cells[1, ],
                     statistic = cells[2, ], p = cells[3, ], p_adjusted = p.adjust(cells[3, ], adjust))"""


@dataclass
class Program:
    """`lines` leave the answer in `result`, given a data frame for each of `tables`."""

    lines: list[str] = field(default_factory=list)
    tables: dict[str, dict[str, Vector]] = field(default_factory=dict)
    row_names: dict[str, list[str]] = field(default_factory=dict)
    bare_text: set[str] = field(default_factory=set)  # columns that serve only as factors


def origin_of(result: Any) -> Origin:
    origin = (
        Origin("lm", (result,), {})
        if isinstance(result, Fitted)
        else getattr(result, "origin", None)
    )
    if origin is None or origin.function not in ("lm", "summary", "anova", "cor_test", "corrtest"):
        raise SamefitError(
            f"R can repeat a model, its summary or anova, a cor_test or a corrtest, not this {type(result).__name__}."
        )
    return origin


def program_for(origin: Origin) -> Program:
    program, options = Program(), origin.options
    if origin.function in ("cor_test", "corrtest"):
        _add_correlation(program, origin)
        return program
    suffixes = [""] if len(origin.inputs) == 1 else [str(i + 1) for i in range(len(origin.inputs))]
    for m, suffix in zip(origin.inputs, suffixes):
        _add_model(program, m, suffix, sum_to_zero(m) if options.get("type") == "3" else {})
    if origin.function == "lm":
        program.lines += ["result <- model"]
    elif origin.function == "summary":
        program.lines += ["result <- summary(model)", *_robust(origin)]
    elif options["type"] == "1":
        arguments = ["model" + s for s in suffixes] + ['test = "Chisq"'] * (options["test"] != "F")
        program.lines += [f"result <- anova({', '.join(arguments)})"]
    elif options["type"] == "overall":
        program.lines += [
            "parts <- anova(model); last <- nrow(parts)",
            "df <- c(sum(parts$Df[-last]), parts$Df[last]); ss <- c(sum(parts[-last, 2]), parts[last, 2])",
            "f <- (ss[1] / df[1]) / (ss[2] / df[2])",
            "result <- data.frame(c(df, sum(df)), c(ss, sum(ss)), c(ss / df, NA), c(f, NA, NA),",
            "                     c(pf(f, df[1], df[2], lower.tail = FALSE), NA, NA))",
            'dimnames(result) <- list(c("Regression", "Residuals", "Total"), names(parts))',
        ]
    else:
        program.lines += [f"result <- car::Anova(model, type = {options['type']})"]
    return program


def _robust(origin: Origin) -> list[str]:
    covariance, m = origin.options["covariance"], origin.inputs[0]
    if covariance is None:
        return []
    if covariance.given is None:
        matrix = f"sandwich::vcovHC(model, type = {quote_text(covariance.kind)})"
    else:
        matrix = f"matrix({literals.numbers(covariance.given.ravel())}, {m.solution.rank})"
    return [
        f"covariance <- {matrix}",
        "b <- result$coefficients[, 1]; se <- sqrt(diag(covariance))",
        "result$coefficients[, 2:4] <- cbind(se, b / se, 2 * pt(-abs(b / se), model$df.residual))",
        f"slopes <- seq_along(b) > {int(m.design.intercept)}; t <- (b / se)[slopes]",
        "if (any(slopes)) result$fstatistic[1] <- tryCatch(",
        "  mean(solve(cov2cor(covariance[slopes, slopes, drop = FALSE]), t) * t),",
        "  error = function(e) NaN)",
    ]


def _add_model(program: Program, m: Fitted, suffix: str, recoded: dict[str, str]) -> None:
    table, settings, data = m.frame.table, m.settings, "data" + suffix
    columns = {name: table[name] for name in dict.fromkeys(m.rows.columns()) if name in table}
    arguments = [deparse(m.terms.formula, exact=True), f"data = {data}"]
    nodes: list[Node] = list(m.terms.variables.values())
    constants = {
        name: settings.env[name]
        for name in m.rows.columns()
        if name not in table and name in settings.env
    }
    for key in ("subset", "weights", "offset"):
        given = getattr(settings, key)
        if key == "subset" and given is not None and not _is_condition(given):
            chosen: Any = m.frame.chosen
            given = Vector("integer", np.where(chosen < 0, np.nan, chosen + 1))
        if isinstance(given, str):
            nodes.append(parse(given))
            arguments.append(f"{key} = {deparse(nodes[-1], exact=True)}")
        elif given is not None:
            name = (
                "."
                * (max(map(len, [*columns, *constants])) if key in (*columns, *constants) else 0)
                + key
            )
            (constants if key == "subset" else columns)[name] = given
            arguments.append(f"{key} = {name}")
    arguments += [f"na.action = na.{settings.na_action}"] * (settings.na_action != "omit")
    arguments += [f"tol = {settings.tol!r}"] * (settings.tol != 1e-7)
    parts = [part for node in nodes for part in node.walk()]
    names = {
        p.function if isinstance(p, Call) else p.name for p in parts if isinstance(p, Call | Name)
    }
    if own := [
        p.function for p in parts if isinstance(p, Call) and callable(settings.env.get(p.function))
    ]:
        raise SamefitError(
            f"R cannot run your Python function {own[0]}. Compute it as a column first."
        )
    definitions = {
        name: _DEFINITIONS[name] for name in sorted(names & _DEFINITIONS.keys() - columns.keys())
    }
    if patsy_style := "C" in definitions and bool(names & contrasts.PATSY.keys() - columns.keys()):
        definitions["C"] = "function(object, ...) as.factor(object)"
    if chosen_contrasts := _contrasts(m, recoded, patsy_style):
        arguments.append(f"contrasts = list({chosen_contrasts})")
    definitions |= {name: _constant(name, value) for name, value in constants.items()}
    setup = [f"  {quote_name(name)} <- {code}" for name, code in definitions.items()]
    if data in constants:
        raise SamefitError(f"The name {data!r} in env is taken by the table in R. Rename it.")
    call = f"lm({', '.join(arguments)})"
    program.lines += (
        [f"model{suffix} <- local({{", *setup, f"  {call}", "})"]
        if setup
        else [f"model{suffix} <- {call}"]
    )
    program.tables[data] = columns
    _keep_row_names(program, data, table)
    inside = {column_name(p) for node in nodes if not isinstance(node, Name) for p in node.walk()}
    program.bare_text |= {
        name for name, v in columns.items() if v.kind == "text" and name not in inside
    }


def _is_condition(subset: str | Vector) -> bool:
    """Whether R can take it as written: row names and arrays go as row numbers."""
    return isinstance(subset, str) and bool(names_in(parse(subset)))


def _keep_row_names(program: Program, data: str, table: Table) -> None:
    if (
        not table.numbered
        and table.length <= 1000
        and len(set(names := list(map(str, table.index)))) == table.length
    ):
        program.row_names[data] = names


def _contrasts(m: Fitted, recoded: dict[str, str], all_of_c: bool) -> str:
    asked = resolve_contrasts(m.settings.contrasts, m.design.variables, strict=False) | recoded
    entries = []
    for label, variable in m.design.variables.items():
        contrast = asked.get(label, variable.contrast if all_of_c else None)
        if contrast is None or not variable.coded:
            continue
        if isinstance(contrast, str):
            code = quote_text(contrast)
        else:
            matrix, suffixes = contrasts.coding(label, contrast, variable.labels)
            names = f"dimnames = list(NULL, {literals.strings(suffixes)})"
            code = f"matrix({literals.numbers(matrix.ravel())}, ncol = {len(matrix)}, {names})"
        node = m.terms.variables[label]
        entries.append(f"{quote_name(node.name if isinstance(node, Name) else label)} = {code}")
    return ", ".join(entries)


def _constant(name: str, value: Any) -> str:
    vector = value if isinstance(value, Vector) else from_python(value, name)
    if vector.kind == "matrix":
        names = f"dimnames = list(NULL, {literals.strings(vector.labels)})"
        return (
            f"matrix({literals.numbers(vector.data.ravel())}, ncol = {len(vector.data)}, {names})"
        )
    return literals.restored(vector, literals.numbers(literals.plain(vector)))


def _add_correlation(program: Program, origin: Origin) -> None:
    columns: Columns | None = origin.inputs[0]
    if columns is None:
        raise SamefitError("R needs the data in memory, and this came from a Dask frame.")
    names = (
        list(columns.names)
        if len(set(columns.names)) == len(columns.names)
        else [f"V{j + 1}" for j in range(len(columns.names))]
    )
    program.tables["data"] = {
        name: Vector("double", line) for name, line in zip(names, columns.values)
    }
    options = [(key, _option(value)) for key, value in origin.options.items()]
    if origin.function == "corrtest":
        program.lines += [f"{key} <- {code}" for key, code in options] + _CORRTEST.splitlines()
    else:
        arguments = [*map(quote_name, names), *(f"{key} = {code}" for key, code in options)]
        program.lines += [f"result <- with(data, cor.test({', '.join(arguments)}))"]


def _option(value: Any) -> str:
    if isinstance(value, str):
        return quote_text(value)
    return (
        "NULL"
        if value is None
        else repr(value)
        if isinstance(value, float)
        else str(bool(value)).upper()
    )

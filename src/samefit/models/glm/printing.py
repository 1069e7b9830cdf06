"""A glm as R prints it, and as a notebook shows it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...display import html
from ...display.numbers import format_numbers, format_significant
from ...display.text import named_vector
from ...rlang.deparse import deparse, deparse_lines
from ..by_row import dropped_lines

if TYPE_CHECKING:
    from .model import GeneralizedLinearModel


def _closing_lines(m: GeneralizedLinearModel) -> list[str]:
    null, residual, aic = (
        format_significant(value, 4) for value in (m.null_deviance, m.deviance, m.aic)
    )
    return [
        f"Degrees of Freedom: {m.df_null} Total (i.e. Null);  {m.df_residual} Residual",
        *dropped_lines(m),
        f"Null Deviance:\t    {null} ",
        f"Residual Deviance: {residual} \tAIC: {aic}",
    ]


def lines(m: GeneralizedLinearModel) -> list[str]:
    first, *rest = deparse_lines(m.call())
    shown = ["", f"Call:  {first}", *rest, ""]
    if m.design.names:
        cells = format_numbers(m.coefficients, 4)
        shown += ["Coefficients:", *named_vector(m.design.names, cells, gap=2)]
    else:
        shown += ["No coefficients", ""]
    return [*shown, "", *_closing_lines(m)]


def page(m: GeneralizedLinearModel) -> str:
    table = html.table(m.coefficients.to_frame("Estimate"), blank="NA")
    call = html.code(deparse(m.call()))
    return html.page("Generalized linear model", call, table, html.notes(_closing_lines(m)))

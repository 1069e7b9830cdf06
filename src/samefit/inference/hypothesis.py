"""Wald tests of linear restrictions on the coefficients."""

import math
import re
from typing import Any

import numpy as np
import patsy

from ..display.numbers import format_number
from ..errors import SamefitError, listing, suggestion
from ..linalg.least_squares import norms
from ..linalg.nested import wald_norm
from ..models.covariance import Covariance, classical, resolve
from ..models.fitted import Fitted, require_model
from ..result import Origin
from ..rlang.deparse import deparse_lines
from .table import Anova, f_columns, f_test, frame, squares

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def wald_f(directions: np.ndarray, gaps: np.ndarray, covariance: Covariance) -> float:
    """`directions` are the restrictions in the basis of the covariance's meat."""
    basis, r = np.linalg.qr(directions.T)
    standard, middle = (
        np.linalg.solve(r.T, gaps / covariance.unit),
        basis.T @ covariance.meat @ basis,
    )
    # With fewer clusters than restrictions, for one, the covariance is singular.
    if not np.isfinite(middle).all() or np.linalg.cond(middle) > 1e13:
        return math.nan
    return float(standard @ np.linalg.solve(middle, standard)) / len(gaps)


def linear_hypothesis(m: Fitted, hypothesis: Any, rhs: Any = None, vcov: Any = None) -> Anova:
    """The F test of restrictions such as "wt = hp" or a list of them; or of a matrix and `rhs`."""
    require_model(m)
    solution, covariance = m.solution, resolve(m, vcov)
    matrix, values = _restrictions(m, hypothesis, rhs)
    if not solution.df_residual:
        raise SamefitError(
            "The fit has no residual degrees of freedom, so there is nothing to test with."
        )
    if len(aliased := [n for n in np.flatnonzero(matrix.any(axis=0)) if n not in solution.kept]):
        raise SamefitError(f"{listing(m.names[aliased])} is aliased, and has no estimate to test.")
    kept = matrix[:, solution.kept]
    if np.linalg.matrix_rank(kept / norms(kept, axis=1).clip(1e-300)[:, None]) < len(kept):
        raise SamefitError(
            "One of the restrictions is empty or follows from the others. Leave it out."
        )
    directions, gaps = kept @ solution.cov_root, kept @ solution.coefficients - values
    count, df = len(gaps), solution.df_residual
    first, *rest = deparse_lines(m.terms.formula)
    heading = [
        "",
        "Linear hypothesis test:",
        *(_equation(m, *row) for row in zip(matrix, values)),
        "",
    ]
    heading += ["Model 1: restricted model", f"Model 2: {first}", *rest, ""]
    columns: dict[str, Any] = {"Res.Df": [df + count, df]}
    if covariance is None:
        root = wald_norm(directions, gaps)
        f = f_columns(root, count, solution.sigma, df)["F value"]
        columns["RSS"] = squares([math.hypot(root, solution.residual_norm), solution.residual_norm])
        columns |= {"Df": [np.nan, count], "Sum of Sq": squares([np.nan, root])}
    else:
        f = np.asarray(wald_f(directions, gaps, covariance))
        columns["Df"] = [np.nan, count]
        heading += [
            "Note: Coefficient covariance matrix supplied.",
            f"Standard errors: {covariance.kind}",
            "",
        ]
    columns |= {"F": [np.nan, f], "Pr(>F)": [np.nan, f_test(f, count, df)]}
    options = {"matrix": matrix, "rhs": values, "vcov": vcov, "estimates": gaps}
    options["errors"] = (covariance or classical(solution)).along(directions.T)
    return Anova(frame(columns, [1, 2]), tuple(heading), Origin("linear_hypothesis", (m,), options))


def _restrictions(m: Fitted, hypothesis: Any, rhs: Any) -> tuple[np.ndarray, np.ndarray]:
    items: Any = (
        [hypothesis] if isinstance(hypothesis, str) or not np.iterable(hypothesis) else hypothesis
    )
    try:
        if len(items) and all(isinstance(item, str) for item in items):
            parsed = [_parse(m.design.names, text) for text in items]
            matrix, values = (
                np.vstack([p.coefs for p in parsed]),
                np.vstack([p.constants for p in parsed]),
            )
        else:
            matrix, values = np.atleast_2d(np.array(items, dtype=float)), np.zeros(1)
        values = np.broadcast_to(
            values.ravel() if rhs is None else np.array(rhs, float), len(matrix)
        )
    except SamefitError:
        raise
    except (TypeError, ValueError):
        matrix = np.empty((0, 0))
    if not matrix.size or matrix.shape[1:] != (len(m.names),) or not np.isfinite(matrix).all():
        raise SamefitError(
            f'hypothesis must be text such as "a = b", or a matrix with {len(m.names)} columns '
            "and a value of rhs for each row."
        )
    return matrix, values


def _parse(names: list[str], text: str) -> Any:
    """patsy does the algebra, on stand-ins for R's names, which it cannot read."""
    spelt = {r"\s*".join(map(re.escape, name.replace(" ", ""))): name for name in names}
    patterns = sorted(spelt, key=len, reverse=True)
    known = "|".join(f"({pattern})(?![\\w.:])" for pattern in patterns) or "(?!)"
    pieces: list[str] = []
    for match in re.finditer(
        rf"{known}|(?P<plain>{_NUMBER}|[-+*/=(),])|(?P<odd>[^\s=+*/,-]+)", text
    ):
        if match["odd"]:
            raise SamefitError(
                f"There is no coefficient {match['odd']!r}. {suggestion(match['odd'], names)}"
            )
        if match["plain"]:
            pieces.append(match["plain"])
            continue
        name = spelt[patterns[(match.lastindex or 1) - 1]]
        if names.count(name) > 1:
            raise SamefitError(
                f"Two coefficients are named {name!r}. Give the hypothesis as a matrix."
            )
        after_number = bool(pieces) and re.fullmatch(_NUMBER, pieces[-1])
        pieces.append(f"{'* ' if after_number else ''}b{names.index(name)}_")
    try:
        stand_ins = patsy.DesignInfo([f"b{j}_" for j in range(len(names))])
        return stand_ins.linear_constraint(" ".join(pieces).replace("= =", "="))
    except (patsy.PatsyError, AssertionError, IndexError, RecursionError):
        raise SamefitError(
            f'{text[:80]!r} is not a linear equation such as "2 * a + b = 1".'
        ) from None


def _equation(m: Fitted, row: np.ndarray, value: float) -> str:
    text = ""
    for name, weight in zip(m.design.names, row):
        if weight:
            size = "" if abs(weight) == 1 else format_number(abs(weight), 15) + " "
            text += (" - " if weight < 0 else "  + ") + size + name
    return f"{text.removeprefix('  + ').strip()} = {'- ' * bool(value < 0)}{format_number(abs(value), 15)}"

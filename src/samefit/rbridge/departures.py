"""The known reasons for R's numbers to differ from ours. docs/differences.md has the cases."""

from typing import Any

import numpy as np

from ..data.collation import collated
from ..data.vector import Vector
from ..linalg.least_squares import EPSILON, norms
from ..models.fitted import Fitted
from ..result import Origin
from . import literals, session


def of_model(m: Fitted, origin: Origin) -> str | None:
    """A reason that can change every number."""
    solution = m.solution
    sizes = solution.column_norms[[*solution.kept, -1]]
    if solution.constant_response:
        return "The response is constant: R's figures are rounding noise."
    if sizes.max() > 1e150 or 0 < sizes.min() < 1e-150:
        return "R squares these very large or very small values, which overflows or vanishes."
    if (np.abs(solution.r.diagonal()) < 1.01 * m.settings.tol * sizes[:-1]).any():
        return "R drops a column whose spread is small beside its offset; the column is estimable."
    if solution.df_residual and solution.residual_norm < 1e-14 * sizes[-1]:
        return "The fit is perfect: errors and tests are rounding noise, in R and here."
    if origin.options.get("covariance") and not isinstance(m.frame.has_weight, slice):
        return "sandwich counts rows of zero weight in one factor and not in another."
    for label, variable in m.design.variables.items():
        if variable.contrast and _lost_a_level(m, label):
            return "R forgets the contrasts of C() when a level is unused."
    texts = [
        m.frame.table[name]
        for name in m.rows.columns()
        if m.rows.memory.get((name, "kind")) == "text"
    ]
    if not all(map(_sorts_alike, texts)):
        return "Your R sorts these levels in another order, as its locale decides. Use a factor to fix the order."
    return None


def _lost_a_level(m: Fitted, label: str) -> bool:
    return not m.rows.memory[label, "levels in use"].all()


def _sorts_alike(text: Vector) -> bool:
    ours = collated(text.labels)
    return tuple(session.run(f"sort({literals.strings(ours)})")) == ours


def r_rounding(m: Fitted) -> float:
    """A bound on R's relative error: its QR works on the columns as they are, offsets and all."""
    solution = m.solution
    growth = float(
        (solution.column_norms[solution.kept] @ np.abs(solution.cov_root)).max(initial=1)
    )
    terms = float(norms(solution.column_norms[solution.kept] * solution.coefficients))
    return 8 * EPSILON * np.sqrt(solution.nobs) * (growth + terms / (solution.sigma or np.inf))


def of_correlation(method: str, quantity: str, ours: float, theirs: float, r: Any) -> str | None:
    if method == "kendall" and quantity.startswith("p") and abs(ours - theirs) < 1e-12:
        return "R takes this tail from one minus the other, which loses its digits."
    if method == "spearman" and quantity == "p" and theirs == 0 < ours:
        return "R's series collapses to zero here; ours is the tail itself."
    if 1 - abs(r) < 1e-7 and quantity not in ("estimate", "r"):
        return "The correlation is all but perfect, so its test depends on the last digits of r."
    return None

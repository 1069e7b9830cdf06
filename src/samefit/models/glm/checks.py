"""What a glm refuses or warns of, before Fisher scoring and after it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...design.coding import Design
from ...design.frame import Frame, refuse_error_term
from ...design.rows import Rows
from ...design.settings import Settings
from ...errors import SamefitError, listing, warn
from ...formula.terms import Terms
from ..specification import design_of
from .families import Family, is_whole
from .scoring import Problem, Scores
from .separation import separating_terms

_NOT_WHOLE = {
    "binomial": "The numbers of successes are not whole. For shares, give the trials as weights=; "
    "or use the quasibinomial family.",
    "poisson": "The counts are not whole, so the AIC is infinite. For rates, model the counts with an "
    "offset; or use the quasipoisson family.",
}


class Survey(NamedTuple):
    """What one pass over the rows tells, before any fitting."""

    design: Design
    dropped: int
    nobs: int
    has_whole_counts: bool


def checked_survey(rows: Rows, family: Family) -> Survey:
    survey = rows.reduce(partial(_survey, rows.terms, rows.settings, family), _merge)
    if not survey.nobs:
        raise SamefitError("No rows are left: each is missing, left out or of zero weight.")
    if not survey.has_whole_counts:
        warn(_NOT_WHOLE[family.name])
    return survey


def _survey(terms: Terms, settings: Settings, family: Family, frame: Frame) -> Survey:
    refuse_error_term(terms)
    frame = family.observed(terms, frame)
    family.check_range(terms, frame)
    rows = frame.with_weight
    whole = True
    if family.name in _NOT_WHOLE:
        trials = family.trials(rows) if family.name == "binomial" else 1
        whole = is_whole(trials * rows.response_at_rows())
    return Survey(design_of(terms, settings, frame.values), frame.dropped, rows.length, whole)


def _merge(parts: Sequence[Survey]) -> Survey:
    designs, dropped, nobs, whole = zip(*parts)
    return Survey(designs[0], sum(dropped), sum(nobs), all(whole))


def warn_of_trouble(rows: Rows, problem: Problem, scores: Scores) -> None:
    if terms := separating_terms(rows, problem, scores):
        warn(
            f"There is separation: {listing(terms)} can predict some responses perfectly. Those "
            "estimates do not exist, and the numbers shown for them, with their errors and Wald "
            "tests, only tell where the fitting stopped. Merge levels or leave terms out."
        )
    if not scores.converged:
        warn(
            f"Fisher scoring did not converge in {scores.iterations} steps, so the estimates are "
            "not reliable. Raise maxit, or give start=."
        )
    elif scores.ran_away:
        warn(
            "Fisher scoring did not converge to the best fit: an earlier step had a lower deviance. "
            "The estimates are not reliable. Give start=, or use the family's default link."
        )
    elif scores.at_boundary:
        warn("A step was shortened to keep the means valid: the fit may lie on the boundary.")

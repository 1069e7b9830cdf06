"""Quantities with a value for each row, computed a block at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.table import Table
from ..design.blocks import blocks
from ..design.coding import Design
from ..design.frame import Frame, new_frame
from ..design.settings import Settings
from ..formula.terms import Terms
from ..linalg.least_squares import EPSILON, Solution, norms
from ..linalg.triangle import Block
from ..rlang.evaluate import Scope
from ..rlang.learning import Memory
from .fitted import Fitted


class Predictor(NamedTuple):
    """All that it takes to apply a model to rows. It holds no data, so it travels light."""

    terms: Terms
    settings: Settings
    memory: Memory
    design: Design
    solution: Solution
    total_weight: float

    @classmethod
    def of(cls, m: Fitted) -> "Predictor":
        return cls(
            m.terms, m.settings, m.rows.memory, m.design, m.solution, m.triangle.r[0, 0] ** 2
        )

    def scope(self, table: Table, mode: str = "predict") -> Scope:
        return Scope(table, self.settings.env, dict(self.memory), mode)

    def new_frame(self, table: Table) -> Frame:
        return new_frame(self.scope(table), self.terms, self.settings, self.design.variables)

    def centred_blocks(self, frame: Frame) -> Iterator[Block]:
        for block in blocks(self.design.terms, frame):
            np.subtract(block.values, self.solution.centre[:, None], out=block.values)
            yield block

    def residuals(self, frame: Frame, weighted: bool = False) -> np.ndarray:
        residuals = np.empty(frame.length)
        for span, values, _ in self.centred_blocks(frame):
            residuals[span] = values[-1] - self.solution.fit_of(values)
        if not self.solution.residual_norm:
            residuals[frame.has_weight] = 0
        if weighted and frame.weights is not None:
            residuals *= np.sqrt(frame.at_rows(frame.weights))
        return residuals

    def fitted(self, frame: Frame) -> np.ndarray:
        fitted = np.empty(frame.length)
        for span, values, _ in self.centred_blocks(frame):
            fitted[span] = self.solution.fit_of(values) + self.solution.centre[-1]
        return fitted if frame.offset is None else fitted + frame.at_rows(frame.offset)


class Orthonormal(NamedTuple):
    """Some of the rows that have weight: their part of Q, weighted residuals and leverages."""

    span: slice
    q: np.ndarray
    residuals: np.ndarray
    leverage: np.ndarray


def orthonormal_blocks(m: Fitted) -> Iterator[Orthonormal]:
    solution = m.solution
    conditioning = norms(solution.r) @ norms(solution.inverse, axis=1)
    nearly_one = 1 - 4 * EPSILON * (conditioning + 16 * np.sqrt(solution.nobs))
    for span, values, weights in Predictor.of(m).centred_blocks(m.frame.with_weight):
        if weights is not None:
            values *= np.sqrt(weights)
        residuals = values[-1] - solution.fit_of(values)
        q = solution.whitened(values)
        leverage = np.einsum("ij,ij->j", q, q)
        exact = leverage > nearly_one  # rows that the fit passes through, whatever their response
        leverage[exact] = 1
        residuals[exact | (not solution.residual_norm)] = 0
        yield Orthonormal(span, q, residuals, leverage)


def design_matrix(design: Design, frame: Frame) -> np.ndarray:
    matrix = np.empty((len(design.names), frame.length))
    for span, values, _ in blocks(design.terms, frame):
        matrix[:, span] = values[1 - design.intercept : -1]
    return matrix.T


def by_row(
    frame: Frame,
    settings: Settings,
    values: np.ndarray,
    columns: Any = None,
    weighted: bool = False,
    excluded: Any = np.nan,
) -> Any:
    """A Series or frame under the data's labels. With na_action="exclude", dropped rows get `excluded`.

    With `weighted`, there are values only for the rows that have weight.
    """
    index = (frame.with_weight if weighted else frame).index
    if settings.na_action == "exclude" and frame.dropped:
        chosen = (
            np.arange(frame.table.length)
            if frame.chosen is None
            else frame.chosen[frame.chosen >= 0]
        )
        present = np.isin(chosen, (frame.with_weight if weighted else frame).positions)
        shown = present | ~np.isin(chosen, frame.positions)
        padded = np.full((shown.sum(), *values.shape[1:]), excluded, dtype=float)
        padded[present[shown]] = values
        values, index = padded, frame.table.index[chosen[shown]]
    if columns is None:
        return pd.Series(values, index=index.view(), copy=False)
    return pd.DataFrame(values, index=index.view(), columns=columns, copy=False)

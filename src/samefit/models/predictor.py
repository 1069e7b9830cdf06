"""Applying a model's coefficients to rows, a block at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..data.table import Table
from ..design.blocks import blocks, fitted_blocks
from ..design.coding import Design, check_square
from ..design.frame import Frame, new_frame
from ..design.rows import Rows
from ..design.settings import Settings
from ..formula.terms import Terms
from ..linalg.least_squares import Solution
from ..linalg.triangle import Block, Triangle
from ..rlang.evaluate import Scope
from ..rlang.learning import Memory


class Predictor(NamedTuple):
    """All that it takes to apply a model to rows. It holds no data, so Dask can send it anywhere."""

    terms: Terms
    settings: Settings
    memory: Memory
    design: Design
    solution: Solution
    total_weight: float
    df_test: float

    @classmethod
    def of(
        cls, rows: Rows, design: Design, triangle: Triangle, solution: Solution, df_test: float
    ) -> "Predictor":
        return cls(
            terms=rows.terms,
            settings=rows.settings,
            memory=rows.memory,
            design=design,
            solution=solution,
            total_weight=triangle.total_weight,
            df_test=df_test,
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
        """`frame`'s response less the linear predictor; if `weighted`, times root weights."""
        residuals = np.empty(frame.length)
        for span, fitted, response in fitted_blocks(self.design.terms, frame, self.solution):
            residuals[span] = response - fitted
        if not self.solution.residual_norm:
            residuals[frame.has_weight] = 0
        if weighted and frame.weights is not None:
            residuals *= np.sqrt(frame.at_rows(frame.weights))
        return residuals

    def linear(self, frame: Frame) -> np.ndarray:
        """The linear predictor, with any offset. For least squares these are the fitted values."""
        linear = np.empty(frame.length)
        for span, fitted, _ in fitted_blocks(self.design.terms, frame, self.solution):
            linear[span] = fitted + self.solution.centre[-1]
        return linear if frame.offset is None else linear + frame.at_rows(frame.offset)

    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row of `weights` times the coefficients, and times the root of their covariance."""
        solution, centred = self.solution, self._centred(weights)
        slopes = slice(int(solution.intercept), None)
        # Only `coefficients` has been refined, and the slopes are the same about any centre.
        values = solution.coefficients[slopes] @ solution.kept_columns(centred)[slopes]
        if solution.intercept:
            values += weights[:, 0] * (solution.centred_coefficients[0] + solution.centre[-1])
        return values, solution.whitened(centred).T

    def estimable(self, weights: np.ndarray) -> np.ndarray:
        if self.solution.rank == len(self.design.names):
            return np.full(len(weights), True)
        return self.solution.estimable(self._centred(weights), self.total_weight)

    def df_of(self, weights: np.ndarray) -> float:
        return self.df_test

    def _centred(self, weights: np.ndarray) -> np.ndarray:
        """`weights` as a block about the fit's centre, where a large offset cancels exactly."""
        solution = self.solution
        block = np.zeros((len(solution.centre), len(weights)))
        columns = block[1 - solution.intercept : -1]
        columns[:] = weights.T
        if solution.intercept:
            columns -= np.outer(solution.centre[:-1], weights[:, 0])
        return block


def design_matrix(design: Design, frame: Frame) -> np.ndarray:
    """The whole model matrix of `frame`, aliased columns included."""
    check_square(design.terms)
    matrix = np.empty((len(design.names), frame.length))
    for span, values, _ in blocks(design.terms, frame):
        matrix[:, span] = values[1 - design.intercept : -1]
    return matrix.T

"""One vector of coefficients for a model with Error() strata, from which marginal means are made."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from ..design.rows import Rows
from ..errors import SamefitError
from ..inference.nesting import sum_to_zero
from ..models.covariance import Covariance
from ..models.predictor import design_matrix
from ..models.protocols import Model, with_settings
from ..recipes.recipe import Recipe
from ..recipes.script import Script
from ..rlang.tree import Call, Node
from .strata import StratifiedModel, Stratum


@dataclass(frozen=True, eq=False, repr=False)
class IntrablockModel(Model):
    """Each coefficient comes from the last stratum that estimates it, with that stratum's error.

    The intercept is the grand mean, with the first stratum's error. That needs contrasts that sum
    to zero, which `source` has, and is unbiased only if the design is balanced.
    """

    source: StratifiedModel
    columns: np.ndarray  # those that are estimated
    values: np.ndarray
    root: np.ndarray  # of their covariance
    stratum_of: np.ndarray  # for each column of `root`, its place among the error strata

    @classmethod
    def of(cls, m: StratifiedModel) -> Self:
        if not m.design.intercept:
            raise SamefitError("With Error(), this needs a model that has an intercept.")
        if changed := sum_to_zero(m):
            m = with_settings(m, contrasts={**m.settings.contrasts, **changed})
        # The grand mean comes first, and then what each stratum adds, from the last one back.
        columns = [0]
        values = [m.strata[0].solution.coefficients[0]]
        roots = [np.array([[_sigma(m.error_strata[0]) / np.sqrt(m.nobs)]])]
        stratum_of = [0]
        for place, stratum in reversed(list(enumerate(m.error_strata))):
            new = ~np.isin(stratum.kept, columns)
            if new.any():
                columns += stratum.kept[new].tolist()
                values += stratum.solution.coefficients[new].tolist()
                square_root = np.linalg.qr(stratum.solution.cov_root[new].T).R.T
                roots.append(_sigma(stratum) * square_root)
                stratum_of += [place] * new.sum()
        order = np.argsort(columns)
        kept, estimates = np.array(columns)[order], np.array(values)[order]
        root = block_diag(*roots)[order]
        # The grand mean is the fit at the covariates' means, and the intercept that at zero.
        centre = _covariate_means(m)[kept]
        estimates[0] -= centre @ estimates
        root[0] -= centre @ root
        return cls(
            written=m.written,
            rows=m.rows,
            design=m.design,
            dropped=m.dropped,
            source=m,
            columns=kept,
            values=estimates,
            root=root,
            stratum_of=np.array(stratum_of),
        )

    def fitted_to(self, written: Node, rows: Rows, **changed: object) -> Self:
        return self.of(StratifiedModel.of(written, rows))

    def call(self) -> Call:
        return self.source.call()

    def recipe(self, script: Script) -> Recipe:
        return self.source.recipe(script)

    def _lines(self) -> list[str]:
        return self.source._lines()

    def _repr_html_(self) -> str:
        return self.source._repr_html_()

    @property
    def nobs(self) -> int:
        return self.source.nobs

    @property
    def kept(self) -> np.ndarray:
        return self.columns

    @property
    def estimates(self) -> np.ndarray:
        return self.values

    @property
    def covariance(self) -> Covariance:
        return Covariance(self.root, 1.0)

    @property
    def df_test(self) -> float:
        """The fewest of any coefficient. `df_of` gives each combination's own."""
        return float(self.df_of(self.selecting(np.arange(self.rank))).min())

    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights[:, self.columns] @ self.values, weights[:, self.columns] @ self.root

    def estimable(self, weights: np.ndarray) -> np.ndarray:
        if not self.aliased:
            return np.full(len(weights), True)
        pooled = self.source.without_strata
        in_no_stratum = np.setdiff1d(pooled.kept, self.columns)
        return np.asarray(pooled.estimable(weights) & ~weights[:, in_no_stratum].any(axis=1))

    @np.errstate(invalid="ignore")
    def df_of(self, weights: np.ndarray) -> np.ndarray:
        """Satterthwaite's, from each stratum's share of the variance."""
        places = np.unique(self.stratum_of)
        df = np.array([self.source.error_strata[place].solution.df_residual for place in places])
        variances = np.square(self.combine(weights)[1]) @ (self.stratum_of[:, None] == places)
        shares = variances / variances.sum(axis=1, keepdims=True)
        return np.asarray(1 / (np.square(shares) / df).sum(axis=1))

    def log_likelihood(self) -> tuple[float, int]:
        raise SamefitError("A model with Error() has no single likelihood.")


def _sigma(stratum: Stratum) -> float:
    if not stratum.solution.df_residual:
        raise SamefitError(
            f"The stratum {stratum.name} has no residual degrees of freedom, so its estimates have "
            "no errors. Leave that term out of Error(), or out of the rest of the formula."
        )
    return stratum.solution.sigma


def _covariate_means(m: StratifiedModel) -> np.ndarray:
    """The mean of each column of a term without factors, and zero for the other columns."""
    terms = enumerate(m.design.terms)
    numeric = [position for position, term in terms if all(part.matrix is None for part in term)]
    if not numeric:
        return np.zeros(len(m.design.names))
    means = design_matrix(m.design, m.frame).mean(axis=0)
    return np.where(np.isin(m.design.assign, numeric), means, 0)

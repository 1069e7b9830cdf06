"""A patsy DesignInfo for our design: R's names in R's order, without the aliased columns."""

from collections import OrderedDict

import patsy

from ..design.coding import Part
from ..errors import SamefitError
from .protocols import Model


class _Variable(patsy.LookupFactor):
    def eval(self, memorize_state: object, data: object) -> None:
        raise SamefitError("patsy cannot build this model's columns. Use samefit.predict.")


class _AliasedInfo(patsy.DesignInfo):
    def slice(self, columns_specifier: object) -> object:
        # statsmodels asks by name for sequential tables, and by Term to test one term given the
        # others. That is wrong here: without the term, aliased columns would come back.
        if isinstance(columns_specifier, patsy.Term):
            raise SamefitError("This fit has aliased columns. Use samefit.anova(m, type=2).")
        return super().slice(columns_specifier)


def design_info(m: Model) -> patsy.DesignInfo:
    infos: dict[_Variable, patsy.FactorInfo] = {}
    codings = OrderedDict(
        {patsy.INTERCEPT: [patsy.SubtermInfo([], {}, 1)]} if m.design.intercept else {}
    )
    for term, columns in zip(m.design.terms, m.term_columns):
        if not len(columns):
            continue
        if m.aliased:  # what is left of a term may be no product of contrasts, just some columns
            term = (Part(":".join(part.variable for part in term), ("",) * len(columns)),)
        variables = {_Variable(part.variable): part for part in term}
        contrasts = {}
        for variable, part in variables.items():
            if part.matrix is None:
                infos[variable] = patsy.FactorInfo(variable, "numerical", {}, len(part.suffixes))
            else:
                levels = m.design.variables[part.variable].labels
                infos[variable] = patsy.FactorInfo(variable, "categorical", {}, categories=levels)
                contrasts[variable] = patsy.ContrastMatrix(part.matrix.T, part.suffixes)
        codings[patsy.Term(variables)] = [patsy.SubtermInfo(variables, contrasts, len(columns))]
    return (_AliasedInfo if m.aliased else patsy.DesignInfo)(list(m.kept_names), infos, codings)

"""What all results share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from .errors import suggestion
from .recipes.recipe import Recipe
from .recipes.script import Script

# For a class that serves many functions: the function says which R call gives its result.
RCall = Callable[[Script], Recipe]

_BROOM_NAMES = {
    "estimate": ["Estimate", "diff", "r"],
    "std_error": ["Std. Error", "SE"],
    "statistic": ["t value", "z value", "F value", "F", "Chisq", "LR Chisq"],
    "p_value": ["Pr(>|t|)", "Pr(>|z|)", "Pr(>F)", "Pr(>Chi)", "Pr(>Chisq)", "p"],
    "adj_p_value": ["p adj", "p_adjusted"],
    "conf_low": ["lwr"],
    "conf_high": ["upr"],
    "df": ["Df"],
    "df_residual": ["Res.Df", "Resid. Df"],
    "sumsq": ["Sum Sq", "Sum of Sq"],
    "meansq": ["Mean Sq"],
    "rss": ["RSS"],
    "deviance": ["Deviance"],
    "residual_deviance": ["Resid. Dev"],
}
_FROM_R_NAME = {name: tidy for tidy, names in _BROOM_NAMES.items() for name in names}


class _Printer(Protocol):
    def text(self, text: str, /) -> None: ...


class Result:
    """Prints as R prints it. Subclasses are frozen dataclasses made with `repr=False, eq=False`.

    A subclass gives its text, its notebook view and its recipe, and registers a method of `tidy`.
    """

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        raise NotImplementedError

    def recipe(self, script: Script) -> Recipe:
        """How R repeats this result, for `verify` and `r_script`."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        printer.text(repr(self))

    if not TYPE_CHECKING:  # a type checker would take this to allow any attribute

        def __getattr__(self, name):
            if name.startswith("_") or hasattr(type(self), name):
                return object.__getattribute__(self, name)
            known = [own for own in dir(self) if not own.startswith("_")]
            longer = [own for own in known if own.startswith(name)]  # R's $ completes a name
            hint = f"Did you mean {longer[0]!r}?" if longer else suggestion(name, known)
            raise AttributeError(f"{type(self).__name__} has no {name!r}. {hint}")


@dataclass(frozen=True, repr=False, eq=False)
class TableResult(Result):
    """A result that is one table, and is indexed by its columns, as in `a["Pr(>F)"]`."""

    table: pd.DataFrame

    def __getitem__(self, column: str) -> pd.Series:
        return self.table[column]


def r_call(function: str, /, *arguments: object, **named: object) -> RCall:
    """The `RCall` that is one plain call, as in `r_call("anova", m, test="Chisq")`."""
    return partial(_plain_call, function, arguments, named)


def _plain_call(
    function: str, arguments: tuple[object, ...], named: Mapping[str, object], script: Script
) -> Recipe:
    return Recipe(script.call(function, *arguments, **named))


def with_broom_names(table: pd.DataFrame) -> pd.DataFrame:
    """R's column names as broom changes them, with dots as underscores."""
    return table.rename(columns=_FROM_R_NAME)

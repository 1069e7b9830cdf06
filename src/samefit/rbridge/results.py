"""The results that `verify` and `r_script` are given."""

from collections.abc import Mapping

from statsmodels.base.model import Results
from statsmodels.base.wrapper import ResultsWrapper

from ..errors import SamefitError
from ..recipes.script import Repeatable
from ..result import Result
from .statsmodels_fit import StatsmodelsFit


def listed(given: object) -> dict[str, Repeatable]:
    """One result, or a list or dict of them, each under a name for reports."""
    if isinstance(given, Mapping):
        named = {str(name): result for name, result in given.items()}
    else:
        results = given if isinstance(given, list | tuple) else [given]
        named = {f"{n}. {type(own).__name__}": own for n, own in enumerate(results, 1)}
    if not named:
        raise SamefitError("There is no result in this list.")
    return {name: _repeatable(result) for name, result in named.items()}


def _repeatable(given: object) -> Repeatable:
    if isinstance(given, ResultsWrapper | Results):
        return StatsmodelsFit(given)
    if isinstance(given, Result) and type(given).recipe is not Result.recipe:
        return given
    raise SamefitError(
        f"R can repeat a model, a table or a test, not this {type(given).__name__}. "
        "For a plain Series or frame such as confint(m), give the model."
    )

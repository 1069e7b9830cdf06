"""The results that `verify` and `r_script` are given."""

from collections.abc import Mapping

from ..errors import SamefitError
from ..models.protocols import adopted
from ..result import Result


def listed(given: object) -> dict[str, Result]:
    """One result, or a list or dict of them, each under a name for reports."""
    if isinstance(given, Mapping):
        named = {str(name): result for name, result in given.items()}
    else:
        results = given if isinstance(given, list | tuple) else [given]
        named = {f"{n}. {type(own).__name__}": own for n, own in enumerate(results, 1)}
    if not named:
        raise SamefitError("There is no result in this list.")
    return {name: _repeatable(result) for name, result in named.items()}


def _repeatable(given: object) -> Result:
    result = adopted(given)
    if isinstance(result, Result) and type(result).recipe is not Result.recipe:
        return result
    raise SamefitError(
        f"R can repeat a model, a table or a test, not this {type(given).__name__}. "
        "For a plain Series or frame such as confint(m), give the model."
    )

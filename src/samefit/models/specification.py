"""From the arguments of `fit`, `glm` and `aov` to the rows to fit, and back to R's call."""

from collections.abc import Mapping, Sequence

from ..data.partitions import Partitions
from ..data.table import Table, is_dask
from ..data.vector import Vector
from ..design.callers_variables import with_callers_columns
from ..design.coding import Design, lay_out, resolve_contrasts
from ..design.rows import Rows
from ..design.settings import Settings
from ..errors import SamefitError, suggestion
from ..formula.terms import Terms, parse_formula, terms_of
from ..rlang.parse import parse
from ..rlang.tree import Call, Name, Node, Text, names_in

ARGUMENTS = ("weights", "subset", "offset", "na_action", "contrasts", "env", "tol")
_ELSEWHERE = {"family": "For a generalized linear model, use glm(formula, data, family)."}


def as_data(data: object, argument: str = "data") -> Table | Partitions:
    return Partitions(data) if is_dask(data) else Table(data, argument)


def specify(formula: str, data: object, **arguments: object) -> tuple[Node, Rows]:
    """The formula as it was written, and its rows. `arguments` are those of `fit`."""
    check_names(arguments, ARGUMENTS)
    written = parse_formula(formula)
    source = callers_table(written, arguments.get("env")) if data is None else as_data(data)
    settings = Settings().updated(source, arguments)
    return written, Rows(source, terms_of(formula, source.names), settings)


def callers_table(written: Node, env: object) -> Table:
    names = names_in(written)
    if "." in names:
        raise SamefitError("A dot stands for the other columns of data, so pass data.")
    return with_callers_columns(Table.of_caller(), env if isinstance(env, Mapping) else {}, names)


def check_names(arguments: Mapping[str, object], known: Sequence[str]) -> None:
    unknown = [name for name in arguments if name not in known]
    if unknown:
        hint = _ELSEWHERE.get(unknown[0]) or suggestion(unknown[0], known)
        raise SamefitError(f"There is no argument {unknown[0]!r}. {hint}")


def check_contrasts(settings: Settings, design: Design) -> None:
    """Refuses contrasts for what is not a factor of the model. A smaller refit may have some."""
    resolve_contrasts(settings.contrasts, design.variables, strict=True)


def design_of(terms: Terms, settings: Settings, variables: Mapping[str, Vector]) -> Design:
    return lay_out(terms, variables, resolve_contrasts(settings.contrasts, variables, strict=False))


def shown_call(
    function: str, order: Sequence[str], written: Node, settings: Settings, **own: Node
) -> Call:
    """The call to print. R puts the arguments in the function's own `order`, and any others last."""
    arguments = {"formula": written, "data": Name("data"), **own, **_shown_settings(settings)}
    if not settings.has_data:
        del arguments["data"]
    names = [name for name in order if name in arguments]
    names += [name for name in arguments if name not in order]
    return Call(function, tuple(arguments[name] for name in names), tuple(names))


def _shown_settings(settings: Settings) -> dict[str, Node]:
    """An array or a matrix has no name of its own, and is shown under the argument's."""
    shown: dict[str, Node] = {}
    for name in ("subset", "weights", "offset"):
        given = getattr(settings, name)
        if given is not None:
            shown[name] = parse(given) if isinstance(given, str) else Name(name)
    if settings.na_action != "omit":
        shown["na.action"] = Name("na." + settings.na_action)
    if settings.contrasts:
        given = settings.contrasts.values()
        entries = tuple(Text(own) if isinstance(own, str) else Name("contrast") for own in given)
        shown["contrasts"] = Call("list", entries, tuple(map(str, settings.contrasts)))
    if settings.tol != Settings.tol:
        shown["tol"] = parse(repr(settings.tol))
    if settings.drop:
        shown["drop"] = Call("c", tuple(map(_label, settings.drop)), (None,) * len(settings.drop))
    return shown


def _label(label: object) -> Node:
    return parse(str(label)) if isinstance(label, int) else Text(str(label))

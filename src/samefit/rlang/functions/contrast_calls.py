"""Contrasts chosen inside a formula: `C()` and `contr.*()`."""

from collections.abc import Callable

import numpy as np
import patsy

from ...data.vector import Vector, doubles
from ...errors import SamefitError
from .. import contrasts
from ..arguments import count, string
from ..learning import Learner
from ..tree import Call, Name, Node, Text
from ..user_values import to_python
from . import factors

_SHORT_CONTRASTS = {name.removeprefix("contr."): name for name in contrasts.NAMED}
NAMES = {*_SHORT_CONTRASTS, *contrasts.NAMED, *contrasts.PATSY}


def with_contrast(
    value_of: Callable[[Node], Vector],
    learner: Learner,
    object: Node,
    contr: Node | None = None,
    how_many: Node | None = None,
    base: Node | None = None,
) -> Vector:
    """R's `C`, and patsy's. Its arguments come unevaluated, as `sum` here is no function."""
    x = factors.as_factor(learner, value_of(object))
    width = None if how_many is None else count(value_of(how_many), 1, "how.many", len(x.labels))
    contrast: contrasts.Contrast = contrasts.default_contrast(x)
    match contr:
        case None:
            pass
        case Name(name) | Text(name) if name in _SHORT_CONTRASTS or name in contrasts.NAMED:
            contrast = _SHORT_CONTRASTS.get(name, name)
        case Name(name) if name in contrasts.PATSY:
            contrast = contrasts.PATSY[name]()
        case Call(name, () | (_,) as arguments) if name in contrasts.PATSY:
            chosen = [to_python(value_of(argument)).tolist()[0] for argument in arguments]
            contrast = _patsy_contrast(name, chosen)
        case _:
            given = value_of(contr)
            contrast = contrasts.Coding(np.atleast_2d(given.numbers()), given.labels)
    if base is not None:
        contrast = _based(contrast, value_of(base), x.labels)
    return x._replace(contrast=contrasts.Request(contrast, width))


def _patsy_contrast(name: str, chosen: list[object]) -> contrasts.Contrast:
    if chosen and name not in ("Treatment", "Sum"):
        raise SamefitError(f"{name}() takes no arguments here.")
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in chosen)
    return contrasts.PATSY[name](*whole)


def _based(contrast: contrasts.Contrast, base: Vector, levels: tuple[str, ...]) -> patsy.Treatment:
    if contrast != "contr.treatment":
        raise SamefitError("base applies to treatment contrasts only.")
    return patsy.Treatment(levels[count(base, 1, "base", len(levels)) - 1])


def _contrast_function(name: str) -> Callable[..., Vector]:
    def apply(learner: Learner, n: Vector, base: Vector | None = None) -> Vector:
        size = count(n if n.length == 1 else doubles(n.length), 2, "n", 1000, least=2)
        numbers = tuple(str(j + 1) for j in range(size))
        contrast = name if base is None else _based(name, base, numbers)
        columns, suffixes = contrasts.coding("it", contrast, numbers)
        if n.length > 1 and name in ("contr.treatment", "contr.SAS"):
            suffixes = tuple(string(n.take(slice(int(j) - 1, int(j))), "", "n") for j in suffixes)
        return Vector("matrix", columns, suffixes)

    return apply


FUNCTIONS = {name: _contrast_function(name) for name in contrasts.NAMED}

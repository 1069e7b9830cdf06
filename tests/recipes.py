"""The check that every result must pass: R agrees with it, and notices when it is spoilt."""

import copy
import dataclasses

import numpy as np
import pandas as pd

import samefit as sf
from samefit.models.protocols import Fit

SPOIL = 1 + 1e-5


def spoilt_values(value):
    """Pairs of a name and a copy of `value` in which that one quantity is off by 1e-5."""
    if isinstance(value, pd.DataFrame):
        for j, name in enumerate(value.columns):
            for _, column in spoilt_values(value.iloc[:, j]):
                changed = value.copy()
                changed.isetitem(j, column)
                yield str(name), changed
    elif isinstance(value, dict):
        for key, item in value.items():
            for name, changed in spoilt_values(item):
                yield f"{key} {name}".strip(), value | {key: changed}
    elif isinstance(value, float | pd.Series | np.ndarray) or type(value) is tuple:
        numbers = (
            np.asarray(value) if all(map(np.isscalar, np.ravel(np.array(value, object)))) else None
        )
        # A value that is zero but for rounding, or at the edge of float64, has no digits to spoil.
        if numbers is not None and numbers.dtype.kind == "f":
            sizes = np.abs(numbers[np.isfinite(numbers)])
            if (sizes > 1e-290).any():
                yield "", tuple(numbers * SPOIL) if isinstance(value, tuple) else value * SPOIL


def spoilt_results(result):
    """The result with each of its stored numbers spoilt in turn, as a bug in its code would leave it."""
    for field in dataclasses.fields(result):
        for name, changed in spoilt_values(getattr(result, field.name)):
            spoilt = copy.copy(result)
            object.__setattr__(spoilt, field.name, changed)
            yield f"{field.name} {name}".strip(), spoilt


def check_result(result, verdicts=("same",), settings=(), spoil=True):
    """`settings` names the fields that are arguments, such as a confidence level, and not results."""
    check = sf.verify(result)
    assert check.ok and set(check.table.verdict) <= set(verdicts), f"\n{check}"
    assert isinstance(sf.tidy(result), pd.DataFrame)
    assert str(result) and "<" in result._repr_html_()
    if spoil and not isinstance(result, Fit):
        spoilt = {name: own for name, own in spoilt_results(result) if name not in settings}
        unnoticed = [name for name, own in spoilt.items() if sf.verify(own).ok]
        assert spoilt and not unnoticed, f"verify did not notice {unnoticed}"
    return check

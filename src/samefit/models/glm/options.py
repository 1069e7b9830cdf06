"""The arguments that `glm` has beyond those of `fit`."""

from typing import NamedTuple

import numpy as np

from ...design.coding import Design
from ...errors import SamefitError, listing, probability, whole_number
from .families import Family, family_of
from .scoring import Control


class Options(NamedTuple):
    family: Family
    start: tuple[float, ...] | None
    control: Control

    @classmethod
    def checked(cls, family: object, start: object, epsilon: object, maxit: object) -> "Options":
        control = Control(probability("epsilon", epsilon), whole_number("maxit", maxit))
        if start is None:
            return cls(family_of(family), None, control)
        try:
            values = tuple(np.array(start, dtype=float).ravel().tolist())
        except (TypeError, ValueError):
            raise SamefitError("start must be numbers, one for each coefficient.") from None
        return cls(family_of(family), values, control)

    def changed(self, **changes: object) -> "Options":
        current = {"family": self.family, "start": self.start, **self.control._asdict()}
        return self.checked(**(current | changes))

    def starting_coefficients(self, design: Design) -> np.ndarray | None:
        """With a place for the intercept, whether or not there is one. An aliased NaN counts as 0."""
        if self.start is None:
            return None
        if len(self.start) != len(design.names):
            raise SamefitError(f"start needs a value for each of {listing(design.names)}.")
        return np.nan_to_num(self.start if design.intercept else (0, *self.start))

    def shown(self) -> dict[str, str]:
        """Those other than the family that are not the defaults, as R code."""
        shown = {} if self.start is None else {"start": f"c({', '.join(map(repr, self.start))})"}
        for name, value in self.control._asdict().items():
            if value != Control._field_defaults[name]:
                shown[name] = repr(value)
        return shown

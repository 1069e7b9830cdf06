"""What `verify` checks of a model beside the model itself: the plain Series and frames made from it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .recipe import Departure, Quantity
from .script import Script

if TYPE_CHECKING:
    from ..models.protocols import TriangleModel


class ModelCheck(NamedTuple):
    name: str
    quantity: Callable[["TriangleModel"], Quantity]
    departures: Callable[["TriangleModel", Script], Sequence[Departure]] | None


MODEL_CHECKS: list[ModelCheck] = []


def model_check(
    name: str,
    quantity: Callable[["TriangleModel"], Quantity],
    departures: Callable[["TriangleModel", Script], Sequence[Departure]] | None = None,
) -> None:
    """Adds the row `name`. In its R code, `result` is the model. A model that we refuse is skipped."""
    MODEL_CHECKS.append(ModelCheck(name, quantity, departures))

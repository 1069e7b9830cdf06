"""The functions of a fitted model that a formula may call, under R's names."""

from . import generics
from .diagnostics import influence
from .models import accessors
from .rlang.objects import MODEL_FUNCTIONS

MODEL_FUNCTIONS.update(
    {
        "fitted": generics.fitted,
        "fitted.values": generics.fitted,
        "residuals": generics.residuals,
        "resid": generics.residuals,
        "predict": generics.predict,
        "coef": generics.coef,
        "coefficients": generics.coef,
        "sigma": accessors.sigma,
        "rstandard": influence.rstandard,
        "rstudent": influence.rstudent,
        "hatvalues": influence.hatvalues,
        "cooks.distance": influence.cooks_distance,
    }
)

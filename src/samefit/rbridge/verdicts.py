"""Whether a number is the same as R's, differs for a known reason, or just differs."""

import warnings
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..correlation.corrtest import corrtest
from ..correlation.single import cor_test
from ..inference.anova import anova
from ..inference.summary import summary
from ..result import Origin
from . import departures
from .quantities import Quantity, quantities

TOLERANCE = 1e-8

SAME, KNOWN, DIFFERENT = "same", "known difference", "DIFFERENT"


def equal(a: float, b: float) -> bool:
    return bool(a == b or (np.isnan(a) and np.isnan(b)))


class Judge:
    """A known reason excuses a number only if samefit, asked again, still gives that number."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.again = cache(self._again)
        self.model_reason = cache(
            lambda: next(
                filter(None, (departures.of_model(m, origin) for m in origin.inputs)), None
            )
        )
        self.collapsed = ""

    def _again(self) -> dict[str, Quantity]:
        function, inputs, options = self.origin
        result: Any
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if function == "cor_test":
                result = cor_test(
                    *inputs[0].values, **{k.replace(".", "_"): v for k, v in options.items()}
                )
            elif function == "corrtest":
                result = corrtest(
                    pd.DataFrame(inputs[0].values.T, columns=inputs[0].names), **options
                )
            elif function == "anova":
                result = anova(*inputs, **options)
            else:
                result = (
                    inputs[0].refit() if function == "lm" else summary(inputs[0], options["vcov"])
                )
        return quantities(result, self.origin)

    def verdict(self, name: str, label: str, a: float, b: float, noise: float) -> tuple[str, str]:
        # A far tail magnifies the rounding in its statistic.
        far = max(1, -2 * np.log(b)) if name.lower().startswith("p") and b > 0 else 1
        if equal(a, b) or (
            np.isfinite(b) and abs(a - b) <= TOLERANCE * far * abs(b) + noise + 1e-305 * (far > 1)
        ):
            return SAME, ""
        again = np.asarray(self.again().get(name, Quantity(np.nan)).values, dtype=float)
        genuine = label.startswith("places") or any(equal(a, x) for x in np.atleast_1d(again))
        reason = self._reason(name, label, a, b, far) if genuine else None
        return (KNOWN, reason) if reason else (DIFFERENT, "")

    def _reason(self, name: str, label: str, a: float, b: float, far: float) -> str | None:
        if self.origin.function in ("cor_test", "corrtest"):
            r = (
                self.again()["r"].values.get(label, 0)
                if "r" in self.again()
                else self.again()["estimate"].values
            )
            reason = departures.of_correlation(self.origin.options["method"], name, a, b, np.max(r))
            if name == "p":
                self.collapsed = reason or self.collapsed
            return reason or (self.collapsed if name == "p_adjusted" else None)
        if reason := self.model_reason():
            return reason
        bound = max(map(departures.r_rounding, self.origin.inputs))
        if abs(a - b) <= bound * far * (abs(b) + self._scale(name, label)):
            return "The columns are nearly dependent or have large offsets, and R's rounding shows."
        return None

    def _scale(self, name: str, label: str) -> float:
        """The size against which an error in a small value is judged."""
        m = self.origin.inputs[0]
        if name == "Estimate" and label in m.design.names:
            errors = m.with_aliased(m.solution.unit_errors)
            return float(errors[m.design.names.index(label)] * m.solution.residual_norm)
        return (
            1.0
            if name in ("t value", "F", "F value")
            else m.solution.sigma**2
            if "Sq" in name
            else 0.0
        )

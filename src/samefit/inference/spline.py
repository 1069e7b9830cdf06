"""R's default interpolating spline (Forsythe, Malcolm and Moler, 1977)."""

import numpy as np


def spline(x: np.ndarray, y: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Its values at `places`. Each end has the third derivative of the cubic through the outer four points."""
    from scipy.interpolate import make_interp_spline

    if len(x) <= 4:
        return np.asarray(make_interp_spline(x, y, k=len(x) - 1)(places))
    ends = [make_interp_spline(x[end], y[end]) for end in (slice(4), slice(-4, None))]
    conditions = [[(3, cubic(cubic.t[0], nu=3))] for cubic in ends]
    return np.asarray(make_interp_spline(x, y, bc_type=conditions)(places))

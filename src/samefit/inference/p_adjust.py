"""Adjusting p-values for the number of tests."""

import numpy as np

_IN_STATSMODELS = {
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "bonferroni": "bonferroni",
    "BH": "fdr_bh",
    "BY": "fdr_by",
    "fdr": "fdr_bh",
}
ADJUSTMENTS = ["holm", *_IN_STATSMODELS, "none"]


def p_adjust(p: np.ndarray, method: str) -> np.ndarray:
    """R's `p.adjust`, over the values that are not NaN."""
    adjusted = p.copy()
    known = ~np.isnan(p)
    if method == "holm":
        adjusted[known] = _holm(p[known])
    elif method != "none" and known.any():
        from statsmodels.stats.multitest import multipletests

        adjusted[known] = multipletests(p[known], method=_IN_STATSMODELS[method])[1]
    return adjusted


def _holm(p: np.ndarray) -> np.ndarray:
    """statsmodels' version runs the garbage collector, which takes far longer than the tests."""
    order = p.argsort()
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)

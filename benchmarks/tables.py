"""Generated data."""

from functools import partial

import numpy as np
import pandas as pd


def numeric(rows, columns, seed=0, missing=0.0, shared=0.0):
    """Predictors x0, x1, ... and a response y that half of them explain."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((columns, rows))
    if shared:
        x += shared * rng.standard_normal(rows)
    y = rng.standard_normal(rows) + (rng.standard_normal(columns) * (np.arange(columns) % 2)) @ x
    if missing:
        x[rng.random(x.shape) < missing] = np.nan
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(x)} | {"y": y})


def grouped(rows, columns, levels, **options):
    """With a text column g and weights w too."""
    rng, d = np.random.default_rng(1), numeric(rows, columns, **options)
    names = np.array([f"level {j}" for j in range(levels)])
    return d.assign(g=names[rng.integers(0, levels, rows)], w=rng.uniform(0.5, 2, rows))


def of(rows, columns, **options):
    return partial(grouped if "levels" in options else numeric, rows, columns, **options)


def formula(columns):
    return "y ~ " + " + ".join(f"x{j}" for j in range(columns))

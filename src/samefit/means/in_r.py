"""The calls of R's emmeans, and how closely its tables can agree."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..experiments.intrablock import IntrablockModel
from ..models.call_in_r import data_of
from ..models.covariance import Covariance
from ..models.protocols import Model
from ..recipes.recipe import Departure, Quantity, Recipe
from ..recipes.script import Code, Script
from ..rlang.deparse import quote_name, quote_text
from ..rlang.tree import names_in
from .grid import At, Grid, level_names, predictor_columns

Noise = dict[str, np.ndarray | float]

# R's imprecision in a p-value, and in an interval's end as a share of its width. `ptukey` has about
# eight decimals, and `qtukey` and the search for Dunnett's value stop at 1e-4. "mvt" is simulated.
_IMPRECISION = {"tukey": (1e-7, 1e-4), "dunnettx": (1e-7, 1e-4), "mvt": (3e-3, 1e-2)}
_PTUKEY_IS_ROUGH = 1e-4  # with under 10 df, or with thousands
_SMALL_WEIGHTS = (
    "In its errors, R takes a reference value under 1e-7 of the largest for zero. "
    "With options(digits = 22) it agrees."
)
WRONG_FAMILY = (
    "With nested factors, R counts means that are not in the family. Told its size, it agrees."
)


def model_call(
    function: str,
    m: Model,
    covariance: Covariance,
    arguments: Mapping[str, object],
    script: Script,
) -> Recipe:
    """A call of one of emmeans' functions on a model."""
    model = Code(script.name(m))
    matrix = covariance.in_r(m, script)
    predictors = predictor_columns(m)
    constants = [name for name in names_in(m.terms.right) if name not in predictors]
    constants = [name for name in constants if name not in m.frame.table and name != "pi"]
    extra = {"vcov.": matrix and Code(matrix), "params": constants or None}
    call = script.call(f"emmeans::{function}", model, **arguments, **extra)
    small = Departure(_SMALL_WEIGHTS, None, {model: f"{{ options(digits = 22); {model} }}"})
    return Recipe(
        call, departures=[*_dropped_rows(m, script), *_uncentred_covariates(m, script), small]
    )


def _dropped_rows(m: Model, script: Script) -> list[Departure]:
    if m.dropped and isinstance(m, IntrablockModel):
        data = data_of(m, script)
        reason = "With Error(), R's grid counts rows that were not fitted. Without them it agrees."
        return [Departure(reason, None, {data: f"{data}[{script.code(m.frame.positions + 1)}, ]"})]
    if m.dropped and m.settings.na_action == "exclude":
        reason = "With na.exclude, emmeans loses the model's weights. With na.omit it agrees."
        omitting = script.call("update", m, na_action=Code("na.omit"))
        return [Departure(reason, None, {script.name(m): omitting})]
    return []


def _uncentred_covariates(m: Model, script: Script) -> list[Departure]:
    if not isinstance(m, IntrablockModel):
        return []
    columns = predictor_columns(m)
    names = [name for name in columns if (quote_name(name),) in m.terms.terms]
    data = data_of(m, script)
    steps = [
        f"{data}[[{quote_text(name)}]] <- {data}[[{quote_text(name)}]] - {script.code(mean)}"
        for name in names
        if columns[name].kind in ("double", "integer") and (mean := columns[name].data.mean())
    ]
    reason = "With Error(), R's means are right only if covariates are centred. Then it agrees."
    return [Departure(reason, None, {data: f"{{ {'; '.join(steps)}; {data} }}"})] if steps else []


def grid_arguments(grid: Grid, at: At, weighting: str, nesting: bool) -> dict[str, object]:
    """R's arguments for this grid, and for these averages over it."""
    values = {}
    for name in at or {}:
        levels = grid.levels[name]
        values[name] = list(levels if levels.dtype.kind in "iufb" else level_names(levels))
    return {
        "at": values or None,
        "weights": None if weighting == "equal" else weighting,
        "nesting": None if nesting else Code("NULL"),
    }


def quantities_of(
    table: pd.DataFrame, noise: Mapping[str, np.ndarray | float], estimates: str | None = None
) -> dict[str, Quantity]:
    """A quantity for each column of numbers. Rows are named by their place and their text."""
    texts = [name for name in table if table[name].dtype.kind not in "iuf"]
    in_r = {name: f"result[[{quote_text(name)}]]" for name in table}
    if estimates is not None:  # R's heading for these varies with how the response is written.
        in_r[estimates] = f"result[[{table.columns.get_loc(estimates) + 1}]]"
    places = map(str, range(1, len(table) + 1))
    rows = [" ".join(parts) for parts in zip(places, *(level_names(table[own]) for own in texts))]
    r_rows = ", ".join(["seq_len(nrow(result))", *(in_r[name] for name in texts)])
    return {
        name: Quantity(
            pd.Series(table[name].to_numpy(float), rows),
            f"setNames({in_r[name]}, paste({r_rows}))",
            noise.get(name, 0.0),
            is_p_value=name == "p.value",
        )
        for name in table.columns.difference(texts, sort=False)
    }


def adjustment_noise(
    table: pd.DataFrame, estimates: str, ends: Sequence[str], adjust: str
) -> Noise:
    in_p, in_ends = _IMPRECISION.get(adjust, (0.0, 0.0))
    df = table["df"].to_numpy()
    is_rough = (df < 10) | ((df > 5_000) & np.isfinite(df))
    sizes = table[[estimates, "SE"]].abs().to_numpy()
    rounding = 1e-11 * sizes[np.isfinite(sizes)].max(initial=0)
    noise: Noise = {estimates: rounding, "SE": rounding, "t.ratio": 1e-10, "z.ratio": 1e-10}
    # R takes Šidák's p-value as one less a power, which leaves no digits beyond the 15th decimal.
    noise["p.value"] = 1e-15 * len(table) if adjust == "sidak" else in_p
    if adjust in ("tukey", "dunnettx"):
        noise["p.value"] = np.where(is_rough, _PTUKEY_IS_ROUGH, in_p)
    for end in ends:
        reach = np.nan_to_num(np.abs(table[end] - table[estimates]).to_numpy(), posinf=0)
        noise[end] = rounding + 2 * in_ends * reach
    return noise

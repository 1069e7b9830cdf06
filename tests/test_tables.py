"""The same model from every kind of table and column."""

import datetime
import decimal

import numpy as np
import pandas as pd
import patsy
import polars as pl
import pyarrow as pa
import pytest
from oracle import assert_same

import samefit as sf

CARS = sf.dataset("mtcars").reset_index(drop=True)
GAP = CARS.index % 7 == 3
D = CARS.assign(
    x=CARS.wt.mask(GAP),
    g=pd.Series(["b", "B", "a", None] * 8, dtype=object),
    flag=(CARS.am == 1).astype(object).mask(CARS.index == 5, None),
    hp=CARS.hp.astype(int) // 3,
)
FORMULA = "mpg ~ x + g + flag + hp + I(hp^2) + I(hp * hp * hp) + factor(gear)"


def typed(column, dtype):
    return lambda: D.astype({column: dtype})


TABLES = {
    "polars": lambda: pl.from_pandas(D),
    "polars Int128": lambda: pl.from_pandas(D).cast({"hp": pl.Int128}),
    "polars NaN": lambda: pl.from_pandas(D, nan_to_null=False),
    "polars categorical": lambda: pl.from_pandas(D).cast({"g": pl.Categorical}),
    "polars enum": lambda: pl.from_pandas(D).cast({"g": pl.Enum(["a", "b", "B", "unused"])}),
    "polars chunks": lambda: pl.concat(
        [pl.from_pandas(D)[:9], pl.from_pandas(D)[9:]], rechunk=False
    ),
    "arrow": lambda: pa.Table.from_pandas(D),
    "arrow dictionary": lambda: pa.table(
        {**pa.Table.from_pandas(D).to_pydict(), "g": pa.array(D.g).dictionary_encode()}
    ),
    "lists": lambda: D.to_dict("list"),
    "arrays": lambda: {name: column.to_numpy() for name, column in D.items()},
    "nullable": D.convert_dtypes,
    "arrow-backed": lambda: D.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: D.astype(object),
    "repeated labels": lambda: D.set_axis([0] * 32),
    "two-level index": lambda: D.set_index([CARS.cyl, CARS.am]),
    "decimal": lambda: D.assign(hp=[decimal.Decimal(int(x)) for x in D.hp]),
    "categorical": typed("g", pd.CategoricalDtype(["a", "b", "B"])),
    "string": typed("g", "string"),
    "boolean": typed("flag", "boolean"),
    "sparse": typed("x", "Sparse[float]"),
} | {
    dtype: typed("hp", dtype)
    for dtype in ["int8", "uint8", "int16", "int32", "uint64", "Int8", "float16", "float32", ">f8"]
}


@pytest.mark.parametrize("kind", TABLES)
def test_same_as_r(r, kind):
    table = TABLES[kind]()
    m = sf.fit(FORMULA, table)
    theirs = r(f"m <- lm({FORMULA}, d); list(coef(summary(m)), unname(predict(m, d)))", d=D)
    assert_same([sf.summary(m).coefficients, sf.predict(m, table)], theirs)


DAYS = [datetime.date(2020, 1, 1) + datetime.timedelta(int(k)) for k in CARS.hp]
STAMPS = pd.Series(pd.to_datetime(DAYS))


@pytest.mark.parametrize(
    ("table", "per_day"),
    [
        (pd.DataFrame({"t": DAYS}), 1),
        (pl.DataFrame({"t": DAYS}), 1),
        (pa.table({"t": DAYS}), 1),
        (pa.table({"t": pa.array(DAYS, pa.date64())}), 1),
        (pd.DataFrame({"t": pd.array(DAYS, "date32[pyarrow]")}), 1),
        (pd.DataFrame({"t": STAMPS.astype("datetime64[ns]")}), 86400),
        (pd.DataFrame({"t": STAMPS.astype("datetime64[s]")}), 86400),
        (pd.DataFrame({"t": STAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")}), 86400),
        (pl.DataFrame({"t": STAMPS}), 86400),
    ],
)
def test_dates_are_days_and_times_seconds(table, per_day):
    m = sf.fit("y ~ t", table, env={"y": CARS.mpg.to_numpy()})
    expected = sf.fit(f"mpg ~ I((hp + 18262) * {per_day})", CARS)
    assert_same(m.coefficients.to_numpy(), expected.coefficients.to_numpy(), rtol=1e-12)


@pytest.mark.parametrize(
    "column", [pd.cut(CARS.hp, [0, 90, 150, 400], ordered=True), STAMPS.dt.to_period("Q")]
)
def test_intervals_and_periods_are_factors_in_their_own_order(column):
    m = sf.fit("mpg ~ 0 + c", CARS.assign(c=column))
    means = CARS.mpg.groupby(column, observed=True).mean()
    assert_same(m.coefficients, means.set_axis([f"c{level}" for level in means.index]))


def test_an_index_as_subset_is_labels_and_a_series_as_newdata_a_row():
    m = sf.fit("mpg ~ wt", CARS, subset=CARS.index[CARS.hp > 100])
    assert_same(m.coefficients, sf.fit("mpg ~ wt", CARS[CARS.hp > 100]).coefficients)
    assert_same(sf.predict(m, CARS.iloc[3]), m.fitted_values[[3]])
    assert_same(sf.predict(m, CARS.wt), sf.predict(m, CARS))


def test_a_missing_column_name_is_spelt_as_pandas_spells_it():
    data = pd.DataFrame([[1, 2], [2, 3], [4, 9]], columns=["y", np.nan])
    assert list(sf.coef(sf.fit("y ~ .", data)).index) == ["(Intercept)", "nan"]


def test_ordered_categorical(r):
    d = CARS.assign(o=pd.Categorical(CARS.cyl.astype(int), [8, 4, 6], ordered=True))
    assert_same(sf.fit("mpg ~ o", d).coefficients, r("coef(lm(mpg ~ o, d))", d=d))


@pytest.mark.parametrize(
    ("contrast", "code"),
    [
        ([1, -1, 0], "c(1, -1, 0)"),
        (patsy.Sum(), "'contr.sum'"),
        (patsy.Helmert, "'contr.helmert'"),
        ([[1, 0], [2, 1], [0, 5]], "matrix(c(1, 2, 0, 0, 1, 5), 3)"),
        (pd.DataFrame({"up": [-1, 0, 1]}), "cbind(up = -1:1)"),
    ],
)
def test_custom_contrasts(r, contrast, code):
    m = sf.fit("breaks ~ tension", sf.dataset("warpbreaks"), contrasts={"tension": contrast})
    assert_same(
        m.coefficients,
        r(f"coef(lm(breaks ~ tension, warpbreaks, contrasts = list(tension = {code})))"),
    )


@pytest.mark.parametrize("as_dict", [False, True])
def test_neither_the_model_nor_the_data_changes_the_other(as_dict):
    frame, weights = D.copy(), np.arange(1.0, 33)
    data = {name: column.to_numpy(copy=True) for name, column in D.items()} if as_dict else frame
    m = sf.fit("mpg ~ wt + scale(hp) + g", data, weights=weights)
    expected = sf.fit("mpg ~ wt + scale(hp) + g", D, weights=weights.copy())
    sf.influence_measures(m), sf.drop1(m), sf.corrtest(frame[["mpg", "x"]])
    pd.testing.assert_frame_equal(frame, D)
    frame.loc[0, ["mpg", "wt", "qsec"]] = weights[0] = 99.0
    if as_dict:
        data["wt"][0] = 99
    for values in (
        m.coefficients,
        m.residuals,
        sf.model_matrix(m),
        sf.summary(m).coefficients,
        m.statsmodels.params,
    ):
        values.iloc[0] = 0
        values.index.name = "changed"
    assert str(sf.summary(m)) == str(sf.summary(expected))
    assert m.coefficients.index.name is m.residuals.index.name is None
    assert_same(sf.update(m, "~ . + qsec").residuals, sf.update(expected, "~ . + qsec").residuals)


@pytest.mark.parametrize("dtype", ["float64", "Float64", "double[pyarrow]"])
def test_a_long_frame_changed_in_place(dtype):
    def long():
        return pd.concat([D] * 100, ignore_index=True).astype({"wt": dtype, "g": "category"})

    frame = long()
    m = sf.fit("mpg ~ wt + g", frame)
    frame.loc[0, ["mpg", "wt", "g"]] = 99.0, 99.0, "a"
    frame.iat[1, 0] = 0.0
    frame["wt"] *= 2
    assert_same(m.residuals, sf.fit("mpg ~ wt + g", long()).residuals, floor=1e-12)


def test_a_polars_frame_changed_in_place():
    table = pl.from_pandas(CARS)
    m = sf.fit("mpg ~ wt", table)
    table[0, "wt"] = 99.0
    assert_same(m.residuals, sf.fit("mpg ~ wt", CARS).residuals)

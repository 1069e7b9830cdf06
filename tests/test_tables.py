"""The same model from every kind of table and column."""

import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import patsy
import polars as pl
import pyarrow as pa
import pytest
from oracle import assert_same

import samefit as sf
from samefit.data import source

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


def through_pandas(reach):
    def share(columns):
        frame = pd.DataFrame(columns)
        return frame, {name: reach(frame[name]) for name in columns}

    return share


def writable(series):
    values = series.values
    values.flags.writeable = True
    return values


def by_rows(columns):
    matrix = np.column_stack(list(columns.values()))
    return pd.DataFrame(matrix, columns=list(columns), copy=False), dict(zip(columns, matrix.T))


SHARERS = {
    "polars": lambda c: (pl.DataFrame(c), c),
    "arrow": lambda c: (pa.table(c), c),
    "copy=False": lambda c: (pd.DataFrame(c, copy=False), c),
    "a matrix": by_rows,
    "arrow-backed": lambda c: (pa.table(c).to_pandas(types_mapper=pd.ArrowDtype), c),
    "polars Series": lambda c: ({name: pl.Series(v) for name, v in c.items()}, c),
    ".array": through_pandas(lambda series: np.asarray(series.array)),
    ".values": through_pandas(writable),
    "Series": lambda c: ({name: pd.Series(v, copy=False) for name, v in c.items()}, c),
}
CHANGES = {
    "one cell": lambda x: np.put(x, -7, np.nextafter(x[-7], 9) + 1e-9),
    "two signs": lambda x: np.put(x, [-3, -4], -x[[-3, -4]]),
    "a swap": lambda x: np.put(x, [-3, -4], x[[-4, -3]]),
}


def shared(kind, rows):
    columns = dict(zip("yxz", np.random.default_rng(0).normal(size=(3, rows))))
    columns["x"][5] = np.nan
    return SHARERS[kind](columns)


def unchanged_or_refused(call, before, rows):
    try:
        assert np.array_equal(call(), before)
    except sf.SamefitError as error:
        assert rows > 1000
        assert "data has changed" in str(error)


@pytest.mark.parametrize("rows", [50, 100_000])
@pytest.mark.parametrize("kind", SHARERS)
@pytest.mark.parametrize("change", CHANGES)
def test_writing_to_shared_memory_never_changes_a_result(kind, rows, change):
    data, memory = shared(kind, rows)
    m = sf.fit("y ~ x", data)
    calls = [
        lambda: sf.residuals(m),
        lambda: sf.hatvalues(m),
        lambda: sf.vcov(m, "HC3"),
        lambda: sf.update(m, "~ . - 1").coefficients,
        lambda: pickle.loads(pickle.dumps(m)).residuals,
    ]
    before = [call() for call in calls]
    CHANGES[change](memory["x"])
    for call, answer in zip(calls, before):
        unchanged_or_refused(call, answer, rows)


@pytest.mark.parametrize("rows", [50, 100_000])
@pytest.mark.parametrize("kind", SHARERS)
def test_rescaling_a_column_that_the_fit_did_not_read(kind, rows):
    data, memory = shared(kind, rows)
    m, before = sf.fit("y ~ x", data), sf.fit("y ~ x + z", data).coefficients
    memory["z"] *= 10
    unchanged_or_refused(lambda: sf.update(m, "~ . + z").coefficients, before, rows)


def test_fits_share_nothing_that_can_be_changed():
    for formula in ("mpg ~ wt", "mpg ~ wt + factor(cyl)"):
        m = sf.fit(formula, CARS)
        before = m.coefficients
        m.design.names[1] = "z"
        m.terms.variables.clear()
        if (contrast := m.design.terms[-1][0].matrix) is not None:
            contrast[:] = 7
        pd.testing.assert_series_equal(sf.fit(formula, CARS).coefficients, before)


IDS = [None, *(1234567890123456789 + 100 * (i % 6) for i in range(31))]


@pytest.mark.parametrize(
    "column",
    [
        pd.array(IDS, "Int64"),
        pd.array(IDS, "UInt64"),
        pd.array(IDS, "int64[pyarrow]"),
        np.array(IDS, dtype=object),
        IDS,
        pl.Series(IDS),
        pl.Series(IDS, dtype=pl.Int128),
        pa.array(IDS),
        pa.array(IDS).dictionary_encode(),
    ],
    ids=range(9),
)
def test_long_ids_beside_a_missing_one_stay_apart(column):
    data = {"y": CARS.mpg, "x": CARS.wt, "id": column, "k": [None, *(i % 6 for i in range(31))]}
    m = sf.fit("y ~ 0 + factor(id)", data)
    assert list(m.coefficients.index) == [f"factor(id){i}" for i in IDS[1:7]]
    assert_same(sf.predict(m, {"id": IDS[1:7]}).to_numpy(), m.coefficients.to_numpy())
    m = sf.fit("y ~ x", data, subset="!is.na(id)")
    assert_same(sf.vcov(m, cluster="id"), sf.vcov(m, cluster="k"))


@pytest.mark.parametrize(
    "wrap", [list, pd.Series, pd.Categorical, pl.Series, lambda g: pa.array(g).dictionary_encode()]
)
def test_an_accent_written_two_ways_is_one_level(wrap):
    m = sf.fit("y ~ 0 + g", {"y": [1, 3, 5, 9], "g": wrap(["caf\xe9", "cafe\u0301", "b", "b"])})
    assert m.coefficients.to_dict() == pytest.approx({"gb": 7, "gcaf\xe9": 2})
    assert_same(sf.predict(m, {"g": ["cafe\u0301"]}), 2.0)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_dictionary_of_string_views(ordered):
    def table(kind):
        levels = pa.array(["b", "a", "c"], kind)
        g = pa.DictionaryArray.from_arrays(pa.array([0, 1, 2, None] * 8), levels, ordered=ordered)
        return pa.table({"y": CARS.mpg, "g": g})

    views, plain = (sf.fit("y ~ g", table(kind)) for kind in (pa.string_view(), pa.string()))
    assert_same(views.coefficients, plain.coefficients)


def test_negative_row_numbers_need_labels_that_cannot_be_mistaken_for_them():
    expected = sf.fit("mpg ~ wt", CARS.drop(2)).coefficients
    for data in (CARS.set_axis(CARS.index + 1), sf.dataset("mtcars")):
        assert_same(sf.fit("mpg ~ wt", data, subset="-3").coefficients, expected)
    for data in (CARS, CARS.set_axis(CARS.index + 1)[::-1], pl.from_pandas(CARS)):
        with pytest.raises(sf.SamefitError, match=r"drop=.*d.index \+= 1"):
            sf.fit("mpg ~ wt", data, subset="-3")


def test_dropped_labels_add_up_and_must_be_known():
    data = CARS.sort_values("wt")
    m = sf.update(sf.update(sf.fit("mpg ~ wt", data, subset="hp > 60"), drop=[3, 7]), drop=0)
    expected = sf.fit("mpg ~ wt", data.drop([3, 7, 0]), subset="hp > 60")
    pd.testing.assert_series_equal(m.residuals, expected.residuals)
    assert "missingness" not in str(sf.summary(m))
    assert sf.nobs(sf.update(m, drop=None, subset=None)) == 32
    for labels, message in [
        ([32], "not in the data: 32"),
        (["3"], "'3'"),
        (data.am == 1, "subset="),
    ]:
        with pytest.raises(sf.SamefitError, match=message):
            sf.update(m, drop=labels)
    nested = sf.fit("mpg ~ wt", CARS.set_index(["gear", "carb"]))
    assert sf.nobs(sf.update(nested, drop=(4, 4))) == 28


def test_a_call_reads_a_long_table_for_changes_only_once(monkeypatch):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60_000, 2)), columns=["x", "y"])
    scanned = []
    scan = source._scan
    monkeypatch.setattr(source, "_scan", lambda arrays: scanned.extend(arrays) or scan(arrays))
    m = sf.fit("y ~ x", data)
    assert len(scanned) == 2
    sf.augment(m)
    assert len(scanned) == 4

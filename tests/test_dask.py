"""Dask frames give the in-memory answer."""

import itertools
import os
import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from oracle import assert_same

import samefit as sf


def table(n=3000):
    rng = np.random.default_rng(0)
    d = pd.DataFrame(
        {"x": np.sort(rng.normal(50, 9, n)), "z": rng.normal(size=n), "u": rng.uniform(1, 2, n)}
    )
    d["g"] = np.sort(rng.choice(["b", "B", "a", "é", "10"], n))  # so each partition lacks levels
    d["k"], d["w"] = np.arange(n)[::-1] // 250, rng.integers(0, 4, n)
    d["o"] = pd.Categorical(
        rng.choice(["low", "high", "mid"], n), ["low", "mid", "high", "none"], ordered=True
    )
    d["y"] = d.x / 10 + d.z * (d.g == "a") + rng.normal(size=n)
    d.loc[::17, "z"], d.loc[5::301, "g"], d.loc[2000:2999, "u"] = np.nan, None, np.nan
    return d


D = table()


def partitioned(d=D):
    edges = [0, 0, 1, 700, 700, *range(1000, 3001, 250)]
    return dd.from_map(lambda span: d[slice(*span)], list(itertools.pairwise(edges)), meta=d[:0])


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def same(ours, expected):
    assert_same(ours, expected, rtol=1e-9, floor=1e-12)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z * g", {}),
        ("y ~ x + I(2 * x) + factor(k) + o", {"weights": "w", "subset": "g != 'B'", "offset": "z"}),
        ("scale(y) ~ poly(x, 3) + I(scale(z)^2) + I(x - mean(x)):o + log(u)", {}),
        ("y ~ 0 + cut(x, 4) + relevel(factor(g), 'b') + I(z > 0) + offset(x / 10)", {}),
        (
            "y ~ ns(x, knots = c(45, 55)) + interaction(o, k > 5) + as.numeric(factor(g)) + I(z / sd(x))",
            {},
        ),
        ("I(x + 1e-9 * y) ~ x + C(factor(g), sum) + I(k %in% c(1, 2))", {"na_action": "exclude"}),
        ("y ~ poly(x, 3)[, -1] + factor(g, rev(levels(g))) + c(2, 7, 1, 0)[w + 1]", {}),
        ("y ~ .", {"contrasts": {"g": "contr.helmert"}}),
    ],
)
def test_a_cluster_gives_the_in_memory_fit(client, formula, options):
    expected = sf.fit(formula, D, **options)
    with client.as_current(), dask.config.set(scheduler=client):
        m = sf.fit(formula, partitioned(), **options)
        same(m.coefficients, expected.coefficients)
        same(
            [sf.sigma(m), sf.aic(m), sf.multiple_r(m), sf.coef_sd(m)],
            [sf.sigma(expected), sf.aic(expected), sf.multiple_r(expected), sf.coef_sd(expected)],
        )
        same(sf.confint(m), sf.confint(expected))
        same(sf.fitted(m).compute(), sf.fitted(expected))
    assert (
        str(sf.summary(m)).partition("Coefficients:")[2]
        == str(sf.summary(expected)).partition("Coefficients:")[2]
    )
    assert "Residuals:" not in str(sf.summary(m))


@pytest.mark.parametrize(
    "call",
    [
        lambda m, d: sf.anova(m).table,
        lambda m, d: sf.anova(m, type=2).table,
        lambda m, d: sf.anova(m, type=3).table,
        lambda m, d: sf.anova(sf.update(m, "~ . - o"), m).table,
        lambda m, d: sf.vif(m),
        lambda m, d: sf.drop1(m, test="F").table,
        lambda m, d: sf.add1(m, "~ . + factor(k) + x:o").table,
        lambda m, d: sf.step(m, "~ .^2 + k", trace=False).coefficients,
        lambda m, d: sf.regsubsets("y ~ x + z + g + k", d, 4).table,
        lambda m, d: sf.linear_hypothesis(m, "x = z").table,
        lambda m, d: sf.glance(m),
        lambda m, d: sf.predict(m, D[:9], "confidence"),
        lambda m, d: sf.cor(d[["x", "y", "z", "u"]]),
        lambda m, d: sf.cov(d[["x", "y", "z", "u"]], use="complete"),
        lambda m, d: sf.corrtest(d[["x", "y", "z", "u"]]).table,
    ],
)
def test_functions(call):
    same(*(call(sf.fit("y ~ x + z * g + o", d, weights="w + 1"), d) for d in (partitioned(), D)))


def test_values_by_row_are_lazy():
    reads = []
    lazy = partitioned().map_partitions(lambda part: reads.append(1) or part, meta=D[:0])
    m, expected = (sf.fit("y ~ scale(x) + z + g", d) for d in (lazy, D))
    reads.clear()
    results = [sf.residuals(m), sf.predict(m, interval="conf"), sf.predict(expected, lazy, "pred")]
    assert not reads
    same(results[0].compute(), expected.residuals)
    same(results[1].compute(), sf.predict(expected, interval="conf"))
    same(results[2].compute(), sf.predict(expected, D, "pred"))


@pytest.mark.parametrize(
    "call",
    [
        *[
            sf.hatvalues,
            sf.influence_measures,
            sf.bptest,
            sf.dwtest,
            sf.resettest,
            sf.model_matrix,
        ],
        *[sf.cross_validate, sf.augment, sf.plot, sf.plot_fit, sf.verify, sf.outlier_test],
        lambda m: sf.summary(m, "HC3"),
        lambda m: m.statsmodels.resid,
        lambda m: sf.tukey_hsd(sf.update(m, "~ g")),
        lambda m: sf.fit("y ~ reorder(g, x)", partitioned()),
        lambda m: sf.fit("y ~ ns(x, 3)", partitioned()),
        lambda m: sf.fit("y ~ I(x > median(x))", partitioned()),
        lambda m: sf.cor(partitioned()[["x", "y"]], method="spearman"),
        lambda m: sf.cor(partitioned().x, partitioned().y),
        lambda m: sf.cor_test(partitioned().x, partitioned().y),
        lambda m: sf.cor_test("~ x + y", partitioned()),
        lambda m: sf.pairs(partitioned()),
        lambda m: sf.fit("y ~ x", D, weights=partitioned().w),
    ],
)
def test_what_needs_the_rows_says_so(call):
    with pytest.raises(sf.SamefitError, match="in memory"):
        call(sf.fit("y ~ x + g", partitioned()))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ xx", {}, "Did you mean 'x'"),
        ("y ~ log(w)", {}, r"log\(w\) is infinite"),
        ("y ~ x", {"subset": "1:10"}, "condition"),
        ("y ~ x", {"subset": "-1"}, "condition"),
        ("y ~ cumsum(x)", {}, "all the rows at once"),
        ("y ~ dplyr::lag(x)", {}, "all the rows at once"),
        ("y ~ I(x - x[1])", {}, "all the rows at once"),
        ("y ~ x + I(1:3)", {}, "3 values"),
        ("y ~ x", {"subset": "x < 0"}, "No rows are left"),
        ("y ~ x + g", {"subset": "x < 0"}, "No rows are left"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.fit(formula, partitioned(), **options)


def test_nothing_depends_on_where_the_partitions_end():
    with pytest.raises(sf.SamefitError, match="one partition"):
        sf.fit("y ~ I(x + 1:20)", dd.from_pandas(D[:60], 3))


@pytest.mark.parametrize("objects", [D.x.astype(object), pd.to_datetime(D.k, unit="D").dt.date])
def test_objects_that_dask_made_text_are_no_factor(objects):
    with pytest.raises(sf.SamefitError, match="Dask turns"):
        sf.fit("y ~ v", dd.from_pandas(D.assign(v=objects), 3))


def test_parquet_reads_only_the_columns_used(tmp_path, monkeypatch):
    from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine

    dd.from_pandas(D, 4).to_parquet(tmp_path, write_index=False)
    asked, read = set(), ArrowDatasetEngine.read_partition.__func__

    def spy(cls, fs, pieces, columns, *arguments, **options):
        asked.update(columns)
        return read(cls, fs, pieces, columns, *arguments, **options)

    monkeypatch.setattr(ArrowDatasetEngine, "read_partition", classmethod(spy))
    m = pickle.loads(pickle.dumps(sf.fit("y ~ g + o", dd.read_parquet(tmp_path), weights="w")))
    assert asked == {"y", "g", "o", "w"}
    same(m.coefficients, sf.fit("y ~ g + o", D, weights="w").coefficients)


def test_a_worker_lost_mid_fit(client, tmp_path):
    marker = tmp_path / "lost"

    def fatal_once(part):
        if 2000 in part.index and not marker.exists():
            marker.touch()
            os._exit(1)
        return part

    with dask.config.set(scheduler=client):
        m = sf.fit("y ~ x * z", partitioned().map_partitions(fatal_once, meta=D[:0]))
    assert marker.exists()
    same(sf.summary(m).coefficients, sf.summary(sf.fit("y ~ x * z", D)).coefficients)


@pytest.mark.parametrize(
    "values", [[1, 2, 10], [0.5, 2.0], [True, False], pd.date_range("2020", periods=3).date]
)
def test_objects_that_dask_made_text_are_not_taken_for_a_factor(values):
    d = pd.DataFrame({"y": D.y[:30], "v": pd.Series(list(values) * 15, dtype=object)[:30]})
    with pytest.raises(sf.SamefitError, match="Dask turns columns of objects into text"):
        sf.fit("y ~ v", dd.from_pandas(d, npartitions=3))
    with dask.config.set({"dataframe.convert-string": False}):
        m = sf.fit("y ~ v", dd.from_pandas(d, npartitions=3))
    same(m.coefficients, sf.fit("y ~ v", d).coefficients)


def test_long_ids_and_odd_cells_across_partitions():
    ids = pd.array([None, 7, *(1234567890123456789 + i % 3 for i in range(28))], "Int64")
    d = pd.DataFrame({"y": D.y[:30], "id": ids, "year": ["2001", "2002"] * 14 + ["2001", "MI"]})
    frame = dd.from_pandas(d, npartitions=15)
    same(sf.fit("y ~ factor(id)", frame).coefficients, sf.fit("y ~ factor(id)", d).coefficients)
    with pytest.raises(sf.SamefitError, match="'MI'"):
        sf.fit("y ~ year", frame)

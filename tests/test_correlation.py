import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import assert_same
from recipes import check_result
from scipy import stats

import samefit as sf
from samefit.correlation import spearman_tail

METHODS = ["pearson", "spearman", "kendall"]
pytestmark = pytest.mark.filterwarnings("ignore:There are ties")


def sample(n, columns=2, ties=False, gaps=0.0, strength=0.5):
    rng = np.random.default_rng(n)
    values = rng.normal(size=(n, columns)) + strength * rng.normal(size=(n, 1)) * rng.choice(
        [-1, 1], columns
    )
    values = values.round(0 if ties else 6) + 0.0
    return pd.DataFrame(
        np.where(rng.random(values.shape) < gaps, np.nan, values), columns=list("xyzuvw")[:columns]
    )


def same_test(ours, theirs):
    figures = [
        ours.statistic,
        *ours.parameters.values(),
        ours.p_value,
        ours.estimate,
        *(ours.conf_int or ()),
    ]
    for a, b in zip(figures, theirs[0], strict=True):
        assert_same(a, b)
    assert_same(str(ours), theirs[1])


FIGURES = (
    "list(unname(with(t, c(statistic, t$parameter, p.value, estimate, t$conf.int))), shown(t))"
)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("alternative", ["two", "less", "greater"])
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("n", [3, 4, 9, 10, 30, 49, 50, 200, 1290, 1291])
def test_cor_test(r, method, alternative, ties, n):
    d = sample(n, ties=ties and n > 4, strength=min(0.5, 3 / math.sqrt(n)))
    code = f"t <- cor.test(~ x + y, d, alternative = '{alternative}', method = '{method}', conf.level = 0.9); {FIGURES}"
    same_test(sf.cor_test(d.x, d.y, alternative, method, conf_level=0.9), r(code, d=d))


@pytest.mark.parametrize("method", ["spearman", "kendall"])
@pytest.mark.parametrize(("exact", "continuity"), list(itertools.product([True, False], repeat=2)))
@pytest.mark.parametrize("ties", [False, True])
def test_exact_and_continuity(r, method, exact, continuity, ties):
    d = sample(70, ties=ties, gaps=0.05)
    options = f"method = '{method}', exact = {exact:d} > 0, continuity = {continuity:d} > 0"
    ours = sf.cor_test("~ x + I(-y)", d, method=method, exact=exact, continuity=continuity)
    same_test(ours, r(f"t <- cor.test(~ x + I(-y), d, {options}); {FIGURES}", d=d))


@pytest.mark.parametrize("function", ["cor", "cov"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("use", ["everything", "complete.obs", "na.or.complete", "pairwise"])
def test_matrices(r, function, method, use):
    d = sample(40, 5, ties=True, gaps=0.1).fillna({"x": 0.5, "z": -3.0})
    call, options = getattr(sf, function), f"use = '{use}', method = '{method}'"
    if (function, use) == ("cov", "pairwise") and method != "pearson":  # R refuses; each pair alone
        expected = r(
            f"sapply(d, function(a) sapply(d, cov, a, use = 'complete', method = '{method}'))", d=d
        )
        assert_same(call(d, use=use, method=method), expected)
        return
    assert_same(call(d, use=use, method=method), r(f"{function}(d, {options})", d=d))
    assert_same(
        call(d.iloc[:, :2], d.iloc[:, 2:], use, method),
        r(f"{function}(d[1:2], d[3:5], {options})", d=d),
    )
    assert_same(call(d.x, d.y, use, method), r(f"{function}(d$x, d$y, {options})", d=d))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("use", ["everything", "pairwise"])
def test_constant_column(r, method, use):
    d = sample(12, 3).assign(y=0.1)
    with pytest.warns(sf.SamefitWarning, match="'y'"):
        assert_same(
            sf.cor(d, use=use, method=method), r(f"cor(d, use = '{use}', method = '{method}')", d=d)
        )
    with pytest.warns(sf.SamefitWarning, match="constant"):
        ours = sf.cor_test(d.x, d.y, method=method)
    assert_same(str(ours), r(f"shown(cor.test(~ x + y, d, method = '{method}'))", d=d))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("n", "ties", "gaps"), [(12, False, 0.1), (55, False, 0.05), (300, True, 0.1), (1500, True, 0)]
)
def test_each_cell_of_corrtest_is_cor_test(method, n, ties, gaps):
    d = sample(n, 5, ties, gaps)
    result = sf.corrtest(d, method)
    assert len(result.table) == 10
    for x, y, *cell in result.table.itertuples(index=False):
        test = sf.cor_test(d[x], d[y], method=method)
        expected = [
            test.estimate,
            test.statistic,
            test.p_value,
            test.p_value,
            len(d[[x, y]].dropna()),
        ]
        np.testing.assert_allclose(cell, expected, rtol=1e-10)
        assert result.p.loc[y, x] == result.p.loc[x, y] == cell[2]


def test_a_pair_with_too_few_shared_rows_has_no_test():
    result = sf.corrtest(
        {"x": [1, 2, 4, None, None], "y": [None, None, 1, 5, 2], "z": [1, 3, 2, 5, 4]}
    )
    assert result.table.n.tolist() == [1, 3, 3]
    assert result.table.p.isna().tolist() == [True, False, False]


@pytest.mark.parametrize(
    "adjust", ["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]
)
def test_adjustment(r, adjust):
    d = sample(40, 6, gaps=0.1)
    code = f"p.adjust(combn(d, 2, function(v) cor.test(v[[1]], v[[2]])$p.value), '{adjust}')"
    assert_same(sf.corrtest(d, adjust=adjust).table.p_adjusted, r(code, d=d))


def test_corrtest_prints_t_below_and_p_above(r):
    theirs = r("""d <- mtcars[c("mpg", "qsec", "drat")]; cell <- function(i, j) {
        t <- cor.test(d[[i]], d[[j]]); if (i > j) t$statistic else if (i < j) t$p.value else 0 }
        shown(matrix(round(outer(1:3, 1:3, Vectorize(cell)), 4), 3, dimnames = list(names(d), names(d))))""")
    ours = sf.corrtest(sf.dataset("mtcars")[["mpg", "qsec", "drat"]])
    assert str(ours) == f"corr test: \n{theirs}\nlower is t value, upper is p value "


@pytest.mark.parametrize("function", ["pcor", "spcor"])
@pytest.mark.parametrize("method", METHODS)
def test_partial(r, function, method):
    ours = getattr(sf, function)(sf.dataset("swiss"), method)
    theirs = r(
        f"x <- ppcor::{function}(swiss, '{method}'); list(x$estimate, x$statistic, x$p.value, shown(x))"
    )
    assert_same([ours.r, ours.statistic, ours.p, str(ours)], theirs)


@pytest.mark.parametrize("method", METHODS)
def test_partial_correlation_of_x_with_minus_x_names_them(method):
    with pytest.raises(sf.SamefitError, match="'minus' is a linear function of 'x',"):
        sf.pcor(sample(20, 3).assign(minus=lambda d: -d.x), method)


def test_far_tails_are_true():
    assert_same(sf.cor_test(range(20), range(20), method="kendall").p_value, 2 / math.factorial(20))
    assert_same(
        sf.cor_test(range(10), range(10), method="spearman").p_value, 2 / math.factorial(10)
    )
    swapped = [1, 0, *range(2, 40)]
    assert_same(sf.cor_test(range(40), swapped, "g", "spearman").p_value, 40 / math.factorial(40))
    assert_same(
        sf.cor_test(range(40), swapped[::-1], "l", "spearman").p_value, 40 / math.factorial(40)
    )


def test_counted_spearman_tail_against_every_permutation():
    s = np.square(np.array(list(itertools.permutations(range(8)))) - np.arange(8)).sum(axis=1)
    values = np.arange(0.0, s.max() + 1, 2)
    assert_same(spearman_tail.lower_tail(values, 8), np.array([(s <= v).mean() for v in values]))


@pytest.mark.parametrize(("n", "within"), [(16, 0.05), (30, 0.06), (50, 0.25)])
def test_saddle_point_tail_is_close_where_it_takes_over(n, within):
    s = np.array([spearman_tail.counted_up_to(n) // 2 * 2.0])
    assert_same(spearman_tail.approximate_tail(s, n), spearman_tail.true_tail(s, n), rtol=within)


def test_spearman_never_collapses_to_zero():
    for n in (11, 25, 45, 100):
        assert spearman_tail.lower_tail(np.arange(0.0, (n**3 - n) / 6, 2), n).min() > 0


@pytest.mark.parametrize("n", [257, 5000, 70_001])
def test_long_columns_against_scipy(n):
    d = (sample(n, strength=0.1) * 20).round()
    for method, peer in zip(METHODS, (stats.pearsonr, stats.spearmanr, stats.kendalltau)):
        ours, theirs = sf.cor_test(d.x, d.y, method=method, exact=False), peer(d.x, d.y)
        np.testing.assert_allclose([ours.estimate, ours.p_value], theirs, rtol=1e-9)


@pytest.mark.parametrize("n", [160, 2048, 2049, 70_001])
@pytest.mark.parametrize("decimals", [(9, 9), (9, 1), (3, 3), (0, 1)])
def test_kendall_on_every_path(n, decimals):
    d = sample(n, 3).round(dict(zip("xy", decimals)))
    theirs = stats.kendalltau(d.x, d.y, method="asymptotic")
    ours = sf.cor_test(d.x, d.y, method="kendall")
    np.testing.assert_allclose([ours.estimate, ours.p_value], theirs, rtol=1e-9)
    assert_same(sf.cor(d, method="kendall").iloc[0, 1], theirs.statistic, rtol=1e-12)


@pytest.mark.parametrize("width", [3, 20])
def test_covariance_of_many_blocks(width):
    values = np.random.default_rng(0).normal(size=(9001, width)).cumsum(axis=0) + 1e6
    assert_same(sf.cov(values).to_numpy(), np.cov(values.T), rtol=1e-10)


def test_ranks_of_values_that_differ_in_the_last_bits():
    rng = np.random.default_rng(0)
    steps, y = rng.integers(0, 900, 3000), rng.normal(size=3000)
    x = np.where(steps == 0, -np.inf, -1 + steps * 2.0**-53)
    assert_same(sf.cor(x, y, method="spearman"), stats.spearmanr(steps, y).statistic, rtol=1e-12)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(("scale", "shift"), [(1e200, 0), (1e-200, 0), (1, 2.0**40)])
def test_scale_and_offset_change_nothing(gaps, scale, shift):
    d = sample(50, 3, ties=True, gaps=gaps)
    assert_same(sf.corrtest(d * scale + shift).r, sf.corrtest(d).r, rtol=1e-12)
    assert_same(
        sf.cor_test(d.x * scale + shift, d.y).estimate, sf.cor_test(d.x, d.y).estimate, rtol=1e-12
    )


def test_a_pair_far_from_its_columns_mean():
    d = sample(40)
    d.loc[:19, "x"], d.loc[:19, "y"] = 1e12, np.nan
    assert_same(sf.corrtest(d).r.iloc[0, 1], np.corrcoef(d[20:].T)[0, 1], rtol=1e-12)


def test_other_tables():
    d = sample(30, 3, gaps=0.1)
    for other in (pl.from_pandas(d), d.to_dict("list"), d.astype("Float64")):
        assert_same(sf.corrtest(other).p, sf.corrtest(d).p, rtol=1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: sf.cor(d.x, d.y[::-1]), "reindex.*to_numpy"),
        (lambda d: sf.cor_test(d.x, d.y[::-1]), "reindex.*to_numpy"),
        (lambda d: sf.cor_test(d.x, d.y[1:]), "20 values and y has 19"),
        (lambda d: sf.cor_test([1, 2], [3, 4]), "too few"),
        (lambda d: sf.cor(d.assign(g="a")), "'g' is not numbers"),
        (lambda d: sf.corrtest(d.assign(z=np.inf)), "'z' is infinite in row 0"),
        (lambda d: sf.cor(d.assign(z=np.nan), use="all.obs"), "'z' has missing"),
        (lambda d: sf.cor(d.assign(z=np.nan), use="complete"), "No row is complete"),
        (lambda d: sf.cor(d, method="pearsen"), "method must be one of"),
        (lambda d: sf.cor(d.x), "both x and y"),
        (lambda d: sf.cor_test("y ~ x", d), "no response"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call(sample(20))


AIR = sf.dataset("airquality").iloc[:, :4]
SWAPPED = [1, 0, *range(2, 12)]


@pytest.mark.live_r
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "make",
    [
        lambda method: sf.cor_test(AIR.Ozone, AIR.Wind, "less", method, conf_level=0.9),
        lambda method: sf.cor_test("~ x + log(abs(y))", sample(20), method=method),
        lambda method: sf.corrtest(AIR, method, adjust="holm"),
        lambda method: sf.corrtest(sample(20, 3).set_axis(["...", "a b", "ü"], axis=1), method),
        lambda method: sf.corrtest(AIR.set_axis([*"aabc"], axis=1), method, "complete", "BH"),
        lambda method: sf.corrtest(AIR, method, "everything"),
        lambda method: sf.pcor(AIR, method),
        lambda method: sf.spcor(AIR, method),
    ],
)
def test_r_agrees_and_notices_a_spoilt_number(make, method):
    result = make(method)
    check_result(result, settings=["conf_level"])
    assert len(sf.glance(result)) == 1


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: sf.cor_test(range(20), range(20), "g", "kendall"), "loses its digits"),
        (lambda: sf.corrtest({"x": range(20), "y": range(20)}, "kendall"), "loses its digits"),
        (lambda: sf.cor_test(range(10), range(10), method="spearman"), "collapses to zero"),
        (lambda: sf.pcor(AIR * [1e-9, 1e-4, 1e-4, 1e-4]), "small units"),
    ],
)
def test_departures_are_confirmed_in_r(make, reason):
    check = check_result(make(), ["same", "known difference"], settings=["conf_level"])
    assert reason in str(check)


@pytest.mark.live_r
def test_what_r_cannot_compute_is_not_checked():
    d = pd.DataFrame({"x": range(12), "y": SWAPPED, "z": sample(12).x})
    for result in (sf.cor_test(d.x, d.y, method="spearman"), sf.corrtest(d, "spearman")):
        check = sf.verify(result)
        assert set(check.table.verdict) == {"same", "not checked"} and "collapses" in str(check)
    assert "DIFFERENT" not in set(sf.verify(sf.cor_test(d.z, d.z / 3 + 0.1)).table.verdict)


def test_a_result_keeps_its_own_copy_of_the_data():
    values = sample(20, 3).to_numpy().copy()
    results = sf.corrtest(values), sf.pcor(values)
    assert not any(np.shares_memory(result.source.values, values) for result in results)


def test_tidy_partial_correlations():
    partial, semi = sf.pcor(AIR), sf.spcor(AIR)
    assert len(sf.tidy(partial)) == 6 and len(sf.tidy(semi)) == 12
    for result in (partial, semi):
        for x, y, *figures in sf.tidy(result).itertuples(index=False):
            assert figures == [part.loc[x, y] for part in (result.r, result.statistic, result.p)]


@pytest.mark.parametrize("decimals", [15, 5, 3])  # no ties, a few, and many of each value
def test_rank_correlations_of_very_long_columns(decimals):
    """R's Kendall would take an hour here, so scipy is the reference."""
    x, y = np.random.default_rng(0).normal(size=(2, 320_000)).cumsum(axis=0).round(decimals)
    for method, peer in {"kendall": stats.kendalltau, "spearman": stats.spearmanr}.items():
        assert_same(sf.cor_test(x, y, method=method).estimate, peer(x, y).statistic, rtol=1e-12)


def test_kendall_of_long_columns_with_gaps_and_ties():
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(45_000, 3)).cumsum(axis=1).round(1))
    d.iloc[::7, 0] = d.iloc[::5, 1] = np.nan
    ours = sf.cor(d, use="pairwise.complete.obs", method="kendall")
    assert_same(ours.to_numpy(), d.corr("kendall").to_numpy(), rtol=1e-12)

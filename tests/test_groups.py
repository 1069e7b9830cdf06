"""Tests of groups, and summaries of data."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracle import assert_same, live, only_rounding
from recipes import check_result
from scipy import stats

import samefit as sf

pytestmark = pytest.mark.filterwarnings("ignore:There are (ties|zeros)")
SIDES = ["two.sided", "less", "greater"]
SETTINGS = ["conf_level", "null_value", "options mu", "options ci"]


def table(n=24, decimals=6):
    rng = np.random.default_rng(n)
    d = pd.DataFrame({"g": np.resize(["b", "A"], n), "k": np.resize([10, 2, 2, 3, 10, 3], n)})
    d["f"] = pd.Categorical(np.resize([*"zxxy"], n), [*"zywx"])
    d["x"] = (rng.normal(size=n) * (1 + (d.k == 2)) + 0.6 * (d.g == "b")).round(decimals) + 0.0
    d["y"] = (d.x + rng.normal(0.3, size=n)).round(decimals) + 0.0
    if n > 20:
        d.loc[3, "x"] = d.loc[5, "y"] = np.nan
        d.loc[7, ["g", "f"]] = np.nan
    return d


D = table()


def r_options(options):
    words = {name.replace("_", "."): repr(value) for name, value in options.items()}
    text = "".join(f", {name} = {value}" for name, value in words.items())
    return (
        text.replace("pooled.sd", "pooled_sd")
        .replace("True", "TRUE")
        .replace("False", "FALSE")
        .replace("None", "NULL")
    )


def same_test(r, ours, call, d=D):
    theirs = r(
        f"""t <- with(d, {call}); tidied <- as.data.frame(broom::tidy(t))
        list(shown(t), setNames(lapply(tidied, unname), gsub(".", "_", names(tidied), fixed = TRUE)))""",
        d=d,
    )
    if not only_rounding(str(ours), theirs[0]):
        assert_same(str(ours), theirs[0])
    tidied = sf.tidy(ours).iloc[0].to_dict()
    assert_same(tidied, theirs[1], floor=0)


ONE_OR_TWO = {
    "x ~ g, d": lambda d: ("x ~ g", d),
    "x ~ f, d, subset = f != 'x'": lambda d: ("x ~ f", d[d.f != "x"]),
    "I(2 * x) ~ I(k > 2), d": lambda d: ("I(2 * x) ~ I(k > 2)", d),
    "x ~ 1, d": lambda d: ("x ~ 1", d),
    "Pair(x, y) ~ 1, d": lambda d: ("Pair(x, y) ~ 1", d),
    "x": lambda d: (d.x,),
    "x, y": lambda d: (d.x, d.y),
}


@pytest.mark.parametrize("form", ONE_OR_TWO)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alternative": "less", "mu": 0.25, "var_equal": True},
        {"alternative": "g", "conf_level": 0.999, "mu": -1e5},
    ],
)
def test_t_test(r, form, options):
    ours = sf.t_test(*ONE_OR_TWO[form](D), **options)
    same_test(r, ours, f"t.test({form}{r_options(options)})")


def test_paired_vectors_and_subsets(r):
    same_test(r, sf.t_test(D.x, D.y, paired=True), "t.test(x, y, paired = TRUE)")
    same_test(r, sf.wilcox_test(D.x, D.y, paired=True), "wilcox.test(x, y, paired = TRUE)")
    for subset in ("k != 3", D.k != 3):
        same_test(r, sf.t_test("x ~ k", data=D, subset=subset), "t.test(x ~ k, d, k != 3)")
    ours = sf.t_test([1.5], [2, 4, 5], var_equal=True)
    same_test(r, ours, "{ x <- 1.5; y <- c(2, 4, 5); t.test(x, y, var.equal = TRUE) }")


@pytest.mark.parametrize("form", ["x ~ g, d", "x", "Pair(x, y) ~ 1, d"])
@pytest.mark.parametrize(
    ("n", "decimals"), [(12, 6), (24, 0), (50, 6), (51, 6), (101, 6), (400, 1)]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alternative": "less", "mu": 1},
        {"alternative": "greater", "exact": False},
        {"correct": False, "exact": False},
        {"exact": True, "digits_rank": 3},
    ],
)
def test_wilcox_test(r, form, n, decimals, options):
    d = table(n, decimals)
    ours = sf.wilcox_test(*ONE_OR_TWO[form](d), **options)
    same_test(r, ours, f"wilcox.test({form}{r_options(options)})", d)


@pytest.mark.filterwarnings("ignore:There are too few")
@pytest.mark.parametrize("form", ["x ~ g, d", "x"])
@pytest.mark.parametrize("n", [2, 3, 4, 5, 6, 7, 8, 13, 40])
@pytest.mark.parametrize(("side", "level"), [("t", 0.95), ("l", 0.9), ("g", 0.99), ("t", 0.75)])
def test_exact_wilcox_intervals(r, form, n, side, level):
    options = {"alternative": side, "conf_int": True, "conf_level": level, "mu": 0.5}
    ours = sf.wilcox_test(*ONE_OR_TWO[form](table(n)), **options)
    same_test(r, ours, f"wilcox.test({form}{r_options(options)})", table(n))


@pytest.mark.parametrize("form", ["x ~ g, d", "x"])
@pytest.mark.parametrize(("n", "decimals"), [(24, 0), (24, 1), (120, 6), (1500, 1), (1501, 6)])
@pytest.mark.parametrize("options", [{}, {"alternative": "l", "correct": False, "mu": 1}])
def test_approximate_wilcox_intervals(r, form, n, decimals, options):
    d = table(n, decimals)
    ours = sf.wilcox_test(*ONE_OR_TWO[form](d), conf_int=True, **options)
    call = f"wilcox.test({form}, conf.int = TRUE, tol.root = 1e-13{r_options(options)})"
    np.testing.assert_allclose(ours.conf_int, r(f"c(with(d, {call})$conf.int)", d=d), atol=1e-11)
    shifts = "outer(x[g %in% 'A'], x[g %in% 'b'], '-')"
    if form == "x":
        shifts = f"{{ x <- x[x != {ours.null_value}]; w <- outer(x, x, '+') / 2; w[upper.tri(w, TRUE)] }}"
    assert_same(ours.estimate, r(f"median(with(d, {shifts}), na.rm = TRUE)", d=d))


def test_ranks_take_infinite_values(r):
    d = D.assign(x=D.x.mask(D.index == 0, np.inf))
    same_test(r, sf.wilcox_test("x ~ g", d), "wilcox.test(x ~ g, d)", d)
    same_test(r, sf.kruskal_test("x ~ k", d), "kruskal.test(x ~ k, d)", d)


def test_warnings():
    with pytest.warns(sf.SamefitWarning, match="ties"):
        sf.wilcox_test([1, 2, 2], [3, 4])
    with pytest.warns(sf.SamefitWarning, match="zeros"):
        sf.wilcox_test([0, 2, 3])
    with pytest.warns(sf.SamefitWarning, match="level is 0.75"):
        sf.wilcox_test([1, 2, 4], conf_int=True)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("form", ["x ~ g, d", "x, y"])
def test_var_test(r, form, side):
    options = {"alternative": side, "ratio": 1.5, "conf_level": 0.9}
    ours = sf.var_test(*ONE_OR_TWO[form](D), **options)
    same_test(r, ours, f"var.test({form}{r_options(options)})")


def test_the_far_tail_of_var_test(r):
    theirs = r("var.test(d$y, d$x * 100)$p.value", d=D)
    assert 0 < theirs < 1e-30
    assert_same(sf.var_test(D.x * 100, D.y).p_value, theirs)


@pytest.mark.parametrize("name", ["kruskal", "bartlett"])
@pytest.mark.parametrize("d", [D, table(300, 0)], ids=["short", "tied"])
def test_several_groups(r, name, d):
    ours = getattr(sf, f"{name}_test")
    for formula in ("x ~ k", "abs(y) ~ f", "x ~ interaction(g, k > 2)"):
        same_test(r, ours(formula, d), f"{name}.test({formula}, d)", d)
    same_test(r, ours(d.x, d.f), f"{name}.test(x, f)", d)
    for samples in ([d.x, d.y, d.k[:5]], {"a": d.x, "b": d.y, "c": d.k[:5]}):
        same_test(r, ours(samples), f"{{ x <- list(x, y, k[1:5]); {name}.test(x) }}", d)


@pytest.mark.parametrize("var_equal", [False, True])
@pytest.mark.parametrize("formula", ["x ~ f", "x ~ k", "y ~ g * k", "y ~ g + k"])
def test_oneway_test(r, formula, var_equal):
    d = table(60)
    ours = sf.oneway_test(formula, d, var_equal=var_equal)
    same_test(r, ours, f"oneway.test({formula}, d{r_options({'var_equal': var_equal})})", d)


@pytest.mark.parametrize("center", ["median", "mean"])
@pytest.mark.parametrize("formula", ["x ~ f", "y ~ g * factor(k)"])
def test_levene_test(r, formula, center):
    d = table(60)
    code = f"t <- car::leveneTest({formula}, d, center = {center}); list(shown(t), unlist(broom::tidy(t)))"
    text, figures = r(code, d=d)
    for ours in (
        sf.levene_test(formula, d, center),
        sf.levene_test(sf.fit(formula, d), center=center),
    ):
        assert_same(str(ours), text)
        assert_same(sf.tidy(ours).iloc[0], figures.rename(lambda name: name.replace(".", "_")))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"p_adjust_method": "BH", "pool_sd": False},
        {"p_adjust_method": "bonf", "alternative": "less"},
        {"p_adjust_method": "none", "paired": True, "alternative": "greater"},
    ],
)
@pytest.mark.parametrize("effect", [0, 0.5, 20])
def test_pairwise_t_test(r, options, effect):
    d = table(60).assign(x=lambda d: d.x + effect * d.k)
    code = f"t <- with(d, pairwise.t.test(x, k{r_options(options)})); list(shown(t), t$p.value, broom::tidy(t))"
    text, p, tidied = r(code, d=d)
    for ours in (
        sf.pairwise_t_test(d.x, d.k, **options),
        sf.pairwise_t_test("x ~ k", d, **options),
    ):
        assert_same([str(ours), ours.p_value], [text, p], floor=0)
        assert_same(sf.tidy(ours), tidied.rename(columns={"p.value": "p_value"}))


@pytest.mark.parametrize("form", ["x ~ g, d", "x", "x, y", "Pair(x, y) ~ 1, d"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pooled_sd": False, "mu": 1.5, "ci": 0.9, "alternative": "greater"},
        {"adjust": True, "alternative": "less"},
        {"adjust": True, "pooled_sd": False},
        {"ci": None},
    ],
)
def test_cohens_d(r, form, options):
    ours = sf.cohens_d(*ONE_OR_TWO[form](D), **options)
    call = f"effectsize::cohens_d({form.replace(', d', ', data = d')}{r_options(options)})"
    text, figures = r(f"e <- with(d, {call}); list(shown(e), unlist(e))", d=D)
    assert_same(str(ours), text)
    assert_same(ours.estimate, figures.iloc[0])
    # effectsize stops its search early. `verify` checks the ends in full, below.
    assert_same(ours.table.iloc[0], figures, floor=1e-5)


@pytest.mark.parametrize("d", [0, 0.0005, 0.004, 0.0099, 0.02, -300])
def test_cohens_d_of_any_size_prints_as_in_r(r, d):
    theirs = r(f"shown(effectsize::cohens_d(c(-1, 0, 1) + {d}, c(-1, 0, 1), ci = NULL))")
    assert_same(str(sf.cohens_d(np.array([-1, 0, 1]) + d, [-1, 0, 1], ci=None)), theirs)


def mixed():
    d = pd.DataFrame({"n": [1.5, 2, np.nan, 1234.5678, 3, 4, 5, 6, 7]})
    d["f"] = pd.Categorical([*"abcdefgh", None])
    d["common"] = pd.Categorical([*"ccbbbhhha"], [*"abcdefgh"])
    d["text"] = ["a", None, *"bbbbbbb"]
    d["flag"] = pd.array([True, None, *[False] * 7], dtype="boolean")
    d["all true"] = True
    d["day"] = [*(np.datetime64("2020-01-01") + np.arange(8) ** 2).tolist(), None]
    d["time"] = pd.Timestamp("2020-01-01") + pd.to_timedelta([*range(7), 1000, None], "h") * 1.0003
    d["midnight"] = pd.date_range("2021-03-01", periods=9, tz="Asia/Tokyo")
    d["large"] = np.arange(1, 10) * 123456.789
    d["tiny"] = np.arange(1, 10) * 1.23461e-7
    d["a long name for a column"] = np.arange(9)
    d["empty"] = np.nan
    d["infinite"] = [np.inf, *range(8)]
    d["noise"] = [-1e-17, 0, 0, 1, 1, 2, 3, 4, 123456789]
    d["列"] = pd.Categorical(np.resize(["北京", "x\\y"], 9), ordered=True)
    return d


@pytest.mark.parametrize("name", ["mixed", "mtcars", "iris", "airquality", "longley", "warpbreaks"])
def test_summary_of_a_table(r, name):
    d = mixed() if name == "mixed" else sf.dataset(name)
    text, *columns = r(
        "c(shown(summary(d)), sapply(unname(d), function(x) shown(summary(x))))", d=d
    )
    for ours, theirs in zip([d, *(d[name] for name in d)], [text, *columns], strict=True):
        if not only_rounding(str(sf.summary(ours)), theirs):
            assert_same(str(sf.summary(ours)), theirs)


def test_summary_options_and_empty_tables(r):
    d = mixed()[["n", "f", "text", "flag"]].astype({"text": "string[pyarrow]"})
    assert_same(str(sf.summary(d, maxsum=4, digits=6)), r("shown(summary(d, 4, 6))", d=d))
    assert_same(str(sf.summary(d[:0])), r("shown(summary(d[0, ]))", d=d))


def test_a_level_with_no_values_is_left_out(r):
    d = D.assign(x=D.x.mask(D.k == 3))
    theirs = r("with(subset(d, k != 3), pairwise.t.test(x, k))$p.value", d=d)
    assert_same(sf.pairwise_t_test(d.x, d.k).p_value, theirs)


def test_summary_gives_its_figures():
    s = sf.summary(mixed())
    assert s["n"]["Median"] == sf.summary(mixed().n)["Median"] == s.table.loc["Median", "n"] == 4.5
    assert s["midnight"]["Max."] == pd.Timestamp("2021-03-09", tz="Asia/Tokyo")
    assert sf.tidy(s).iloc[0].tolist() == ["n", "Min.", 1.5]
    assert "<b>" not in sf.summary({"<b>": pd.Categorical(["<b>"])})._repr_html_()


def test_other_tables_and_columns():
    d = D[["x", "k", "g"]]
    for other in (pl.from_pandas(d), pa.Table.from_pandas(d), d.to_dict("list")):
        assert str(sf.summary(other)) == str(sf.summary(d))
        assert str(sf.summary(other["x"])) == str(sf.summary(d.x))
        assert str(sf.t_test("x ~ g", other)) == str(sf.t_test("x ~ g", d))
    assert list(sf.summary(np.ones((3, 2))).table) == ["V1", "V2"]


@pytest.mark.parametrize(("scale", "shift"), [(1e200, 0), (1e-200, 0), (1, 2.0**40)])
def test_scale_and_offset_change_nothing(scale, shift):
    d = table(60, 0)
    moved = d.assign(x=d.x * scale + shift)
    for test in (sf.t_test, sf.var_test, sf.oneway_test, sf.bartlett_test, sf.pairwise_t_test):
        assert_same(test("x ~ g", moved).p_value, test("x ~ g", d).p_value, rtol=1e-12)


def test_long_samples_against_scipy():
    d = table(100_000, 2).dropna()
    samples = [own.x.to_numpy() for _, own in d.groupby("g")]
    for ours, theirs in [
        (sf.t_test, stats.ttest_ind(*samples, equal_var=False)),
        (sf.wilcox_test, stats.mannwhitneyu(*samples)),
        (sf.kruskal_test, stats.kruskal(*samples)),
    ]:
        assert_same(ours("x ~ g", d).statistic, theirs.statistic)


RESULTS = {
    "welch": lambda: sf.t_test("x ~ f", D, subset="f != 'x'", conf_level=0.9),
    "subset": lambda: sf.t_test("x ~ g", D, subset=D.k > 2, var_equal=True),
    "one small mean": lambda: sf.t_test(D.x * 1e-12, alternative="less", mu=1e-12),
    "paired": lambda: sf.t_test(D.x, D.y, paired=True),
    "Pair": lambda: sf.t_test("Pair(x, y) ~ 1", D),
    "unequal lengths": lambda: sf.var_test(D.x[:9], D.x[9:]),
    "far variances": lambda: sf.var_test(D.x * 100, D.y),
    "long variances": lambda: sf.var_test(*np.random.default_rng(0).normal(size=(2, 400_002))),
    "exact rank sum": lambda: sf.wilcox_test("x ~ g", D, conf_int=True),
    "rank sum": lambda: sf.wilcox_test("x ~ g", table(120), conf_int=True),
    "signed rank": lambda: sf.wilcox_test("Pair(x, y) ~ 1", table(121), conf_int=True),
    "tied signed rank": lambda: sf.wilcox_test(table(40, 1).x, conf_int=True, alternative="g"),
    "kruskal": lambda: sf.kruskal_test([D.x, D.y, D.k]),
    "oneway": lambda: sf.oneway_test(D.x, D.k),
    "bartlett": lambda: sf.bartlett_test("x ~ k", D),
    "levene": lambda: sf.levene_test("x ~ g + factor(k)", table(60)),
    "levene of a model": lambda: sf.levene_test(sf.fit("log(abs(x)) ~ f", D, subset="k > 2")),
    "levene of vectors": lambda: sf.levene_test(D.x, D.k, "mean"),
    "pairwise": lambda: sf.pairwise_t_test("x ~ f", D, "none"),
    "paired pairwise": lambda: sf.pairwise_t_test(D.x, D.k, "BH", paired=True),
    "d": lambda: sf.cohens_d("x ~ g", D),
    "g": lambda: sf.cohens_d(D.x, D.y, pooled_sd=False, adjust=True, mu=1, alternative="less"),
    "paired d": lambda: sf.cohens_d(D.x, D.y, paired=True, ci=None),
    "large t": lambda: sf.cohens_d("I(x + 3 * (g == 'b')) ~ g", table(3000)),
    "table": lambda: sf.summary(mixed()[["n", "f", "text", "flag", "day", "all true"]]),
    "column": lambda: sf.summary(D.f),
}


@pytest.mark.live_r
@pytest.mark.parametrize("name", RESULTS)
def test_r_agrees_and_notices_a_spoilt_number(name):
    result = RESULTS[name]()
    searches = name in ("rank sum", "signed rank", "tied signed rank", "d", "g", "large t")
    departs = searches or name.endswith("variances")
    check_result(result, ["same", "known difference"] if departs else ["same"], SETTINGS)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.live_r
def test_a_formula_without_data_takes_the_callers_variables():
    x, g, d = D.x, D.g, D  # noqa: F841
    for result in (sf.t_test("x ~ g"), sf.t_test("d$x ~ d$g")):
        assert result.p_value == sf.t_test("x ~ g", D).p_value
        assert sf.verify(result).ok


@pytest.mark.live_r
def test_groups_that_r_sorts_in_another_order():
    d = D.assign(g=D.g.map({"A": "a", "b": "B"}))
    live('icuSetCollate(locale = "ASCII"); 0')
    try:
        check = sf.verify(sf.t_test("x ~ g", d))
    finally:
        live('icuSetCollate(locale = "root"); 0')
    assert check.ok and "locale" in str(check)


@pytest.mark.live_r
def test_a_later_change_to_the_data_does_not_reach_a_result():
    x = D.y.to_numpy().copy()
    results = [sf.t_test(x), sf.summary(x), sf.kruskal_test(x, D.k), sf.t_test("x ~ 1", {"x": x})]
    x *= 10
    assert all(sf.verify(result).ok for result in results)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.t_test("x ~ k", D), "k has 3: '2', '3', '10'"),
        (lambda: sf.t_test("x ~ g", D[D.g == "b"]), "g has 1"),
        (lambda: sf.t_test("x ~ g + k", D), "interaction\\(g, k\\)"),
        (lambda: sf.t_test("x ~ gg", D), "Did you mean 'g'"),
        (lambda: sf.t_test("~ x", D), "needs a response"),
        (lambda: sf.t_test("x ~ g", D, paired=True), "Pair\\(before, after\\)"),
        (lambda: sf.t_test("Pair(x, y) ~ g", D), "Pair\\(before, after\\)"),
        (lambda: sf.t_test("g ~ k", D), "'g' is not numbers"),
        (lambda: sf.t_test(D.x, D.g), "y ~ g"),
        (lambda: sf.t_test(D.x, paired=True), "both x and y"),
        (lambda: sf.t_test(D.x, D.y[1:], paired=True), "24 values and y has 23"),
        (lambda: sf.t_test(D.x, D.y[::-1], paired=True), "to_numpy"),
        (lambda: sf.t_test(D.x, subset="k > 2"), "go with a formula"),
        (lambda: sf.t_test([1, np.nan]), "2 or more values.*'x' has 1"),
        (lambda: sf.t_test([]), "has 0"),
        (lambda: sf.t_test([1], [2], var_equal=True), "Each group has one value"),
        (lambda: sf.t_test([0.1] * 3, [0.3] * 4), "no variation"),
        (lambda: sf.t_test([1, 2, np.inf]), "infinite"),
        (lambda: sf.t_test(D.x, mu=[1, 2]), "mu must be one finite number"),
        (lambda: sf.t_test(D.x, conf_level=95), "conf_level"),
        (lambda: sf.t_test(D.x, alternative="both"), "alternative must be"),
        (lambda: sf.wilcox_test([1, 1], mu=1), "equals mu"),
        (lambda: sf.wilcox_test([1, 1], [1]), "the same"),
        (lambda: sf.wilcox_test(np.arange(1, 400), exact=True), "exact=False"),
        (lambda: sf.var_test(D.x), "two samples"),
        (lambda: sf.var_test(D.x, D.y, ratio=0), "above 0"),
        (lambda: sf.var_test(D.x, [2, 2]), "no variation within 'y'"),
        (lambda: sf.kruskal_test(D.x), "list of samples"),
        (lambda: sf.kruskal_test("x ~ 1", D), "two or more groups"),
        (lambda: sf.kruskal_test([[1, 1], [1]]), "the same"),
        (lambda: sf.kruskal_test(D.x, D.k[1:]), "24 values and k has 23"),
        (lambda: sf.bartlett_test("x ~ k", D[:6]), "group '3' of k has 1"),
        (lambda: sf.oneway_test({"a": [1, 2], "b": [3, 3]}), "no variation within 'b'"),
        (lambda: sf.levene_test("x ~ k", D), "factor\\(k\\)"),
        (lambda: sf.levene_test(sf.fit("x ~ y", D)), "factor\\(y\\)"),
        (lambda: sf.levene_test(sf.fit("x ~ g", D, weights="k")), "without weights"),
        (lambda: sf.levene_test([[1, 2], [3, 5]]), "no variation"),
        (lambda: sf.pairwise_t_test(D.x, D.f, paired=True), "of one size"),
        (lambda: sf.pairwise_t_test(D.x, D.k, pool_sd=True, paired=True), "pool_sd"),
        (lambda: sf.pairwise_t_test(np.arange(1001), np.arange(1001)), "at most 1,000"),
        (lambda: sf.summary(pd.DataFrame()), "no columns"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()


@pytest.mark.live_r
def test_values_that_nearly_tie_give_the_result_of_their_ranks():
    d = pd.DataFrame({"x": [0.1 + 0.2, 0.1 + 0.2, 0.3, 0.3, 0.5, 0.7], "g": [1, 3, 2, 2, 3, 3]})
    for test in (
        lambda d: sf.kruskal_test("x ~ g", d),
        lambda d: sf.kruskal_test(d.x, d.g),
        lambda d: sf.cor_test(d.x, d.g, method="kendall"),
        lambda d: sf.corrtest(d, "kendall"),
    ):
        assert str(test(d)) == str(test(d.rank()))
        check = sf.verify(test(d))
        assert check.ok and "15th digit" in str(check), f"\n{check}"


def test_a_groups_mean_takes_no_rounding_from_another():
    assert sf.t_test([0.1, 0.5, 0.4], [-1, 0, 1]).estimate.iloc[1] == 0
    far = sf.t_test([1e9, 1e9 + 1, 1e9 + 3], [0.01, 0.02, 0.04])
    assert_same(far.estimate.iloc[1], 0.07 / 3, rtol=1e-15)

"""The formula language apart from any fit: terms, names, expressions, and hostile text."""

import random
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from oracle import assert_same

import samefit as sf
from samefit.data.table import Table
from samefit.formula.terms import terms_of
from samefit.rlang.deparse import deparse
from samefit.rlang.evaluate import FUNCTIONS, Scope
from samefit.rlang.parse import parse

CARS = sf.dataset("mtcars")


def random_terms(rng, depth):
    if not depth:
        return rng.choice([*"abcde", "log(a)", "`x y`", "I(a+b)"])
    left, right = (random_terms(rng, rng.randrange(depth)) for _ in range(2))
    text = left + rng.choice(["+", "+", "-", "*", ":", "/", "%in%"]) + right
    return rng.choice(["{}", "{}", "({})", "({})^2", "({})^3", "({}-1)", "(0+{})"]).format(text)


def test_terms_are_in_rs_order(r):
    rng = random.Random(0)
    formulas = ["y ~ " + random_terms(rng, 4) for _ in range(300)]
    theirs = r(f"""sapply(list({", ".join(formulas)}), function(f) {{ t <- terms(f)
        paste(c(attr(t, "intercept"), attr(t, "term.labels")), collapse = ", ") }})""")
    for formula, expected in zip(formulas, theirs):
        terms = terms_of(formula, ())
        assert ", ".join([str(int(terms.intercept)), *terms.labels]) == expected, formula


EXPRESSIONS = r"""2*x;x/2;2^-x;x**2;-x^2;(-x)^2;2^3^0.5*x;-1:3%in%x;!x>1&z<2|x==z;x%%2;x%/%-2;-x%%3
    x/0>1;z>1|TRUE;z>1&FALSE;z^0;z%in%c(1,NA);1e5*x;100000*x;1e-4+x;0.10+x;123456789012*x;5L*x;0x10+x
    ifelse(z>1,x,-x);pmin(x,z);pmax(x,z,na.rm=T);round(x/2);round(x*1.005,2);round(x*100,-2)
    log(abs(x)+1,base=2);as.numeric(g=='a\"b');g%in%c("b",'\u00e9');is.na(z);x-mean(z,na.rm=TRUE)
    x/sd(x);as.integer(x/2);(x>0)+(z>0);x--x;as.numeric(factor(g));`x`+1;sign(x)*floor(x);1/3+x"""


@pytest.mark.parametrize("text", [t for line in EXPRESSIONS.split() for t in line.split(";")])
def test_expressions_have_rs_names_and_values(r, text):
    d = pd.DataFrame({"x": [-3, -0.5, 0, 2.5, 7], "z": [1, np.nan, 2, np.nan, -1]})
    d["g"] = ["b", 'a"b', "é", "b", "B"]
    name, values = r(f"list(deparse(quote({text})), as.numeric(with(d, {text})))", d=d)
    assert deparse(parse(text)) == name
    m = sf.fit(f"I({text}) ~ 0", d, na_action="exclude")
    assert_same(m.residuals, values)


SPANS = """(t-min(t))-(max(t)-min(t));(t-min(t))-diff(range(t));(u-t)+mean(diff(t));(u-t)+(day-min(day))
    (t-min(t))+2*abs(t-u);(u-t)<(day-min(day));t+(u-t)/2-min(t);day+(t-min(t))-min(day)
    pmin(day-min(day),u-t);c(u-t,diff(day))[2:6];as.numeric(u-t)+(day-min(day));(u-t)/sd(t-min(t))
    (t-min(t))-ave(u-t,x>0);(t-min(t))/unclass(u-t);as.Date(x)-min(day)"""
CELLS = """rowSums(is.na(cbind(x,z,z)));rowSums(!is.na(e[,1:2]));x*sum(is.na(e[1:2]));rowSums(!cbind(x,x))
    !1/x;x/length(e);x*sum(seq(e));x*sum(seq(cbind(x,z)))"""


@pytest.mark.parametrize("text", ";".join([*SPANS.split(), *CELLS.split()]).split(";"))
def test_spans_of_time_and_cells_of_tables_have_rs_values(r, text):
    e = pd.DataFrame({"x": [-3, -0.5, 0, 2.5, 7], "z": [1, np.nan, 2, np.nan, -1]})
    e["hours"] = [0, 30, 50, 90, 400]
    t = pd.Timestamp("2024-01-01") + pd.to_timedelta(e.hours, "h")
    d = e.assign(t=t, u=t + pd.to_timedelta(e.x + 5, "h"), day=t.dt.date)
    times = """e$t <- as.POSIXct("2024-01-01", tz = "UTC") + 3600 * e$hours
        d <- transform(e, u = t + 3600 * (x + 5), day = as.Date(t)); e$t <- NULL"""
    values = r(f"{times}; as.numeric(with(d, {text}))", e=e)
    m = sf.fit(f"as.numeric({text}) ~ 0", d, env={"e": e}, na_action="exclude")
    assert_same(m.residuals, values)


def mixed_columns():
    """A table with each kind of column, and the R code that makes the same of its numbers."""
    x = pd.Series([1.5, -2, 0, 3.25, 7, -0.5, 2, 1, 10.125, 4, 0.25, 5])
    e = pd.DataFrame({"x": x, "z": x.mask(x == 2), "k": np.arange(12) % 4 * 100_000})
    e["g"] = pd.Categorical(list("abc") * 4)
    wait = pd.to_timedelta(x * 40_000, "s")
    t = pd.Timestamp("2024-01-05") + wait
    code = """d <- transform(e, wait = as.difftime(x * 40000, units = "secs"))
        d$t <- as.POSIXct("2024-01-05", tz = "UTC") + d$wait; d$day <- as.Date(d$t)"""
    return e, e.assign(wait=wait, t=t, day=t.dt.date), code


EXTREMES = """pmin((1/x)%/%2,9);pmin(x^Inf,9);pmin((-1/x)^1.5,9);1/gamma(x);1/factorial(x-1);pmin(lgamma(-1/x),9)
    as.integer(1/x);x*is.na(sd(c(1/x,-1/x)));floor((27+0*x)^(1/3))*x"""
LAST_DIGITS = """x*(mean(c(.1,.1,.1))==.1);x*(mean(0*x+10.1)==10.1);x*(ave(0*x+.1,x>4)==.1)
    x*(rowSums(cbind(.1+0*x,.2,.3))==.6);x*(rowMeans(cbind(.1+0*x,.1,.1))==.1);x*(sum(c(.1,.2,.3))==.6)
    x*(cumsum(.1+0*x)==1)"""
KINDS = """round(x>0);signif(x>0);pmin(x>0,z>1);ifelse(is.na(x),"none",x);ifelse(is.na(x),0,x>0)
    ifelse(is.na(z),"none",z>1);ifelse(x>0,NA_real_,x);is.na(cbind(x,z))[,2];cbind(x>0,z>1)[,1]
    matrix(x>0);factor(x>0,0:1,c("no","yes"));factor(k,exclude=1e5);factor(abs(k));factor(round(k))
    factor(k-min(k));factor(cumsum(k));factor(ave(k,g,FUN=max)+k);factor(seq(99995,100006))
    factor(seq_along(x)*k);factor(k*length(x[1:2]));splines::ns(x,4)[,-1]
    seq(0,1,length.out=11.5);cbind(-x,-k)+cbind(a=x,b=z);relevel(C(g,sum),"b");droplevels(C(g,sum))
    reorder(C(g,sum),x)"""
TIMES = """day+as.numeric(wait)/86400;t-wait/2;t-ave(t,g);factor(t+x/8);factor(trunc(day))
    factor(pmax(day,19728));factor(c(day[-1],NA));diff(as.matrix(c(t,t[1])))
    as.Date(paste(day,"23:00:00-05:00",sep="T"))"""


@pytest.mark.filterwarnings("ignore:.*is not a number")
@pytest.mark.parametrize(
    "text", ";".join(f"{EXTREMES} {LAST_DIGITS} {KINDS} {TIMES}".split()).split(";")
)
def test_each_kind_of_column_gives_rs_model_matrix(r, text):
    if text in LAST_DIGITS and np.finfo(np.longdouble).nmant != 63:
        pytest.skip("the recorded sums are those of 80-bit long doubles")
    e, d, code = mixed_columns()
    theirs = r(f"{code}; model.matrix(~ I({text}), d)", e=e)
    assert_same(sf.model_matrix(sf.fit(f"x ~ I({text})", d)), theirs)


@pytest.mark.parametrize(
    "text", ["day + wait", "day + floor(wait / 86400)", "wait / 86400 > (day - min(day))"]
)
def test_a_column_of_spans_is_not_mixed_with_another_unit(text):
    with pytest.raises(sf.SamefitError, match=r"as.numeric\(wait\) / 86400"):
        sf.fit(f"x ~ I({text})", mixed_columns()[1])


@pytest.mark.parametrize("text", ["matrix(c(wt, hp), ncol = 2)", "ifelse(is.na(wt), 'none', wt)"])
def test_new_rows_get_the_values_that_they_have_in_the_fit(text):
    m = sf.fit(f"mpg ~ {text}", CARS)
    assert_same(sf.predict(m, CARS[3:9]), sf.fitted(m)[3:9])


def test_a_padded_column_cannot_be_differenced_in_new_rows():
    with pytest.raises(sf.SamefitError, match="depends on all the rows"):
        sf.predict(sf.fit("mpg ~ diff(c(0, wt))", CARS), CARS[3:9])


def test_a_model_of_another_library_is_refused_by_name():
    theirs = sm.OLS(CARS.mpg, CARS.wt).fit()
    with pytest.raises(sf.SamefitError, match=r"fitted model from samefit's fit\(\) or glm\(\)"):
        sf.fit("mpg ~ fitted(s)", CARS, env={"s": theirs})


@pytest.mark.parametrize("day", ["'2024-01-05'", "as.Date('2024-01-05')"])
def test_a_time_meets_a_date_in_its_own_zone(day):
    d = {"t": pd.date_range("2024-01-04 22:00", periods=4, freq="h", tz="America/New_York")}
    assert list(sf.fit(f"as.numeric(t < {day}) ~ 0", d).residuals) == [1, 1, 0, 0]


def test_a_ratio_of_spans_has_no_unit():
    d = {"t": pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 1, 100], "h")}
    m = sf.fit("I((t - min(t)) / (max(t) - min(t))) ~ 0", d)
    assert list(m.residuals) == pytest.approx([0, 0.01, 1], rel=1e-14)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ifelse(TRUE, wt, hp)", "one condition"),
        ("I(wt / var(cbind(wt, hp)))", "One column"),
        ("paste0(am, vs, sep = '_')", "Unknown or repeated argument 'sep'"),
        ("pmin(t, as.Date(t))", "A date and a time"),
        ("I((t - min(t)) - t)", "subtracted from a span"),
        ("c(t[-1], '2020-01-01')", "text and dates"),
        ("I(as.Date(t) %in% 18262)", "among numbers"),
        ("I(wt * length(levels(cyl)))", "needs a factor"),
        ("I(wt * sum(which(is.na(cbind(wt, hp)))))", "needs a condition"),
        ("I(cbind(wt, hp) > 0)", "One column"),
        ("pmin(cbind(wt, hp), 0)", "One column"),
        ("bs(wt, 4.5)", "whole number"),
        ("scale(ifelse(wt < 2.15, 0.7, NA) + 0.1)", "A constant"),
        ("poly(ifelse(hp > 300, 300, wt), 6)", "too unevenly spread"),
    ],
)
def test_calls_that_mean_something_else_in_r_are_refused(text, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.fit(f"mpg ~ {text}", CARS.assign(t=pd.date_range("2020-01-01", periods=32)))


@pytest.mark.parametrize(
    ("python", "r_spelling"),
    [
        ("np.log(wt) + np.sqrt(hp)", "log(wt) + sqrt(hp)"),
        ("C(cyl)", "factor(cyl)"),
        ("C(cyl, Treatment(reference=6))", "relevel(factor(cyl), '6')"),
        ("C(cyl, Sum)", "C(factor(cyl), sum)"),
        ('Q("a b")', "`a b`"),
        ("I(wt**2)", "I(wt^2)"),
        ("poly(wt, 2, raw=True)", "wt + I(wt^2)"),
        ("cube(wt) + I(hp > limit)", "I(wt^3) + I(hp > 120)"),
    ],
)
def test_python_spellings(python, r_spelling):
    data, env = CARS.assign(**{"a b": CARS.drat}), {"cube": lambda x: x**3, "limit": 120}
    ours, plain = (sf.fit(f"mpg ~ {right}", data, env=env) for right in (python, r_spelling))
    assert_same(ours.coefficients.to_numpy(), plain.coefficients.to_numpy(), rtol=1e-12)
    assert_same(sf.predict(ours, data[:3]), plain.fitted_values[:3], rtol=1e-12)


PIECES = [*"~+-*/:^(),.!&|<>=`'\"%$[]{}\\#01 \n", "%in%", "%%", "==", "NA", "NULL", "TRUE", "Inf"]
PIECES += ["1e400", "1e9", "-1", "2L", "'a'", "名", "\0", "\ud800", "x=", "df=", "levels="]
ATOMS = [
    "wt",
    "cyl",
    "g",
    "d",
    "z",
    "0",
    "2",
    "-1",
    "0.5",
    "1e9",
    "Inf",
    "NA",
    "NULL",
    "TRUE",
    "'a'",
]
ATOMS += ["c()", "1:3", "c(1, NA)", "poly(wt, 2)", "factor(cyl)", "cbind(wt, z)"]
NAMES = [*[""] * 60, "df=", "levels=", "labels=", "knots=", "degree=", "raw=", "ref=", "base="]


def random_expression(rng, depth):
    if not depth:
        return rng.choice(ATOMS + ["wt", "hp", "cyl"] * 8)
    parts = [
        random_expression(rng, rng.randrange(depth)) for _ in range(rng.choice([1, 1, 1, 2, 2, 3]))
    ]
    if rng.random() < 0.3:
        return "I({})".format(rng.choice([*"+-*/^:<&", "%%", "%in%", "=="]).join(parts))
    if rng.random() < 0.2:
        target = rng.choice([parts[0], "t", "m", "X"])
        inside = ", ".join(rng.choice([part, part, "", "-2", "'wt'"]) for part in parts)
        return target + rng.choice([f"[{inside}]", f"[{inside}]", f"[[{inside}]]", "$wt", "$res"])
    function = rng.choice(
        [
            *FUNCTIONS,
            *["C", "Q", "cbind", "cut", "bs", "ns", "poly", "factor"] * 5,
            "fitted",
            "nrow",
        ]
    )
    return f"{function}({', '.join(rng.choice(NAMES) + part for part in parts)})"


@pytest.mark.parametrize("seed", range(8))
def test_any_text_gives_a_model_or_our_error(seed):
    rng, models = random.Random(seed), 0
    data = CARS.assign(g=list("abcd") * 8, z=CARS.hp.mask(CARS.hp > 200))
    data["d"] = pd.date_range("2020-01-01", periods=32)
    env = {"t": data, "m": sf.fit("mpg ~ wt", data), "X": data[["wt", "hp"]].to_numpy()}
    for _ in range(500):
        text = list(
            f"{rng.choice(['mpg'] * 5 + ATOMS)} ~ {random_expression(rng, rng.choice([1, 1, 2, 3]))}"
        )
        for _ in range(rng.choice([0, 0, 0, 1, 3])):
            text.insert(rng.randrange(len(text) + 1), rng.choice(PIECES))
        print(ascii(formula := "".join(text)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sf.SamefitWarning)
            try:
                m = sf.fit(formula, data, env=env)
                models += "Call:" in str(sf.summary(m))
                sf.predict(m, data[:2])
            except sf.SamefitError:
                pass
    assert models > 20


BLOW_UPS = """
import resource, numpy as np, pandas as pd, samefit as sf
d = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 41))).add_prefix("x")
d["id"] = d.index.astype(str) + "a"
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, -1))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for right in ["id", "factor(x1)", "factor(x1):factor(x2)", "interaction(id, id, id)", "(. - id)^40",
              "*".join(d.columns[1:]), "(" * 9999 + "x1" + ")" * 9999, "-" * 9999 + "x1", "x1+" * 10**6,
              "I(" + "x1^" * 9999 + "2)", "poly(x1, 1e9)", "bs(x1, 1e9)", "cut(x1, 1e10)", "I(x1 %in% 1:1e12)",
              "poly(x1, x2, x3, x4, x5, x6, degree = 40)", "C(id, sum)", "rep(x1, 1e9)",
              "gl(1e9, 1e9)", "matrix(x1, nrow = 1)", "diff(x1, 1, 1e9)", "I(x1 %*% matrix(x2, nrow = 1))"]:
    try:
        sf.fit("x0 ~ " + right, d)
    except sf.SamefitError as error:
        assert len(str(error)) < 1000
    else:
        raise SystemExit(right)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")
def test_blow_ups_are_refused_under_a_cap_on_memory_and_time():
    done = subprocess.run([sys.executable, "-c", BLOW_UPS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


def test_long_flat_formulas_are_within_the_limits():
    m = sf.fit("mpg ~ I(" + " + ".join(["wt"] * 3000) + ")" + " + hp" * 3000, CARS)
    assert_same(m.fitted_values, sf.fit("mpg ~ wt + hp", CARS).fitted_values)


@pytest.mark.parametrize("digits", [1, 3, 6, 13, 14])
def test_the_labels_of_cut(r, digits):
    breaks = ["0, 1, 2", "1, 1.001, 2000", "-Inf, -0, Inf", "1/3, Inf", "1e-5, 0.5, 1e5, 123456"]
    breaks += [f"1, 1 + 1e-{power}, 2" for power in (11, 12, 13)]
    calls = [
        f"levels(cut(1, c({edges}), dig.lab = {digits}, right = {right}, include.lowest = {ends}))"
        for edges in breaks
        for right in "TF"
        for ends in "TF"
    ]
    scope = Scope(Table({}), {}, {}, "fit")
    ours = [scope.value(parse(call)).labels for call in calls]
    theirs = r(f"sapply(list({', '.join(calls)}), paste, collapse = ';')")
    assert [";".join(labels) for labels in ours] == list(theirs)

"""Models on R's own data sets, compared with R in numbers, names and printed text."""

import checks
import numpy as np
import pandas as pd
import pytest
from oracle import assert_same

import samefit as sf

MODELS = [
    ("mtcars", "mpg ~ wt"),
    ("mtcars", "mpg ~ ."),
    ("mtcars", "I(mpg + 5.3443 * wt) ~ wt"),  # a t value that rounds to zero
    (
        "mtcars",
        "mpg - 1L ~ I(cyl - 4L) + poly(wt, 2L) + I(hp / 100000L) + as.logical(paste(am > 0))",
    ),
    ("mtcars", "mpg ~ wt + factor(am)"),
    ("mtcars", "mpg ~ factor(cyl) * factor(gear)"),
    ("mtcars", "mpg ~ hp + I(hp^2)"),
    ("mtcars", "mpg - wt ~ hp"),
    ("mtcars", "mpg ~ 0 + factor(cyl)"),
    ("mtcars", "mpg ~ ordered(cyl)"),
    ("mtcars", "mpg ~ scale(wt) * poly(hp,2)"),
    ("mtcars", "mpg ~ wt:hp + wt:factor(am)"),
    ("mtcars", "mpg ~ wt:factor(am) + wt:hp"),
    ("mtcars", "log(mpg) ~ (wt + hp + qsec)^2 - wt:hp"),
    ("mtcars", "mpg ~ factor(am)/wt + hp %in% factor(vs)"),
    ("mtcars", "1/mpg ~ log10(disp) + sqrt(hp) + exp(-wt) + log(qsec, base = 3) + abs(drat - 4)"),
    (
        "mtcars",
        "mpg ~ cut(wt, 3) + cut(hp, c(0, 110, 180, Inf), right = FALSE, include.lowest = TRUE)",
    ),
    (
        "mtcars",
        "mpg ~ cut(wt, quantile(wt), include.lowest = TRUE) + cut(hp, seq(0, 400, 100), FALSE)",
    ),
    ("mtcars", "mpg ~ relevel(factor(cyl), ref = '8') + factor(am, labels = c('auto', 'manual'))"),
    ("mtcars", "mpg ~ factor(cyl, levels = c(8, 4)) + as.numeric(as.factor(gear))"),
    ("mtcars", "mpg ~ interaction(am, vs) + I(carb %in% c(1, 2)) + I(gear %in% 4:5 & !(wt > 3))"),
    (
        "mtcars",
        "mpg ~ ifelse(hp > 150, 'fast', 'slow') + pmin(wt, 3) + pmax(wt, 4) + round(drat, 1)",
    ),
    (
        "mtcars",
        "mpg ~ I(hp %% 7) + I(hp %/% 50) + I(-wt^2) + I(2^-am) + I((wt - mean(wt)) / sd(wt))",
    ),
    ("mtcars", "mpg ~ C(factor(cyl), sum) + C(factor(gear), helmert)"),
    (
        "mtcars",
        "mpg ~ C(factor(cyl), base = 2) + C(factor(gear), contr.treatment) + C(factor(am), SAS)",
    ),
    ("mtcars", "mpg ~ C(factor(carb), poly, 2) + C(factor(gear), contr.treatment(3, base = 3))"),
    ("mtcars", "mpg ~ C(factor(cyl), cbind(trend = c(-1, 0, 1))) + C(factor(gear), c(2, -1, -1))"),
    ("mtcars", "mpg ~ bs(hp, df = 5) + ns(wt, 3)"),
    (
        "mtcars",
        "mpg ~ splines::ns(hp, knots = c(100, 200), Boundary.knots = c(60, 300)) + bs(carb, 5, degree = 1)",
    ),
    ("mtcars", "mpg ~ poly(wt, hp, degree = 2) + poly(qsec, 2, raw = TRUE)"),
    ("mtcars", "rank(mpg) ~ cbind(wt, hp, drat^2) + signif(disp, 1) + paste(am, vs)"),
    ("mtcars", "am == 1 ~ wt + seq_along(wt) + I(hp > median(hp))"),
    ("airquality", "Ozone ~ Solar.R + Wind * Temp"),
    ("airquality", "Wind ~ I(Ozone > 50)"),
    ("airquality", "Temp ~ . - Ozone - Solar.R"),
    (
        "airquality",
        "Temp ~ is.na(Ozone) + I(Ozone > 50 | Wind > 5) + pmax(Solar.R, Day, na.rm = TRUE)",
    ),
    ("airquality", "log(Ozone) ~ scale(Solar.R) + ns(Solar.R, 2) + factor(Month)"),
    ("iris", "Sepal.Length ~ Species * Petal.Width"),
    ("iris", "Sepal.Length ~ Species", {"subset": "51:150"}),
    ("iris", "Sepal.Width ~ . - 1", {"subset": "Species != 'setosa'"}),
    ("warpbreaks", "breaks ~ wool:tension"),
    (
        "warpbreaks",
        "breaks ~ wool * tension",
        {"contrasts": {"wool": "contr.sum", "tension": "contr.helmert"}},
    ),
    ("warpbreaks", "sqrt(breaks) ~ 0 + wool + tension", {"contrasts": {"tension": "contr.SAS"}}),
    ("ToothGrowth", "len ~ supp * factor(dose)", {"contrasts": {"factor(dose)": "contr.poly"}}),
    ("PlantGrowth", "weight ~ group"),
    ("cars", "dist ~ speed + I(speed^2)", {"weights": "1/speed"}),
    ("women", "weight ~ poly(height, 4)"),
    ("trees", "log(Volume) ~ log(Girth) + offset(log(Height))"),
    ("swiss", "Fertility ~ .^2"),
    ("longley", "Employed ~ ."),
    ("stackloss", "stack.loss ~ Air.Flow + Water.Temp + Acid.Conc."),
    ("attitude", "rating ~ ."),
    ("anscombe", "y4 ~ x4"),
    ("faithful", "eruptions ~ waiting"),
    ("LifeCycleSavings", "sr ~ pop15 + pop75 + dpi + ddpi"),
    ("npk", "yield ~ block + N * P * K"),
    ("InsectSprays", "count ~ spray"),
    ("chickwts", "weight ~ feed"),
    ("esoph", "ncases ~ agegp + tobgp * alcgp"),
    ("CO2", "uptake ~ Type * Treatment + log(conc)"),
    ("rock", "log(perm) ~ area + peri + shape"),
    ("USArrests", "Murder ~ UrbanPop + Assault"),
    ("pressure", "pressure ~ temperature + I(temperature^2) + I(temperature^3)"),
    ("sleep", "extra ~ group + ID"),
    ("BOD", "demand ~ Time"),
    ("Formaldehyde", "optden ~ carb"),
]
BUNDLED = [
    "airquality",
    "anscombe",
    "attitude",
    "cars",
    "faithful",
    "iris",
    "LifeCycleSavings",
    "longley",
]
BUNDLED += [
    "mtcars",
    "PlantGrowth",
    "stackloss",
    "swiss",
    "ToothGrowth",
    "trees",
    "warpbreaks",
    "women",
]


@pytest.mark.parametrize("case", MODELS, ids=lambda case: f"{case[0]}: {case[1]}")
def test_model(r, case):
    name, formula, options = (*case, {})[:3]
    data = sf.dataset(name) if name in BUNDLED else r(f"as.data.frame({name})")
    answers = r(f"data <- {name}\n" + checks.r_program(formula, options, checks.CORE))
    if isinstance(data.index, pd.RangeIndex):
        data.index += 1  # R's own copy of the data numbers its rows from 1
    m = sf.fit(formula, data, **options)
    for key, check in checks.CORE.items():
        checks.compare(key, checks.run(check, m), answers[key])


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_data_is_rs(r, name):
    ours, theirs = sf.dataset(name), r(name)
    assert_same(ours, theirs, rtol=0, floor=0)
    for column in theirs.select_dtypes("category"):
        assert list(ours[column].cat.categories) == list(theirs[column].cat.categories)


@pytest.mark.parametrize(
    "formulas",
    [
        ["mpg ~ wt", "mpg ~ wt + hp", "mpg ~ wt + hp + qsec + drat + disp + gear + carb + am"],
        ["mpg ~ wt * hp", "mpg ~ wt"],
        ["mpg ~ wt + hp", "mpg ~ wt + hp + disp"],
        ["mpg ~ wt", "mpg ~ wt + am"],
        ["mpg ~ wt", "mpg ~ wt + hp", "mpg ~ wt + qsec", "mpg ~ 1", "mpg ~ . - cyl"],
        [
            "mpg ~ hp",
            "mpg ~ wt + I(wt^2) + log(disp) + factor(cyl) + poly(qsec, degree = 2, raw = TRUE):am + drat",
        ],
    ],
)
@pytest.mark.parametrize("test", ["F", "Chisq"])
def test_comparison(r, formulas, test):
    ours = sf.anova(*(sf.fit(formula, sf.dataset("mtcars")) for formula in formulas), test=test)
    theirs = r(
        f"a <- anova({', '.join(f'lm({f}, mtcars)' for f in formulas)}, test = '{test}'); list(as.data.frame(a), shown(a))"
    )
    assert_same([ours.table, str(ours)], theirs)


@pytest.mark.parametrize("interval", ["conf", "pred"])
@pytest.mark.parametrize(
    "formula",
    [
        "mpg ~ wt + factor(cyl)",
        "log(mpg) ~ poly(wt, 3) * am + scale(hp) + offset(log(cyl))",
        "mpg ~ 0 + ns(wt, 3) + ordered(cyl) + cut(hp, c(0, 120, 500))",
        "mpg ~ poly(wt, hp, degree = 2)",
    ],
)
def test_prediction(r, formula, interval):
    new = pd.DataFrame(
        {"wt": [1.0, 3, 6, 2], "cyl": [6, 4, 8, 8], "hp": [100, 40, 400, 90], "am": [0, 1, 0, 1]}
    )
    ours = sf.predict(sf.fit(formula, sf.dataset("mtcars")), new, interval, level=0.8, se_fit=True)
    call = (
        f"predict(lm({formula}, mtcars), new, interval = '{interval}', level = 0.8, se.fit = TRUE)"
    )
    assert_same(ours, r(f"ns <- splines::ns; with({call}, cbind(fit, se_fit = se.fit))", new=new))


def test_b_splines_extrapolate_with_a_warning(r):
    m = sf.fit("mpg ~ bs(wt, 5)", sf.dataset("mtcars"))
    with pytest.warns(sf.SamefitWarning, match="beyond its boundary"):
        ours = sf.predict(m, {"wt": [1, 6.5]})
    assert_same(
        ours, r("bs <- splines::bs; predict(lm(mpg ~ bs(wt, 5), mtcars), list(wt = c(1, 6.5)))")
    )


def test_prediction_by_terms(r):
    ours = sf.predict(
        sf.fit("mpg ~ wt * factor(cyl)", sf.dataset("mtcars"), weights="carb"), type="terms"
    )
    code = "p <- predict(lm(mpg ~ wt * factor(cyl), mtcars, weights = carb), type = 'terms'); list(p, attr(p, 'constant'))"
    assert_same([ours, ours.attrs["constant"]], r(code))


def test_weighted_prediction_interval(r):
    m, new = (
        sf.fit("mpg ~ wt", sf.dataset("mtcars"), weights="carb"),
        pd.DataFrame({"wt": [2, 3], "carb": [1, 4]}),
    )
    theirs = r(
        "predict(lm(mpg ~ wt, mtcars, weights = carb), new, interval = 'p', weights = ~carb)",
        new=new,
    )
    assert_same(sf.predict(m, new, "prediction", weights="carb"), theirs)
    assert_same(sf.predict(m, new, "prediction", weights=[1, 4]), theirs)


def test_overall_table(r):
    table = sf.anova(sf.fit("mpg ~ wt + factor(cyl)", sf.dataset("mtcars")), type="overall").table
    theirs = r("anova(lm(mpg ~ 1, mtcars), lm(mpg ~ wt + factor(cyl), mtcars))")
    assert list(table.index) == ["Regression", "Residuals", "Total"]
    assert_same(table["Sum Sq"], np.array([theirs["Sum of Sq"].iloc[1], *theirs["RSS"].iloc[::-1]]))
    assert_same(table["Df"], np.array([3.0, 28, 31]))
    assert_same(table.iloc[0, 3:].to_numpy(), theirs.iloc[1, 4:].to_numpy())


@pytest.mark.parametrize("level", [0.5, 0.99, 0.999, 0.99999])
def test_confint_names_and_parm(r, level):
    m = sf.fit("mpg ~ wt + hp", sf.dataset("mtcars"))
    theirs = r(f"confint(lm(mpg ~ wt + hp, mtcars), 3:2, {level})")
    assert_same(sf.confint(m, [3, 2], level), theirs)
    assert_same(m.confint(["hp", "wt"], level), theirs)


def test_parts_of_a_summary(r):
    s = sf.summary(sf.fit("mpg ~ wt + hp", sf.dataset("mtcars"), weights="carb"))
    theirs = r(
        "s <- summary(lm(mpg ~ wt + hp, mtcars, weights = carb)); list(coef(s), s$cov.unscaled, s$residuals)"
    )
    assert_same([sf.coef(s), s.cov_unscaled, s.residuals], theirs)


def test_odd_names(r):
    data = sf.dataset("mtcars")[["mpg", "wt", "hp", "cyl", "drat"]].set_axis(
        ["油耗", "车 重", "h.p", "g", "g6"], axis=1
    )
    data["g"] = data["g"].astype(int).astype(str)
    formula = "`油耗` ~ `车 重` * h.p + log(`车 重`) + g + g6"
    m, answers = sf.fit(formula, data), r(checks.r_program(formula, {}, checks.CORE), data=data)
    for key in ("print", "coef", "summary", "summary text", "anova text"):
        checks.compare(key, checks.run(checks.CORE[key], m), answers[key])
    assert list(m.coefficients.index).count("g6") == 2

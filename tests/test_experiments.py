"""aov, its strata, its tables of means and Tukey's method."""

import pickle

import checks
import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit, cars
from designs import BLOCKS, repeated_measures
from oracle import assert_same, live
from recipes import check_result

import samefit as sf
from samefit.experiments.intrablock import IntrablockModel
from samefit.models.estimate import LinearEstimate

SAME_OR_KNOWN = ("same", "known difference")
WARP = sf.dataset("warpbreaks")
MEASURES = repeated_measures(8, 2, 3)
STRATA = {
    "confounded": ("y ~ n * p * k + Error(block)", BLOCKS),
    "lost plot": ("y ~ n * p + Error(block/n)", BLOCKS[1:]),
    "covariate": ("y ~ x + n + Error(block)", BLOCKS),
    "no intercept": ("y ~ 0 + n + Error(block)", BLOCKS),
    "no terms": ("y ~ 1 + Error(block)", BLOCKS),
    "no residual df": ("y ~ block + n + Error(block)", BLOCKS),
    "aliased": ("y ~ x + I(2 * x) + n + Error(block)", BLOCKS),
    "repeated measures": ("y ~ group * a * b + Error(s/(a * b))", MEASURES),
    "crossed": ("y ~ a + x + Error(s + b)", MEASURES[5:]),
    "slopes": ("y ~ x + Error(s/x)", MEASURES),
}


def stratified(name):
    return sf.aov(*STRATA[name])


@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_one_stratum(r, name):
    formula, options = AWKWARD[name]
    m = sf.aov(formula, cars(), **options)
    call = checks.r_call(formula, dict(sorted(options.items(), reverse=True)))
    printed, summary, tidy, coefficients = r(
        f"""m <- {call.replace("lm(", "aov(", 1)}
        list(shown(m), shown(summary(m)), as.data.frame(broom::tidy(m)), coef(m))""",
        data=cars(),
    )
    checks.compare("model", str(m), printed)
    checks.compare("summary", str(sf.summary(m)), summary)
    assert_same(
        sf.tidy(m).set_axis(["term", *tidy.columns[1:4], "statistic", "p.value"], axis=1)[
            tidy.columns
        ],
        tidy,
    )
    assert_same(sf.coef(m), coefficients)
    assert str(sf.aov(awkward_fit(name))) == str(m)


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_r_repeats_the_summary(name):
    check_result(sf.summary(sf.aov(awkward_fit(name))))


@pytest.mark.parametrize("formula", ["gappy ~ 1", "gappy ~ 0", "gappy ~ I(wt > 0)"])
def test_missing_rows_in_a_model_without_terms(r, formula):
    m = sf.aov(formula, cars())
    theirs = r(f"m <- aov({formula}, data); list(shown(m), shown(summary(m)))", data=cars())
    assert [str(m), str(sf.summary(m))] == theirs


def test_an_aov_is_a_linear_model(r):
    m, linear = (f("breaks ~ wool + tension", WARP) for f in (sf.aov, sf.fit))
    for verb in (sf.anova, sf.confint, sf.predict, sf.vif, sf.drop1, sf.augment, sf.summary_lm):
        assert str(verb(m)) == str(verb(linear))
    assert str(sf.summary_lm(m)) == str(sf.summary(linear))
    assert str(sf.update(m, ". ~ . - wool")) == str(sf.aov("breaks ~ tension", WARP))
    glance = r("as.data.frame(broom::glance(aov(breaks ~ wool + tension, warpbreaks)))")
    assert_same(sf.glance(m), glance.rename(columns={"r.squared": "r_squared"}))


@pytest.mark.parametrize("name", STRATA)
def test_strata(r, name):
    formula, data = STRATA[name]
    m = stratified(name)
    printed, summary, tidy, coefficients = r(
        f"""m <- aov({formula}, data)
        list(shown(m), shown(summary(m)), as.data.frame(broom::tidy(m)), unlist(coef(m)))""",
        data=data,
    )
    checks.compare("model", str(m), printed)
    checks.compare("summary", str(sf.summary(m)), summary)
    assert_same(sf.tidy(m).rename(columns={"p_value": "p.value"}), tidy)
    assert sf.summary(m).table.index.tolist() == list(zip(tidy.stratum, tidy.term))
    assert_same(sf.coef(m).set_axis(sf.coef(m).index.map(".".join)), coefficients)
    assert str(pickle.loads(pickle.dumps(m))) == str(m)


@pytest.mark.live_r
@pytest.mark.parametrize("name", STRATA)
def test_r_repeats_the_strata(name):
    check_result(stratified(name))
    check_result(sf.summary(stratified(name)))


def test_update_adds_and_removes_strata():
    m = sf.update(sf.aov("y ~ n", BLOCKS), ". ~ . + Error(block)")
    assert str(m) == str(sf.aov("y ~ n + Error(block)", BLOCKS))
    assert str(sf.update(m, "y ~ n")) == str(sf.aov("y ~ n", BLOCKS))
    assert sf.nobs(sf.update(m, drop=[3])) == 23


def test_warnings_with_strata():
    with pytest.warns(sf.SamefitWarning, match=r"Error\(\) model is singular"):
        sf.aov("y ~ a + Error(s/(a * b))", MEASURES[1:])
    with pytest.warns(sf.SamefitWarning, match="y is constant"):
        sf.aov("y ~ a + Error(s)", MEASURES.assign(y=3.1))
    with pytest.warns(sf.SamefitWarning, match=r"write factor\(id\)"):
        sf.aov("y ~ a + Error(id)", MEASURES.assign(id=np.arange(48) // 6))


@pytest.mark.live_r
def test_departures_with_strata():
    plain = sf.summary(sf.aov("y ~ x + n + Error(block)", BLOCKS))
    small = sf.summary(sf.aov("y ~ x + n + Error(block)", BLOCKS.assign(x=BLOCKS.x / 1e5)))
    assert_same(small.table, plain.table)
    assert "small numbers" in str(check_result(small, SAME_OR_KNOWN))
    gappy = sf.aov("y ~ x + Error(block)", BLOCKS.assign(x=BLOCKS.x.mask(BLOCKS.index == 2)))
    assert "missing predictor" in str(check_result(gappy, SAME_OR_KNOWN))


def test_a_large_offset_costs_the_strata_no_digits():
    data = MEASURES.assign(y=MEASURES.y.mul(1024).round())[3:]
    formula = "y ~ x + a * b + Error(s + b)"
    shifted = sf.summary(sf.aov(formula, data.assign(y=data.y + 1e13)))
    assert_same(shifted.table, sf.summary(sf.aov(formula, data)).table, rtol=1e-11)


def test_the_number_of_subjects_has_no_limit():
    data = repeated_measures(20_000, 1, 2)
    table = sf.summary(sf.aov("y ~ b + Error(s/b)", data)).table
    differences = np.diff(data.y.to_numpy().reshape(-1, 2))
    paired_t = differences.mean() / differences.std(ddof=1) * np.sqrt(20_000)
    assert_same(table.loc[("s:b", "b"), "F value"], paired_t**2)


@pytest.mark.parametrize("name", ["confounded", "lost plot", "covariate", "repeated measures"])
def test_intrablock_estimates_are_those_of_emmeans(r, name):
    formula, data = STRATA[name]
    # emmeans takes the grand mean for the fit at zero, which holds for a centred covariate.
    weights, theirs = r(
        f"""data$x <- data$x - mean(data$x); old <- options(contrasts = c("contr.sum", "contr.poly"))
        grid <- suppressWarnings(emmeans::ref_grid(aov({formula}, data), data = data)); options(old)
        list(unname(grid@linfct[, ]), as.data.frame(summary(grid))[c("prediction", "SE", "df")])""",
        data=data,
    )
    m = IntrablockModel.of(stratified(name))
    weights = np.array(weights)
    weights[:, m.names == "x"] = data.x.mean()
    ours = LinearEstimate(weights, m, m.covariance)
    assert_same(pd.DataFrame({"prediction": ours.values, "SE": ours.errors, "df": ours.df}), theirs)


def test_an_empty_cell_cannot_be_estimated_within_blocks():
    data = BLOCKS.query("n == 'low' or p == 'low'")
    m = IntrablockModel.of(sf.aov("y ~ n * p + Error(block)", data))
    cells = np.array([[1, n, p, n * p] for n in (1, -1) for p in (1, -1)], float)
    assert m.estimable(cells).tolist() == [False, True, True, True]


@pytest.mark.parametrize("type", ["effects", "means"])
@pytest.mark.parametrize(
    ("formula", "data"),
    [
        ("breaks ~ wool * tension", WARP),
        ("mpg ~ factor(cyl) * factor(gear)", cars()),
        ("y ~ block + n * p * k", BLOCKS),
        ("y ~ n * p * k", BLOCKS[2:]),
        ("y ~ n / p + offset(x)", BLOCKS),
        ("y ~ 0 + block", BLOCKS),
        ("y ~ a * s", repeated_measures(16, 2, 2)),
        STRATA["confounded"],
        STRATA["repeated measures"],
    ],
)
def test_model_tables(r, formula, data, type):
    ours = sf.model_tables(sf.aov(formula, data), type)
    code = f"t <- model.tables(aov({formula}, data), '{type}'); list(shown(t), unname(unlist(t$tables)))"
    text, values = r(code, data=data)
    checks.compare("text", str(ours), text)
    grand_mean = [] if ours.grand_mean is None else [ours.grand_mean]
    assert_same([*grand_mean, *sf.tidy(ours).estimate], values)


WITH_FACTOR = ["plain", "interaction", "empty cell", "leverage one", "no intercept"]


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore:Non-factors")
@pytest.mark.parametrize("name", WITH_FACTOR)
def test_r_repeats_the_tables_of_means(name):
    m = awkward_fit(name)
    check_result(sf.model_tables(m, "means" if m.design.intercept else "effects"))
    # Without an intercept each p-value is under 1e-4, of which R has too few digits to see a slip.
    unchecked = ["conf_level"] if m.design.intercept else ["conf_level", "tables factor(cyl) p adj"]
    check_result(sf.tukey_hsd(m, ordered=True), SAME_OR_KNOWN, settings=unchecked)


@pytest.mark.live_r
def test_r_repeats_the_means_of_strata():
    check_result(sf.model_tables(stratified("confounded"), "means", cterms=["n", "n:p:k"]))


@pytest.mark.live_r
@pytest.mark.filterwarnings("ignore:Non-factors")
@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("mpg ~ factor(cyl)", {"subset": "c(1, 3, 4, 5)"}, "imprecise"),
        ("mpg ~ factor(cyl)", {"subset": "c(1, 3, 4, 5, 7, 8)"}, "imprecise"),
        ("mpg ~ wt + factor(cyl) * factor(am)", {"weights": "drat"}, "weighted"),
        ("mpg ~ factor(cyl)", {"weights": "am * carb"}, "weighted"),
    ],
)
def test_tukeys_departures(formula, options, reason):
    result = sf.tukey_hsd(sf.aov(formula, cars(), **options), conf_level=0.9)
    assert reason in str(check_result(result, SAME_OR_KNOWN, settings=["conf_level"]))


@pytest.mark.live_r
def test_weighted_tukey_of_one_factor_is_that_of_emmeans():
    ours = sf.tukey_hsd(sf.aov("breaks ~ tension", WARP, weights="1 / breaks"))["tension"]
    theirs = live("""means <- emmeans::emmeans(lm(breaks ~ tension, warpbreaks, weights = 1 / breaks), "tension")
        as.data.frame(summary(pairs(means, reverse = TRUE), infer = TRUE))""")
    columns = ["estimate", "lower.CL", "upper.CL", "p.value"]
    assert_same(ours.to_numpy(), theirs[columns].to_numpy(), rtol=1e-6)  # for R's qtukey


def test_tukey_in_order_of_the_means(r):
    ours = sf.tukey_hsd(sf.aov("breaks ~ wool + tension", WARP), "tension", ordered=True)
    code = (
        "data <- warpbreaks; shown(TukeyHSD(aov(breaks ~ wool + tension, data), 'tension', TRUE))"
    )
    checks.compare("text", str(ours), r(code))


@pytest.mark.parametrize("function", [sf.tukey_hsd, sf.model_tables])
def test_numeric_terms_are_left_out_with_a_warning(function):
    m = sf.aov("len ~ supp * dose", sf.dataset("ToothGrowth"))
    with pytest.warns(sf.SamefitWarning, match=r"'dose', 'supp:dose'.*factor\(dose\)"):
        assert list(function(m).tables) == ["supp"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.aov("y ~ n + Error(block)", BLOCKS, weights="abs(x)"), "cannot have weights"),
        (lambda: sf.aov("y ~ n + offset(x) + Error(block)", BLOCKS), "Subtract it"),
        (lambda: sf.aov("y ~ n + Error(1)", BLOCKS), "needs a factor"),
        (lambda: sf.aov("y ~ n + Error(block)", BLOCKS[:4]), "only one level"),
        (lambda: sf.aov("n ~ p + Error(block)", BLOCKS), "must be numbers"),
        (lambda: sf.aov(sf.fit("y ~ n", BLOCKS), BLOCKS), "no other arguments"),
        (lambda: sf.aov("y ~ n", BLOCKS, wieghts="x"), "Did you mean 'weights'"),
        (lambda: sf.summary(sf.aov("y ~ n", BLOCKS), "HC1"), "summary_lm"),
        (lambda: sf.residuals(stratified("confounded")), "fit in each stratum"),
        (lambda: sf.tukey_hsd(stratified("confounded")), "emmeans"),
        (lambda: sf.tukey_hsd(sf.aov("y ~ x", BLOCKS)), r"factor\(x\)"),
        (lambda: sf.tukey_hsd(sf.aov("y ~ block", BLOCKS), "blok"), "Did you mean 'block'"),
        (lambda: sf.model_tables(stratified("lost plot")), "unbalanced"),
        (lambda: sf.model_tables(sf.aov("y ~ 0 + n + p", BLOCKS), "means"), "intercept"),
        (lambda: sf.model_tables(sf.aov("y ~ n", BLOCKS, weights="abs(x)")), "weighted"),
        (lambda: IntrablockModel.of(stratified("no residual df")), "no residual degrees"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()


@pytest.mark.live_r
def test_an_aov_leaves_aliased_coefficients_out_of_intervals_and_covariance():
    data = sf.dataset("mtcars")
    m, in_r = sf.aov("mpg ~ wt + I(2 * wt) + hp", data), "aov(mpg ~ wt + I(2 * wt) + hp, data)"
    assert_same(sf.confint(m), live(f"confint({in_r})", data=data))
    assert_same(sf.confint(m, 3), live(f"confint({in_r}, 3)", data=data))
    assert_same(sf.vcov(m), live(f"vcov({in_r})", data=data))
    assert sf.verify(m).ok

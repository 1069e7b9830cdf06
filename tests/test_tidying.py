"""tidy, glance and augment against broom."""

import pytest
from awkward import AWKWARD, awkward_fit, cars
from checks import r_call
from oracle import assert_same

import samefit as sf

AS_OURS = """{{ x <- as.data.frame(broom::{}); x$.rownames <- NULL
    x[] <- lapply(x, function(v) if (is.factor(v)) as.character(v) else c(unclass(v)))
    setNames(x, ifelse(grepl("[(]", names(x)), names(x), chartr(".", "_", names(x)))) }}"""
DATA = "data <- mtcars; data$gappy <- replace(data$drat, 0:31 %% 9 == 2, NA)"


@pytest.mark.parametrize(
    "name", ["plain", "aliased", "weighted", "offset", "no intercept", "intercept only", "missing"]
)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            lambda m: sf.tidy(m, conf_int=True, conf_level=0.9),
            "tidy(m, conf.int = TRUE, conf.level = 0.9)",
        ),
        (sf.glance, "glance(m)"),
        (
            lambda m: sf.augment(m, se_fit=True, interval="confidence"),
            "augment(m, se_fit = TRUE, interval = 'confidence')",
        ),
        (lambda m: sf.augment(m, cars()[:2]), "augment(m, newdata = data[1:2, ])"),
        (lambda m: sf.tidy(sf.anova(m)), "tidy(anova(m))"),
    ],
)
def test_models(r, name, ours, theirs):
    expected = r(f"{DATA}; m <- {r_call(*AWKWARD[name])}; {AS_OURS.format(theirs)}")
    assert_same(ours(awkward_fit(name)), expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda m: sf.anova(sf.update(m, "~ wt"), m), "anova(update(m, ~ wt), m)"),
        (lambda m: sf.anova(m, type=2), "car::Anova(m)"),
        (lambda m: sf.drop1(m, test="F"), "drop1(m, test = 'F')"),
        (
            lambda m: sf.linear_hypothesis(m, ["wt = 3", "hp = wt"]),
            "car::linearHypothesis(m, c('wt = 3', 'hp = wt'))",
        ),
        (lambda m: sf.cor_test("~ mpg + wt", cars()), "cor.test(~ mpg + wt, data)"),
        (
            lambda m: sf.cor_test("~ mpg + wt", cars(), method="k", exact=False),
            "cor.test(~ mpg + wt, data, method = 'k')",
        ),
        (sf.bptest, "lmtest::bptest(m)"),
        (sf.resettest, "lmtest::resettest(m)"),
        (
            lambda m: sf.regsubsets("mpg ~ wt + hp + am", cars()),
            "leaps::regsubsets(mpg ~ wt + hp + am, data)",
        ),
    ],
)
def test_other_results(r, ours, theirs):
    expected = r(f"{DATA}; m <- {r_call(*AWKWARD['plain'])}; {AS_OURS.format(f'tidy({theirs})')}")
    assert_same(sf.tidy(ours(awkward_fit("plain"))), expected)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda e: sf.pairs(e, "holm"), "pairs(e, adjust = 'holm')"),
        (lambda e: sf.pairs(e, "none", by=None), "pairs(e, adjust = 'none', by = NULL)"),
        (sf.contrast, "contrast(e)"),
        (lambda e: sf.contrast(e, {"a": [1, -1, 0]}), "contrast(e, list(a = c(1, -1, 0)))"),
        (
            lambda e: sf.contrast(e, interaction="consec", by=None),
            "contrast(e, interaction = 'consec', by = NULL)",
        ),
        (
            lambda e: sf.pairs(sf.pairs(e), by="contrast"),
            "pairs(pairs(e), by = 'contrast')",
        ),
    ],
)
@pytest.mark.parametrize("scale", ["link", "response"])
def test_contrasts(r, scale, ours, theirs):
    formula = "log(breaks) ~ wool * tension"
    means = f"e <- emmeans(lm({formula}, warpbreaks), ~ tension | wool, type = '{scale}')"
    names = "emmeans <- emmeans::emmeans; contrast <- emmeans::contrast"
    expected = r(f"{names}; {means}; {AS_OURS.format(f'tidy({theirs})')}")
    e = sf.emmeans(sf.fit(formula, sf.dataset("warpbreaks")), "~ tension | wool", type=scale)
    assert_same(sf.tidy(ours(e)), expected)


def test_contrasts_keep_a_predictor_called_term_and_a_chosen_null():
    m = sf.fit("breaks ~ term * tension", sf.dataset("warpbreaks").rename(columns={"wool": "term"}))
    table = sf.tidy(sf.summary(sf.pairs(sf.emmeans(m, "~ tension | term")), null=2))
    assert table.iloc[0, :4].tolist() == ["A", "tension", "L - M", 2]


@pytest.mark.parametrize("fitting", [sf.fit, sf.glm])
def test_a_summary_tidies_as_its_model_does(fitting):
    m = fitting("mpg ~ wt", cars())
    robust = sf.tidy(m, conf_int=True, vcov="HC3")
    assert not robust.equals(sf.tidy(m, conf_int=True))
    assert robust.equals(sf.tidy(sf.summary(m), conf_int=True, vcov="HC3"))
    assert robust.equals(sf.tidy(sf.summary(m, "HC3"), conf_int=True))
    assert sf.glance(sf.summary(m)).equals(sf.glance(m))


def test_tukey_has_brooms_columns(r):
    theirs = r(AS_OURS.format("tidy(TukeyHSD(aov(weight ~ group, PlantGrowth)))"))
    ours = sf.tidy(sf.tukey_hsd(sf.fit("weight ~ group", sf.dataset("PlantGrowth"))))
    assert_same(ours, theirs, rtol=1e-6)  # R's qtukey has seven digits, and a limit is a difference

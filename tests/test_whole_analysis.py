"""A list of results: one report from verify, and one tidy script from r_script."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import samefit as sf
from samefit.rbridge import session
from samefit.recipes.defaults import DEFAULTS
from samefit.recipes.wrapping import WIDTH, wrapped

AIR = sf.dataset("airquality")
AIR = AIR.assign(season=np.where(AIR.Month > 7, "late", "early"), hot=AIR.Temp > 80)
CARS = sf.dataset("mtcars")


def analysis():
    small = sf.fit("log(Ozone) ~ Wind + season", AIR)
    large = sf.update(small, ". ~ . + Temp")
    breaks = sf.aov("breaks ~ wool * tension", sf.dataset("warpbreaks"))
    return [
        sf.summary(small),
        sf.anova(small, large),
        sf.anova(large, type=3),
        sf.bptest(large),
        sf.summary(sf.glm("hot ~ Wind", AIR, "binomial")),
        sf.summary(breaks),
        sf.emmeans(breaks, "~ tension | wool"),
        sf.cor_test(AIR.Wind, AIR.Temp),
        sf.t_test("Ozone ~ season", AIR),
        # R prints these three in another layout.
        sf.summary(large, "HC3"),
        sf.corrtest(AIR[["Wind", "Temp", "Ozone"]]),
        sf.modelsummary([small, large], vcov=[None, "HC3"]),
    ]


def printed_by(script, locale="C.UTF-8"):
    command = ["env", f"LC_ALL={locale}", "Rscript", script]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.live_r
def test_verify_gives_one_report():
    check = sf.verify(results := analysis())
    assert check.ok and check.table.result.nunique() == len(results), f"\n{check}"


@pytest.mark.live_r
def test_the_script_prints_what_we_print(tmp_path):
    results = analysis()
    printed = printed_by(sf.r_script(results, tmp_path / "a folder"))
    for result in results[:-3]:
        # A call names the script's own data frame, and only our heading names the contrasts.
        text = str(result).replace(", sum-to-zero contrasts", "")
        lines = [line for line in text.splitlines() if "data" not in line]
        assert not [line for line in lines if line not in printed], result


def test_the_script_reads_as_if_written_by_hand(tmp_path):
    text = sf.r_script(analysis(), tmp_path).read_text()
    assert text.count("read.csv") == len(list(tmp_path.glob("*.csv"))) == 2
    assert text.count("<- lm(") == 3 and text.count("<- glm(") == text.count("vcovHC") == 1
    assert 'data$season <- factor(data$season, 1:2, c("early", "late"))\n' in text
    assert "\n\n# 9. Welch Two Sample t-test\nprint(t.test(Ozone ~ season, data = data))\n" in text
    assert max(map(len, text.splitlines())) <= WIDTH
    for clutter in [
        "function(",
        "\nnames(",
        "locale",
        "formula =",
        "0.95",
        "two.sided",
        "df.resid",
    ]:
        assert clutter not in text


def test_columns_join_their_table_in_either_order(tmp_path):
    results = [
        sf.t_test(CARS.mpg, CARS.qsec),
        sf.fit("mpg ~ wt", CARS),
        sf.cor_test(CARS.hp, CARS.wt),
    ]
    for number, ordered in enumerate([results, results[::-1]]):
        text = sf.r_script(ordered, tmp_path / str(number)).read_text()
        assert text.count("read.csv") == 1 and '"Mazda RX4"' in text
    other = sf.fit("mpg ~ wt", CARS.assign(wt=CARS.wt + 1e-12))
    assert sf.r_script([*results, other], tmp_path).read_text().count("read.csv") == 2


@pytest.mark.live_r
def test_long_and_odd_text_stays_text(tmp_path):
    levels = ["größe, " * 20, 'b"), stop("x"); # + ' * 6, "it's \\"]
    name = "a`, b + ('" * 12
    data = pd.DataFrame({"y": CARS.mpg, name: CARS.wt, "g": np.resize(levels, 32)})
    m = sf.fit("y ~ .", data)
    script = sf.r_script({'one\nstop("x")': m}, tmp_path)
    with script.open("a") as file:
        file.write('cat(levels(data$g), names(data), sprintf("%.8f", coef(model)), sep = "\\n")\n')
    lines = printed_by(script, "C").splitlines()
    assert {*levels, name, *(f"{value:.8f}" for value in sf.coef(m))} <= set(lines)


def test_lines_break_outside_the_innermost_brackets():
    terms = " + ".join(f"poly(x{j}, 2)" for j in range(8))
    assert wrapped(f"m <- lm(y ~ {terms}, data = d)") == [
        "m <- lm(y ~ poly(x0, 2) + poly(x1, 2) + poly(x2, 2) + poly(x3, 2) + poly(x4, 2) +",
        "  poly(x5, 2) + poly(x6, 2) + poly(x7, 2), data = d)",
    ]


@pytest.mark.live_r
@pytest.mark.parametrize("function", DEFAULTS)
def test_an_argument_that_is_left_out_is_rs_default(function):
    kinds = {"TukeyHSD": "aov", "car::outlierTest": "lm", "add1": "lm", "drop1": "lm"}
    kinds |= dict.fromkeys(["cor.test", "t.test", "var.test", "wilcox.test"], "default")
    found = function
    if function in kinds:
        package, _, name = function.rpartition("::")
        found = f'getS3method("{name}", "{kinds[function]}", envir = asNamespace("{package or "stats"}"))'
    for name, code in DEFAULTS[function].items():
        default = f"eval(formals({found})$`{name}`)"
        assert session.run(
            f"x <- {default}; all((if (is.character(x)) x[1] else x) == {code}) && length(x)"
        )[0]

"""modelsummary and export. Each file is opened again by a program that reads its format."""

import csv
import os
import pickle
import shutil
import subprocess

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from awkward import AWKWARD, awkward_fit
from drawing import close_figures, rendered  # noqa: F401
from lxml import html
from markdown_it import MarkdownIt
from recipes import check_result

import samefit as sf

CARS = sf.dataset("mtcars")
SMALL, LARGE = sf.fit("mpg ~ wt", CARS), sf.fit("mpg ~ wt + hp + factor(cyl)", CARS)
LOGIT = sf.glm("am ~ wt", CARS, "binomial")
TABLE = sf.modelsummary({"Small": SMALL, "Large": LARGE}, vcov=[None, "HC3"], stars=True)
NAMES = ["a_b", "I(x^2)", "5% & more", "<b>x</b>", "a|b", "=1+1", "[1,2]", "*x*", r"\input{x}", "$a$ #1 ~", "α größe"]  # fmt: skip
ODD = pd.DataFrame({"x_1 | <y>": np.arange(len(NAMES)) - 1.5}, NAMES)
PRINTED = """\
                    Small       Large
----------------------------------------
(Intercept)        37.285***   35.846***
                   (1.878)     (2.711)
wt                 -5.344***   -3.181***
                   (0.559)     (0.809)
hp                             -0.023+
                               (0.013)
factor(cyl)6                   -3.359*
                               (1.382)
factor(cyl)8                   -3.186
                               (2.522)
----------------------------------------
Std. errors     classical         HC3
n                  32          32
R²                  0.753       0.857
Adjusted R²         0.745       0.836
Residual SE         3.046       2.440
Log likelihood    -80.0       -71.2
AIC               166.0       154.5
BIC               170.4       163.3
----------------------------------------
In parentheses: standard errors.
+ p < 0.1, * p < 0.05, ** p < 0.01, *** p < 0.001"""


def test_the_printed_table():
    assert str(TABLE) == PRINTED
    assert str(pickle.loads(pickle.dumps(TABLE))) == str(TABLE)


def test_each_model_has_its_own_covariance():
    table = sf.modelsummary(LARGE, vcov=["classical", "HC1", "~ carb"])
    names = ["classical", "HC1", "clustered by carb (HC1)"]
    assert table.table.loc["Std. errors"].tolist() == names
    errors = sf.tidy(table).groupby("model").std_error
    for (_, ours), vcov in zip(errors, [None, "HC1", sf.vcov(LARGE, cluster="carb")]):
        assert ours.tolist() == sf.tidy(LARGE, vcov=vcov).std_error.tolist()
    by_name = sf.modelsummary({"Small": SMALL, "Large": LARGE}, vcov={"Large": "HC3"}, stars=True)
    assert str(by_name) == str(TABLE)
    assert sf.glance(TABLE).AIC.tolist() == [sf.aic(SMALL), sf.aic(LARGE)]


def test_models_of_every_kind():
    theirs = smf.ols("mpg ~ wt", CARS).fit(cov_type="HC1")
    models = [sf.aov("mpg ~ wt", CARS), LOGIT, theirs, sf.summary(SMALL, "HC2")]
    table = sf.modelsummary([*models, sf.fit("cbind(mpg, hp) ~ wt", CARS)]).table
    assert list(table.columns) == ["(1)", "(2)", "(3)", "(4)", "(5) mpg", "(5) hp"]
    assert table.loc["wt"].tolist() == ["-5.344", "-4.024", "-5.344", "-5.344", "-5.344", "46.160"]
    assert table.loc["Std. errors"].tolist()[:4] == ["classical", "classical", "HC1", "HC2"]
    assert table.loc["Response"].tolist()[:2] == ["mpg", "am"]
    assert table.loc[["Family", "R²"], "(2)"].tolist() == ["binomial (logit)", ""]


@pytest.mark.parametrize("pattern", ["firm", "factor(firm)", r"^factor\("])
def test_500_dummies_become_one_line(pattern):
    x, y = np.random.default_rng(1).normal(size=(2, 2000))
    data = pd.DataFrame({"x": x, "y": y, "firm": np.arange(2000) % 500})
    models = [sf.fit("y ~ x", data), sf.fit("y ~ x + factor(firm)", data)]
    table = sf.modelsummary(models, coef_omit=pattern, coef_rename={"factor(firm)": "Firms"}).table
    assert list(table.index[:6]) == ["(Intercept)", "", "x", "", "Firms", "Std. errors"]
    assert table.loc["Firms"].tolist() == ["", "Yes"]


def test_renaming_joins_rows_and_reaches_interactions():
    models = [sf.fit("mpg ~ wt * hp", CARS), sf.fit("mpg ~ I(wt)", CARS)]
    table = sf.modelsummary(models, coef_rename={"wt": "Mass", "I(wt)": "Mass"}, statistic=None)
    assert list(table.table.index[:4]) == ["(Intercept)", "Mass", "hp", "Mass:hp"]
    assert table.table.loc["Mass"].tolist() == ["-8.217", "-5.344"]


def test_statistics_stars_and_decimals():
    statistic = ["statistic", "p.value", "conf.int"]
    table = sf.modelsummary(SMALL, statistic=statistic, stars={"†": 0.1}, fmt=1, conf_level=0.9)
    assert table.table.iloc[4:8, 0].tolist() == ["-5.3†", "(-9.6)", "(<0.001)", "[-6.3, -4.4]"]
    assert str(table).endswith("In brackets: 90% confidence intervals.\n† p < 0.1")
    tiny = sf.modelsummary(sf.fit("mpg ~ I(wt * 1e6)", CARS))
    assert tiny.table.iloc[2:4, 0].tolist() == ["-5e-06", "(6e-07)"]


def test_odds_ratios_have_errors_on_their_own_scale():
    ours, logits = sf.tidy(sf.modelsummary(LOGIT, exponentiate=True)), sf.tidy(LOGIT)
    assert ours.estimate.tolist() == np.exp(logits.estimate).tolist()
    assert ours.std_error.tolist() == (ours.estimate * logits.std_error).tolist()


def test_an_aliased_coefficient_is_named_under_the_table():
    table = sf.modelsummary(sf.fit("mpg ~ wt + I(2 * wt)", CARS))
    assert str(table).endswith("Not defined in (1) because of singularities: 'I(2 * wt)'.")


@pytest.mark.live_r
@pytest.mark.parametrize("exponentiate", [False, True])
def test_r_agrees(exponentiate):
    options = {"statistic": "conf.int", "exponentiate": exponentiate}
    table = sf.modelsummary([LARGE, LOGIT, LOGIT], vcov=["HC3", None, "HC0"], **options)
    check_result(table, spoil=exponentiate)


@pytest.mark.live_r
@pytest.mark.parametrize("name", AWKWARD)
def test_r_agrees_on_awkward_fits(name):
    # A cell of one row has a robust variance of zero, and R takes the root of its rounding noise.
    covariances = [None] if name == "empty cell" else [None, "HC1"]
    table = sf.modelsummary(awkward_fit(name), vcov=covariances, statistic="conf.int")
    check_result(table, ("same", "known difference"), spoil=False)


def test_the_plot_shows_each_models_intervals():
    ax = sf.plot(TABLE).axes[0]
    assert [text.get_text() for text in ax.get_yticklabels()] == list(LARGE.names)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Small", "Large"]
    for bars, limits in zip(ax.collections, [sf.confint(SMALL), sf.confint(LARGE, vcov="HC3")]):
        ends = np.array(bars.get_segments())
        assert ends[:, :, 0] == pytest.approx(limits.to_numpy())
        assert ends[:, 0, 1].round().tolist() == list(range(len(limits)))
    odds = sf.plot(sf.modelsummary(LOGIT, exponentiate=True))
    rendered(odds)
    assert odds.axes[0].get_xscale() == "log"


def cells_in(path):
    if path.suffix == ".docx":
        return [[cell.text for cell in row.cells] for row in docx.Document(path).tables[0].rows]
    text = path.read_text("utf-8-sig")
    if path.suffix == ".csv":
        return list(csv.reader(text.splitlines()))
    page = MarkdownIt().enable("table").render(text) if path.suffix == ".md" else text
    return [[cell.text_content() for cell in row] for row in html.fromstring(page).iter("tr")]


@pytest.fixture(params=[".docx", ".md", ".html"])
def exported(request, tmp_path):
    return lambda result: cells_in(sf.export(result, tmp_path / f"table{request.param}"))


def test_a_document_has_the_table_of_models(exported):
    assert exported(TABLE) == [["", "Small", "Large"], *TABLE.table.reset_index().values.tolist()]


def test_a_table_is_ready_to_use(exported):
    assert exported(sf.anova(sf.fit("mpg ~ wt + hp", CARS))) == [
        ["", "Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)"],
        ["wt", "1", "847.725", "847.725", "126.041", "<0.001"],
        ["hp", "1", "83.274", "83.274", "12.381", "0.001"],
        ["Residuals", "29", "195.048", "6.726", "", ""],
    ]
    assert exported(sf.coef(SMALL)) == [["", "value"], ["(Intercept)", "37.285"], ["wt", "-5.344"]]
    assert exported(sf.pairwise_t_test("mpg ~ cyl", CARS))[1] == ["6", "<0.001", ""]
    frame = pd.DataFrame({"df": [3, 18.33225], "b": [0.00123, -np.inf], "g": ["a\nb", None]})
    assert exported(frame)[1:] == [["3", "0.0012", "a b"], ["18.332", "-Inf", ""]]


def test_names_stay_text(exported):
    header, *rows = exported(ODD)
    assert header == ["", *ODD.columns] and [row[0] for row in rows] == NAMES


def test_notes_say_how_to_read_the_numbers(tmp_path):
    means = sf.pairs(sf.emmeans(LARGE, "~ cyl"))
    for result, note in [
        (sf.summary(SMALL, "HC3"), "HC3"),
        (TABLE, "*** p < 0.001"),
        (means, "tukey"),
    ]:
        paragraphs = docx.Document(sf.export(result, tmp_path / "t.docx")).paragraphs
        assert note in paragraphs[-1].text


def test_csv_keeps_every_digit_and_runs_no_formula(tmp_path):
    path = tmp_path / "t.csv"
    back = [list(map(float, row[1:])) for row in cells_in(sf.export(sf.summary(LARGE), path))[1:]]
    assert back == sf.summary(LARGE).table.to_numpy().tolist()
    rows = {tuple(row[:2]): row[2:] for row in cells_in(sf.export(TABLE, path))}
    assert rows["hp", "estimate"] == ["", repr(float(sf.coef(LARGE)["hp"]))]
    assert rows["n", ""] == ["32", "32"]
    frame = pd.DataFrame({"=a": ["@b", "-2", "-2+3"], "x": -1.5}, ["=1+1", "+c", "d"])
    assert cells_in(sf.export(frame, path)) == [
        ["", "'=a", "x"],
        ["'=1+1", "'@b", "-1.5"],
        ["'+c", "-2", "-1.5"],
        ["d", "'-2+3", "-1.5"],
    ]
    assert frame.iloc[0, 0] == "@b"


def results_of_many_kinds():
    breaks, three = sf.aov("breaks ~ wool * tension", sf.dataset("warpbreaks")), CARS.iloc[:, :3]
    yield from [LARGE, LOGIT, sf.summary(breaks), sf.tukey_hsd(breaks), sf.model_tables(breaks)]
    yield from [sf.emmeans(breaks, "~ tension | wool"), sf.corrtest(three), sf.summary(three)]
    yield from [sf.t_test("mpg ~ am", CARS), sf.manova("cbind(mpg, hp) ~ wt", CARS), sf.vif(LARGE)]
    yield from [sf.anova(SMALL, LARGE), sf.influence_measures(SMALL)]
    yield CARS.groupby(["cyl", "am"])[["mpg"]].agg(["mean", "std"])


def test_any_result_can_be_exported(exported):
    for result in results_of_many_kinds():
        cells = [cell for row in exported(result)[1:] for cell in row]
        assert any(cell[-1:].isdigit() for cell in cells) and "nan" not in cells


@pytest.mark.skipif(
    not (shutil.which("pdflatex") or os.environ.get("SAMEFIT_REQUIRE_LATEX")),
    reason="needs pdflatex",
)
def test_latex_compiles_with_its_names_as_text_and_its_decimals_in_line(tmp_path):
    intervals = sf.modelsummary(SMALL, statistic=["p.value", "conf.int"])
    body = ""
    for number, result in enumerate([TABLE, ODD, intervals, *results_of_many_kinds()]):
        sf.export(result, tmp_path / f"t{number}.tex")
        body += rf"\input{{t{number}}}\clearpage"
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(opening + body + r"\end{document}")

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    run("pdflatex", "-halt-on-error", "paper.tex")
    text = run("pdftotext", "-layout", "paper.pdf", "-")
    for name in ["5% & more", "<b>x</b>", "a|b", "=1+1", "[1,2]", "*x*", r"\input{x}", "<0.001"]:
        assert name in text
    page = html.fromstring(run("pdftotext", "-bbox", "-l", "1", "paper.pdf", "-").encode())
    starts = {word.text: float(word.get("xmin")) for word in reversed(list(page.iter("word")))}
    # These three have two digits before the point.
    assert starts["37.285***"] == pytest.approx(starts["32"], abs=0.1)
    assert starts["0.753"] == pytest.approx(starts["32"] + 5, abs=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.modelsummary([]), "at least one"),
        (lambda: sf.modelsummary([CARS]), "not DataFrame"),
        (lambda: sf.modelsummary([SMALL, LARGE], vcov=["HC1"]), "1 entries for 2 models"),
        (lambda: sf.modelsummary({"Small": SMALL}, vcov={"small": "HC1"}), "Did you mean 'Small'"),
        (lambda: sf.modelsummary(SMALL, coef_omit="(firm"), "matches no coefficient"),
        (lambda: sf.modelsummary(SMALL, coef_rename=["a"]), "coef_rename must"),
        (lambda: sf.modelsummary(SMALL, statistic="se"), "statistic must"),
        (lambda: sf.modelsummary(SMALL, stars=[0.1]), "stars must"),
        (lambda: sf.modelsummary(SMALL, fmt="%.2f"), "fmt must"),
        (lambda: sf.export(SMALL, "t.pdf"), "'.docx'"),
        (lambda: sf.export([SMALL], "t.md"), "modelsummary"),
        (lambda: sf.export(SMALL, "absent/t.md"), "Cannot write"),
        (lambda: sf.export(CARS[:0], "t.md"), "empty"),
        (lambda: sf.export(pd.Series(range(100_001)), "t.docx"), "Export as .csv"),
    ],
)
def test_bad_input(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sf.SamefitError, match=message):
        call()
    assert not list(tmp_path.iterdir())

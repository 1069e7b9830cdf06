"""Each error names the cause and the fix."""

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

import samefit as sf

CARS = sf.dataset("mtcars")
D = CARS.assign(
    empty=np.nan,
    one="a",
    g=list("ab") * 16,
    comma=[*map(str, CARS.hp[1:]), "1,234"],
    marked=[*map(str, CARS.cyl[1:]), "n/a"],
)
M = sf.fit("mpg ~ wt + g", D)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mpg ~ wt + hpp", r"(?s)Did you mean 'hp'.*mpg ~ wt \+ hpp\n +\^\^\^"),
        ("mpg ~ sqr(wt)", r"(?s)Did you mean 'sqrt'.*\^\^\^"),
        ("mpg ~ wt + * hp", r"(?s)Syntax error.*\^"),
        ("mpg ~ (wt", "missing"),
        ("mpg = wt", "~"),
        ("~ wt", "needs a response"),
        ("mpg ~ d$wt", "Name the column alone"),
        ("mpg ~ log(am)", r"log\(am\) is infinite in row 'Hornet 4 Drive'"),
        ("mpg ~ wt + empty", "empty is missing in 32 of 32"),
        ("mpg ~ one", "one has only one level"),
        ("g ~ wt", "response g must be numbers"),
        ("mpg ~ comma", r"comma looks like numbers.*'1,234'.*factor\(comma\)"),
        ("mpg ~ marked", "marked looks like numbers.*'n/a'"),
        ("comma ~ wt", "comma.*'1,234'"),
        ("mpg ~ log(comma)", "(?s)'1,234'.*comma"),
        ("mpg ~ wt + (1 | g)", "not supported"),
        ("mpg ~ wt + Error(g)", "aov"),
        ("mpg ~ cut(as.Date(hp), 3)", "cut of dates"),
        ("mpg ~ factor(ifelse(am, NA, cyl), exclude = 4)", "NA cannot be a level"),
        ("mpg ~ s(wt)", "not supported"),
        ("mpg ~ poly(wt, 2, rwa = TRUE)", "rwa"),
        ("mpg ~ __import__('os').getcwd()", "Syntax error"),
        ("mpg ~ open('made', 'w')", "no function 'open'"),
        ("mpg ~ I(lambda: 1)", "no column 'lambda'"),
        ("mpg ~ wt.mean()", "no function"),
    ],
)
def test_formulas(formula, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.fit(formula, D)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "am - 0.5"}, "negative in row 'Hornet 4 Drive'"),
        ({"weights": "1 / am"}, "infinite in row 'Hornet 4 Drive'"),
        ({"weights": "0 * am"}, "No rows are left"),
        ({"weights": [1, 2]}, "2 values, but the data has 32"),
        ({"weights": CARS.hp.sort_values()}, "reindex.*to_numpy"),
        ({"subset": [1, 2, 3]}, "from 0 or from 1"),
        ({"subset": pd.Index(["Mini"])}, "'Mini'"),
        ({"subset": "wt > 9"}, "chooses none"),
        ({"na_action": "drop"}, "'omit', 'exclude', 'fail'"),
        ({"na_action": "fail", "offset": "empty"}, "missing in row 'Mazda RX4'"),
        ({"contrasts": {"gg": "contr.sum"}}, "Did you mean 'g'"),
        ({"contrasts": {"g": "contr.summ"}}, "contr.sum"),
        ({"contrasts": {"g": np.eye(3)}}, "a row for each of the levels 'a', 'b'"),
    ],
)
def test_arguments(options, message):
    with pytest.raises(sf.SamefitError, match=message):
        sf.fit("mpg ~ wt + g", D, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: sf.fit("mpg ~ wt", pd.concat([D, D.wt], axis=1)),
            "More than one column is named 'wt'",
        ),
        (lambda: sf.fit("mpg ~ wt", D[:0]), "no rows"),
        (lambda: sf.fit("mpg ~ wt", "cars.csv"), "samefit.read"),
        (lambda: sf.fit(D, "mpg ~ wt"), "formula must be a string"),
        (
            lambda: sf.fit("y ~ id", {"y": range(50_000), "id": [f"a{i}" for i in range(50_000)]}),
            "id brings the model to 49,999 columns",
        ),
        (lambda: sf.predict(M, {"wt": [1], "g": ["c"]}), "'c'"),
        (lambda: sf.predict(M, {"wt": [1]}), "no column 'g'"),
        (lambda: sf.predict(M, {"wt": ["1"], "g": ["a"]}), "'wt' held numbers"),
        (lambda: sf.predict(M, level=95), "between 0 and 1"),
        (lambda: sf.anova(M, sf.fit("log(mpg) ~ wt", D)), r"mpg and log\(mpg\)"),
        (lambda: sf.anova(M, sf.fit("mpg ~ wt", D[1:])), "different rows"),
        (lambda: sf.summary(object()), "takes a model"),
        (lambda: sf.dataset("mtcar"), "mtcars"),
    ],
)
def test_calls(call, message):
    with pytest.raises(sf.SamefitError, match=message):
        call()


def test_honest_factors_and_unused_duplicates_pass():
    data = pd.concat([D.assign(kids=["0", "1", "2", "3+"] * 8), D.hp], axis=1)
    assert sf.fit("mpg ~ kids + factor(marked)", data).rank == 7


@pytest.mark.parametrize(
    "levels",
    [
        [*"0123456789", "10+"],
        ["<1", "1", "2", "3", "4", "5 or more"],
        ["1", "2", "3", "other"],
        ["1", "2", "3a", "3b"],
        ["2020-01-01", "2020-02-01", "2020-03-01"],
    ],
)
def test_categories_among_numbers_stay_a_factor(levels):
    assert sf.fit("mpg ~ x", D.assign(x=np.resize(levels, 32))).rank == len(levels)


@pytest.mark.parametrize(
    ("sound", "odd"),
    [
        (range(2001, 2011), "MI"),
        ([2001, 2002, 2003], "2OO2"),
        ([23, 35, 41], "unknown"),
        ([0.2, 0.5, 1.4], "<0.1"),
        (pd.date_range("2021-02-01", periods=9).date, "2021-02-30"),
        (pd.date_range("2021-02-01", periods=3).date, "2021-O2-03"),
        (["1/2/2021", "2/2/2021", "13/2/2021"], "3/2/201"),
    ],
)
def test_one_odd_cell_is_shown(sound, odd):
    data = D.assign(x=[*np.resize(list(map(str, sound)), 31), odd])
    with pytest.raises(sf.SamefitError, match=f"'{odd}'.*factor"):
        sf.fit("mpg ~ x", data)


A, B = CARS.mpg.drop("Mazda RX4"), CARS.wt.drop("Volvo 142E")


@pytest.mark.parametrize(
    "call",
    [
        lambda: sf.cor(A, B),
        lambda: sf.cor_test(A, B),
        lambda: sf.fit("mpg ~ 1", A.to_frame(), weights=B),
        lambda: sf.fit("mpg ~ 1", A.to_frame(), subset=B > 2),
        lambda: sf.fit("a ~ b", {"a": A, "b": B}),
        lambda: sf.fit("mpg ~ b", A.to_frame(), env={"b": B}),
        lambda: sf.fit("mpg ~ wt", CARS, weights=CARS.hp.reset_index(drop=True)),
    ],
)
def test_series_with_other_labels_are_never_paired_by_position(call):
    with pytest.raises(sf.SamefitError, match=r"labels.*reindex.*to_numpy"):
        call()


def test_a_message_names_a_row_by_its_label():
    data = CARS.reset_index(drop=True)
    for table in (data, data.sort_values("wt")):
        with pytest.raises(sf.SamefitError, match=r"infinite in row 30\."):
            sf.fit("mpg ~ log(8 - carb)", table)


@pytest.mark.parametrize("value", ["FALSE", [False, True], 0.95])
@pytest.mark.parametrize(
    "call",
    [
        lambda d, value: sf.t_test(d.mpg, d.hp, paired=value),
        lambda d, value: sf.bptest(sf.fit("mpg ~ wt", d), studentize=value),
        lambda d, value: sf.modelsummary(sf.fit("mpg ~ wt", d), exponentiate=value),
        lambda d, value: sf.tidy(sf.glm("am ~ wt", d, "binomial"), exponentiate=value),
        lambda d, value: sf.pairs(sf.emmeans(sf.fit("mpg ~ am", d), "am"), reverse=value),
    ],
)
def test_text_or_a_list_is_not_taken_for_true(call, value):
    with pytest.raises(sf.SamefitError, match="must be True or False"):
        call(sf.dataset("mtcars"), value)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (sf.fit, "I(mpg * 1e200) ~ I(wt * 1e-200)"),
        (sf.fit, "I(mpg * 1e200) ~ 0 + hp + I(wt * 1e-200)"),
        (sf.fit, "cbind(hp, mpg * 1e200) ~ I(wt * 1e-200)"),
        (sf.glm, "I(mpg * 1e120) ~ I(wt * 1e-200)"),
    ],
)
def test_a_coefficient_that_overflows(function, formula):
    with pytest.raises(sf.SamefitError, match=r"coefficient overflows.*Rescale"):
        function(formula, CARS)


def test_a_notebook_shows_the_message_without_a_traceback():
    cell = nbformat.v4.new_code_cell('import samefit as sf; sf.fit("y ~ z", {"y": [1], "x": [2]})')
    NotebookClient(nbformat.v4.new_notebook(cells=[cell]), allow_errors=True).execute()
    with pytest.raises(sf.SamefitError) as caught:
        sf.fit("y ~ z", {"y": [1], "x": [2]})
    assert "\n".join(cell.outputs[-1].traceback) == f"SamefitError: {caught.value}"

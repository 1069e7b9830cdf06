import re
import sys

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same

from samefit.data.collation import collated
from samefit.display import html, numbers, text
from samefit.display.coefficients import anova_table, coefficient_table
from samefit.display.names import abbreviate, labels
from samefit.display.progress import with_progress


def samples(seed, count=60):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, 4)) * 10.0 ** rng.integers(-7, 9, (count, 1))
    values *= 10.0 ** rng.integers(-2, 3, values.shape)
    short = [[float(f"{x:.{rng.integers(1, 9)}g}") * (1 + 1e-11) for x in row] for row in values]
    edges = [[99999.4, 0, 1, 5], [1e5, 1e5, 0, 0], [1e-300, 1, 2, 3], [np.inf, -1.5, np.nan, 2]]
    return pd.DataFrame(short + edges)


@pytest.mark.parametrize("digits", [1, 3, 4, 5, 7])
def test_format(r, digits):
    data = samples(digits)
    theirs = r(f"apply(unname(as.matrix(d)), 1, format, digits = {digits})", d=data)
    assert [numbers.format_numbers(row, digits) for row in data.values] == theirs.T.values.tolist()


@pytest.mark.parametrize("digits", range(1, 8))
def test_p_values(r, digits):
    rng = np.random.default_rng(digits)
    data = pd.DataFrame(rng.random((80, 3)) ** rng.choice([1, 5, 20, 200], (80, 3)))
    theirs = r(f"apply(unname(as.matrix(d)), 1, format.pval, digits = {digits})", d=data)
    assert [numbers.format_p_values(row, digits) for row in data.values] == theirs.T.values.tolist()


@pytest.mark.parametrize("digits", range(1, 8))
def test_the_bound_beside_p_values_of_each_width(r, digits):
    small = [float("1.23456789"[:length] + "e-10") for length in range(2, 9)]
    others = [0, np.nan, 1, 1e-3, 9e-4, 1e-4, 9e-5, *(1.001 * 0.5 ** np.arange(1, 12)), *small]
    others += [float("0.12345432"[:length]) for length in range(3, 10)]
    data = pd.DataFrame({"p": others, "zero": 0.0})
    theirs = r(f"apply(unname(as.matrix(d)), 1, format.pval, digits = {digits})", d=data)
    assert [numbers.format_p_values(row, digits) for row in data.values] == theirs.T.values.tolist()


def printed_in_threes(r, table, show):
    """R's text for each three rows of the table, beside those rows."""
    table = table.set_axis([f"x{i}" for i in range(len(table))])
    code = f"""sapply(unname(split(d, (seq_len(nrow(d)) - 1) %/% 3)),
        function(x) paste(capture.output({show}), collapse = "\\n"))"""
    return [(table[3 * i : 3 * i + 3], text) for i, text in enumerate(r(code, d=table))]


@pytest.mark.parametrize(("digits", "width"), [(3, 4), (4, 4), (5, 4), (7, 4), (4, 3)])
def test_coefficient_tables(r, digits, width):
    rng = np.random.default_rng(digits)
    scales = np.repeat(10.0 ** rng.integers(-6, 7, 40), 3) * 10.0 ** rng.integers(-2, 3, 120)
    table = pd.DataFrame({"Value": rng.normal(size=120) * scales, "SE": rng.random(120) * scales})
    table["z"] = rng.normal(size=120) * 10.0 ** rng.integers(-4, 4, 120)
    table["Pr(>|z|)"] = rng.random(120) ** rng.choice([1, 1, 5, 200], 120)
    table.iloc[0] = np.nan
    table.iloc[3:6, :2] = 0
    table.iloc[6, 0] = 1.2345678e-300
    table.iloc[9:12, 3] = [0.1, 0.5, 1]
    table.iloc[12:15, 3] = [0.05, 0.01, 0.001]
    show = f"printCoefmat(as.matrix(x), digits = {digits})"
    for rows, theirs in printed_in_threes(r, table.iloc[:, :width], show):
        assert_same("\n".join(coefficient_table(rows, digits)), theirs)


@pytest.mark.parametrize(
    "names",
    [
        "Df,Sum Sq,Mean Sq,F value,Pr(>F)",
        "Df,Deviance,Resid. Df,Resid. Dev,Pr(>Chi)",
        "Resid. Df,Resid. Dev,Df,Deviance,Cp",
        "Df,Deviance,AIC,LRT,scaled dev.,Rao score,Pr(>Chi)",
        "LR Chisq,Df,Pr(>Chisq)",
        "#Df,LogLik,Df,Chisq,Pr(>Chisq)",
        "Df,Pillai,approx F,num Df,den Df,Pr(>F)",
        "Df,Sum of Sq,RSS,AIC",
        "Res.Df,Df,F,Pr(>F)",
    ],
)
def test_anova_tables(r, names):
    rng = np.random.default_rng(len(names))
    table = pd.DataFrame()
    for name in names.split(","):
        if name.endswith("Df"):
            table[name] = rng.integers(1, 10 ** rng.integers(1, 7, 36)).astype(float)
        elif name.startswith("Pr("):
            table[name] = rng.random(36) ** rng.choice([1, 5, 200], 36)
        else:
            table[name] = rng.normal(size=36) * 10.0 ** rng.integers(-5, 7, 36)
    table = table.mask(rng.random(table.shape) < 0.15)
    show = "print(structure(x, class = c('anova', 'data.frame')))"
    for rows, theirs in printed_in_threes(r, table, show):
        assert_same("\n".join(anova_table(rows)), theirs)


def html_cells(table, **options):
    rows = re.findall("<tr>(.*?)</tr>", html.table(table, **options))
    return [re.findall(">([^<]*)</t[dh]>", row)[1:] for row in rows[1:]]


def test_decimals_line_up_in_html():
    table = pd.DataFrame(
        {
            "Df": [1.0, 100000.0],
            "Mean Sq": [92.0, 4.107],
            "F value": [22.4, 0.00001234],
            "mixed": ["NA", 2.5],
            "flag": [True, False],
            "Pr(>F)": [0.004, np.nan],
        }
    )
    assert html_cells(table) == [
        ["1", "92.000", "22.4", "NA", "True", "0.004", "**"],
        ["100000", "4.107", "0.0", "2.5", "False", "", ""],
    ]


def test_a_large_html_table_keeps_its_ends():
    cells = html_cells(pd.DataFrame(np.arange(3000).reshape(100, 30)))
    assert {len(row) for row in cells} == {17}
    assert [cells[0][0], cells[0][8], cells[20][0], cells[-1][-1]] == ["0", "…", "…", "2999"]


def test_progress_without_stderr(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert list(with_progress(range(500), "counting")) == list(range(500))


def test_labels_are_not_shared():
    assert labels(("a", "b")).array is not labels(("a", "b")).array
    assert list(labels(("a", "b"))) == ["a", "b"]


def test_rounding_of_halves(r):
    data = pd.DataFrame({"x": np.arange(-200, 200) / 200 + 2})
    assert_same(numbers.round_to(data.x, 2), r("round(d$x, 2)", d=data))


@pytest.mark.parametrize("stub", range(1, 9))
def test_wide_tables_wrap(r, stub):
    table = pd.DataFrame([np.arange(30) * 1.5], columns=[f"列{j}" for j in range(30)])
    theirs = r(f"rownames(d) <- strrep('a', {stub}); shown(d)", d=table)
    assert "\n".join(text.number_table(table.set_axis(["a" * stub]))) == theirs


def test_long_tables_are_cut(r):
    table = pd.DataFrame(np.ones((50_003, 2)), columns=["a", "b"])
    theirs = r("tail(capture.output(print(data.frame(a = rep(1, 50003), b = 1))), 1)")
    assert text.number_table(table)[-1] == theirs


@pytest.mark.parametrize(
    "alphabet",
    [
        " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$019aAbBzZ",
        "aAáàâäãåeEéÉèêëiíoOóöøuüñncçsšßzžłlæ -",
        "αβΓγάабвЕеёЖийяіα1aZ",
        "北京上海广东张李王一二あいアイか가나a1（、",
        "£€$°≥≤<>±–—-a5",
    ],
)
def test_text_sorts_as_in_r(r, alphabet):
    rng = np.random.default_rng(1)
    words = sorted({"".join(rng.choice(list(alphabet), rng.integers(1, 4))) for _ in range(400)})
    assert list(collated(words)) == list(r("sort(d$x)", d=pd.DataFrame({"x": words})))


def test_abbreviation(r):
    rng = np.random.default_rng(0)
    sets = [
        [
            "".join(rng.choice(list("aebcXY12  *.("), rng.integers(2, 12))).strip() + tail
            for tail in ("", "z")
        ]
        for _ in range(150)
    ]
    sets = [
        [first, first + ":flagTRUE", second]
        for first, second in sets
        if first and "  " not in first + second
    ]
    code = "list({})".format(
        ", ".join(f"unname(abbreviate(c({str(names)[1:-1]})))" for names in sets)
    )
    assert_same([abbreviate(names) for names in sets], r(code))

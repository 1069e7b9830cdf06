import numpy as np
import pandas as pd
import pytest
from oracle import assert_same

from samefit.data.collation import collated
from samefit.display import numbers, text
from samefit.display.names import abbreviate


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


@pytest.mark.parametrize("digits", [3, 4, 5])
def test_p_values(r, digits):
    rng = np.random.default_rng(digits)
    data = pd.DataFrame(rng.random((80, 3)) ** rng.choice([1, 5, 20, 200], (80, 3)))
    theirs = r(f"apply(unname(as.matrix(d)), 1, format.pval, digits = {digits})", d=data)
    assert [numbers.format_p_values(row, digits) for row in data.values] == theirs.T.values.tolist()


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

import ast
import datetime as dt
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from oracle import SHARED, needs_shared

from samefit import SamefitError, SamefitWarning, coef, fit, nobs, predict
from samefit.data.files.read import read

TABLE = {"g": ["a", "b", "c"], "x": [1.5, -2.25, 30.0], "n": [1, 2, 3]}
CLEAN = "g,x,n\na,1.5,1\nb,-2.25,2\nc,30,3\n"
GERMAN = "g;x;n\na;1,5;1\nb;-2,25;2\nc;30;3\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "data.CSV"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options)

    return load


@pytest.fixture
def workbook(tmp_path):
    def save(merge=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            if merge:
                sheet.merge_cells(merge)
        book.save(tmp_path / "book.XLSX")
        return tmp_path / "book.XLSX"

    return save


def values(frame):
    return {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        CLEAN.rstrip(),
        *(CLEAN.replace(",", sep) for sep in ("\t", ";", "|", " ", "   ", ", ", " ; ")),
        *(GERMAN.replace(";", sep) for sep in ("\t", " ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",\n", "\n,,\n", "\n \n")),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        "Results\n" + CLEAN,
        "Results, 2024\n\n" + CLEAN,
        "Results, by site, by year\n" + GERMAN,
        "Results,,\n,,\n" + CLEAN,
        "Results\nSecond title\nThird title\nFourth title\nFifth title\n" + CLEAN,
        "Exported,2024-01-01\nBy,Ann\n" + CLEAN,
        "# made by x, y, z\n# more\n" + CLEAN,
        ",Sizes,\n" + CLEAN,
        "sep=;\n" + GERMAN,
        "# " + CLEAN.replace(",", " "),
        "# made by a logger today\n# " + CLEAN.replace(",", " "),
        'g,x,n\na,"1,5",1\nb,"-2,25",2\nc,30,3\n',
        'g, x, n\n"a", "1.5", 1\n"b", "−2.25", 2\n"c", "30", 3\n',
        '"","g","x","n"\n"1","a",1.5,1\n"2","b",-2.25,2\n"3","c",30,3\n',
        '"g" "x" "n"\n"1" "a" 1.5 1\n"2" "b" -2.25 2\n"3" "c" 30 3\n',
        ",g,x,n\n0,a,1.5,1\n1,b,-2.25,2\n2,c,30,3\n",
        "g,x,n\na,1.5,1,\nb,-2.25,2,\nc,30,3,\n",
    ],
)
def test_variations_read_like_the_clean_file(load, content):
    frame = load(content)
    assert values(frame) == TABLE
    pd.testing.assert_index_equal(frame.index, pd.RangeIndex(3), exact=True)


def named_option(error, name):
    """The value that an error suggests for an option."""
    return {name: ast.literal_eval(re.search(rf"{name}=(.*?) \(--", str(error.value))[1])}


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (CLEAN + "Source: the survey\n", "Line 5", "n_max"),
        (CLEAN + "Source: the survey,,\n", "Line 5.*note", "n_max"),
        (CLEAN + "\nSource: the survey\nPage one\n", "Line 6", "skip_rows"),
        (CLEAN + "Total,29.25,6\n", "Line 5.*total", "n_max"),
        (CLEAN + "Total,29.25,6\n", "Line 5.*total", "skip_rows"),
        (CLEAN + "Mean,9.75,2\nSD,17.64,1\n", "Line 5.*2 such", "skip_rows"),
        (CLEAN.replace("n\n", "n\n,cm,kg\n"), "Line 2.*units", "skip_rows"),
        (CLEAN.replace("n\n", "n\n(id),(cm),(kg)\n"), "Line 2.*units", "skip_rows"),
        (CLEAN.replace("n\n", "n\n,-,-\n"), "Line 2.*second row", "skip_rows"),
        (CLEAN.replace("n\n", "n\n,2019,2020\n"), "Line 2.*second row", "skip_rows"),
        (
            CLEAN.replace("n\n", 'n\nWho?,"How\nfar?",How many?\n{},"{""a"":1}",{n}\n'),
            "Line 2",
            "skip_rows",
        ),
        (CLEAN.replace("n\n", "n\nWho?,How far?,How many?\n"), "Line 2", "skip_rows"),
        (CLEAN + "N,3,3\nMedian,1.5,2\nMean,9.75,2\n", "Line 5.*3 such", "n_max"),
        (CLEAN.replace("c,", "g,x,n\nc,"), "Line 4.*header again", "skip_rows"),
        (CLEAN.replace("c,", "# second day\nc,"), "Line 4", "skip_rows"),
        (CLEAN + "\nh,u,v\nd,7,8\n", "Line 6.*another table", "n_max"),
        ("Site,Oslo,North\nYear,2020,1\n\n" + CLEAN, "Line 4.*another table", "skip"),
        ("Site,2024,A\n" + CLEAN, "Line 1", "skip"),
    ],
)
def test_rows_that_are_not_data_are_refused_with_the_option_that_settles_it(
    load, content, message, option
):
    with pytest.raises(SamefitError, match=message) as error:
        load(content)
    assert values(load(content, **named_option(error, option))) == TABLE


def test_doubtful_rows_can_be_kept(load):
    with pytest.warns(SamefitWarning, match="'Total', and was kept"):
        assert len(load(CLEAN + "Total,7,9\n")) == 4
    assert len(load(CLEAN + "Total,29.25,6\n", keep_rows=5)) == 4
    with pytest.raises(SamefitError, match=r"Line 5.* has 2 of the 3"):
        load(CLEAN + "d,7\n")
    assert values(load(CLEAN + "d,7\n", keep_rows=True))["n"] == [1, 2, 3, None]


def sales(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(5, 60, rows).round(1)
    y = (0.7 * x + rng.uniform(0, 9, rows)).round(1)
    return pd.DataFrame({"shop": [f"s{i}" for i in range(rows)], "x": x, "y": y})


def summed(table, label, how="sum"):
    return table[["x", "y"]].agg([how]).round(2).assign(shop=label)[["shop", "x", "y"]]


def with_subtotals(table, label, above=False):
    groups = [table[i : i + 4] for i in range(0, len(table), 4)]
    return [p for g in groups for p in ([summed(g, label), g] if above else [g, summed(g, label)])]


@pytest.mark.parametrize("rows", [12, 1200])
@pytest.mark.parametrize(
    "parts",
    [
        lambda d: [d, summed(d, "Total")],
        lambda d: [d, summed(d, "Yhteensä")],
        lambda d: [d, summed(d, "")],
        lambda d: [d, summed(d, "All", "mean")],
        lambda d: [d, summed(d, "Mean", "mean"), summed(d, "SD", "std")],
        lambda d: [d, summed(d, "Keskiarvo", "mean"), summed(d, "Hajonta", "std")],
        lambda d: [summed(d, "All"), d],
        lambda d: [summed(d, "Suomi"), d],
        lambda d: [*with_subtotals(d[:12], "Välisumma"), d[12:]],
        lambda d: [*with_subtotals(d, "Subtotal"), summed(d, "Total")],
        lambda d: with_subtotals(d, "Alue", above=True),
    ],
)
def test_totals_are_found_by_arithmetic(load, parts, rows):
    table = sales(rows)
    content = pd.concat(parts(table)).to_csv(index=False)
    with pytest.raises(SamefitError, match="is a total or a mean") as error:
        load(content)
    assert values(load(content, **named_option(error, "skip_rows"))) == values(table)


def test_chance_is_not_taken_for_a_total(load):
    rng = np.random.default_rng(2)
    for _ in range(150):
        shape = rng.integers(3, 30), rng.integers(1, 5)
        table = pd.DataFrame(rng.exponential(rng.choice([1, 5, 50]), shape).round(rng.integers(2)))
        assert load(table.add_prefix("x").to_csv()).shape == shape
    multiples = pd.DataFrame(np.outer(range(1, 11), range(1, 11)) * 1.25).add_prefix("x")
    assert len(load(multiples.to_csv())) == 10


@pytest.mark.parametrize(
    "content",
    [
        'x y who\n1 2.1 Ann\n2 3.9 "Cy, Jr."\n3 6.2 Bo\n',
        'x y who\n1\t2.1 Ann\n2 3.9 "Cy, Jr."\n3 6.2\tBo\n',
        'Heights, 2024\nx y who\n1 2.1 Ann\n2 3.9 "Cy, Jr."\n3 6.2 Bo\n',
        'Heights, by site\nx y who\n1 2.1 Ann\n2 3.9 "Cy, Jr."\n3 6.2 Bo\n',
    ],
)
def test_a_stray_comma_or_tab_is_not_the_separator(load, content):
    assert values(load(content)) == {
        "x": [1, 2, 3],
        "y": [2.1, 3.9, 6.2],
        "who": ["Ann", "Cy, Jr.", "Bo"],
    }


@pytest.mark.parametrize("copies", [1, 100])
def test_ticked_boxes_are_text_and_settle_no_other_column(load, copies):
    frame = load("y,pick,n\n" + '2.1,1,"1,200"\n3.9,"1,2",7\n6.2,"1,3",12\n' * copies)
    assert values(frame[:3]) == {
        "y": [2.1, 3.9, 6.2],
        "pick": ["1", "1,2", "1,3"],
        "n": [1200, 7, 12],
    }


def test_a_first_row_of_marks_is_kept_for_fit_to_name(load):
    frame = load("x,y\nND,n.d.\n" + "".join(f"{i}.5,{i * i}.5\n" for i in range(20)))
    assert len(frame) == 21
    with pytest.raises(SamefitError, match=r"ND|n\.d\."):
        fit("y ~ x", frame)


@pytest.mark.parametrize("title", ["Study,Spring", "Study,Spring,"])
def test_a_title_above_a_header_that_repeats_a_name(load, title):
    assert list(load(title + "\nx,y,x\n1,2,5\n4,5,9\n")) == ["x", "y", "x"]


@pytest.mark.parametrize("above", [0, 300])
@pytest.mark.parametrize("first", [1234567890123456789, 2**63, 10**22])
def test_long_ids_stay_distinct(load, first, above):
    ids = "".join(f"{first + 100 * i},a\n" for i in range(6))
    frame = load("id,g\n" + "7,a\n" * above + ids + "NA,a\n")
    assert [int(value) for value in frame.id[above:-1]] == [first + 100 * i for i in range(6)]
    assert pd.isna(frame.id.iloc[-1])


def test_skip_rows_and_n_max(load):
    assert values(load(CLEAN, skip_rows=3))["n"] == [1, 3]
    assert values(load(CLEAN, n_max=2))["n"] == [1, 2]
    assert values(load("Title\n" + CLEAN, skip_rows=range(3, 4), n_max=1))["n"] == [2]
    assert load("x,y\n" + "1,2\n" * 500, n_max=300).shape == (300, 2)


@pytest.mark.parametrize("slip", ["NORTH", "north.", "ｎｏｒｔｈ"])
def test_a_label_typed_in_two_ways_gets_a_warning(load, slip):
    frame = load(f"y,g,gene\n1,north,AA\n2,{slip},Aa\n5,south,aa\n4,south,aa\n")
    with pytest.warns(SamefitWarning, match="look like one"):
        fit("y ~ g", frame)
    assert len(coef(fit("y ~ factor(g)", frame))) == len(coef(fit("y ~ gene", frame))) == 3


def test_new_rows_whose_sex_is_all_f(load):
    model = fit("y ~ sex", {"y": [1, 2, 5, 7], "sex": ["F", "F", "M", "M"]})
    assert list(predict(model, load("sex\nF\nF\n"))) == pytest.approx([1.5, 1.5])
    logical = fit("y ~ ok", load("y,ok\n1,F\n2,F\n5,T\n7,T\n"))
    assert list(predict(logical, load("ok\nF\n"))) == pytest.approx([1.5])


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Größe", "Gewicht"]),
        ("cp1252", ["città", "età"]),
        ("cp1252", ["Temp °C", "µg"]),
        ("cp1250", ["Łódź", "wzrost"]),
        ("cp1251", ["рост", "вес"]),
    ],
)
def test_a_guessed_encoding_is_named(load, encoding, names):
    content = (",".join(names) + "\n1,2\n3,4\n").encode(encoding)
    with pytest.warns(SamefitWarning, match="--encoding"):
        assert list(load(content)) == names
    assert list(load(content, encoding=encoding)) == names
    assert list(load(content.decode(encoding).encode("utf-16"))) == names


@pytest.mark.parametrize("rows", [2, 50, 20_000])
def test_one_german_word_among_numbers(load, rows):
    content = "Größe;y\n" + "".join(f"{i},5;{i % 7}\n" for i in range(rows))
    with pytest.warns(SamefitWarning, match="it has 'Größe'"):
        assert list(load(content.encode("cp1252"))) == ["Größe", "y"]


@pytest.mark.parametrize("names", [["身高", "体重"], ["地区", "y"]])
def test_the_warning_names_the_encoding_for_chinese(load, names):
    content = (",".join(names) + "\n1,2\n3,4\n").encode("gbk")
    with pytest.warns(SamefitWarning, match='--encoding.*"gbk" for Chinese'):
        load(content)
    assert list(load(content, encoding="gbk")) == names
    assert list(load(content.decode("gbk").encode("utf-16"))) == names


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x\n1,5\n2\n3,25\n", {}, [1.5, 2, 3.25]),
        ("x\nNew York\nLos Angeles\n", {}, ["New York", "Los Angeles"]),
        ("h, cm;x\n1,5;2,5\n3,5;4,5\n", {}, [2.5, 4.5]),
        ("g,x\nA,1;2;3\nB,4;5;6\n", {}, ["1;2;3", "4;5;6"]),
        ("g;x\na;1.234,5\nb;1.000\n", {}, [1234.5, 1000]),
        ("g;x\na;1\xa0234,5\nb;2\n", {}, [1234.5, 2]),
        ('g,x\na,"1,234,567"\nb,"1,000"\n', {}, [1234567, 1000]),
        ('y,x\n0.5,"1,234"\n1.5,12\n', {}, [1234, 12]),
        ("y;x\n0,5;1,234\n1,5;12\n", {}, [1.234, 12]),
        ("g,x\na,1.234\nb,12\n", {}, [1.234, 12]),
        ("g;x\na;1.234\nb;12\n", {"dec": "."}, [1.234, 12]),
        ("g;x\na;1.234\nb;12\n", {"thousands": "."}, [1234, 12]),
        ("g;x\na;1,234\nb;12\n", {"dec": ","}, [1.234, 12]),
        ("g;x\na;1,5\nb;2.5\n", {}, ["1,5", "2.5"]),
        ("g,x\na,None\nb,null\nc,NA\nd,\ne,N/A\n", {}, ["None", "null", None, None, "N/A"]),
        ("g,x\na,NA\nb,ZA\n", {"na_strings": ""}, ["NA", "ZA"]),
        ("g,x\na,***\nb,NA\nc,1\n", {"na_strings": "***"}, [None, None, 1]),
        ("g,x\na,-999\nb,-999.0\nc,1\n", {"na_strings": [-999]}, [None, None, 1]),
        ("g,x\na,1\nNA,NA\nc,-Inf\n", {}, [1, None, -np.inf]),
        ("g,x\na,TRUE\nb,NA\nc,F\n", {}, [True, None, False]),
        ('g,x\na,"two\nlines"\nb,5" nail\n', {}, ["two\nlines", '5" nail']),
        ('"g\nh",x\na,1\nb,2\n', {}, [1, 2]),
        ("g,x\na,31/01/2024\nb,01/02/2024\n", {}, [dt.date(2024, 1, 31), dt.date(2024, 2, 1)]),
        ("g,x\na,5 Jan 2024\nb,\n", {}, [dt.date(2024, 1, 5), None]),
        ("g,x\na,01/02/2024\n", {"date_format": "%m/%d/%Y"}, [dt.date(2024, 1, 2)]),
        ("g,x\na,2024-01-31 10:30:00\n", {}, [pd.Timestamp("2024-01-31 10:30")]),
        ("g,x\na,2024-01-31T10:30:00+01:00\n", {}, [pd.Timestamp("2024-01-31 09:30Z")]),
        ("a:b\ng:x\na:1\n", {"sep": ":", "skip": 1}, [1]),
        ("g,x\n", {}, []),
        ("Title\ng,x\na,b\nc,d\n", {}, ["b", "d"]),
        ('g,x\n"a" ,"b" \n"c" ," ,"\n', {}, ["b", ","]),
        ("g,x\nRome,1\nOslo,3\nSan Juan del Sur,\n", {}, [1, 3, None]),
        ("g,x,\na,ND,late\nb,1,\nc,2,\nd,9,\n", {}, ["ND", "1", "2", "9"]),
        ("x,y\n\nn/a,n/a\n1,2\n3,5\n4,4\n", {}, ["n/a", "1", "3", "4"]),
        ("g;x\na;1,234\nb;12\n", {}, [1.234, 12]),
        ("g x\na 1.234\nb 12\n", {}, [1.234, 12]),
        ("g,x\na,0xFFFFFFFFFFFFFFFF\nb,0x10\n", {}, ["0xFFFFFFFFFFFFFFFF", "0x10"]),
        pytest.param(f'g,x\na,"{"z" * 140_000}"\n', {}, ["z" * 140_000], id="long cell"),
        ("g,x\na,007\nb,010\n", {"as_text": "x"}, ["007", "010"]),
        ('"x" "n"\n"1" "a \\"b\\" c" 2\n"2" "d" 3\n', {}, ['a "b" c', "d"]),
        (",g,x\np,a,K1\nq,b,12\nr,c,K2\ns,d,K3\n", {}, ["K1", "12", "K2", "K3"]),
    ],
)
def test_values(load, content, options, expected):
    assert values(load(content, **options))["x"] == expected


@pytest.mark.parametrize(
    ("content", "message", "expected"),
    [
        ("g\tx\na\t1.234\nb\t12\n", "read as a decimal point", [1.234, 12]),
        ("y;x\n0,5;1.234\n1,5;12\n", "read as thousands", [1234, 12]),
        ("g,x\na,01/02/2024\n", 'date_format="%d/%m/%Y"', ["01/02/2024"]),
    ],
)
def test_doubtful_values_get_a_warning(load, content, message, expected):
    with pytest.warns(SamefitWarning, match=message):
        assert values(load(content))["x"] == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("g;x\na;1.234\nb;12\n", {}, r"'x'.*1\.234.*--dec.*--thousands"),
        ('g,x\na,"1,234"\nb,12\n', {}, "1,234.*--dec"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "Line 3 has 3 cells"),
        ("a,b\n1,5,2\n2,5,3\n", {}, "one cell more"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "Line 2 opens a quote"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', {}, "Line 2 opens a quote"),
        pytest.param("a,b\n" + "1,x\n" * 300 + '2,"y\n', {}, "Line 302 opens", id="late quote"),
        ("1.5,2\n3,4\n", {}, "header=False"),
        ("Ann,12,31,left\nBo,15,44,NA\nCy,9,20,NA\n", {}, "header=False"),
        ("date;dose\n12.03;1,234\n13.03;2,345\n", {}, "1,234.*--dec"),
        ('id,pick\n1,1\n2,"1,2"\n3,"1,3"\n', {}, "1,2.*--dec.*--as-text"),
        ("a,b;c\nd,e;f\ng,h;i\n", {}, "two ways.*--sep"),
        (CLEAN, {"skip_rows": [0]}, "at least 1"),
        ("a,1,2\nb,3,4\n", {}, "header=False"),
        ("", {}, "empty"),
        ("\n,,\n", {}, "empty"),
        (CLEAN, {"skip": 9}, "empty after skip=9"),
        (CLEAN, {"sheet": 1}, "does not apply"),
        (CLEAN, {"sep": ";;"}, "one character"),
        (CLEAN, {"encoding": "klingon"}, "unknown"),
        (CLEAN, {"row_names": "gg"}, "Did you mean 'g'"),
        ("g,x\na,1\na,2\n", {"row_names": 1}, "'a' is repeated"),
        ("é,x\n".encode("cp1252"), {"encoding": "utf-8"}, "not utf-8"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03KT", {}, "compressed"),
        (b"PK\x03\x04 cut short", {}, "not a workbook"),
        (b"PAR1\x15\0 cut short", {}, "damaged Parquet"),
        ("<!DOCTYPE html><html>", {}, "HTML"),
    ],
)
def test_refusals(load, content, options, message):
    with pytest.raises(SamefitError, match=message):
        load(content, **options)


def test_paths(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    for path, message in [
        (tmp_path / "dta.csv", "Did you mean 'data.csv'"),
        (tmp_path, "folder"),
        ("https://example.invalid/data.csv", "local"),
        (3, "name of a file"),
    ]:
        with pytest.raises(SamefitError, match=message):
            read(path)


def test_names(load):
    assert list(load("x,x,,y\n1,2,3,4\n")) == ["x", "x", "X", "y"]
    assert list(load("land,2019,2020\na,1,2\nb,3,4\n")) == ["land", "2019", "2020"]
    assert list(load('"","0","1"\n"4",3,8\n"6",4,3\n"8",12,2\n')) == ["0", "1"]  # R's table
    assert list(load("1,2\n3,4\n", skip=0)) == ["1", "2"]
    assert values(load("1,2\n3,4\n", header=False)) == {"V1": [1, 3], "V2": [2, 4]}


@pytest.mark.parametrize(
    "content",
    ['"","x"\n"a",1\n"b",2\n', '"x"\n"a" 1\n"b" 2\n', '"x"\n"a",1\n"b",2\n', "x\na\t1\nb\t2\n"],
)
def test_row_names(load, content):
    assert load(content).to_dict() == {"x": {"a": 1, "b": 2}}
    assert values(load(content, row_names=False)) == {"X": ["a", "b"], "x": [1, 2]}


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_floats_round_trip(load, options):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=999) * 10.0 ** rng.integers(-300, 300, 999), "n": 1})
    assert load(frame.to_csv(index=False, **options)).x.tolist() == frame.x.tolist()


@pytest.mark.parametrize(
    ("tail", "x", "n"),
    [
        ("z,NA,7\n", None, 7),
        ("z,1,7.5\n", 1, 7.5),
        ("z,1,?\n", 1, "?"),
        ("z,1,7\n,,\n", 1, 7),
        ("\nz,1,0x10\n", 1, "0x10"),
        ('"z\nz",1,7\n', 1, 7),
        ("NA,NA,NA\n", None, None),
    ],
)
def test_a_late_surprise_is_read_like_an_early_one(load, tail, x, n):
    frame = load("g,x,n\n" + "a,0.5,1\n" * 500 + tail)
    assert len(frame) == 501
    assert [column[-1] for column in values(frame).values()][1:] == [x, n]


@pytest.mark.parametrize(("last", "x"), [("1,234", 1.234), ("1.234,5", 1234.5), ("−2,5", -2.5)])
def test_a_late_grouped_number_among_decimal_commas(load, last, x):
    assert load("g;x\n" + "a;0,5\n" * 500 + f"z;{last}\n").x.tolist() == [0.5] * 500 + [x]


@pytest.mark.parametrize("rows", [2, 300])
@pytest.mark.parametrize("early", ["NaN", "-Inf", "NA"])
def test_decimal_points_anywhere_put_a_comma_in_doubt(load, early, rows):
    first = "a;1,234;NA\n" if early == "NA" else "a;1,234;0.5\n"
    with pytest.raises(SamefitError, match=r"'x' has numbers such as 1,234"):
        load("g;x;y\n" + first + f"b;7;{early}\n" * rows + "c;12,500;2.5\n")


@pytest.mark.parametrize("rows", [2, 300])
def test_a_late_point_beside_quoted_decimal_commas_marks_thousands(load, rows):
    with pytest.warns(SamefitWarning, match="read as thousands"):
        frame = load("x,n\n" + '"20,5",7\n' * rows + '"1,25",1.234\n')
    assert frame.n.iloc[-1] == 1234


@pytest.mark.parametrize("rows", [2, 300])
@pytest.mark.parametrize(
    ("header", "early", "last", "reading", "x"),
    [
        ("x\ty\n", "1.234\t−0.5\n", "1.234\tnone\n", "a decimal point", 1.234),
        ("x,y\n", "7,NA\n", '1.234,"0,5"\n', "thousands", 1234),
    ],
)
def test_only_a_whole_column_proves_a_mark(load, rows, header, early, last, reading, x):
    with pytest.warns(SamefitWarning, match=f"read as {reading}"):
        assert load(header + early * rows + last).x.iloc[-1] == x


@pytest.mark.parametrize("rows", [2, 300])
def test_a_mark_before_an_exponent_is_a_decimal_one(load, rows):
    assert load("x;y\n" + "1.234e3;1.234\n" * rows).iloc[-1].tolist() == [1234, 1.234]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_file_keeps_its_rows_and_their_line_numbers(load, end):
    table = sales(400)
    content = '\ufeffTitle\n\n"two\nlines"\n\n' + table.to_csv(index=False)
    assert values(load(content.replace("\n", end))) == values(table)
    total = summed(table, "Total").to_csv(index=False, header=False)
    for tail in (total, "shop,x,y\n", "Source: the survey,,\n", 'z,1,"2\n'):
        with pytest.raises(SamefitError, match="Line 407"):
            load((content + tail).replace("\n", end))


def test_a_header_of_years_is_not_data_far_down(load):
    part = "land,2019,2020\n" + "a,1.5,2\nb,7,3.5\n" * 150
    with pytest.raises(SamefitError, match=r"Line 302.*header again"):
        load(part * 2)


def test_a_large_file(load):
    frame = load("Title\ng,x\n" + ("é" * 500 + ",0.5\n") * 20_000)
    assert frame.shape == (20_000, 2)
    assert frame.x.sum() == 10_000


def test_dates_count_in_days_as_in_r(load, workbook, tmp_path):
    rows = [[dt.date(2024, 1, day), y] for day, y in [(1, 1), (2, 3), (3, 2), (4, 6)]]
    pd.DataFrame(rows, columns=["d", "y"]).to_parquet(tmp_path / "d.parquet")
    for frame in (
        load("d,y\nNA,9\n" + "".join(f"{d},{y}\n" for d, y in rows)),
        read(workbook(data=[["d", "y"], *rows])),
        read(tmp_path / "d.parquet"),
    ):
        assert coef(fit("y ~ d", frame))["d"] == pytest.approx(1.4)


def test_workbook(workbook):
    rows = [["Title"], [], [None, "x", "t", "ok"], [None, 0.1 + 0.7, "None", True], []]
    path = workbook(blank=[], data=[*rows, [None, "2", "NA", False]], other=[["z"], [1.234]])
    expected = {"x": [0.1 + 0.7, 2], "t": ["None", None], "ok": [True, False]}
    with pytest.warns(SamefitWarning, match="also has 'other'"):
        assert values(read(path)) == expected
    for sheet in ("data", 2, "2"):
        assert values(read(path, sheet=sheet)) == expected
    assert values(read(path, sheet="other", dec=",")) == {"z": [1.234]}
    with pytest.raises(SamefitError, match="Did you mean 'data'"):
        read(path, sheet="dat")
    with pytest.raises(SamefitError, match="empty"):
        read(path, sheet="blank")


def test_a_number_in_a_sheet_is_never_in_doubt(workbook):
    path = workbook(data=[["x", "t"], [1.234, "1,5"], [2, "2,5"]])
    assert values(read(path)) == {"x": [1.234, 2], "t": [1.5, 2.5]}


def test_numbers_and_text_in_one_column_of_a_sheet(workbook):
    rows = [["x", "t"], [1.234, 2.5], ["1,5", "None"], [0.1 + 0.7, 3], ["1.000,25", "5-10"]]
    expected = {"x": [1.234, 1.5, 0.1 + 0.7, 1000.25], "t": ["2.5", "None", "3", "5-10"]}
    assert values(read(workbook(data=rows))) == expected


def test_text_in_a_sheet_is_read_as_in_a_csv(workbook, load):
    with pytest.warns(SamefitWarning, match="read as thousands"):
        sheet = read(workbook(data=[["x", "t"], ["2.495", "1,5"], ["987", "2,5"]]))
    assert values(sheet) == {"x": [2495, 987], "t": [1.5, 2.5]}
    with pytest.warns(SamefitWarning, match="read as thousands"):
        assert values(load("x;t\n2.495;1,5\n987;2,5\n")) == values(sheet)


def test_times_in_a_sheet_are_seconds(workbook):
    rows = [[dt.timedelta(hours=26, seconds=5), dt.time(9, 30)], [dt.timedelta(minutes=1), "NA"]]
    assert values(read(workbook(data=[["a", "b"], *rows]))) == {
        "a": [93605, 60],
        "b": [34200, None],
    }


def test_a_note_directly_under_a_sheet(workbook):
    path = workbook(data=[list(TABLE), *zip(*TABLE.values()), ["Measured in the spring"]])
    with pytest.raises(SamefitError, match=r"Line 5.*note") as error:
        read(path)
    assert values(read(path, **named_option(error, "n_max"))) == TABLE


def test_merged_cells_get_a_warning(workbook):
    path = workbook(merge="A2:A3", data=[["g", "x"], ["a", 1], [None, 2]])
    with pytest.warns(SamefitWarning, match="Rows 2 to 3 have a merged cell"):
        assert values(read(path)) == {"g": ["a", None], "x": [1, 2]}


@needs_shared
@pytest.mark.parametrize(
    ("name", "options", "formula", "expected", "rows"),
    [
        (
            "gistemp_title_row.csv",
            {"na_strings": "***"},
            "`J-D` ~ Year",
            [-14.96476706, 0.007700145225],
            142,
        ),
        (
            "divorce_rownames.csv",
            {},
            "all_3544 ~ year + I(year^2)",
            [-181.9000225, 0.1806067866, -4.479004161e-05],
            17,
        ),
        (
            "bigmac_cr.csv",
            {},
            "log(local_price) ~ log(dollar_ex)",
            [0.8328498764, 0.9924397723],
            341,
        ),
        (
            "real_estate.xlsx",
            {},
            "`Y house price of unit area` ~ `X2 house age` + "
            "log(`X3 distance to the nearest MRT station`) + `X4 number of convenience stores`",
            [86.32666612, -0.2116468746, -7.449502758, 0.7369954883],
            414,
        ),
    ],
)
def test_saved_files(name, options, formula, expected, rows):
    frame = read(SHARED / "saved-files" / name, **options)
    assert "X" not in frame
    model = fit(formula, frame)
    assert list(coef(model)) == pytest.approx(expected, rel=1e-8)
    assert nobs(model) == rows


@needs_shared
def test_saved_files_with_spoilt_cells():
    with pytest.raises(SamefitError, match=r"\*\*\*.*na_strings"):
        fit("`J-D` ~ Year", read(SHARED / "saved-files" / "gistemp_title_row.csv"))
    traffic = read(SHARED / "saved-files" / "saopaulo_semicolon.csv")
    assert traffic.shape == (135, 18)
    with pytest.raises(SamefitError, match=r"Slowness in traffic.*\d,\d,,"):
        fit("`Slowness in traffic (%)` ~ `Hour (Coded)`", traffic)

"""Each documented format, in a real file that another program wrote."""

import datetime as dt
import importlib.util

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from oracle import live
from pyxlsbwriter import XlsbWriter

from samefit import SamefitError, coef, dataset, fit, read

TABLE = pd.DataFrame({"g": ["a", "é", "c"], "x": [0.1 + 0.2, -2.25, 1.234], "n": [1, 2, 3]})
ROWS = [list(TABLE), *TABLE.to_numpy().tolist()]


def values(frame):
    return {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for (i, j), cell in np.ndenumerate(np.array(ROWS, dtype=object)):
        sheet.write(i, j, cell)
    book.save(path)


def write_xlsb(path):
    with XlsbWriter(str(path)) as book:
        book.add_sheet("data")
        book.write_sheet(ROWS)


WRITERS = {
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "ods": lambda path: TABLE.to_excel(path, index=False),
    "xls": write_xls,
    "xlsb": write_xlsb,
    "parquet": TABLE.to_parquet,
    "sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "zsav": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    "dta": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    "DTA": lambda path: TABLE.to_stata(path, write_index=False, version=114),
    "xpt": lambda path: pyreadstat.write_xport(TABLE, path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_and_its_damaged_file(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    WRITERS[suffix](path)
    pd.testing.assert_frame_equal(read(path), TABLE, check_dtype=False, rtol=1e-15)
    assert len(read(path, n_max=2)) == 2
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(SamefitError, match="damaged"):
        read(path)


@pytest.mark.parametrize(("suffix", "name"), [("rds", "R"), ("sas7bdat", "SAS")])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix, name):
    TABLE.to_csv(tmp_path / f"t.{suffix}")
    with pytest.raises(SamefitError, match=f"damaged {name} file"):
        read(tmp_path / f"t.{suffix}")


def test_a_missing_library_is_named(tmp_path, monkeypatch):
    WRITERS["sav"](tmp_path / "t.sav")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SamefitError, match=r"SPSS files.*pip install pyreadstat"):
        read(tmp_path / "t.sav")


def test_parquet_keeps_factors_row_names_and_long_ids(tmp_path):
    frame = TABLE.set_axis(["p", "q", "r"]).assign(
        g=pd.Categorical(["a", "b", "c"], ["c", "b", "a"]),
        cyl=pd.Categorical([8, 4, 6]),
        dose=pd.Categorical([0.5, 1.0, 0.5], ordered=True),
    )
    frame.to_parquet(tmp_path / "t.PARQUET")
    pd.testing.assert_frame_equal(read(tmp_path / "t.PARQUET"), frame)
    assert read(tmp_path / "t.PARQUET", row_names="g").n.to_dict() == {"a": 1, "b": 2, "c": 3}
    ids = [1234567890123456789, 1234567890123456790, None]
    pl.DataFrame({"id": ids}).write_parquet(tmp_path / "ids.parquet")
    assert values(read(tmp_path / "ids.parquet")) == {"id": ids}


def test_pandas_does_not_save_the_order_of_levels_that_are_numbers():
    """This is why they come back in rising order."""
    orders = ([8, 4, 6], [4, 6, 8])
    first, second = (pd.DataFrame({"k": pd.Categorical([4, 6, 8], o)}).to_parquet() for o in orders)
    assert first == second


def write_survey(path):
    days = [dt.date(2024, 1, 31), None, dt.date(1959, 2, 1), dt.date(2024, 3, 1)]
    answers = {
        "mood": [3, 1, 9, 2],
        "age": [30, 99, 41, 52],
        "day": days,
        "note": ["a", "", "b", "c"],
    }
    pyreadstat.write_sav(
        pd.DataFrame(answers | {"at": [dt.time(9, 30)] * 4}),
        path,
        variable_value_labels={"mood": {3: "high", 1: "low", 9: "refused"}, "age": {99: "refused"}},
        missing_ranges={"mood": [9], "age": [99]},
    )
    return days


def test_value_labels_and_declared_missing_values(tmp_path):
    days = write_survey(tmp_path / "t.sav")
    frame = read(tmp_path / "t.sav")
    assert values(frame) == {
        "mood": ["high", "low", None, "2"],
        "age": [30, None, 41, 52],
        "day": days,
        "note": ["a", None, "b", "c"],
        "at": [34200] * 4,
    }
    assert frame.mood.dtype == pd.CategoricalDtype(["low", "2", "high", "refused"], ordered=False)


def test_stata_labels_are_not_ordered(tmp_path):
    levels = ["low", "mid", "high"]
    saved = pd.DataFrame({"g": pd.Categorical(["high", None, "low"], levels, ordered=True)})
    saved.to_stata(tmp_path / "t.dta", write_index=False)
    factor = read(tmp_path / "t.dta").g
    assert (list(factor.cat.categories), factor.cat.ordered) == (levels, False)
    assert list(factor.cat.codes) == [2, -1, 0]


@pytest.mark.live_r
def test_levels_are_havens(tmp_path):
    write_survey(tmp_path / "t.sav")
    levels = live(f'levels(haven::as_factor(haven::read_sav("{tmp_path}/t.sav")$mood))')
    assert list(read(tmp_path / "t.sav").mood.cat.categories) == list(levels)


@pytest.mark.live_r
def test_a_file_that_sas_wrote():
    (path,) = live('system.file("examples", "iris.sas7bdat", package = "haven")')
    np.testing.assert_allclose(read(path).iloc[:, :4], dataset("iris").iloc[:, :4], rtol=1e-15)


@pytest.mark.live_r
def test_r_files(tmp_path):
    live(f"""
        d <- data.frame(
          f = factor(c("lo", NA, "hi"), c("lo", "hi", "none")), o = ordered(c(2, 1, 2)),
          day = as.Date(c("2024-01-31", NA, "1959-02-01")), n = c(1L, NA, 3L), x = c(0.1, NA, Inf),
          at = as.POSIXct(c("2024-01-31 10:30", NA, NA), tz = "Europe/Paris"),
          ok = c(TRUE, NA, FALSE), s = c("\\u00e9", NA, "NA"), row.names = c("p", "q", "r"))
        d$z <- scale(1:3)
        saveRDS(d, "{tmp_path}/d.rds")
        saveRDS(tibble::as_tibble(mtcars), "{tmp_path}/tibble.rds", compress = "xz")
        saveRDS(airquality[c(5, 9), ], "{tmp_path}/rows.rds", compress = FALSE)
        saveRDS(1:3, "{tmp_path}/vector.rds")
        k <- 1
        save(d, k, file = "{tmp_path}/d.rda")
        save(d, cars, file = "{tmp_path}/two.RData")
    """)
    for frame in (
        read(tmp_path / "d.rds"),
        read(tmp_path / "d.rda"),
        read(tmp_path / "two.RData", sheet="d"),
    ):
        assert values(frame) == {
            "f": ["lo", None, "hi"],
            "o": ["2", "1", "2"],
            "day": [dt.date(2024, 1, 31), None, dt.date(1959, 2, 1)],
            "n": [1, None, 3],
            "x": [0.1, None, np.inf],
            "at": [pd.Timestamp("2024-01-31 09:30Z"), None, None],
            "ok": [True, None, False],
            "s": ["é", None, "NA"],
            "z": [-1, 0, 1],
        }
        assert list(frame.index) == ["p", "q", "r"]
        assert list(frame.f.cat.categories) == ["lo", "hi", "none"]
        assert (frame.f.cat.ordered, frame.o.cat.ordered) == (False, True)
    assert coef(fit("mpg ~ wt", read(tmp_path / "tibble.rds")))["wt"] == pytest.approx(-5.344471573)
    assert list(read(tmp_path / "rows.rds").index) == ["5", "9"]
    with pytest.raises(SamefitError, match=r"'d', 'cars'.*--sheet"):
        read(tmp_path / "two.RData")
    with pytest.raises(SamefitError, match="no data frame"):
        read(tmp_path / "vector.rds")


def assert_reads_back(path, saved):
    frame = read(path)
    assert list(frame) == list(saved), path.name
    assert list(map(str, frame.index)) == [str(name).strip() for name in saved.index], path.name
    for name, column in saved.items():
        ours = frame[name]
        if not (pd.api.types.is_numeric_dtype(column) or pd.api.types.is_numeric_dtype(ours)):
            # A text file cannot hold the spaces around a label, or tell "" from NA.
            labels = column.astype(str).str.strip().where(column.notna(), "")
            assert ours.astype(str).where(ours.notna(), "").tolist() == labels.tolist(), path.name
        else:
            np.testing.assert_allclose(
                ours.astype(float), column.astype(float), 1e-14, err_msg=path.name
            )


@pytest.mark.live_r
@pytest.mark.parametrize("package", ["datasets", "carData"])
def test_rs_data_sets_read_back_equal(tmp_path, package):
    live(f"""
        for (name in sub(" .*", "", data(package = "{package}")$results[, "Item"])) {{
          d <- getExportedValue("{package}", name)
          if (is.list(d) && !is.data.frame(d) || inherits(d, "dist")) next
          d <- data.frame(lapply(as.data.frame(d), function(x) if (is.factor(x)) x else c(x)),
                          row.names = row.names(as.data.frame(d)), check.names = FALSE)
          file <- function(suffix) paste0("{tmp_path}/", name, suffix)
          saveRDS(d, file(".rds"))
          write.csv(d, file(".csv")); write.csv2(d, file(".csv2")); write.table(d, file(".txt"))
        }}
    """)
    paths = sorted(tmp_path.glob("*.rds"))
    assert len(paths) > 60
    for path in paths:
        saved = read(path)
        for name in saved.select_dtypes("datetimetz"):
            saved[name] = saved[name].dt.tz_localize(None)  # R writes no time zone
        saved.to_csv(path.with_suffix(".pandas"))
        for suffix in (".csv", ".csv2", ".txt", ".pandas"):
            assert_reads_back(path.with_suffix(suffix), saved)

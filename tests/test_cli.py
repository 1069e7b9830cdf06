import datetime
import decimal
import json
import pkgutil
import re
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from oracle import SHARED, assert_same, needs_shared

import samefit as sf
from samefit.cli import main
from samefit.data.files import folders

CARS = sf.dataset("mtcars")
M = sf.fit("mpg ~ wt + hp", CARS)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    CARS.to_csv("cars.csv")
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def test_fit_prints_the_summary_standardized_coefficients_and_multiple_r(run):
    status, out, err = run("fit", "mpg ~ wt + hp", "cars.csv", "--anova")
    assert (status, err) == (0, "")
    assert out.startswith(str(sf.summary(M))) and out.endswith(f"{sf.anova(M)}\n")
    assert "-0.6296 -0.3615" in out and "Multiple R: 0.9093" in out


def test_export_saves_the_table_but_never_over_the_data(run, tmp_path):
    assert run("fit", "am ~ wt", "cars.csv", "--family", "binomial", "--export", "t.csv")[0] == 0
    assert_same(pd.read_csv("t.csv").Estimate, sf.coef(sf.glm("am ~ wt", CARS, "binomial")).values)
    assert run("cor", "cars.csv", "mpg", "wt", "--export", "t.md")[0] == 0
    assert re.search(r"-0.868 .* <0.001", (tmp_path / "t.md").read_text())
    for name, message in [("./cars.csv", "would replace your data"), ("t.pdf", "'.docx'")]:
        status, _, err = run("fit", "mpg ~ wt", "cars.csv", "--export", name)
        assert status == 1 and message in err
    assert len(pd.read_csv("cars.csv")) == 32


def test_json_predictions_and_plot(run, tmp_path):
    CARS[:2].to_excel("new.xlsx")
    out = run(
        "fit",
        "mpg ~ wt + hp + I(2*hp)",
        "cars.csv",
        "--json",
        "--predict",
        "new.xlsx",
        "--plot",
        "p.png",
    )[1]
    report = json.loads(out)
    assert report["coefficients"] == pytest.approx({**M.coefficients, "I(2 * hp)": None})
    assert_same([row["upr"] for row in report["predictions"]], sf.predict(M, CARS[:2], "pred").upr)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_family(run):
    expected = sf.glm("am ~ wt", CARS, "binomial(link = 'probit')")
    words = ["fit", "am ~ wt", "cars.csv", "--family", "binomial(link = 'probit')", "--anova"]
    status, out, err = run(*words)
    assert (status, err) == (0, "")
    assert out.startswith(str(sf.summary(expected))) and out.endswith(f"{sf.anova(expected)}\n")
    report = json.loads(run(*words, "--json", "--predict", "cars.csv")[1])
    assert (report["link"], report["deviance"]) == ("probit", pytest.approx(expected.deviance))
    assert_same(pd.Series(report["z_values"]), sf.summary(expected).coefficients["z value"])
    means = [row["fit"] for row in report["predictions"]]
    assert_same(means, sf.predict(expected, CARS, type="response").to_numpy())


def test_cor(run):
    expected = sf.corrtest(CARS[["mpg", "wt"]], "spearman")
    assert str(expected) in run("cor", "cars.csv", "mpg", "wt", "--method", "spearman")[1]
    assert_same(
        json.loads(run("cor", "cars.csv", "--json")[1])["r"]["mpg"]["wt"], sf.cor(CARS.mpg, CARS.wt)
    )


def test_file_options(run):
    CARS[["mpg", "wt", "hp"]].to_csv("bare.txt", sep=";", decimal=",", header=False, index=False)
    status, _, err = run("fit", "V1 ~ .", "bare.txt")
    assert status == 1 and "--no-header" in err
    out = run("fit", "V1 ~ .", "bare.txt", "--no-header", "--json")[1]
    assert_same(list(json.loads(out)["coefficients"].values()), M.coefficients)


def test_a_folder_of_parquet_files(run, tmp_path):
    (tmp_path / "parts").mkdir()
    for part in range(3):
        CARS[part::3].to_parquet(f"parts/{part}.parquet")
    out = run("fit", "mpg ~ wt + hp", "parts", "--json", "--anova")[1]
    assert json.loads(out)["coefficients"] == pytest.approx(dict(M.coefficients), rel=1e-12)
    assert "Residuals:" not in run("fit", "mpg ~ wt", "parts")[1]
    assert "-9.559" in run("cor", "parts", "mpg", "wt")[1]


def coefficients(run, formula, path):
    status, out, err = run("fit", formula, path, "--json")
    assert (status, err) == (0, "")
    return pd.Series(json.loads(out)["coefficients"])


MIXED = CARS.assign(
    g=["b", "a", None, "c"] * 8,
    day=[datetime.date(2020, 1, 1 + int(k)) for k in CARS.carb],
    flag=(CARS.am > 0).astype(object).mask(CARS.hp > 250, None),
    price=[decimal.Decimal(f"{x:.2f}") for x in CARS.drat],
    o=pd.Categorical(
        CARS.gear.map({3: "low", 4: "mid", 5: "high"}), ["low", "mid", "high"], ordered=True
    ),
    cyl=CARS.cyl + 0.5,
)


@pytest.mark.parametrize("keys", [["cyl"], ["g", "am"], ["day"], ["flag"]])
def test_a_partitioned_folder_has_the_columns_of_one_file(run, keys):
    formula = "mpg ~ cyl + g + day + flag + price + o"
    MIXED.to_parquet("one.parquet")
    MIXED.to_parquet("parts", partition_cols=keys)
    for path in ("one.parquet", "parts"):
        assert_same(coefficients(run, formula, path), sf.fit(formula, MIXED).coefficients)


@pytest.mark.parametrize("key", ["g", "année"])
@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_folder_partitioned_by_text(run, key, library):
    table = CARS[["mpg", "wt"]].reset_index(drop=True).assign(**{key: ["a/b", "é"] * 16})
    if library == "polars":
        pl.from_pandas(table).write_parquet("parts", partition_by=key)
    else:
        table.to_parquet("parts", partition_cols=[key])
    assert_same(coefficients(run, "mpg ~ .", "parts"), sf.fit("mpg ~ .", table).coefficients)


def test_the_option_that_an_error_names_settles_it(run, tmp_path):
    (tmp_path / "t.csv").write_text("g,x,y\na,1,2\nb,2,5\nc,4,6\nTotal,7,13\n")
    status, _, err = run("fit", "y ~ x", "t.csv")
    assert status == 1 and "--skip-rows 5" in err and "--n-max" in err
    for words, rows in [("--skip-rows 5", 3), ("--n-max 3", 3), ("--keep-rows all", 4)]:
        assert json.loads(run("fit", "y ~ x", "t.csv", "--json", *words.split())[1])["nobs"] == rows


def test_a_folder_reads_only_the_columns_used(run, monkeypatch):
    asked, to_frame = [], folders.to_frame
    monkeypatch.setattr(folders, "to_frame", lambda table: asked.append(table) or to_frame(table))
    CARS.to_parquet("parts", partition_cols=["cyl"], row_group_size=4)
    assert_same(coefficients(run, "mpg ~ wt + hp", "parts"), M.coefficients)
    assert {name for table in asked if len(table) for name in table.column_names} == {
        "mpg",
        "wt",
        "hp",
    }


def test_polars_factors_mean_the_same_from_parquet(run):
    table = pl.DataFrame(
        {"y": CARS.mpg.to_numpy(), "c": list("cbab") * 8, "e": list("xxyyzzzz") * 4}
    )
    table = table.cast({"c": pl.Categorical, "e": pl.Enum(["z", "x", "y"])})
    table.write_parquet("one.parquet")
    assert_same(
        coefficients(run, "y ~ c + e", "one.parquet"), sf.fit("y ~ c + e", table).coefficients
    )


@pytest.mark.parametrize(
    ("spoil", "words", "message"),
    [
        (
            lambda: CARS.drop(columns="wt").to_parquet("parts/b.parquet"),
            [],
            "b.parquet.*column 'wt'",
        ),
        (lambda: CARS.astype({"wt": str}).to_parquet("parts/b.parquet"), [], "b.parquet.*wt"),
        (lambda: CARS.to_csv("parts/b.parquet"), [], "b.parquet"),
        (lambda: None, ["--na-strings", "4"], "--na-strings needs one file"),
        (lambda: None, ["--plot", "p.png"], "--plot needs one file"),
    ],
)
def test_a_bad_folder(run, tmp_path, spoil, words, message):
    (tmp_path / "parts").mkdir()
    CARS.to_parquet("parts/a.parquet")
    spoil()
    status, _, err = run("fit", "mpg ~ wt", "parts", *words)
    assert status == 1 and re.search(message, err), err


def test_new_rows_are_read_with_the_types_of_the_fit(run, tmp_path):
    data = CARS.assign(sex=list("FM") * 16, code=["01", "01", "x", "x"] * 8)
    data.to_csv("all.csv")
    (tmp_path / "new.csv").write_text("sex,code\nF,01\n")
    out = run("fit", "mpg ~ sex + code", "all.csv", "--predict", "new.csv", "--json")
    assert out[0] == 0, out
    expected = sf.predict(sf.fit("mpg ~ sex + code", data), {"sex": "F", "code": "01"})
    assert_same(json.loads(out[1])["predictions"][0]["fit"], expected)
    assert json.loads(out[1])["predictions"][0]["row"] == 0


@pytest.mark.live_r
@pytest.mark.parametrize("words", [[], ["--family", "poisson"]])
def test_verify(run, words):
    status, out, _ = run("fit", "carb ~ wt", "cars.csv", "--verify", *words)
    assert status == 0 and "Agrees with R" in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "mpg ~ wtt", "cars.csv"], "Did you mean 'wt'"),
        (["fit", "am ~ wt", "cars.csv", "--family", "binomal"], "binomial"),
        (["fit", "cbind(mpg, hp) ~ wt", "cars.csv"], "one response"),
        (["fit", "mpg ~ wt", "absent.csv"], "absent.csv"),
        (["fit", "mpg ~ wt", "."], "no Parquet files"),
        (["fit", "mpg ~ wt", "cars.csv", "--plot", "absent/p.png"], "absent/p.png"),
        (["fit", "mpg ~ wt", "cars.csv", "--plot", "p.xyz"], "--plot"),
        (["cor", "cars.csv", "mpg", "hpp"], "Did you mean 'hp'"),
        (["cor", "cars.csv", "--method", "x"], "method must be"),
    ],
)
def test_errors_are_one_message(run, words, message):
    status, out, err = run(*words)
    assert (status, out) == (1, "") and message in err and err.startswith("samefit: ")


@pytest.mark.parametrize(("words", "status"), [(["fit", "--help"], 0), ([], 2)])
def test_usage(words, status):
    done = subprocess.run([sys.executable, "-m", "samefit", *words], capture_output=True, text=True)
    assert done.returncode == status and "usage: samefit" in done.stdout + done.stderr


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["fit", "--skip-rows", "x"]])
def test_help_and_wrong_usage_load_no_library(words):
    done = python(
        "import atexit, sys; from samefit.cli import main\n"
        "atexit.register(lambda: print('loaded', {'numpy', 'pandas'} & set(sys.modules)))\n"
        f"main({words})"
    )
    assert done.stdout.endswith("loaded set()\n") and "Traceback" not in done.stderr


def test_the_command_in_a_process_of_its_own(run):
    done = subprocess.run(
        [sys.executable, "-m", "samefit", "fit", "mpg ~ wt + hp", "cars.csv"],
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr) == (0, "") and "Multiple R: 0.9093" in done.stdout


def test_ctrl_c_while_the_library_loads():
    done = python(
        "import signal, sys; from samefit.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, what: event == 'import' and what[0] == 'numpy' and signal.raise_signal(signal.SIGINT))\n"
        "sys.exit(main(['cor', 'cars.csv']))"
    )
    assert (done.returncode, done.stderr) == (130, "")


def test_the_public_names_are_there_before_they_are_loaded():
    done = python(
        "import samefit; listed = dir(samefit); from samefit import *\n"
        "assert set(samefit.__all__) <= set(listed) & set(globals())\n"
        "assert all(callable(getattr(samefit, name)) for name in samefit.__all__)"
    )
    assert done.returncode == 0, done.stderr
    # Importing a module would put it in the place of the function of its name.
    assert not {module.name for module in pkgutil.iter_modules(sf.__path__)} & set(sf.__all__)


@pytest.mark.parametrize(
    ("guess", "ours"),
    [
        ("AIC", "aic"),
        ("TukeyHSD", "tukey_hsd"),
        ("logLik", "log_lik"),
        ("Anova", "anova, with type=2"),
        ("cooks.distance", "cooks_distance"),
        ("read_csv", "read"),
        ("readRDS", "read"),
        ("qqnorm", "qq_plot"),
        ("vcovHC", "vcov"),
    ],
)
def test_a_guess_in_rs_spelling_gets_ours(guess, ours):
    with pytest.raises(AttributeError, match=f"Use samefit.{ours}"):
        getattr(sf, guess)


@needs_shared
def test_the_textbooks_model(run):
    out = run("fit", "y ~ x1 + x2 + x3 + x4", SHARED / "textbook/revenue.csv")[1]
    assert "F-statistic: 2.289e+04 on 4 and 26 DF" in out and "Multiple R: 0.9999" in out

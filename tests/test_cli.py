import json
import subprocess
import sys

import pytest
from oracle import SHARED, assert_same, needs_shared

import samefit as sf
from samefit.cli import main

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


@pytest.mark.live_r
def test_verify(run):
    status, out, _ = run("fit", "mpg ~ wt", "cars.csv", "--verify")
    assert status == 0 and "Agrees with R" in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "mpg ~ wtt", "cars.csv"], "Did you mean 'wt'"),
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


@needs_shared
def test_the_textbooks_model(run):
    out = run("fit", "y ~ x1 + x2 + x3 + x4", SHARED / "textbook/revenue.csv")[1]
    assert "F-statistic: 2.289e+04 on 4 and 26 DF" in out and "Multiple R: 0.9999" in out

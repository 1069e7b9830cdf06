"""verify and r_script."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from awkward import AWKWARD, awkward_fit
from recipes import SPOIL, check_result

import samefit as sf
from samefit.inference import standardized
from samefit.linalg.least_squares import Solution
from samefit.models import accessors, covariance, lm, predictor, statistics

CARS = sf.dataset("mtcars")
AIR = sf.dataset("airquality")
NASTY = 'a`); stop("x") #\\'
ODD = CARS.assign(
    **{NASTY: CARS.wt / 3}, g=["=1+1", 'b"); stop("x', "中文", "B"] * 8, flag=CARS.am > 0
)
ODD["day"] = pd.date_range("2020-01-01", periods=32)
ODD["o"] = pd.Categorical(CARS.gear.astype(int), [5, 3, 4], ordered=True)
live_r = pytest.mark.live_r
pytestmark = pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")

RESULTS = {
    "odd names": lambda: sf.summary(
        sf.fit("mpg ~ .", ODD[["mpg", NASTY, "g", "flag", "day", "o"]])
    ),
    "python spellings": lambda: sf.fit(
        "np.log(mpg) ~ C(cyl, Treatment(6)) + I(Q('wt')**2) + center(hp)", CARS
    ),
    "arrays": lambda: sf.summary(
        sf.fit(
            "mpg ~ ns(wt, k)",
            CARS,
            weights=CARS.carb,
            subset=CARS.hp > 70,
            offset=CARS.vs,
            env={"k": 2},
        )
    ),
    "contrast matrix": lambda: sf.fit(
        "mpg ~ factor(cyl)", CARS, contrasts={"factor(cyl)": [[1, 0], [2, 1], [0, 5]]}
    ),
    "comparison": lambda: sf.anova(sf.fit("mpg ~ wt", CARS), sf.fit("mpg ~ wt * hp", CARS)),
    "anova": lambda: sf.anova(sf.fit("Ozone ~ Wind * factor(Month)", AIR)),
    "overall": lambda: sf.anova(awkward_fit("plain"), type="overall"),
    "type 2": lambda: sf.anova(awkward_fit("interaction"), type=2),
    "type 3": lambda: sf.anova(
        sf.fit("mpg ~ wt * factor(am)", CARS, contrasts={"factor(am)": "contr.sum"}), type=3
    ),
    "correlation": lambda: sf.summary(awkward_fit("plain"), correlation=True),
    "hypothesis": lambda: sf.linear_hypothesis(awkward_fit("aliased"), ["wt = -3", "hp"]),
    "robust hypothesis": lambda: sf.linear_hypothesis(awkward_fit("plain"), "wt = hp", vcov="HC2"),
    "two ways": lambda: sf.summary(m := awkward_fit("missing"), sf.vcov(m, cluster="~ carb + cyl")),
    "cluster array": lambda: sf.summary(
        m := awkward_fit("missing"), sf.vcov(m, cluster=np.arange(28) % 5)
    ),
    "dropped rows": lambda: sf.summary(sf.update(sf.fit("Ozone ~ Wind", AIR), drop=[116, 0])),
    "dots": lambda: sf.summary(
        sf.fit("mpg ~ .", CARS[["mpg", "wt", "hp"]].set_axis(["mpg", "...", "..1"], axis=1))
    ),
    "robust": lambda: sf.summary(awkward_fit("weighted"), "HC3"),
    "clustered": lambda: sf.summary(m := awkward_fit("weighted"), sf.vcov(m, cluster="gear")),
    "cor_test": lambda: sf.cor_test(AIR.Ozone, AIR.Wind, "less", conf_level=0.9),
    "kendall": lambda: sf.cor_test(CARS.qsec, CARS.wt, method="kendall", continuity=True),
    "corrtest": lambda: sf.corrtest(AIR, adjust="holm"),
    "spearman table": lambda: sf.corrtest(AIR, "spearman", "complete"),
}


@live_r
@pytest.mark.parametrize("name", RESULTS)
def test_agreement(name):
    check = check_result(RESULTS[name](), settings=["conf_level", "restrictions null_value"])
    assert str(check).startswith("Agrees with R 4.5") and "digits" in check._repr_html_()


@live_r
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_fits(name):
    m = awkward_fit(name)
    for result in (sf.summary(m), sf.anova(m)):
        check_result(result)
    verdicts = (
        ["same", "known difference"] if name in ("zero weights", "no residual df") else ["same"]
    )
    check_result(m, verdicts)


def spoilt(function):
    def times(*arguments, **options):
        value = function(*arguments, **options)
        return value * SPOIL

    return times


SOURCES = {  # a row of the report, and the code that computes it
    "confint": (statistics, "critical_value"),
    "vcov": (covariance.Covariance, "matrix"),
    "predict": (covariance.Covariance, "errors"),
    "fitted": (predictor.Predictor, "linear"),
    "residuals": (predictor.Predictor, "residuals"),
    "model_matrix": (accessors, "design_matrix"),
    "coef_sd": (standardized, "standardized"),
    "log_lik": (statistics.SumsOfSquares, "log_likelihood"),
    "multiple_r": (statistics.SumsOfSquares, "rsquared"),
    "sigma": (Solution, "sigma"),
    "deviance": (Solution, "rss"),
    "Estimate": (lm.LinearModel, "estimates"),
}


@live_r
@pytest.mark.parametrize("row", SOURCES)
@pytest.mark.parametrize(
    "name", ["plain", "aliased", "zero weights", "offset argument", "excluded"]
)
def test_a_bug_behind_any_of_a_models_numbers_is_noticed(monkeypatch, name, row):
    own = getattr(*SOURCES[row])
    monkeypatch.setattr(
        *SOURCES[row], property(spoilt(own.fget)) if isinstance(own, property) else spoilt(own)
    )
    check = sf.verify(awkward_fit(name))
    rows = check.table[check.table.quantity.str.startswith(row)]
    assert not check.ok and "DIFFERENT" in set(rows.verdict)


@live_r
def test_a_known_difference_excuses_no_other(monkeypatch):
    monkeypatch.setattr(
        lm.LinearModel, "estimates", property(lambda m: -3 * m.solution.coefficients)
    )
    assert not sf.verify(sf.summary(sf.fit("mpg ~ wt", CARS, weights="am * carb"), "HC1"))


@live_r
def test_a_changed_matrix_is_not_checked_and_loses_its_name():
    m = sf.fit("mpg ~ wt", CARS)
    in_place = sf.vcov(m, cluster="carb")
    in_place.iloc[1, 1] *= 2
    of_another = sf.vcov(sf.fit("qsec ~ wt", CARS), cluster="carb")
    for matrix in (sf.vcov(m, cluster="carb") * 100, in_place, of_another):
        s = sf.summary(m, matrix)
        verdicts = sf.verify(s).table.set_index("quantity").verdict
        assert s.covariance == "supplied covariance matrix" and not sf.verify(s).ok
        assert (verdicts["Estimate: wt"], verdicts["Std. Error: wt"]) == ("same", "not checked")


@live_r
def test_a_type_3_table_gives_the_call_that_agrees():
    check = check_result(sf.anova(awkward_fit("interaction"), type=3), ["same", "known difference"])
    assert 'car::Anova(update(model, contrasts = list(`factor(am)` = "contr.sum"))' in str(check)


@live_r
def test_keeping_a_column_that_r_aliases_is_not_ok(monkeypatch):
    d = AIR.dropna().assign(K=lambda d: ((d.Temp - 32) / 1.8 + 273.15).round(4))
    m = sf.fit("Ozone ~ Temp + K + Wind", d)
    assert sf.verify(m).ok
    loose = sf.update(m, tol=1e-12)
    assert not sf.verify(replace(loose, rows=m.rows)).ok


@live_r
def test_a_perfect_fit_is_not_passed_off_as_checked():
    check = sf.verify(sf.summary(sf.fit("I(0.1 + wt / 3) ~ wt", CARS)))
    assert not check.ok and set(check.table.verdict) == {"same", "not checked"}


@live_r
def test_names_outside_ascii_in_the_c_locale(tmp_path):
    code = f"""import samefit as sf
s = sf.summary(sf.fit("mpg ~ gr\\xf6\\xdfe", sf.dataset("mtcars").rename(columns={{"wt": "gr\\xf6\\xdfe"}})))
assert sf.verify(s).ok; sf.r_script(s, {str(tmp_path)!r})"""
    subprocess.run(["env", "LC_ALL=C", sys.executable, "-c", code], check=True)
    printed = subprocess.check_output(["env", "LC_ALL=C", "Rscript", tmp_path / "samefit_script.R"])
    assert "größe        -5.3445" in printed.decode()


def stamps():
    return sf.fit("y ~ t", {"t": 1.7e9 + 60.0 * np.arange(9), "y": np.sin(np.arange(9))})


@live_r
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: sf.cor_test(range(20), range(20), method="kendall"), "loses its digits"),
        (lambda: sf.cor_test(range(10), range(10), method="spearman"), "collapses to zero"),
        (stamps, "offset"),
        (lambda: sf.summary(stamps()), "offset"),
        (lambda: sf.summary(sf.fit("I(mpg * 1e200) ~ wt", CARS)), "overflows"),
        (lambda: sf.summary(sf.fit("I(0 * wt + 0.1) ~ wt", CARS)), "constant"),
        (lambda: sf.summary(awkward_fit("zero weights"), "HC1"), "zero weight"),
        (lambda: sf.summary(awkward_fit("empty cell"), "HC1"), "truly zero"),
        (lambda: sf.summary(sf.fit("I(mpg * 1e-200) ~ I(wt * 1e-200)", CARS)), "vanishes"),
        (lambda: sf.fit("mpg ~ C(factor(cyl), sum)", CARS, subset="cyl > 4"), "forgets"),
        (
            lambda: sf.summary(
                m := sf.fit("mpg ~ wt", CARS, subset="carb < 8"), sf.vcov(m, cluster="factor(carb)")
            ),
            "unused level",
        ),
    ],
)
def test_known_departures_are_named(make, reason):
    check = sf.verify(make())
    assert check.ok and reason in str(check), f"\n{check}"


@live_r
@pytest.mark.parametrize("figure", ["r_squared", "adj_r_squared", "f_value", "p_value"])
def test_a_spoilt_figure_of_a_summary_fails(monkeypatch, figure):
    s = sf.summary(awkward_fit("plain"))
    monkeypatch.setattr(type(s), figure, getattr(s, figure) * (1 + 1e-5))
    assert not sf.verify(s).ok


@live_r
def test_a_spoilt_result_fails():
    s, test = sf.summary(awkward_fit("plain")), sf.cor_test(CARS.mpg, CARS.wt)
    departing, table = sf.summary(stamps()), sf.corrtest(AIR)
    for spoilt in (
        replace(s, coefficients=s.coefficients * [1, 1 + 1e-6, 1, 1]),
        replace(s, coefficients=s.coefficients[::-1]),
        replace(s, coefficients=s.coefficients.rename({"wt": "weight"})),
        replace(s, sigma=np.nan),
        replace(test, p_value=test.p_value * 1.001),
        replace(table, r=table.r.round(5)),
        replace(departing, sigma=departing.sigma * 2),
    ):
        assert not sf.verify(spoilt) and "DIFFERS" in str(sf.verify(spoilt))


def test_without_r_it_says_how_to_get_it():
    code = """import sys; sys.modules["rpy2"] = None
import samefit as sf; sf.verify(sf.fit("mpg ~ wt", sf.dataset("mtcars")))"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "SamefitError: This needs R 4.5 and rpy2. Install R" in done.stderr


def test_what_r_cannot_repeat_is_refused(tmp_path):
    with pytest.raises(sf.SamefitError, match="Python function f"):
        sf.r_script(sf.fit("mpg ~ f(wt)", CARS, env={"f": np.log}), tmp_path)
    with pytest.raises(sf.SamefitError, match="not this Series"):
        sf.r_script(CARS.mpg, tmp_path)


@live_r
@pytest.mark.parametrize(
    "name", ["odd names", "arrays", "comparison", "anova", "cor_test", "type 2"]
)
def test_the_script_prints_the_same_in_plain_r(tmp_path, name):
    result = RESULTS[name]()
    script = sf.r_script(result, tmp_path / "a folder")
    printed = subprocess.check_output(["env", "LC_ALL=C.UTF-8", "Rscript", script], text=True)
    assert printed.partition("Residuals:")[2] == (str(result) + "\n").partition("Residuals:")[2]
    assert "Residuals:" in printed or printed == str(result) + "\n"


def test_the_scripts_data_is_exact_and_holds_no_text(tmp_path):
    sf.r_script(RESULTS["odd names"](), tmp_path)
    data = pd.read_csv(tmp_path / "samefit_data.csv", dtype=str).map(float)
    assert data["V2"].tolist() == ODD[NASTY].tolist()

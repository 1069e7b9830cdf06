"""What every result, model and public function must offer."""

import doctest
import inspect
import pickle
import subprocess
import sys
from dataclasses import dataclass

import jedi
import numpy as np
import pandas as pd
import pytest
from awkward import awkward_fit
from matplotlib import pyplot
from oracle import assert_same, r_version
from recipes import check_result

import samefit as sf
from samefit import generics
from samefit.rbridge.verify import Verification
from samefit.recipes.recipe import Quantity, Recipe
from samefit.result import Result

CARS = sf.dataset("mtcars")
FUNCTIONS = [name for name in sf.__all__ if name[0].islower()]


def descendants(kind):
    return [own for child in kind.__subclasses__() for own in (child, *descendants(child))]


def is_finished(kind):
    """A class that only lends parts to others has no text of its own."""
    is_ours = kind.__module__.startswith("samefit")
    return is_ours and not inspect.isabstract(kind) and kind._lines is not Result._lines


@pytest.mark.parametrize(
    "kind", [*filter(is_finished, descendants(Result))], ids=lambda k: k.__name__
)
def test_every_result_has_a_recipe_a_view_and_a_tidy_frame(kind):
    assert kind.recipe is not Result.recipe or kind is Verification
    assert kind._repr_html_ is not Result._repr_html_
    assert sf.tidy.dispatch(kind) is not sf.tidy.dispatch(object)


@pytest.mark.live_r
def test_a_new_result_needs_no_edit_elsewhere():
    @dataclass(frozen=True, repr=False, eq=False)
    class Press(Result):
        model: sf.LinearModel
        value: float

        def _lines(self):
            return [f"PRESS: {self.value:.7g}"]

        def _repr_html_(self):
            return f"<p>{self}</p>"

        def recipe(self, script):
            errors = script.call("rstandard", self.model, type="predictive")
            return Recipe(f"sum({errors}^2)", {"PRESS": Quantity(self.value, "result")})

    generics.method(generics.tidy, Press)(lambda press: pd.DataFrame({"press": [press.value]}))
    m = awkward_fit("plain")
    check_result(Press(m, float((sf.rstandard(m, "predictive") ** 2).sum())))


@pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_has_types_its_r_counterpart_and_an_example(name, tmp_path, monkeypatch):
    function = getattr(sf, name)
    returned = inspect.signature(function).return_annotation
    assert returned is not inspect.Signature.empty and "Any" not in str(returned)
    assert "\nR: " in inspect.getdoc(function) and ">>> " in function.__doc__
    if "verify(" in function.__doc__.partition(">>>")[2] and not r_version():
        pytest.skip("the example needs live R 4.5")
    monkeypatch.chdir(tmp_path)
    names = {own: getattr(sf, own) for own in sf.__all__}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(function), names, name, None, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed
    pyplot.close("all")


@pytest.mark.parametrize(
    ("code", "completed"),
    [
        ('summary(fit("y ~ x", d)).r_sq', "r_squared"),
        ('fit("y ~ x", d).summary().adj', "adj_r_squared"),
        ('summary(glm("y ~ x", d)).disp', "dispersion"),
        ('anova(fit("y ~ x", d)).tab', "table"),
        ('coef(fit("y ~ x", d)).idxm', "idxmax"),
    ],
)
def test_an_editor_completes(code, completed):
    script = jedi.Script(
        f"from samefit import *\n{code}", environment=jedi.InterpreterEnvironment()
    )
    assert completed in [own.name for own in script.complete()]


def test_a_guess_in_rs_spelling_is_answered_with_ours():
    m = awkward_fit("plain")
    with pytest.raises(AttributeError, match="'coefficients'"):
        m.coef  # noqa: B018
    with pytest.raises(AttributeError, match="'r_squared'"):
        sf.summary(m).rsquared  # noqa: B018
    with pytest.raises(sf.SamefitError, match="Did you mean 'weights'"):
        sf.fit("mpg ~ wt", CARS, weight="hp")


def test_a_pickle_works_before_anything_else_is_imported(tmp_path):
    (tmp_path / "m").write_bytes(pickle.dumps(awkward_fit("plain")))
    code = f"import pickle; print(pickle.load(open({str(tmp_path / 'm')!r}, 'rb')).summary().df)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(5, 27, 5)\n"


def test_a_row_has_one_label():
    air = sf.dataset("airquality")
    for data in (air, air.sort_values("Temp")):
        m = sf.fit("Ozone ~ Temp + Wind", data)
        assert sf.rstudent(m).idxmax() == sf.outlier_test(m).table.index[0] == 116
        assert str(sf.outlier_test(m)).splitlines()[1].startswith("116 ")
        without = sf.update(m, drop=[116])
        assert_same(sf.coef(without), sf.coef(sf.fit("Ozone ~ Temp + Wind", data.drop(116))))
        assert "drop = c(116)" in str(without)


def test_a_robust_f_that_cannot_be_computed_says_why():
    m = sf.fit("mpg ~ wt + hp + qsec", CARS)
    s = sf.summary(m, sf.vcov(m, cluster="am"))
    assert np.isnan(s.f_value) and "fewer clusters than restrictions" in str(s)


def test_partial_residuals_and_correlations_of_coefficients(r):
    m = sf.fit("mpg ~ wt + factor(cyl) + hp", CARS)
    theirs = r("""data <- mtcars; m <- lm(mpg ~ wt + factor(cyl) + hp, data)
        list(resid(m, "partial"), shown(summary(m, correlation = TRUE)))""")
    assert_same([sf.residuals(m, "partial"), str(sf.summary(m, correlation=True))], theirs)


def test_the_summarys_view_has_rs_columns_first():
    view = sf.summary(awkward_fit("plain"))._repr_html_()
    places = [view.index(name) for name in ("Estimate", "Std. Error", "t value", "Standardized")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda m: sf.predict(m, data=CARS), "no argument 'data'.*Did you mean 'newdata'"),
        (lambda m: sf.predict(m, weights=1), "predict has no argument 'weights'.*'se_fit'"),
        (lambda m: sf.tidy(sf.anova(m), conf_int=True), "no argument 'conf_int'.*result alone"),
        (lambda m: sf.summary(m, None, False, 3), "too many positional.*'vcov', 'correlation'"),
        (lambda m: sf.summary(m, "HC3", vcov="HC3"), "multiple values for argument 'vcov'"),
        (lambda m: sf.anova(sf.fit("cbind(mpg, hp) ~ wt", CARS), vcov="HC3"), "no argument 'vcov'"),
        (lambda m: sf.summary([m, m]), "use modelsummary"),
        (lambda m: sf.summary({"a": m}), "use modelsummary"),
        (lambda m: sf.summary(m, dispersion=2), "quasibinomial"),
        (lambda m: sf.anova(m, type=2, test_statistic="F"), "Use test="),
        (lambda m: sf.fit("ifelse(am, 'yes', 'no') ~ wt", CARS), 'family="binomial"'),
        (lambda m: sf.rstandard(sf.fit("cbind(mpg, hp) ~ wt", CARS)), "for_response"),
    ],
)
def test_an_r_habit_gets_our_way(call, hint):
    with pytest.raises(sf.SamefitError, match=hint):
        call(sf.glm("am ~ wt", CARS, "binomial"))


def test_a_verbs_first_argument_may_be_given_by_name():
    m = awkward_fit("plain")
    assert str(sf.summary(m=m)) == str(sf.summary(m)) and sf.sigma(m=m) == sf.sigma(m)
    assert sf.tidy(x=m, conf_int=True).equals(sf.tidy(m, True))
    assert sf.pairs(data=CARS[["mpg", "wt"]]).axes
    pyplot.close("all")


def in_a_new_process(code):
    start = "import sys, samefit as sf; d = sf.dataset('mtcars')\n"
    return subprocess.check_output([sys.executable, "-c", start + code], text=True)


def test_the_first_steps_load_only_what_they_need():
    code = """print(sf.cor(d), sf.cov(d), sf.corrtest(d), sf.cor_test(d.mpg, d.wt), sf.read, file=sys.stderr)
print("statsmodels" in sys.modules)
str(sf.summary(sf.fit("mpg ~ wt", d))), str(sf.lm("mpg ~ hatvalues(m)", d, env={"m": sf.lm("mpg ~ wt", d)}))
print("samefit.api" in sys.modules)"""
    assert in_a_new_process(code) == "False\nFalse\n"


@pytest.mark.parametrize(
    "call",
    [
        "sf.fit('mpg ~ wt', d).confint()",
        "sf.summary(sf.fit('cbind(mpg, hp) ~ wt', d))",
        "sf.summary(d)",
    ],
)
def test_a_verb_finds_a_method_that_was_not_loaded(call):
    assert in_a_new_process(f"print({call})") == f"{eval(call, {'sf': sf, 'd': CARS})}\n"

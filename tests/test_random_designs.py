"""Random experiments against live R. `--random-cases 15000` runs 2,000 of each kind."""

import warnings

import checks
import numpy as np
import pytest
from designs import repeated_measures
from generate import random_case
from oracle import live

import samefit as sf

pytestmark = [pytest.mark.live_r, pytest.mark.filterwarnings("ignore::samefit.SamefitWarning")]

ERRORS = [
    "s", "s/a", "s/b", "s/(a * b)", "s/(a + b)", "s/a/b", "s:a", "s + a", "s + a + b", "s * b",
    "group/s", "s/(group * a)", "a:b + s", "s/x", "s + s:a + b", "b/a + s/a",
]  # fmt: skip
TERMS = [
    "a", "a * b", "group * a * b", "group + a + x", "x * a", "group / a", "1", "0 + a + b",
    "b + a:b", "s + a", "poly(x, 2) + group", "ordered(b) * a", "x + I(2 * x) + b",
]  # fmt: skip


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--random-cases") * 2 // 15))


def random_design(seed):
    rng = np.random.default_rng(seed)
    subjects, a, b, replicates = rng.integers([3, 2, 2, 1], [12, 4, 5, 3])
    data = repeated_measures(subjects, a, b, replicates, seed)
    data["y"] *= 10 ** rng.uniform(-3, 5)
    if rng.random() < 0.6:
        data["y"] = data["y"].mask(rng.random(len(data)) < rng.choice([0.03, 0.1, 0.3]))
    options = {"subset": "x > 1.5"} if rng.random() < 0.15 else {}
    formula = f"y ~ {rng.choice(TERMS)} + Error({rng.choice(ERRORS)})"
    return formula, data.sample(frac=1, random_state=rng), options


def same_as_r(formula, data, options):
    """Whether there is a model, once its text, its numbers and its warning have been compared."""
    call = checks.r_call(formula, options).replace("lm(", "aov(", 1)
    theirs = live(
        f"""bs <- splines::bs; ns <- splines::ns; singular <- FALSE
        note <- function(w) singular <<- singular || grepl("is singular", conditionMessage(w))
        m <- try(withCallingHandlers({call}, warning = note), silent = TRUE)
        if (inherits(m, "try-error")) NULL else list(shown(m), shown(summary(m)), as.numeric(singular))""",
        data=data,
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            m = sf.aov(formula, data, **options)
        except sf.SamefitError:
            assert theirs is None, formula
            return None
    assert sf.verify(sf.summary(m)).ok, f"{formula}\n{sf.verify(sf.summary(m))}"
    (printed,), (summary,), (singular,) = theirs
    texts = [text.partition("\n\nTerms")[2] for text in (str(m), printed)]  # without the call
    sizes = sf.model_matrix(m).abs().max()
    if sizes.max() > 1e5 * sizes[sizes > 0].min():  # then R calls any columns balanced
        texts = [text.replace("may be unbalanced", "are balanced") for text in texts]
    checks.compare(formula, *texts)
    checks.compare(formula, str(sf.summary(m)), summary)
    assert any("is singular" in str(warning.message) for warning in caught) == singular
    return m


def test_random_strata(seed):
    if m := same_as_r(*random_design(seed)):
        assert sf.verify(m).ok, f"{m.formula}\n{sf.verify(m)}"


def test_random_models_with_one_stratum(seed):
    formula, data, options = random_case(seed)
    options.pop("contrasts", None)  # they may name a factor that is not in the model
    same_as_r(formula, data, options)

"""Long tables are read by several threads. Nothing that a user sees may depend on that."""

import multiprocessing
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same, live

import samefit as sf
from samefit.linalg import threads

FOLDER = Path(__file__).parent
ROWS = 100_003
FORMULA = "y ~ " + " + ".join(f"x{j}" for j in range(17)) + " + x0:x1 + g"


def table():
    rng = np.random.default_rng(0)
    d = pd.DataFrame(rng.normal(size=(ROWS, 17))).add_prefix("x")
    d["y"] = rng.poisson(np.exp(d.x0 / 4 - d.x1 / 5)).astype(float)
    d["w"] = rng.integers(1, 4, ROWS).astype(float)
    d["g"] = d.x2 + rng.normal(size=ROWS) > 0
    d.loc[::50, "x3"] = np.nan
    return d


def estimates():
    return sf.fit(FORMULA, table()).estimates.tolist()


@pytest.fixture
def shared(monkeypatch):
    """The functions that were handed to the threads."""
    names, original = [], threads.in_threads

    def spy(function, items, **options):
        names.append(getattr(function, "func", function).__qualname__)
        return original(function, items, **options)

    monkeypatch.setattr(threads, "in_threads", spy)
    return names


@pytest.mark.live_r
@pytest.mark.parametrize("function", ["lm", "glm"])
def test_a_long_fit_is_rs(shared, function):
    d = table()
    family = {"family": "poisson"} if function == "glm" else {}
    m = getattr(sf, function)(FORMULA, d, weights="w", offset="x4 / 9", **family)
    in_r = (
        f"{function}({FORMULA}, data = d, weights = w, offset = x4 / 9{', poisson' * len(family)})"
    )
    theirs = live(f"unname(coef(summary({in_r}))[, 1:2])", d=d)
    assert_same(sf.summary(m).coefficients.to_numpy()[:, :2], np.asarray(theirs))
    assert any("triangle_of_blocks" in name for name in shared)


def test_one_thread_gives_the_same_bits():
    code = (
        "import test_threads, threading; print(test_threads.estimates(), threading.active_count())"
    )
    command = ["env", "OMP_NUM_THREADS=1", sys.executable, "-c", code]
    printed = subprocess.check_output(command, cwd=FOLDER, text=True)
    assert printed == f"{estimates()} 1\n"


def test_the_users_own_threads_and_forks_can_fit():
    expected = estimates()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: estimates(), range(3))) == [expected] * 3
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking a process with threads
        with multiprocessing.get_context("fork").Pool(1) as forked:
            assert forked.apply_async(estimates).get(timeout=60) == expected


@pytest.mark.skipif(pd.__version__ < "3", reason="on pandas 2 a fit copies the table")
@pytest.mark.parametrize("row", [0, ROWS // 3, ROWS - 1])
def test_a_change_in_any_share_is_noticed(row):
    values = np.random.default_rng(0).normal(size=(18, ROWS))
    d = pd.DataFrame(values.T, copy=False).add_prefix("x")
    m = sf.fit(
        "x0 ~ x1", d
    )  # too narrow for threads, unlike the next, which reads the same columns
    wide = sf.update(m, "~ . + " + " + ".join(d.columns[2:]))
    assert len(wide.residuals) == ROWS
    values[1, row] += 1
    with pytest.raises(sf.SamefitError, match="has changed"):
        sf.residuals(wide)


def test_threads_keep_numpys_error_settings():
    d = table()
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        huge = sf.fit(FORMULA, d.assign(x5=np.where(d.index == 77_777, 1e200, d.x5)))
    assert np.isfinite(huge.estimates).all()


@pytest.mark.live_r
@pytest.mark.parametrize("levels", [40, 310])  # folded by cell, and as a large factor
def test_a_long_fit_with_a_factor_is_rs(shared, levels):
    d = table().assign(h=np.arange(ROWS) * levels // ROWS)
    formula = FORMULA + " + factor(h)"
    ours = sf.summary(sf.fit(formula, d, weights="w")).coefficients
    # lm would take a minute on all the dummies, so R gets the deviations within levels.
    within = f"""x <- model.matrix({FORMULA}, d)[, -1]; d <- d[rownames(x), ]
    less <- function(v) v - ave(v * d$w, d$h) / ave(d$w, d$h)
    unname(coef(lm.wfit(apply(x, 2, less), less(d$y), d$w)))"""
    slopes = ours.Estimate[~ours.index.str.contains("factor|Intercept")]
    assert_same(slopes.to_numpy(), np.asarray(live(within, d=d)))
    assert any("groups_of_blocks" in name for name in shared)


def test_partial_correlations_of_a_long_table(shared):
    d = table().filter(like="x").dropna()
    inverse = np.linalg.inv(np.cov(d.T))
    expected = -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1])
    assert_same(sf.pcor(d).r.iloc[0, 1], expected)
    assert any("triangle_of_blocks" in name for name in shared)


def test_a_thread_that_outlives_the_main_one_can_fit():
    code = """import threading, test_threads
def late():
    threading.main_thread().join()
    print(test_threads.estimates())
threading.Thread(target=late).start()"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=FOLDER, text=True)
    assert printed == f"{estimates()}\n"

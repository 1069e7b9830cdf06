"""Digits: NIST's certified problems, and generated ones that are solved in 80 digits."""

import itertools
import json

import mpmath
import numpy as np
import pandas as pd
import pytest
from oracle import SHARED, assert_same, live, needs_shared

import samefit as sf
from samefit.design import blocks
from samefit.linalg import triangle

pytestmark = pytest.mark.filterwarnings("ignore:The fit is essentially perfect")
NIST = (
    json.loads((SHARED / "nist/certified.json").read_text()) if SHARED.is_dir() else {"absent": 0}
)


def digits(ours, exact):
    """The least log relative error, capped at 15."""
    with mpmath.workdps(80):
        pairs = zip(map(mpmath.mpf, map(float, ours)), map(mpmath.mpf, exact), strict=True)
        return -float(mpmath.log10(max(1e-15, *(abs(a - b) / (abs(b) or 1) for a, b in pairs))))


@needs_shared
@pytest.mark.parametrize("name", NIST)
def test_nist(name):
    case, data = NIST[name], sf.read(SHARED / f"nist/{name}.csv")
    limit, r = case["digits"]["float64_limit"], case["digits"]["r"]
    shuffles = [data.sample(frac=1, random_state=seed) for seed in range(20)]
    for rows in (data, data[::-1], data.sort_values("y"), *shuffles):
        m = sf.fit(case["formula"], rows, tol=1e-12 if name == "Filip" else 1e-7)
        if case["kind"] == "anova":
            assert digits(sf.anova(m)["F value"][:1], [case["f"]]) >= limit["f"] - 0.5
        else:
            errors = sf.summary(m).coefficients["Std. Error"]
            assert digits(m.coefficients, case["coefficients"]) >= limit["coefficients"] - 0.5
            assert digits(errors, case["standard_errors"]) >= r["standard_errors"] - 1


def problem(kind, size, seed=0):
    """Large enough for cross-products to be tried, and for several blocks."""
    rng, n, p = np.random.default_rng([size, seed]), 30_000, 5
    x, noise, scale = rng.normal(size=(n, p)), rng.normal(size=n), 10.0**size
    if kind == "condition":
        x = x * np.geomspace(1, 1 / scale, p) @ np.linalg.qr(rng.normal(size=(p, p)))[0]
    elif kind == "offset":
        x += scale
    elif kind == "near-perfect":
        noise /= scale
    elif kind == "drift":
        x[:, :2] += np.linspace(0, scale, n)[:, None] ** [1, 0.5]
    elif kind == "sorted":
        x[:, 0] = np.sort(np.exp(x[:, 0] * (size + 1) / 2))[::-1]
    return pd.DataFrame(x).add_prefix("x").assign(y=1 + x @ np.arange(1, p + 1) + noise)


def exact_solution(data):
    """Coefficients and standard errors, from cross-products summed in whole numbers."""
    whole = np.array(
        [[int(v) for v in np.ldexp(c, 200)] for c in [np.ones(len(data)), *data.to_numpy().T]],
        object,
    )
    with mpmath.workdps(80):
        products = mpmath.matrix((whole @ whole.T).tolist()) / 2**400
        p = len(whole) - 1
        inverse = products[:p, :p] ** -1
        b = inverse * products[:p, p]
        variance = (products[p, p] - (products[p, :p] * b)[0]) / (len(data) - p)
        return list(b), [mpmath.sqrt(variance * inverse[j, j]) for j in range(p)]


@pytest.mark.parametrize("size", [0, 1, 2, 3, 6, 9, 12])
@pytest.mark.parametrize("kind", ["condition", "offset", "near-perfect", "drift", "sorted"])
@pytest.mark.live_r
def test_no_digit_that_r_keeps_is_lost(kind, size):
    """On one problem, luck can put either ahead by a digit. So close cases are averaged."""
    gaps = []
    for seed in range(6 if size < 3 else 1):
        data = problem(kind, size, seed)
        ours = sf.summary(sf.fit("y ~ .", data, tol=1e-15)).coefficients
        theirs = live("coef(summary(lm(y ~ ., d, tol = 1e-17)))", d=data)
        exact = zip(["Estimate", "Std. Error"], exact_solution(data))
        gaps.append([digits(ours[c], x) - digits(theirs[c], x) for c, x in exact])
    assert np.mean(gaps, axis=0).min() > -0.5


@pytest.mark.parametrize(
    ("kind", "size"),
    [("drift", 0), *itertools.product(["condition", "offset", "near-perfect", "drift"], [3, 9])],
)
@pytest.mark.live_r
def test_folding_by_cell_loses_no_digit_that_r_keeps(monkeypatch, kind, size):
    monkeypatch.setattr(blocks, "_cost_by_cell", lambda *_: 0)
    gaps = []
    for seed in range(6 if size < 3 else 1):
        data = problem(kind, size, seed)[["x0", "x1", "x4", "y"]]
        groups = np.arange(len(data)) // 5000
        dummies = pd.get_dummies(groups, drop_first=True, dtype=float)
        exact = zip(["Estimate", "Std. Error"], exact_solution(pd.concat([dummies, data], axis=1)))
        formula, data = "y ~ factor(g) + x0 + x1 + x4", data.assign(g=groups)
        ours = sf.summary(sf.fit(formula, data, tol=1e-15)).coefficients
        theirs = live(f"coef(summary(lm({formula}, d, tol = 1e-17)))", d=data)
        gaps.append([digits(ours[c], x) - digits(theirs[c], x) for c, x in exact])
    assert np.mean(gaps, axis=0).min() > -0.5


@pytest.mark.parametrize(
    ("kind", "size", "fast"),
    [
        ("condition", 0, True),
        ("condition", 4, True),
        ("condition", 8, False),
        ("near-perfect", 4, True),
        ("near-perfect", 12, False),
        ("offset", 9, True),
    ],
)
def test_cross_products_are_used_only_where_safe(monkeypatch, kind, size, fast):
    folds, fold = [], triangle.fold
    monkeypatch.setattr(triangle, "fold", lambda *given: folds.append(1) or fold(*given))
    sf.fit("y ~ .", problem(kind, size), tol=1e-15)
    assert (not folds) == fast


@pytest.mark.parametrize(
    ("way", "formula", "options"),
    [
        ("_level_triangles", "y ~ g * x + z", {}),
        ("_level_triangles", "y ~ 0 + x:g + h + poly(z, 2):g", {"weights": "w"}),
        ("_by_cell", "y ~ x + g + z + h", {"weights": "w"}),
        ("_by_cell", "y ~ 0 + g + h * x + I(g == 'g1') + as.numeric(factor(g))", {}),
        (
            "_by_cell",
            "y ~ h * g + ordered(k) + offset(z)",
            {"subset": "g != 'g7'", "contrasts": {"g": "contr.helmert"}},
        ),
    ],
)
def test_folding_by_group_equals_folding_whole_rows(monkeypatch, way, formula, options):
    rng, n = np.random.default_rng(0), 60_000
    d = pd.DataFrame(rng.normal(size=(n, 3)) + np.array([5, 1000, 0]), columns=list("yxz"))
    d["g"], d["h"] = rng.choice([f"g{i}" for i in range(40)], n), rng.choice(["a", "b"], n)
    d["k"], d["w"] = rng.integers(0, 3, (2, n))
    d.loc[d.g == "g3", "h"], d.loc[::50, "y"] = "a", np.nan
    taken, by_group = [], getattr(blocks, way)
    monkeypatch.setattr(blocks, way, lambda *given: taken.append(1) or by_group(*given))
    m = sf.fit(formula, d, **options)
    assert taken
    matrix = sf.model_matrix(m)
    rows = d.loc[matrix.index]
    whole = sf.fit(
        "y ~ 0 + X",
        rows,
        env={"X": matrix.to_numpy()},
        weights=options.get("weights"),
        offset="z" if m.has_offset else None,
    )
    assert_same(
        sf.summary(m).with_aliased().to_numpy(),
        sf.summary(whole).with_aliased().to_numpy(),
        floor=1e-10,
    )

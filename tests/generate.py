"""Random formulas over random tables."""

import numpy as np
import pandas as pd

NUMERIC = ["{x}"] * 8 + [
    "log(abs({x}))", "sqrt(abs({x}))", "I({x}^2)", "I(2*{x})", "scale({x})", "poly(u,2)", "poly(v, 2, raw=TRUE)",
    "ns({x},df=3)", "bs(u,4)", "I({x}*u)", "pmax(u,1.5)", "round(v,1)", "ifelse({x}>0,u,v)", "I(k%%3)", "I(k%/%2)",
    "sin(v)", "k", "as.numeric(f)", "I(u-v)", "I(u+v)", "u", "v",
]  # fmt: skip
FACTORS = ["f", "g", "h", "o", "flag"] * 3 + [
    "factor(k)", "I({x}>0)", "cut(u,3)", "relevel(f,'b')", "interaction(h,flag)", "ordered(k)", "C(f,sum)",
    "I(g%in%c('north','East'))", "I(u>1.5&v<0)", "factor(k,levels=c(3,1,2,4))", "I(o>='mid')", "`my group`",
]  # fmt: skip
RESPONSES = ["y"] * 6 + ["log(abs(y))", "I(y^2)", "y/u", "scale(y)"]


def random_table(rng):
    n = int(rng.choice([25, 40, 80, 200]))

    def choice(levels):
        return rng.choice(levels, n, p=rng.dirichlet(np.full(len(levels), 4.0)))

    data = pd.DataFrame(
        {
            f"x{j}": rng.normal(rng.uniform(-1, 1), 1, n) * 10 ** rng.uniform(-8, 8)
            for j in (1, 2, 3)
        }
    )
    data["u"], data["v"], data["k"] = (
        rng.uniform(0.5, 3, n),
        rng.normal(size=n),
        choice([1, 2, 3, 4]),
    )
    data["f"] = pd.Categorical(choice(["c", "a", "b"]), ["c", "a", "b"])
    data["g"], data["h"] = choice(["north", "South", "East", "west_2"]), choice(["no", "yes"])
    data["o"] = pd.Categorical(choice(["low", "mid", "high"]), ["low", "mid", "high"], ordered=True)
    data["flag"], data["my group"] = choice([True, False]), choice(["α", "10", "9 b"])
    if rng.random() < 0.3:
        data.loc[data["f"] == "a", "h"] = "no"  # an empty cell
    signal = data["u"] + data["x1"] / data["x1"].std() + (data["g"] == "north") * rng.normal()
    data["y"] = (signal * rng.uniform(0, 2) + rng.normal(size=n)) * 10 ** rng.uniform(-8, 8)
    data["w"] = rng.uniform(0.2, 5, n) * (rng.random(n) > rng.choice([0, 0, 0.1]))
    data["shift"] = rng.normal(size=n) * data["y"].std()
    for column in rng.choice(
        ["x1", "x2", "y", "g", "o", "k", "w"], rng.integers(0, 3), replace=False
    ):
        data[column] = data[column].mask(rng.random(n) < 0.08)
    return data


def random_terms(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        pool = NUMERIC if rng.random() < 0.55 else FACTORS
        return rng.choice(pool).format(x=rng.choice(["x1", "x2", "x3"]))
    left, right = random_terms(rng, depth - 1), random_terms(rng, depth - 1)
    operator = rng.choice(
        ["+", " + ", "+", "*", ":", "/", " %in% ", "-", "^"],
        p=[0.2, 0.2, 0.1, 0.15, 0.12, 0.06, 0.05, 0.05, 0.07],
    )
    if operator == "^":
        return f"({left} + {right})^2"
    return f"({left}){operator}({right})" if rng.random() < 0.2 else f"{left}{operator}{right}"


def random_case(seed):
    rng = np.random.default_rng(seed)
    data, response, right = (
        random_table(rng),
        rng.choice(RESPONSES),
        random_terms(rng, int(rng.integers(1, 4))),
    )
    if rng.random() < 0.05:
        right = f". - w - shift - `my group` - {right}"
    right = rng.choice(["{}", "{} - 1", "0 + {}"], p=[0.8, 0.1, 0.1]).format(right)
    options = {}
    if response == "y" and rng.random() < 0.15:
        right += " + offset(shift)"
    for key, value, chance in [
        ("subset", rng.choice(["u > 0.8", "g != 'East'", "v < 1 | k == 2"]), 0.2),
        ("weights", "w", 0.3),
        ("na_action", "exclude", 0.1),
        (
            "contrasts",
            {"g": rng.choice(["contr.sum", "contr.helmert", "contr.SAS", "contr.poly"])},
            0.3,
        ),
    ]:
        if rng.random() < chance:
            options[key] = value
    return f"{response} ~ {right}", data, options


def near_copy_case(seed):
    """A model in which one column repeats others, but for rounding."""
    rng = np.random.default_rng(seed)
    data = random_table(rng)
    n = len(data)
    data["a"] = rng.normal(rng.choice([0, 5, 80]), 1, n) * 10.0 ** rng.integers(-1, 4)
    kind = ["rounded copy", "other units", "float32", "difference"][seed % 4]
    if kind == "rounded copy":
        data["b"] = data["a"].round(rng.integers(1, 10))
        terms = ["a", "b"]
    elif kind == "other units":
        data["b"] = ((data["a"] - 32) / 1.8 + 273.15).round(rng.integers(2, 9))
        terms = ["a", "b"]
    elif kind == "float32":
        shares = rng.dirichlet([2, 3, 4], n).astype(np.float32)
        data[["a", "b", "c"]] = shares
        terms = ["a", "b", "c"]
    else:
        decimals = rng.integers(1, 4)
        data["a"] = data["a"].round(decimals)
        data["b"] = (data["a"] + 2.4).round(decimals)
        terms = ["I(b - a)"]
    others = rng.choice(["u", "v", "x1", "g", "f", "u:flag"], rng.integers(1, 4), replace=False)
    options = {"weights": "w"} if rng.random() < 0.3 else {}
    return "y ~ " + " + ".join(rng.permutation([*terms, *others])), data, options

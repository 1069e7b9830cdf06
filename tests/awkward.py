"""The fits that every function must get right."""

import numpy as np

import samefit as sf

AWKWARD = {
    "plain": ("mpg ~ wt + hp + factor(cyl)", {}),
    "interaction": ("mpg ~ wt * factor(am) + hp", {}),
    "aliased": ("mpg ~ wt + I(2 * wt) + hp", {}),
    "empty cell": ("mpg ~ factor(cyl) * factor(gear)", {}),
    "leverage one": ("mpg ~ wt + factor(carb)", {}),
    "weighted": ("mpg ~ wt + hp", {"weights": "carb"}),
    "zero weights": ("mpg ~ wt + hp", {"weights": "am * carb"}),
    "offset": ("mpg ~ wt + qsec + offset(hp/10)", {}),
    "offset argument": ("mpg ~ wt + qsec", {"offset": "hp/10", "weights": "gear"}),
    "no intercept": ("mpg ~ 0 + wt + factor(cyl)", {}),
    "intercept only": ("mpg ~ 1", {}),
    "no coefficients": ("mpg ~ 0", {}),
    "few rows": ("mpg ~ wt + hp", {"subset": "cyl == 6"}),
    "no residual df": ("mpg ~ wt + hp + qsec", {"subset": "c(1, 3, 4, 5)"}),
    "missing": ("mpg ~ wt + gappy", {}),
    "excluded": ("mpg ~ wt + gappy", {"na_action": "exclude"}),
}


def cars():
    data = sf.dataset("mtcars")
    return data.assign(gappy=data["drat"].mask(np.arange(32) % 9 == 2))


def awkward_fit(name):
    formula, options = AWKWARD[name]
    return sf.fit(formula, cars(), **options)

"""Tables for a paper, and handing a result to R, each with its fits."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.iolib.summary2 import summary_col
from timing import Case

import samefit as sf

FORMULAS = ["y ~ a", "y ~ a + b", "y ~ a + b + c"]


def table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 4)), columns=list("yabc"))


def ours(d: pd.DataFrame) -> str:
    return str(sf.modelsummary([sf.fit(formula, d) for formula in FORMULAS], stars=True))


def in_statsmodels(d: pd.DataFrame) -> str:
    return str(summary_col([smf.ols(formula, d).fit() for formula in FORMULAS], stars=True))


def in_a_folder(write, d: pd.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write(d, Path(folder))


def summary(d: pd.DataFrame) -> object:
    return sf.summary(sf.fit(FORMULAS[-1], d))


def latex_of_statsmodels(d: pd.DataFrame, folder: Path) -> None:
    (folder / "a.tex").write_text(smf.ols(FORMULAS[-1], d).fit().summary().as_latex())


IN_R = f"summary(lm({FORMULAS[-1]}, d))"
WORK = {
    "`modelsummary` of 3 fits": (ours, {"statsmodels": in_statsmodels}),
    "`export` to LaTeX": (
        partial(in_a_folder, lambda d, folder: sf.export(summary(d), folder / "a.tex")),
        {
            "statsmodels": partial(in_a_folder, latex_of_statsmodels),
            "knitr": f"writeLines(knitr::kable(coef({IN_R}), 'latex'), tempfile())",
        },
    ),
    "`r_script`": (
        partial(in_a_folder, lambda d, folder: sf.r_script(summary(d), folder)),
        {"R's fit and write.csv": f"{IN_R}; write.csv(d, file <- tempfile()); unlink(file)"},
    ),
    "`verify`": (lambda d: sf.verify(summary(d)), {"R's fit alone": IN_R}),
}
CASES = [
    Case(f"{name}, {rows:,} rows", partial(table, rows), call, peers)
    for name, (call, peers) in WORK.items()
    for rows in (100, 200_000)
]

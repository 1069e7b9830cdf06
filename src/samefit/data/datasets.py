"""A few of R's classic data sets. bundled/README.md gives their origin and terms."""

from importlib.resources import files

import pandas as pd

from ..errors import SamefitError, suggestion

_FOLDER = files(__package__) / "bundled"
_LEVELS = {
    "Species": ["setosa", "versicolor", "virginica"],
    "group": ["ctrl", "trt1", "trt2"],
    "supp": ["OJ", "VC"],
    "wool": ["A", "B"],
    "tension": ["L", "M", "H"],
}


def dataset(name: str) -> pd.DataFrame:
    """One of R's data sets, such as "mtcars", "iris" or "airquality", with its factor levels.

    R: `datasets::mtcars`

    >>> dataset("mtcars").shape
    (32, 11)
    """
    saved = (entry.name for entry in _FOLDER.iterdir() if entry.name.endswith(".csv"))
    names = sorted((file.removesuffix(".csv") for file in saved), key=str.lower)
    if name not in names:
        raise SamefitError(
            f"There is no data set {name!r}. {suggestion(name, names)} All: {', '.join(names)}."
        )
    with (_FOLDER / f"{name}.csv").open("rb") as file:
        table = pd.read_csv(file, dtype={key: pd.CategoricalDtype(v) for key, v in _LEVELS.items()})
    if "Unnamed: 0" in table:
        table.index = pd.Index(table.pop("Unnamed: 0").astype(str).tolist())
    return table

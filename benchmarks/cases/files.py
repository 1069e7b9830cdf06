"""Reading files.

The peers are told the separator, the decimal mark and the types.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from timing import Case

import samefit as sf

FOLDER = tempfile.TemporaryDirectory()
WORDS = np.array(["control", "beta blocker", "New York", "placebo", "no", "x-ray"])


def saved(texts, sep, dec):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300_000, 10)).round(3)).add_prefix("x")
    for j in range(texts):
        table[f"x{j}"] = rng.choice(WORDS, len(table))
    table.to_csv(path := Path(FOLDER.name) / "data.csv", sep=sep, decimal=dec, index=False)
    return path


def case(name, texts, sep, dec):
    types = {f"x{j}": "string" if j < texts else "float64" for j in range(10)}
    told = {
        "parse_options": pyarrow.csv.ParseOptions(delimiter=sep),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=types, decimal_point=dec, strings_can_be_null=True
        ),
    }
    peers = {
        "pyarrow": lambda path: pyarrow.csv.read_csv(path, **told).to_pandas(),
        "pandas": partial(pd.read_csv, sep=sep, decimal=dec, dtype=types),
    }
    data = partial(saved, texts, sep, dec)
    return Case(f"`read`, 300,000 × 10, {name}", data, sf.read, peers)


CASES = [
    case("numbers", 0, ",", "."),
    case("mostly text", 8, ",", "."),
    case("decimal commas", 0, ";", ","),
]

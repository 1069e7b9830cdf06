"""A script and its data, for a colleague with plain R."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..data.collation import collated
from ..errors import SamefitError
from ..inference.htest import HypothesisTest
from ..inference.table import Anova
from ..models.protocols import Fit
from ..recipes import literals
from ..recipes.recipe import Recipe
from ..recipes.script import DataFrame, Repeatable, Script
from ..recipes.wrapping import comment, wrapped
from ..rlang.deparse import quote_name
from .results import listed
from .session import USE_UTF8

_OPENING = """# Run this with Rscript, or with source() from this folder.

# The data files are beside this script. Rscript writes a space in its path as ~+~.
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script, fixed = TRUE)) else "."
"""
_FOR_ANY_ALPHABET = f"# Some names below need UTF-8.\n{USE_UTF8}\n"


def r_script(result: object, folder: str | os.PathLike[str]) -> Path:
    """Write `samefit_script.R`, which reproduces a result or a list or dict of them. Returns its path.

    The data files beside it hold numbers only. Names and levels are in the script, where no
    spreadsheet can take them for formulas.

    R: no counterpart; run the script with `Rscript`.

    >>> r_script(summary(fit("mpg ~ wt", dataset("mtcars"))), "for-a-colleague").name
    'samefit_script.R'
    """
    if not isinstance(folder, str | os.PathLike):
        raise SamefitError(f"folder must be a path, not {type(folder).__name__}.")
    script, folder = Script(), Path(folder)
    analysis = []
    for number, (name, own) in enumerate(listed(result).items(), 1):
        title = name if isinstance(result, Mapping) else _title(own)
        analysis += ["", *comment(f"{number}. {title}"), *_lines_for(own, script)]
    lines, files = [], {}
    for name, frame in script.frames.items():
        loading, files[f"samefit_{name}.csv"] = _saved(name, frame)
        lines += ["", *loading]
    code = "\n".join([*lines, *analysis]).lstrip()
    opening = [_OPENING] if code.isascii() else [_OPENING, _FOR_ANY_ALPHABET]
    files["samefit_script.R"] = [*opening, *wrapped(code)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text("\n".join(text) + "\n", encoding="utf-8")
    except OSError as error:
        raise SamefitError(f"Cannot write to {str(folder)!r}: {error.strerror}.") from None
    return folder / "samefit_script.R"


def _title(result: Repeatable) -> str:
    """A test's own name, or the kind of result in words."""
    if isinstance(result, HypothesisTest):
        return " ".join(result.method.split())
    if isinstance(result, Anova):
        return result.heading[0].strip().partition("\n")[0]
    first, *others = re.findall(r"[A-Z][a-z]+|[A-Z]+", type(result).__name__)
    return " ".join([first, *(word if word.isupper() else word.lower() for word in others)])


def _lines_for(result: Repeatable, script: Script) -> list[str]:
    """Whatever `result` needs that the script lacks so far, and then the call that prints it."""
    known = len(script.assignments)
    recipe = Recipe(script.name(result)) if isinstance(result, Fit) else result.recipe(script)
    lines = []
    for name, own in script.assignments[known:]:
        notes, call = _giving_our_numbers(own)
        lines += [*notes, f"{quote_name(name)} <- {call}"]
    notes, call = _giving_our_numbers(recipe)
    return [*lines, *notes, f"print({call})"]


def _giving_our_numbers(recipe: Recipe) -> tuple[list[str], str]:
    """Comments on any amendments to a recipe's call, and that call."""
    notes, call = [], recipe.call
    for departure in recipe.departures:
        if departure.in_script:
            notes += comment(departure.reason.splitlines()[0].partition(" This agrees:")[0])
            call = departure.amendments["result"]
    return notes, call


def _saved(name: str, frame: DataFrame) -> tuple[list[str], list[str]]:
    """The R code that loads a data frame, and the lines of its file."""
    columns = dict(frame.columns)
    for key in frame.factors:  # so that the colleague's locale cannot change the order of levels
        columns[key] = columns[key].recoded(collated(columns[key].labels))._replace(kind="factor")
    header = [
        key if key.isascii() and quote_name(key) == key else f"V{number}"
        for number, key in enumerate(columns, 1)
    ]
    cells = zip(*(map(literals.number, literals.plain(v).tolist()) for v in columns.values()))
    code = [f'{name} <- read.csv(file.path(folder, "samefit_{name}.csv"), colClasses = "numeric")']
    if header != list(columns):
        code.append(f"names({name}) <- {literals.strings(columns)}")
    for key, vector in columns.items():
        column = f"{name}${quote_name(key)}"
        if (restored := literals.restored(vector, column)) != column:
            code.append(f"{column} <- {restored}")
    if frame.is_labelled and (row_names := frame.row_names()) is not None:
        code.append(f"rownames({name}) <- {literals.row_names(row_names)}")
    return code, [",".join(row) for row in (header, *cells)]

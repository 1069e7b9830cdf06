"""A script and its data, for a colleague with plain R."""

import os
from pathlib import Path
from typing import Any

from ..data.collation import collated
from ..errors import SamefitError
from ..rlang.deparse import quote_name, quote_text
from . import literals
from .program import origin_of, program_for

_OPENING = """# Run this with Rscript, or with source() from this folder.
script <- grep("^--file=", commandArgs(), value = TRUE)
folder <- if (length(script)) dirname(gsub("~+~", " ", substring(script[1], 8), fixed = TRUE)) else "."
"""


def r_script(result: Any, folder: str | os.PathLike[str]) -> Path:
    """Write `samefit_script.R`, which reproduces `result`, and the data it reads. Returns its path.

    The data file holds numbers only. Names and levels are in the script, where no spreadsheet can
    take them for formulas.
    """
    if not isinstance(folder, str | os.PathLike):
        raise SamefitError(f"folder must be a path, not {type(folder).__name__}.")
    program, folder = program_for(origin_of(result)), Path(folder)
    lines, files = [_OPENING], {}
    for data, columns in program.tables.items():
        vectors = {
            name: v.recoded(collated(v.labels))._replace(kind="factor")
            if name in program.bare_text
            else v
            for name, v in columns.items()
        }
        header = [
            name if quote_name(name) == name else f"V{j + 1}" for j, name in enumerate(vectors)
        ]
        cells = zip(*(map(literals.number, literals.plain(v).tolist()) for v in vectors.values()))
        files[f"samefit_{data}.csv"] = [",".join(row) for row in (header, *cells)]
        lines += [
            f'{data} <- read.csv(file.path(folder, "samefit_{data}.csv"), colClasses = "numeric")',
            f"names({data}) <- {literals.strings(vectors)}",
        ]
        for name, vector in vectors.items():
            column = f"{data}[[{quote_text(name)}]]"
            if (code := literals.restored(vector, column)) != column:
                lines.append(f"{column} <- {code}")
        if data in program.row_names:
            lines.append(f"rownames({data}) <- {literals.strings(program.row_names[data])}")
    files["samefit_script.R"] = [*lines, "", *program.lines, "print(result)"]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text("\n".join(text) + "\n", encoding="utf-8")
    except OSError as error:
        raise SamefitError(f"Cannot write to {str(folder)!r}: {error.strerror}.") from None
    return folder / "samefit_script.R"

"""Any result's table as a file."""

import os
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from .. import generics
from ..errors import SamefitError, listing
from ..htests.pairwise import PairwiseTest
from ..inference.coefficients import ModelSummary
from ..inference.table import Anova
from ..means.result import MarginalMeans
from ..result import Result
from . import formats
from .layout import Layout, label, layout_of
from .side_by_side import ModelTable

_WRITERS: dict[str, Callable[[Layout], str | bytes]] = {
    ".docx": formats.word,
    ".tex": formats.latex,
    ".md": formats.markdown,
    ".html": formats.html_page,
}
_MOST_CELLS = 100_000
_LIKE_A_FORMULA = re.compile(r"\s*[=+@-](?![\d.]*$)")


def export(result: Result | pd.DataFrame | pd.Series, path: str | os.PathLike[str]) -> Path:
    """Write a result's table, a frame or a Series as .docx, .tex, .md, .html or .csv. Returns the path.

    CSV keeps every digit. The others are rounded for a paper, and take up to 100,000 cells.

    R: `modelsummary::modelsummary(models, output = "table.docx")`, `xtable::xtable(x)`

    >>> export(anova(fit("mpg ~ wt + hp", dataset("mtcars"))), "anova.docx").name
    'anova.docx'
    """
    if not isinstance(path, str | os.PathLike):
        raise SamefitError(f"path must be a file's name, not {type(path).__name__}.")
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".csv":
        contents: str | bytes = _csv(_flat(_table_of(result))[0])
    elif suffix in _WRITERS:
        contents = _WRITERS[suffix](_layout(result))
    else:
        endings = listing([*_WRITERS, ".csv"])
        raise SamefitError(f"Cannot export to {path.name!r}: end the name with one of {endings}.")
    try:
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    except OSError as error:
        raise SamefitError(f"Cannot write to {str(path)!r}: {error.strerror}.") from None
    return path


def _table_of(result: object) -> pd.DataFrame:
    if isinstance(result, ModelTable):
        return result.unrounded()
    if isinstance(result, ModelSummary):
        return result.with_aliased()
    if isinstance(result, Result):
        result = result.table if hasattr(result, "table") else generics.tidy(result)
    if isinstance(result, pd.Series):
        return result.to_frame("value" if result.name is None else result.name)
    if not isinstance(result, pd.DataFrame):
        raise SamefitError(
            f"export takes one result, pandas frame or Series, not {type(result).__name__}. "
            "For several models, or a statsmodels fit, export modelsummary(models)."
        )
    return result


def _flat(table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """With one row of headers and the row labels as its first columns; and the number of those."""
    header = [" ".join(map(label, own)) if isinstance(own, tuple) else own for own in table.columns]
    index = table.index
    if index.name is None and index.equals(pd.RangeIndex(len(index))):
        return table.set_axis(header, axis=1), 0
    flat = table.set_axis(range(len(header)), axis=1).reset_index(allow_duplicates=True)
    return flat.set_axis([*map(label, index.names), *header], axis=1), index.nlevels


def _layout(result: object) -> Layout:
    if isinstance(result, ModelTable):
        return result.layout()
    table, labels = _flat(_table_of(result))
    if table.empty:
        raise SamefitError("This table is empty, so there is nothing to export.")
    if table.size > _MOST_CELLS:
        raise SamefitError(f"A document's table has at most {_MOST_CELLS:,} cells. Export as .csv.")
    layout = layout_of(table, labels, all_p_values=isinstance(result, PairwiseTest))
    return layout._replace(notes=tuple(label(note) for note in _notes(result) if note.strip()))


def _notes(result: object) -> list[str]:
    """What a reader must be told in order to read the numbers rightly."""
    if isinstance(result, ModelSummary):
        return result.errors_from.notes
    if isinstance(result, Anova):
        return "\n".join(result.heading).splitlines()
    if isinstance(result, MarginalMeans):
        return list(result.notes)
    if isinstance(result, PairwiseTest):
        return [f"P value adjustment method: {result.p_adjust_method}"]
    return []


def _csv(table: pd.DataFrame) -> bytes:
    """A spreadsheet would run text that begins like a formula, so that text gets an apostrophe."""

    def as_text(cell: object) -> object:
        return "'" + cell if isinstance(cell, str) and _LIKE_A_FORMULA.match(cell) else cell

    table = table.rename(columns=as_text)
    for j, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(j, pd.Series(map(as_text, table.iloc[:, j]), table.index, object))
    # Excel needs the signature to know that the text is UTF-8.
    return str(table.to_csv(index=False)).encode("utf-8-sig")

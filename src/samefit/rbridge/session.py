"""Running code in R. The only module that imports rpy2."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..data.vector import Vector
from ..errors import SamefitError
from ..recipes.literals import plain, restoring

Columns = Mapping[str, Vector]

_NO_R = (
    "This needs R 4.5 and rpy2. Install R, then `pip install rpy2`; or get both with "
    "`conda install -c conda-forge r-base=4.5 rpy2`. r_script(result, folder) needs neither: "
    "it writes a script to run wherever R is."
)
# In the C locale, R cannot read a name such as größe.
USE_UTF8 = """for (locale in c("C.UTF-8", "en_US.UTF-8"))
  if (!l10n_info()$`UTF-8`) suppressWarnings(Sys.setlocale("LC_CTYPE", locale))"""
# Runs code quietly and in the conditions that samefit imitates, then restores the user's own.
_RUN = """function(code, objects) {
  old <- options(width = 80, digits = 7, scipen = 0, OutDec = ".", useFancyQuotes = TRUE,
                 contrasts = c("contr.treatment", "contr.poly"), na.action = "na.omit")
  characters <- Sys.getlocale("LC_CTYPE")
  on.exit({ options(old); Sys.setlocale("LC_CTYPE", characters) })
  USE_UTF8
  utf8 <- function(text) if (!is.null(text)) enc2utf8(text)
  plain <- function(x) {
    if (is.factor(x)) return(list("factor", as.integer(x), levels(x), is.ordered(x)))
    if (is.data.frame(x)) return(list("frame", lapply(unname(as.list(x)), plain), utf8(names(x)),
                                      if (.row_names_info(x) > 0) utf8(rownames(x))))
    if (is.null(x)) return(list("null"))
    if (is.list(x)) return(list("list", lapply(unname(x), plain), names(x)))
    values <- if (is.character(x)) enc2utf8(as.vector(x)) else as.double(x)
    if (is.matrix(x)) return(list("matrix", values, dim(x), utf8(rownames(x)), utf8(colnames(x))))
    list("vector", values, utf8(names(x)))
  }
  scope <- list2env(objects, parent = parent.env(globalenv()))
  tryCatch(plain(suppressMessages(suppressWarnings(eval(parse(text = code), scope)))),
           error = function(e) list("error", conditionMessage(e)))
}""".replace("USE_UTF8", USE_UTF8)


class RError(SamefitError):
    """R stopped with an error."""


@cache
def _r() -> Any:
    try:
        import rpy2.rinterface as r

        r.initr()
    except Exception as error:  # rpy2 fails in many ways where R is absent or broken
        raise SamefitError(f"{_NO_R} ({type(error).__name__}: {error})") from None
    return r


@cache
def _function(code: str) -> Any:
    return _r().evalr(code)


def run(code: str, **objects: Vector | Columns) -> Any:
    """The value of R code that may name `objects`; a mapping of columns is a data frame.

    A list comes back as a dict or a list, a named vector as a Series, a matrix or a data frame as
    a DataFrame, and any other vector as an array.
    """
    r = _r()
    sent = _list({name: _send(value) for name, value in objects.items()})
    return _receive(_function(_RUN)(r.StrSexpVector([code]), sent))


def version() -> str:
    return str(run("as.character(getRversion())")[0])


def _list(items: Mapping[str, Any]) -> Any:
    r = _r()
    values = r.ListSexpVector(list(items.values()))
    return r.baseenv["names<-"](values, r.StrSexpVector(list(items)))


def _send(value: Vector | Columns) -> Any:
    r = _r()
    if not isinstance(value, Vector):
        return r.baseenv["list2DF"](_list({name: _send(v) for name, v in value.items()}))
    sent = r.FloatSexpVector.from_memoryview(plain(value).data)
    convert = _function(f"function(x, labels) {{ x[is.na(x)] <- NA; {restoring(value)} }}")
    return convert(sent, r.StrSexpVector(list(value.labels)))


def _receive(value: Any) -> Any:
    (kind,), *parts = value
    if kind == "error":
        raise RError(f"R stopped: {parts[0][0]}")
    if kind == "null":
        return None
    if kind == "factor":
        codes = np.maximum(np.array(parts[0].memoryview()), 0) - 1
        return pd.Categorical.from_codes(codes, list(parts[1]), ordered=bool(parts[2][0]))
    if kind in ("list", "frame"):
        items, names = [_receive(item) for item in parts[0]], _names(parts[1])
        if kind == "list":
            return items if names is None else dict(zip(names, items))
        columns = (item.to_numpy() if isinstance(item, pd.Series) else item for item in items)
        return pd.DataFrame(dict(zip(names or [], columns)), index=_names(parts[2]))
    if isinstance(parts[0], _r().StrSexpVector):
        values = np.array([x if isinstance(x, str) else None for x in parts[0]], dtype=object)
    else:
        values = np.array(parts[0].memoryview()) if len(parts[0]) else np.empty(0)
        values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN
    if kind == "matrix":
        grid = values.reshape(tuple(parts[1]), order="F")
        return pd.DataFrame(grid, index=_names(parts[2]), columns=_names(parts[3]))
    return values if (names := _names(parts[1])) is None else pd.Series(values, index=names)


def _names(value: Any) -> list[str] | None:
    return None if value is _r().NULL else [str(name) for name in value]

"""The command `samefit`."""

import argparse
import json
import math
import os
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from .correlation.corrtest import corrtest
from .data.files.read import read
from .display.numbers import format_number, format_numbers
from .display.text import named_vector, number_table
from .errors import SamefitError, SamefitWarning, suggestion, warn
from .inference.anova import anova
from .inference.intervals import predict
from .inference.standardized import coef_sd, multiple_r
from .inference.summary import summary
from .linear_model import LinearModel, fit
from .plots import plot
from .rbridge.verify import verify

_EPILOG = """examples:
  samefit fit "mpg ~ wt + factor(cyl)" cars.csv --anova --plot checks.png
  samefit cor cars.xlsx mpg wt hp --method spearman

exit status: 0 done; 1 unusable input; 2 wrong usage; 3 --verify found a difference from R"""
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
    "sep": {"help": "the separator between cells"},
    "dec": {"help": "the decimal mark"},
    "thousands": {"help": "the thousands separator"},
    "encoding": {"help": "such as gbk or cp1252"},
    "na_strings": {
        "action": "append",
        "metavar": "TEXT",
        "help": "text that means missing; may be repeated",
    },
    "skip": {"type": int, "metavar": "N", "help": "lines above the header"},
    "header": {"action": argparse.BooleanOptionalAction, "help": "whether the first row is names"},
    "row_names": {
        "type": lambda text: int(text) if text.isdecimal() else text,
        "metavar": "COLUMN",
        "help": "the name or number of the column that labels the rows",
    },
    "as_text": {
        "action": "append",
        "metavar": "COLUMN",
        "help": "keep it as written; may be repeated",
    },
    "date_format": {"metavar": "FORMAT", "help": "such as %%d/%%m/%%Y"},
}


def _parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "epilog": _EPILOG,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
    parser = argparse.ArgumentParser(
        "samefit", description="R's linear models and correlations, without R.", **style
    )
    parser.add_argument("--version", action="version", version=version("samefit"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    fitting = commands.add_parser("fit", help="fit an R formula and print its summary", **style)
    fitting.set_defaults(run=_fit)
    fitting.add_argument("formula", help='an R formula, in quotes: "y ~ x1 + x2"')
    fitting.add_argument(
        "file", help="a CSV, TSV, Excel or Parquet file, or a folder of Parquet files"
    )
    fitting.add_argument("--weights", metavar="EXPR", help="a column or an R expression")
    fitting.add_argument("--subset", metavar="EXPR", help='an R condition: "cyl > 4"')
    fitting.add_argument(
        "--anova", action="store_true", help="add the sequential analysis of variance"
    )
    fitting.add_argument(
        "--predict", metavar="FILE", help="add predictions, with 95%% intervals, for these rows"
    )
    fitting.add_argument("--plot", metavar="PNG", help="save the diagnostic panels")
    fitting.add_argument(
        "--verify", action="store_true", help="check the summary against your own R"
    )
    correlating = commands.add_parser("cor", help="test the correlations between columns", **style)
    correlating.set_defaults(run=_cor)
    correlating.add_argument("file", help="as for fit")
    correlating.add_argument(
        "columns", nargs="*", metavar="COLUMN", help="by default, all that are numbers"
    )
    correlating.add_argument(
        "--method", default="pearson", help="pearson (the default), spearman or kendall"
    )
    correlating.add_argument(
        "--adjust", default="none", help="a method of R's p.adjust, such as holm"
    )
    for command in (fitting, correlating):
        command.add_argument("--json", action="store_true", help="print JSON at full precision")
        group = command.add_argument_group("reading a file that is ambiguous")
        for name, options in _FILE_OPTIONS.items():
            group.add_argument("--" + name.replace("_", "-"), **options)
        group.add_argument(
            "--no-row-names",
            dest="row_names",
            action="store_false",
            default=None,
            help="keep every column as data",
        )
    return parser


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SamefitWarning)
        try:
            report, lines = arguments.run(arguments)
        except (SamefitError, OSError) as error:
            print(f"samefit: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return 130
        finally:
            for message in dict.fromkeys(str(warning.message) for warning in caught):
                print(f"samefit: warning: {message}", file=sys.stderr)
    text = json.dumps(_plain(report), indent=2) if arguments.json else "\n".join(map(str, lines))
    try:
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "replace").decode(encoding), flush=True)
    except BrokenPipeError:  # as from `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0 if report.get("verify", {}).get("ok", True) else 3


def _plain(value: Any) -> Any:
    """As JSON holds it: NaN and Inf become null."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, dict | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {key: value for key in _FILE_OPTIONS if (value := getattr(arguments, key)) is not None}


def _data(arguments: argparse.Namespace, needing_memory: dict[str, Any]) -> Any:
    if not Path(arguments.file).is_dir():
        return read(arguments.file, **_options(arguments))
    from .data.files.folders import read_folder

    for name in [*_options(arguments), *(key for key, given in needing_memory.items() if given)]:
        raise SamefitError(f"--{name.replace('_', '-')} needs one file, and this is a folder.")
    return read_folder(arguments.file)


def _predictions(m: LinearModel, arguments: argparse.Namespace) -> pd.DataFrame:
    if Path(arguments.predict).is_dir():
        raise SamefitError("--predict takes one file, not a folder.")
    alike = Path(arguments.predict).suffix.lower() == Path(arguments.file).suffix.lower()
    options = {k: v for k, v in _options(arguments).items() if alike and k not in ("sheet", "skip")}
    # A few rows cannot tell the level F from FALSE, or 01 from 1.
    options["as_text"] = [
        n
        for n in m.rows.columns()
        if m.rows.memory.get((n, "kind")) == "text" and n != m.terms.response_label
    ]
    rows = predict(m, read(arguments.predict, **options), "prediction", weights=arguments.weights)
    return rows.set_axis(rows.index + 1) if isinstance(rows.index, pd.RangeIndex) else rows


def _check_distinct(names: pd.Index, what: str) -> None:
    for name in names[names.duplicated()]:
        raise SamefitError(f"Two {what} are named {name!r}. Rename a column.")


def _fit(arguments: argparse.Namespace) -> tuple[dict[str, Any], list[Any]]:
    data = _data(arguments, {"plot": arguments.plot, "verify": arguments.verify})
    m = fit(arguments.formula, data, weights=arguments.weights, subset=arguments.subset)
    s, standardized, r = summary(m), coef_sd(m), multiple_r(m)
    if arguments.json:
        _check_distinct(m.names, "coefficients")
    report: dict[str, Any] = {"formula": m.formula, "coefficients": m.coefficients}
    report |= dict(
        zip(
            ("std_errors", "t_values", "p_values"),
            (c for _, c in s.with_aliased().iloc[:, 1:].items()),
        )
    )
    report |= {
        "coef_sd": standardized,
        "multiple_r": r,
        "nobs": m.solution.nobs,
        "dropped": m.dropped,
        "df_residual": s.df[1],
    }
    report |= {
        key: getattr(s, key)
        for key in ("sigma", "r_squared", "adj_r_squared", "fstatistic", "p_value")
    }
    lines: list[Any] = [s]
    if len(standardized):
        cells = named_vector(list(standardized.index), format_numbers(standardized, 4))
        lines += ["Standardized coefficients:", *cells, "", f"Multiple R: {format_number(r, 4)}"]
    if arguments.anova:
        lines += ["", table := anova(m)]
        report["anova"] = table.table.reset_index(names="term")
    if arguments.predict:
        rows = _predictions(m, arguments)
        report["predictions"] = rows.reset_index(names="row")
        lines += ["", "Predictions, with 95% prediction intervals:", *number_table(rows)]
    if arguments.plot:
        os.environ.setdefault("MPLBACKEND", "Agg")
        figure = plot(m)
        try:
            figure.savefig(arguments.plot, dpi=130)
        except ValueError as error:
            raise SamefitError(f"--plot: {error}") from None
    if arguments.verify:
        lines += ["", check := verify(s)]
        report["verify"] = {"ok": check.ok, "r_version": check.r_version, "table": check.table}
    return report, lines


def _cor(arguments: argparse.Namespace) -> tuple[dict[str, Any], list[Any]]:
    data = _data(
        arguments, {f"method {arguments.method}": not "pearson".startswith(arguments.method)}
    )
    names = list(dict.fromkeys(arguments.columns))
    for name in names:
        if name not in data.columns:
            raise SamefitError(
                f"There is no column {name!r}. {suggestion(name, map(str, data.columns))}"
            )
    if not names:
        names = [
            name for name, dtype in data.dtypes.items() if pd.api.types.is_numeric_dtype(dtype)
        ]
        if others := [name for name in data.columns if name not in names]:
            warn(f"Left out, as they are not numbers: {', '.join(others)}.")
    data = data[list(dict.fromkeys(names))]
    _check_distinct(data.columns, "columns")
    result = corrtest(data, arguments.method, adjust=arguments.adjust)
    report = {
        key: getattr(result, key).to_dict() for key in ("r", "statistic", "p", "p_adjusted", "n")
    }
    lines = ["Correlations:", *number_table(result.r, 4), "", result]
    return {"method": result.method, **report, "table": result.table}, lines

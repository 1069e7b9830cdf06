"""What the command accepts. Nothing here may import numpy or pandas, so that help is instant."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter

import samefit

_EPILOG = """examples:
  samefit fit "mpg ~ wt + factor(cyl)" cars.csv --anova --plot checks.png
  samefit cor cars.xlsx mpg wt hp --method spearman

exit status: 0 done; 1 unusable input; 2 wrong usage; 3 --verify found a difference from R"""
_FILE = "a CSV, Excel, Parquet, SPSS, Stata, SAS or R file, or a folder of Parquet files"


def parser() -> ArgumentParser:
    main = ArgumentParser(
        "samefit",
        description="R's linear models and correlations, without R.",
        epilog=_EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    main.add_argument("--version", action="version", version=samefit.__version__)
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, add_arguments in [
        ("fit", "fit an R formula and print its summary", _add_fit_arguments),
        ("cor", "test the correlations between columns", _add_cor_arguments),
    ]:
        command = commands.add_parser(
            name, help=purpose, epilog=_EPILOG, formatter_class=RawDescriptionHelpFormatter
        )
        add_arguments(command)
        command.add_argument("--json", action="store_true", help="print JSON at full precision")
        command.add_argument(
            "--export", metavar="FILE", help="save the table as .docx, .tex, .md, .html or .csv"
        )
        _add_file_options(command)
    return main


def _add_fit_arguments(command: ArgumentParser) -> None:
    add = command.add_argument
    add("formula", help='an R formula, in quotes: "y ~ x1 + x2"')
    add("file", help=_FILE)
    add("--family", help="fit a glm, such as binomial, poisson or \"Gamma(link = 'log')\"")
    add("--weights", metavar="EXPR", help="a column or an R expression")
    add("--subset", metavar="EXPR", help='an R condition: "cyl > 4"')
    add("--anova", action="store_true", help="add the analysis of variance or of deviance")
    add("--predict", metavar="FILE", help="add predictions, with 95%% intervals, for these rows")
    add("--plot", metavar="PNG", help="save the diagnostic panels")
    add("--verify", action="store_true", help="check the summary against your own R")


def _add_cor_arguments(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", help=_FILE)
    add("columns", nargs="*", metavar="COLUMN", help="by default, all that are numbers")
    add("--method", default="pearson", help="pearson (the default), spearman or kendall")
    add("--adjust", default="none", help="a method of R's p.adjust, such as holm")


def _add_file_options(command: ArgumentParser) -> None:
    """The options of `read`. One that is not given is absent from the parsed arguments."""
    add = command.add_argument_group(
        "reading a file that is ambiguous", argument_default=SUPPRESS
    ).add_argument
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or a data frame in an R file")
    add("--sep", help="the separator between cells")
    add("--dec", help="the decimal mark")
    add("--thousands", help="the thousands separator")
    add("--encoding", help="such as gbk or cp1252")
    add("--na-strings", action="append", metavar="TEXT", help="a missing value; may be repeated")
    add("--skip", type=int, metavar="N", help="the number of lines above the header")
    add("--skip-rows", type=lines, metavar="LINES", help="lines to leave out, such as 2,3")
    add("--keep-rows", type=lines_or_all, metavar="LINES", help="refused lines to keep, or all")
    add("--n-max", type=int, metavar="N", help="the most rows to read")
    add("--header", action=BooleanOptionalAction, help="whether the first row is names")
    add("--row-names", type=column, metavar="COLUMN", help="the column that labels the rows")
    add("--no-row-names", dest="row_names", action="store_false", help="keep every column as data")
    add("--as-text", action="append", metavar="COLUMN", help="keep as written; may be repeated")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")


# argparse shows the names of these three in its errors.
def lines(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def lines_or_all(text: str) -> list[int] | bool:
    return True if text == "all" else lines(text)


def column(text: str) -> int | str:
    return int(text) if text.isdecimal() else text

"""The command `samefit`. The library is loaded only once the arguments have been accepted."""

import gc
import importlib
import os
import sys
import warnings
from argparse import Namespace

from ..errors import SamefitError, SamefitWarning
from .arguments import parser


def main(argv: list[str] | None = None) -> int:
    try:
        arguments = parser().parse_args(argv)
        if argv is None:  # the process is the command's own
            _load_library(arguments.command)
        return _run(arguments)
    except KeyboardInterrupt:
        return 130
    except ImportError as error:
        # A compiled library that is interrupted while it loads reports that it failed to load.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            return 130
        raise


def _load_library(command: str) -> None:
    """Searching the libraries' objects for garbage would take a quarter of the command's time."""
    gc.disable()
    importlib.import_module("samefit.api" if command == "fit" else "samefit.correlation.corrtest")
    gc.freeze()
    gc.enable()


def _run(arguments: Namespace) -> int:
    from .commands import COMMANDS

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SamefitWarning)
        try:
            report = COMMANDS[arguments.command](arguments)
        except (SamefitError, OSError) as error:
            print(f"samefit: {error}", file=sys.stderr)
            return 1
        finally:
            for message in dict.fromkeys(str(warning.message) for warning in caught):
                print(f"samefit: warning: {message}", file=sys.stderr)
    _print(report.as_json() if arguments.json else report.as_text())
    return 0 if report.agrees_with_r else 3


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), flush=True)
    except BrokenPipeError:  # as from `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

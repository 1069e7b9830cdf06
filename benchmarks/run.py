"""Prints the tables of docs/performance.md. Words on the command line choose among the rows."""

import importlib
import sys
import warnings
from pathlib import Path

import scale
from timing import measure, row

HEADING = "\n| Work | samefit | Fastest peers | Ratio |\n|---|---|---|---|"
FIRST = ["headline", "glm", "least_squares"]


def main(words):
    def chosen(*names):
        return not words or any(word in name for word in words for name in names)

    warnings.simplefilter("ignore")
    others = sorted(path.stem for path in (Path(__file__).parent / "cases").glob("*.py"))
    for name in dict.fromkeys(FIRST + others):
        module = importlib.import_module(f"cases.{name}")
        cases = [case for case in module.CASES if chosen(module.__name__, case.name)]
        if cases:
            print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n{HEADING}")
        for case in cases:
            print(row(case.name, measure(case)), flush=True)
    for part in scale.PARTS:
        for line in part() if chosen("scale", part.__name__) else ():
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Prints the tables of docs/performance.md. Words on the command line choose among the rows."""

import sys

import other_calls
import scale
import targets
from timing import measure, row

HEADING = "\n| Work | samefit | Fastest peers | Ratio | Target |\n|---|---|---|---|---|"


def main(words):
    def chosen(*names):
        return not words or any(word in name for word in words for name in names)

    for module in (targets, other_calls):
        print(HEADING)
        for case in module.CASES:
            if chosen(module.__name__, case.name):
                print(row(case.name, measure(case), case.target), flush=True)
    for part in scale.PARTS:
        for line in part() if chosen("scale", part.__name__) else ():
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Designed experiments, with made-up responses."""

import itertools

import numpy as np
import pandas as pd


def _with_responses(data, units, rng):
    shared = rng.normal(size=len(data))[pd.factorize(data[units])[0]]
    data["x"] = rng.normal(3, 1, len(data))
    data["y"] = 20 + 2 * shared + data["x"] + (data.iloc[:, 1] == data.iloc[0, 1])
    return data.assign(y=data["y"] + rng.normal(size=len(data)))


def confounded_blocks():
    """Three replicates of a 2 x 2 x 2 factorial, each in two blocks that confound n:p:k."""
    rows = [
        (f"b{2 * replicate + sum(levels) % 2}", *(["high", "low"][level] for level in levels))
        for replicate in range(3)
        for levels in itertools.product([0, 1], repeat=3)
    ]
    data = pd.DataFrame(sorted(rows), columns=["block", "n", "p", "k"])
    return _with_responses(data, "block", np.random.default_rng(1))


def repeated_measures(subjects, a_levels, b_levels, replicates=1, seed=2):
    """Each subject, of one of two groups, is measured in each cell of a and b."""
    cells = itertools.product(*map(range, (subjects, a_levels, b_levels, replicates)))
    rows = [(f"s{s}", f"a{a}", f"b{b}", f"g{s % 2}") for s, a, b, _ in cells]
    data = pd.DataFrame(rows, columns=["s", "a", "b", "group"])
    return _with_responses(data, "s", np.random.default_rng(seed))


BLOCKS = confounded_blocks()

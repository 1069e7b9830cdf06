"""Whole processes, ten million rows, and more rows than the workers can hold."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import dask.dataframe as dd
from distributed import Client, LocalCluster
from tables import formula, numeric
from timing import in_python, row, shown

import samefit as sf

_PEER = """import sys, pandas, statsmodels.formula.api as smf
print(smf.ols(sys.argv[1], pandas.read_csv(sys.argv[2])).fit().summary())"""
_OURS = """import sys, pandas, samefit
print(samefit.summary(samefit.fit(sys.argv[1], pandas.read_csv(sys.argv[2]))))"""
_IN_R = "a <- commandArgs(TRUE); summary(lm(as.formula(a[1]), read.csv(a[2])))"


def processes():
    def seconds(commands, *arguments):
        times = {name: [] for name in commands}
        for _ in range(5):
            for name, words in commands.items():
                start = time.perf_counter()
                subprocess.run([*words, *arguments], check=True, capture_output=True)
                times[name].append(time.perf_counter() - start)
        return {name: min(own) for name, own in times.items()}

    peer = {"statsmodels": [sys.executable, "-c", _PEER]}
    command = {"samefit": [sys.executable, "-m", "samefit", "fit"], "R": ["Rscript", "-e", _IN_R]}
    yield "\n### New processes\n\n| Work | samefit | Fastest peers | Ratio |\n|---|---|---|---|"
    helps = {"samefit": command["samefit"], "R": ["Rscript", "-e", "NULL"]}
    yield row("`samefit fit --help`", seconds(helps | {"samefit": [*helps["samefit"], "--help"]}))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        numeric(50, 3).to_csv(path, index=False)
        times = seconds({"samefit": [sys.executable, "-c", _OURS], **peer}, formula(3), path)
        yield row("New process: import, fit, print", times)
        for rows, columns in (50, 3), (300_000, 10):
            numeric(rows, columns).to_csv(path, index=False)
            times = seconds(command | peer, formula(columns), path)
            yield row(f"`samefit fit` on a CSV, {rows:,} × {columns}", times)


def ten_million():
    def table(d):
        return sf.summary(sf.fit(formula(20), d))

    small, large = numeric(10**6, 20), numeric(10**7, 20)
    times = [min(in_python(table, d) for _ in range(3)) for d in (small, large)]
    tracemalloc.start()
    table(large)
    share = tracemalloc.get_traced_memory()[1] / large.memory_usage().sum()
    tracemalloc.stop()
    yield "\n### Very large fits"
    yield f"\n10,000,000 × 20: {shown(times[1])}, {times[1] / times[0]:.1f} times 1,000,000."
    yield f"Extra peak memory: {share:.1%} of the data."


def larger_than_memory():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder:
        for part in range(100):
            numeric(500_000, 20, seed=part).to_parquet(
                f"{folder}/{part}.parquet", use_dictionary=False
            )
        with LocalCluster(n_workers=2, memory_limit="1GB", **options) as cluster, Client(cluster):
            calls = [lambda d: d.sum().compute(), lambda d: sf.summary(sf.fit(formula(20), d))]
            rounds = [
                [in_python(call, dd.read_parquet(folder)) for call in calls] for _ in range(3)
            ]
    total, fit = map(min, zip(*rounds))
    yield (
        f"\n50,000,000 × 20 from Parquet, two workers of 1 GB: fit {shown(fit)}, "
        f"read and sum {shown(total)}, {fit / total:.2f} times."
    )


PARTS = [processes, ten_million, larger_than_memory]

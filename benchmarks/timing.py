"""Timing one piece of work beside its peers."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from samefit.data.table import Table
from samefit.rbridge import session

ROUNDS, SECONDS, MOST_CALLS = 2, 0.12, 200
LEAST_CALLS = 3  # within a second; so the median is not of the first call, which loads libraries
_IN_R = """suppressMessages(fixest::setFixest_nthreads(0)); {setup}
call <- function() {{ {code} }}; times <- c(); invisible(gc())
while (sum(times) < if (length(times) < {least}) 1 else {seconds}) {{
  if (length(times) == {most}) break
  start <- Sys.time(); call(); times <- c(times, as.numeric(Sys.time()) - as.numeric(start)) }}
median(times)"""


class Case(NamedTuple):
    """Each call takes the data. A peer given as a string is R code, in which the data is `d`."""

    name: str
    data: Callable[[], Any]
    ours: Callable[[Any], Any]
    peers: dict[str, Callable[[Any], Any] | str]
    setup: Callable[[Any], dict[str, Any]] | None = None  # other forms of the data, by peer
    r_setup: str = ""


def in_python(call: Callable[[Any], Any], data: Any) -> float:
    times: list[float] = []
    while sum(times) < (1 if len(times) < LEAST_CALLS else SECONDS) and len(times) < MOST_CALLS:
        start = time.perf_counter()
        call(data)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_r(code: str, setup: str, data: Any) -> float:
    table = Table(data)
    program = _IN_R.format(
        code=code, setup=setup, seconds=SECONDS, least=LEAST_CALLS, most=MOST_CALLS
    )
    return float(session.run(program, d={name: table[name] for name in table.names})[0])


def measure(case: Case) -> dict[str, float]:
    """Each contender's best median over rounds in which all take turns."""
    data = case.data()
    forms = case.setup(data) if case.setup else {}
    best: dict[str, float] = {}
    for _ in range(ROUNDS):
        for name, call in {"samefit": case.ours, **case.peers}.items():
            if name != "samefit" and best.get(name, 0) > 1:
                continue  # one call of over a second is measure enough
            if max(best.values(), default=1) > 0.005:
                time.sleep(0.12)  # lets the last contender's threads stop spinning
            if isinstance(call, str):
                seconds = in_r(call, case.r_setup, data)
            else:
                seconds = in_python(call, forms.get(name, data))
            best[name] = min(seconds, best.get(name, seconds))
    return best


def shown(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{float(f'{seconds * 1000:.3g}'):g} ms"


def row(name: str, times: dict[str, float]) -> str:
    ours, peers = times["samefit"], sorted((t, n) for n, t in times.items() if n != "samefit")
    listed = ", ".join(f"{peer} {shown(seconds)}" for seconds, peer in peers[:3])
    ratio = peers[0][0] / ours
    return f"| {name} | {shown(ours)} | {listed} | {ratio:.{0 if ratio > 20 else 1 if ratio > 3 else 2}f} |"

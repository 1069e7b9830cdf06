"""The model calls in the help examples of the installed R, replayed. None is kept here."""

import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same

import samefit as sf
from samefit.rbridge import session
from samefit.rlang.deparse import quote_text


def untagged(tagged, models):
    (kind,), *parts = tagged
    if kind == "model":
        return models[int(parts[0][0]) - 1] if np.isfinite(parts[0][0]) else None
    if kind in ("frame", "list"):
        items = {name: untagged(item, models) for name, item in dict(parts[0]).items()}
        is_plain = kind == "frame" and all(np.ndim(item) <= 1 for item in items.values())
        return pd.DataFrame(items) if is_plain and any(map(np.ndim, items.values())) else items
    if kind == "matrix":
        numbers = parts[0].reshape(int(parts[1][0]), -1).T
        return numbers if parts[2] is None else pd.DataFrame(numbers, columns=parts[2])
    if kind in ("factor", "other"):
        return parts[0] if parts else None
    values = parts[0]
    if kind in ("logical", "integer"):
        values = pd.array(values, "boolean" if kind == "logical" else "Int64")
    return np.asarray(values).item() if len(values) == 1 else values


def replay(call, models):
    """Fit it as its author would have in Python: with their variables in `env` if there is data."""
    values = {name: untagged(x, models) for name, x in dict(call["values"]).items()}
    given = {n.replace(".", "_"): untagged(x, models) for n, x in dict(call["arguments"]).items()}
    function = getattr(sf, call["name"][0])
    if call["data"] is not None:
        return function(call["formula"][0], untagged(call["data"], models), env=values, **given)
    namespace = values | {"the call": (function, call["formula"][0], given)}
    exec("_f, _formula, _given = globals()['the call']\n_m = _f(_formula, **_given)", namespace)
    return namespace["_m"]


def compare(m, answer):
    if isinstance(answer, np.ndarray) and len(answer):  # the sums of squares of the strata
        assert_same(sf.summary(m).table["Sum Sq"].to_numpy(), answer, floor=1e-10)
    else:
        assert_same(m.coefficients, answer, floor=1e-10)


@pytest.mark.live_r
def test_most_calls_give_rs_answer_and_none_another(tmp_path):
    saved = tmp_path / "calls.rds"
    script = Path(__file__).with_name("capture_examples.R")
    subprocess.run(["Rscript", script, saved], cwd=tmp_path, check=True, capture_output=True)
    captured = session.run(f"readRDS({quote_text(str(saved))})")
    assert not len(captured["failures"]), captured["failures"]
    models, refused, wrong = [], [], []
    for call in captured["calls"]:
        where = f"{call['topic'][0]}: {call['name'][0]}({call['formula'][0][:80]})"
        models.append(None)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", sf.SamefitWarning)
                models[-1] = replay(call, models)
            compare(models[-1], call["answer"])
        except sf.SamefitError as error:
            refused.append(f"{where}: {str(error).splitlines()[0]}")
        except AssertionError as error:
            wrong.append(f"{where}: {error}")
    print(f"{len(models)} calls, of which {len(refused)} refused:", *refused, sep="\n")
    assert not wrong, "\n".join(wrong)
    assert len(models) > 150
    assert len(refused) <= 0.04 * len(models)

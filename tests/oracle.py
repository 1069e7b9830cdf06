"""R's answers: live through the package's own bridge, or from the recordings in fixtures/."""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from samefit import SamefitError
from samefit.data.table import Table
from samefit.rbridge import session

FIXTURES = Path(__file__).parent.parent / "fixtures"
SHARED = Path(__file__).parent.parent.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


@cache
def r_version():
    """None where there is no R 4.5."""
    try:
        version = session.version()
    except SamefitError:
        return None
    session.run('Sys.setlocale("LC_CTYPE", "C.UTF-8"); icuSetCollate(locale = "root")')
    return version if version.startswith("4.5.") else None


def live(code, **frames):
    """Run R code in which each keyword names a data frame. `shown(x)` is the text R prints."""
    tables = {name: Table(frame) for name, frame in frames.items()}
    columns = {name: {c: table[c] for c in table.names} for name, table in tables.items()}
    prelude = 'shown <- function(x) paste(capture.output(print(x)), collapse = "\\n")\n'
    return session.run(prelude + code, **columns)


class Oracle:
    """Answers for one test module. With R present, they must also match the recording."""

    def __init__(self, name, recording):
        self.path, self.recording = FIXTURES / f"{name}.json", recording
        fresh = recording or not self.path.exists()
        self.answers = {} if fresh else json.loads(self.path.read_text("utf-8"))["answers"]

    def __call__(self, code, **frames):
        data = "".join(name + frame.to_csv(float_format="%.9g") for name, frame in frames.items())
        key = hashlib.sha256((code + data).replace("\r\n", "\n").encode()).hexdigest()[:16]
        if self.recording:
            self.answers[key] = encode(live(code, **frames))
        assert key in self.answers, f"No recording of this case: run `make record`.\n{code}"
        recorded = decode(self.answers[key])
        if self.recording or not r_version():
            return recorded
        answer = decode(encode(live(code, **frames)))
        assert_same(recorded, answer, floor=1e-9, where="stale recording (run `make record`)")
        return answer

    def save(self):
        lines = ",\n".join(
            f'"{key}": {json.dumps(answer, ensure_ascii=False, separators=(",", ":"))}'
            for key, answer in sorted(self.answers.items())
        )
        self.path.write_text(
            f'{{"r_version": "{r_version()}", "answers": {{\n{lines}\n}}}}\n', "utf-8"
        )


def encode(value):
    if isinstance(value, dict):
        return {"dict": {key: encode(item) for key, item in value.items()}}
    if isinstance(value, list):
        return {"list": [encode(item) for item in value]}
    if isinstance(value, pd.DataFrame):
        columns = [encode(column.values) for _, column in value.items()]
        return {"frame": [columns, _labels(value.index), _labels(value.columns)]}
    if isinstance(value, pd.Series):
        return {"series": [encode(value.to_numpy()), _labels(value.index)]}
    if isinstance(value, pd.Categorical):
        return {"factor": [value.codes.tolist(), list(value.categories), bool(value.ordered)]}
    if value is None:
        return None
    if value.dtype.kind == "f":
        return {"numbers": [float(f"{x:.15g}") for x in value]}
    return {"texts": [x if isinstance(x, str) else None for x in value]}


def _labels(index):
    return len(index) if isinstance(index, pd.RangeIndex) else list(index)


def _index(labels):
    return pd.RangeIndex(labels) if isinstance(labels, int) else pd.Index(labels)


def decode(value):
    """Unnamed vectors of length one come back as a plain number or string."""
    if value is None:
        return None
    ((kind, body),) = value.items()
    if kind == "dict":
        return {key: decode(item) for key, item in body.items()}
    if kind == "list":
        return [decode(item) for item in body]
    if kind == "frame":
        columns = {j: _column(column) for j, column in enumerate(body[0])}
        return pd.DataFrame(columns, index=_index(body[1])).set_axis(_index(body[2]), axis=1)
    if kind == "series":
        return pd.Series(_column(body[0]), index=_index(body[1]))
    return body[0] if kind != "factor" and len(body) == 1 else _column(value)


def _column(value):
    ((kind, body),) = value.items()
    if kind == "factor":
        return pd.Categorical.from_codes(body[0], body[1], ordered=body[2])
    return np.array(body, dtype=float if kind == "numbers" else object)


def assert_same(ours, theirs, rtol=1e-8, floor=1e-13, where="value"):
    """Numbers agree to `rtol`, and text and R's names exactly.

    `floor` is the rounding noise allowed, as a share of the largest number in the same column:
    R's zero is often 1e-16. Row numbers are not names, so an integer index is not compared.
    """
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], rtol, floor, f"{where}: {key}")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), where
        for position, pair in enumerate(zip(ours, theirs)):
            assert_same(*pair, rtol, floor, f"{where}: {position}")
    elif isinstance(theirs, pd.DataFrame):
        ours = pd.DataFrame(ours)
        assert ours.shape == theirs.shape, f"{where}: {ours.shape} != {theirs.shape}"
        _same_names(ours.columns, theirs.columns, where)
        for j, name in enumerate(theirs.columns):
            assert_same(ours.iloc[:, j], theirs.iloc[:, j], rtol, floor, f"{where}: {name}")
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs, f"{where}\n--- ours\n{ours}\n--- R\n{theirs}"
    else:
        if isinstance(ours, pd.Series) and isinstance(theirs, pd.Series):
            _same_names(ours.index, theirs.index, where)
        ours, theirs = np.atleast_1d(np.asarray(ours)), np.atleast_1d(np.asarray(theirs))
        assert ours.shape == theirs.shape, f"{where}: {ours.shape} != {theirs.shape}"
        if theirs.dtype.kind == "f":
            noise = floor * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
            np.testing.assert_allclose(ours.astype(float), theirs, rtol, noise, err_msg=where)
        else:
            ours, theirs = ([None if pd.isna(x) else x for x in v] for v in (ours, theirs))
            assert ours == theirs, f"{where}: {ours} != {theirs}"


def _same_names(ours, theirs, where):
    if ours.dtype.kind != "i" and theirs.dtype.kind != "i":
        assert list(ours) == list(theirs), f"{where}: {list(ours)} != {list(theirs)}"

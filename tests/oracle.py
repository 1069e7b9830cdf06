"""R's answers: live through the package's own bridge, or from the recordings in fixtures/."""

import hashlib
import json
import os
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from samefit import SamefitError
from samefit.data.table import Table
from samefit.rbridge import session
from samefit.recipes import literals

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
    """Run R code in which each keyword names a data frame. `shown(x)` is the text R prints.

    A frame's index becomes its row names, unless it repeats a label, which R does not allow.
    """
    prelude = 'shown <- function(x) paste(capture.output(print(x)), collapse = "\\n")\n'
    columns = {}
    for name, frame in frames.items():
        table = Table(frame)
        columns[name] = {column: table[column] for column in table.names}
        if table.index.is_unique:
            prelude += f"rownames({name}) <- {_row_names(table.index)}\n"
    return session.run(prelude + code, **columns)


def _row_names(index):
    if len(index) and index.equals(pd.RangeIndex(len(index))):
        return f"0:{len(index) - 1}"
    return literals.strings([str(label) for label in index])


class Oracle:
    """Answers for one test module. With R present, they must also match the recording."""

    def __init__(self, path, recording):
        self.path = path
        self.recording = recording
        self.answers = self._saved()
        self.changed = {}

    def __call__(self, code, **frames):
        data = "".join(name + frame.to_csv(float_format="%.9g") for name, frame in frames.items())
        key = hashlib.sha256((code + data).replace("\r\n", "\n").encode()).hexdigest()[:16]
        missing = f"No recording of this case: run pytest on this file with --record.\n{code}"
        assert self.recording or key in self.answers, missing
        if not r_version():
            return decode(self.answers[key])
        answer = encode(live(code, **frames))
        try:
            assert key in self.answers
            assert_current(decode(self.answers[key]), decode(answer))
        except AssertionError:
            if not self.recording:
                raise
            self.answers[key] = self.changed[key] = answer
        return decode(answer)

    def _saved(self):
        return json.loads(self.path.read_text("utf-8"))["answers"] if self.path.exists() else {}

    def save(self):
        """Add what changed to the file, which keeps the answers of tests that did not run here."""
        import fcntl  # Windows lacks it, and only recording needs it

        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # another worker may be saving the same module
            lines = ",\n".join(
                f'"{key}": {json.dumps(answer, ensure_ascii=False, separators=(",", ":"))}'
                for key, answer in sorted((self._saved() | self.changed).items())
            )
            text = f'{{"r_version": "{r_version()}", "answers": {{\n{lines}\n}}}}\n'
            draft = self.path.with_suffix(".draft")
            draft.write_text(text, "utf-8")
            draft.replace(self.path)
        finally:
            os.close(folder)


def assert_current(recorded, answer, where="stale recording (run pytest with --record)"):
    """R's answer is the recorded one, but for R's rounding noise, which varies with the BLAS."""
    if isinstance(answer, dict):
        assert isinstance(recorded, dict) and list(recorded) == list(answer), where
        for key in answer:
            assert_current(recorded[key], answer[key], f"{where}: {key}")
    elif isinstance(answer, list):
        assert isinstance(recorded, list) and len(recorded) == len(answer), where
        for position, pair in enumerate(zip(recorded, answer)):
            assert_current(*pair, f"{where}: {position}")
    elif isinstance(answer, str) and isinstance(recorded, str):
        if not only_rounding(recorded, answer):
            assert_same(recorded, answer, where=where)
    elif isinstance(answer, pd.DataFrame):
        # A whole column can be noise, so noise is judged against the whole table.
        scale = _largest(answer.select_dtypes(float).to_numpy())
        assert_same(recorded, answer, floor=1e-9, where=where, scale=1e-3 * scale)
    else:
        assert_same(recorded, answer, floor=1e-9, where=where)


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


# The names that R, its packages and broom give to p-values.
_P_VALUE = re.compile(r"Pr\(.*|(.*[ ._])?p([-._ ]?val(ue)?s?| adj|[._]adj\w*)?", re.IGNORECASE)


def assert_same(ours, theirs, rtol=1e-8, floor=1e-13, where="value", scale=0.0):
    """Numbers agree to `rtol`, and text and R's names exactly.

    `floor` is the rounding noise allowed, as a share of the largest number in the same column, or
    of `scale` if that is larger: R's zero is often 1e-16. What is named as a p-value has no floor;
    pass `floor=0` for one that has no name. An integer index is not compared.
    """
    if _P_VALUE.fullmatch(str(where).rpartition(": ")[2]):
        floor = 0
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
            assert_same(ours.iloc[:, j], theirs.iloc[:, j], rtol, floor, f"{where}: {name}", scale)
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs, f"{where}\n--- ours\n{ours}\n--- R\n{theirs}"
    else:
        if isinstance(theirs, pd.Series) and theirs.dtype.kind == "f":
            is_p = [bool(_P_VALUE.fullmatch(str(name))) for name in theirs.index]
            if any(is_p) and np.shape(ours) == theirs.shape:
                assert_same(np.asarray(ours)[is_p], theirs.to_numpy()[is_p], rtol, 0, where)
        if isinstance(ours, pd.Series) and isinstance(theirs, pd.Series):
            _same_names(ours.index, theirs.index, where)
        ours, theirs = np.atleast_1d(np.asarray(ours)), np.atleast_1d(np.asarray(theirs))
        assert ours.shape == theirs.shape, f"{where}: {ours.shape} != {theirs.shape}"
        if theirs.dtype.kind == "f":
            noise = floor * max(_largest(theirs), scale)
            np.testing.assert_allclose(ours.astype(float), theirs, rtol, noise, err_msg=where)
        else:
            ours, theirs = ([None if pd.isna(x) else x for x in v] for v in (ours, theirs))
            assert ours == theirs, f"{where}: {ours} != {theirs}"


def _largest(values):
    return np.abs(values[np.isfinite(values)]).max(initial=0)


def _same_names(ours, theirs, where):
    if ours.dtype.kind != "i" and theirs.dtype.kind != "i":
        assert list(ours) == list(theirs), f"{where}: {list(ours)} != {list(theirs)}"


_NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]\d+)?(?![\w.])")


def only_rounding(ours, theirs, most=2, floor=1e-12):
    """Whether two texts differ only by noise about zero, or in `most` last digits (halves)."""
    if _NUMBER.sub(" # ", ours).split() != _NUMBER.sub(" # ", theirs).split():
        return False
    pairs = {
        (a.group(), b.group(), _is_p_value(b))
        for a, b in zip(_NUMBER.finditer(ours), _NUMBER.finditer(theirs))
    }
    noise = floor * max((abs(float(y)) for _, y, _ in pairs), default=0)
    halves = zeros = 0
    for x, y, is_p_value in pairs:
        if float(x) == float(y):
            continue
        last_place = 10.0 ** max(_exponent(x), _exponent(y))
        if max(abs(float(x)), abs(float(y))) < noise and not is_p_value:
            zeros += 1
        elif abs(float(x) - float(y)) <= 1.001 * last_place:
            halves += 1
        else:
            return False
    # Noise changes how many digits its whole column shows.
    return zeros > 0 or 0 < halves <= (most or halves)


def _is_p_value(number):
    """A p-value that is small enough to pass for noise has its name before it, or stars after."""
    before = number.string[max(number.start() - 12, 0) : number.start()]
    return "p-value" in before or number.string.startswith(" ***", number.end())


def _exponent(text):
    mantissa, _, power = text.partition("e")
    return int(power or 0) - len(mantissa.partition(".")[2])

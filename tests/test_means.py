"""Marginal means print as R's emmeans prints them."""

import pytest
from means_cases import CONTRASTS, GRIDS, JOINT, LETTERS, SCALES, printed_by_r, run


@pytest.mark.parametrize("call", [*GRIDS, *SCALES, *CONTRASTS, *JOINT, *LETTERS])
def test_prints_as_in_r(r, call):
    assert str(run(call)) == printed_by_r(r, call)

"""Hostile problems, whose bounds a judge recomputes from the returned point."""

import pytest

from tests.judge.hostile import MAKERS, verdict

# Each of these shows a false bound if one of the allowances for rounding is removed.
TELLING = ()


@pytest.mark.parametrize("seed", [*range(6 * len(MAKERS)), *TELLING])
def test_the_point_proves_all_that_the_result_claims(seed):
    tag, _, fault = verdict(seed, max_iterations=150)
    assert not fault, tag

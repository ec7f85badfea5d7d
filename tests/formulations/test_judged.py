"""Hostile problems, whose bounds a judge recomputes from the returned point."""

import pytest

from tests.judge.hostile import MAKERS, verdict

# Later seeds that show a false claim if some allowance for rounding is removed.
TELLING = (
    76,
    78,
    83,
    128,
    162,
    201,
    212,
    238,
    555,
    581,
    608,
    946,
    1096,
    1566,
    1876,
    1966,
    2410,
    2571,
    2785,
    3355,
    4106,
    20235,
    37035,
    40694,
    41735,
    41814,
)


@pytest.mark.parametrize("seed", [*range(6 * len(MAKERS)), *TELLING])
def test_the_point_proves_all_that_the_result_claims(seed):
    tag, _, fault = verdict(seed, max_iterations=150)
    assert not fault, tag

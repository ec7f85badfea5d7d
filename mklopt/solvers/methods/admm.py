"""The choice of ADMM's penalty parameter."""

import numpy as np

from mklopt.base.arrays import Array

MOST_CHANGE = 3.0


def balanced(penalty: float, dual_move: Array, primal_move: Array) -> float:
    """Move halfway, in logarithms, to the penalty under which the two moves count the same: the ratio of their norms."""
    dual, primal = np.linalg.norm(dual_move), np.linalg.norm(primal_move)
    if not (dual > 0 and primal > 0):
        return penalty / 2 if primal > 0 else penalty * 2
    return penalty * float(np.clip(np.sqrt(dual / primal / penalty), 1 / MOST_CHANGE, MOST_CHANGE))

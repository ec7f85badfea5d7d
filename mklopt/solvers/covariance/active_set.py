"""An active-set method for the graphical lasso."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Run
from mklopt.solvers.covariance.primal import Model, ModelMethod

ROUNDS = 25  # the most subspace steps on one quadratic model


@dataclass(frozen=True)
class CovarianceActiveSet(ModelMethod):
    """Guess the signs of Θ, solve the smooth problem that they leave, and correct the guess (Oztoprak et al., 2012).

    With the signs Z fixed, the objective is tr((S + Λ∘Z)Θ) - log det Θ on the entries where Z ≠ 0. An entry leaves
    that set when a step brings it to zero. A zero entry has the multiplier W_ij - S_ij, and enters with the
    multiplier's sign when that exceeds Λ_ij.

    Args:
        direct_limit: Up to this many entries, subspace steps use a Cholesky factor, and above it conjugate gradients.
    """

    direct_limit: int = 1000

    name = "active-set"
    title = "sign-fixed subspace Newton"
    matrices = 18

    def minimise(self, model: Model, run: Run) -> Generator[None, None, Array]:
        signs = np.sign(np.where(model.x != 0, model.x, -model.gradient))
        direct = len(signs) <= self.direct_limit
        return model.minimise_on_face(model.x, signs, ROUNDS, direct, run)

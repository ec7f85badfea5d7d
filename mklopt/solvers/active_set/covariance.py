"""An active-set method for the graphical lasso."""

from dataclasses import dataclass

import numpy as np

from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.coordinate.covariance_start import feasible_start
from mklopt.solvers.log_det import CovarianceMethod, Gauge
from mklopt.solvers.log_det_primal import Iterate, Model


@dataclass(frozen=True)
class CovarianceActiveSet(CovarianceMethod):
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

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        if (yield from feasible_start(problem.box, run)) is None:
            return
        at: Iterate | None = Iterate.from_start(problem.box, start)
        gauge = Gauge(run, factor=0.5)
        while at is not None:
            yield at.candidate(gauge)
            model = Model.around(at, at.support_and_violators())
            signs = np.sign(np.where(model.x != 0, model.x, -model.gradient))
            at = model.line_search((yield from model.minimise_on_face(model.x, signs, self.direct_limit, run)))

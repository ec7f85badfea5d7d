"""Block-coordinate ascent on the dual of the graphical lasso."""

from dataclasses import dataclass
from math import inf, sqrt

from mklopt.formulations.covariance import CovariancePoint
from mklopt.formulations.covariance.matrices import log_det
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.covariance.method import CovarianceMethod, GapEstimator, LogDetInBox
from mklopt.solvers.covariance.start import feasible_start
from mklopt.solvers.covariance.sweeps import LEAST_INNER_TOL, Sweeps

STILL = 1e-28  # a squared move that is only rounding
CHECK_EVERY = 24  # sweeps, after which a Cholesky factor confirms that W is still definite
MOST_RELAXATION = 1.85


@dataclass(frozen=True)
class CovarianceBlockCoordinate(CovarianceMethod):
    """Maximise log det W over one row and column at a time (Banerjee et al., 2008; Friedman et al., 2008).

    With V the rest of W, column j's best value is w = Vβ, where β solves the Lasso

        min ½ β'Vβ - S_j'β + Σ_i Λ_ij |β_i|,

    and then Θ_jj = 1 / (W_jj - w'β) and Θ_ij = -β_i Θ_jj. A sweep costs about p flops for each non-zero of Θ.

    Args:
        relaxed: Whether to step past each maximum, by Young's rule for successive over-relaxation.
    """

    relaxed: bool = True

    name = "block-coordinate"
    title = "block-coordinate Lasso"
    matrices = 5

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        yield from self.ascend(Sweeps.from_start(problem.box, start), run)

    def ascend(self, sweeps: Sweeps, run: Run) -> Work[bool]:
        """Sweep; whenever W is not definite, start again with closer Lassos. Returns False if no W is feasible."""
        while (yield from self._sweep(sweeps, run)) and sweeps.inner_tol > LEAST_INNER_TOL:
            if (W := (yield from feasible_start(sweeps.box, run))) is None:
                return False
            sweeps.restart(W)
        return True

    def _sweep(self, sweeps: Sweeps, run: Run) -> Work[bool]:
        """Returns True if W is, or becomes, indefinite."""
        estimator, relaxation, p = GapEstimator(run, factor=0.04), 1.0, len(sweeps.W)
        while (yield from sweeps.sweep(relaxation)):
            run.count("sweeps")
            W = sweeps.W.copy() if run.watched else sweeps.W
            yield Candidate(precision=sweeps.precision, covariance=W, estimate=estimator.estimate(sweeps.moved))
            still = max(sweeps.moves[-2:]) < STILL
            in_doubt = still or len(sweeps.moves) % CHECK_EVERY == 0 or (estimator.refuted and run.gap > 100 * run.tol)
            if in_doubt and log_det(sweeps.W) == -inf:
                break
            if still:
                return False
            if self.relaxed and sweeps.inner_tol > 1e-2:  # not after W has twice left the cone
                rate, degree = sweeps.moved / sweeps.moves[-2], sweeps.rows[0][-1] / p - 1
                # Until there is a rate to go by: the denser the graph, the slower plain sweeps are.
                relaxation = _relaxation(relaxation, rate) if rate > 0 else 1 + min(degree / 50, 0.4)
        return True


def _relaxation(current: float, rate: float) -> float:
    """Young's best factor, from the rate at which squared moves shrank under the `current` one."""
    contraction = sqrt(rate)
    if contraction >= 1:
        return (1 + current) / 2
    if contraction <= current - 1:
        return current
    jacobi = (contraction + current - 1) ** 2 / (contraction * current**2)  # the squared spectral radius
    return min(2 / (1 + sqrt(max(1 - jacobi, 0.0))), MOST_RELAXATION)

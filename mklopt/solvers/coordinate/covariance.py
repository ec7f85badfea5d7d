"""Block-coordinate ascent on the dual of the graphical lasso."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from math import inf, sqrt

from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.formulations.covariance.certificate import diagonal_precision
from mklopt.formulations.covariance.matrices import log_det
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.coordinate.covariance_start import feasible_start
from mklopt.solvers.coordinate.covariance_sweeps import Sweeps
from mklopt.solvers.log_det import CovarianceMethod, Gauge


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

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        yield from self.ascend(problem, start, run, lambda sweeps: False)

    def ascend(
        self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run, give_up: Callable[[Sweeps], bool]
    ) -> Generator[Candidate | None, None, bool]:
        """The iteration, until it stalls or `give_up` says so. Returns False if it found no feasible W."""
        box = problem.box
        # The start is taken on trust, since checking it would cost as much as solving an easy problem.
        sweeps = Sweeps(box, start.covariance.copy() if run.warm else box.shrunk(), start.sparse_precision)
        for care in (1e-1, 1e-4, 1e-8, None):
            broke_down = yield from self._sweep(sweeps, run, give_up, relaxed=self.relaxed and sweeps.care > 1e-2)
            if not broke_down or care is None:
                break
            if (W := (yield from feasible_start(box, run))) is None:
                return False
            sweeps = Sweeps(box, W, diagonal_precision(box), care)
        return True

    def _sweep(
        self, sweeps: Sweeps, run: Run, give_up: Callable[[Sweeps], bool], relaxed: bool
    ) -> Generator[Candidate | None, None, bool]:
        """Returns True if W is, or becomes, indefinite."""
        gauge, relaxation, count = Gauge(run, factor=0.07), 1.0, 0
        while (yield from sweeps.sweep(relaxation)):
            run.count("sweeps")
            W = sweeps.W.copy() if run.watched else sweeps.W
            yield Candidate(precision=sweeps.precision, covariance=W, estimate=gauge.estimate(sweeps.moved))
            count += 1
            in_doubt = count % 16 == 0 or (gauge.refuted and run.gap > 100 * run.tol)
            if in_doubt and log_det(sweeps.W) == -inf:
                break
            if sweeps.moved < 1e-28 or give_up(sweeps):
                return False
            if relaxed and count > 1:
                relaxation = _relaxation(relaxation, sweeps.rate)
        return True


def _relaxation(current: float, rate: float) -> float:
    """Young's best factor, from the rate at which squared moves shrank under the `current` one."""
    contraction = sqrt(rate)
    if contraction >= 1:
        return (1 + current) / 2
    if contraction <= current - 1:
        return current
    jacobi = (contraction + current - 1) ** 2 / (contraction * current**2)  # the squared spectral radius
    return min(2 / (1 + sqrt(max(1 - jacobi, 0.0))), 1.85)

"""Interleaved SMO for ℓp-norm MKL."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.kernel.wrapper import Alternating
from mklopt.solvers.svm import WeightedKernels
from mklopt.solvers.svm.blocks import Decomposition, violators
from mklopt.solvers.svm.estimate import estimate_gap

BLOCK_TOL = 0.05  # a block is solved to this share of the worst violation
REPORT = 256  # with smaller blocks, steps are reported this many rows at a time


@dataclass(frozen=True)
class InterleavedSMO(Alternating):
    """Solve for a few α_i, take the closed-form weight step, and repeat (Yan, 2011). No SVM is ever solved in full.

    It keeps G_m = K_m a for every kernel, which gives both f = Σ η_m G_m and q_m = a'G_m. A step computes only the kernel
    columns of the α_i that changed. The arguments not listed here are those of `KernelMethod`.

    Args:
        rows: How many α_i a step solves for; 2 is Yan's choice. By default 504, growing if progress is slow.
    """

    rows: int | None = None

    name = "smo"
    title = "interleaved SMO"

    def __post_init__(self) -> None:
        if self.rows is not None and not (isinstance(self.rows, int) and self.rows >= 2):
            raise ValueError(f"rows must be a whole number of at least 2, not {self.rows!r}")

    def refusal(self, problem: WeightedKernels) -> str | None:
        return None if self.uses_working_set(problem) else too_large(24 * len(problem.kernels) * problem.loss.b.size)

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        kernels, loss = problem.kernels, problem.loss
        blocks = Decomposition(kernels, loss, run, self.rows)
        weights, a = self.first_weights(problem, start), loss.signed(start.alpha)
        G = kernels.products(a)  # (m, n, outputs)
        f, unreported = np.tensordot(weights, G, 1), 0
        while True:
            rows, violation = violators(loss, a, f, blocks.size)
            change = blocks.step(weights, a, f, rows, BLOCK_TOL * violation)
            G += kernels.products(change)
            run.count("kernel_passes", np.count_nonzero(change.any(axis=1)) / len(a))
            q, unreported = np.maximum(np.tensordot(G, a), 0.0), unreported + blocks.size
            if unreported < min(REPORT, len(a)):
                yield None
            else:
                gap, unreported = estimate_gap(problem, weights, a, np.tensordot(weights, G, 1), q), 0
                yield Candidate(weights=weights, alpha=loss.alpha(a), estimate=gap.total)
            weights = self.weight_step(problem, weights, q)
            f = np.tensordot(weights, G, 1)

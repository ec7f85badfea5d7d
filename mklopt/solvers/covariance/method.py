"""The base class of the graphical lasso's solvers, and their estimate of the gap."""

from typing import ClassVar

from typing_extensions import Protocol, runtime_checkable

from mklopt.base.memory import too_large
from mklopt.formulations.covariance.box import Box
from mklopt.solvers.contract import Method, Run

MOST_CORRECTION = 100.0  # the largest factor by which one mistake changes an estimate


@runtime_checkable
class LogDetInBox(Protocol):
    """max log det W over a box, which is the dual of the graphical lasso. Its `certify` takes `precision` and `covariance`."""

    box: Box


class CovarianceMethod(Method):
    requires = LogDetInBox
    needs = "a log-determinant problem, such as SparseInverseCovariance"
    matrices: ClassVar[int]  # how many p × p arrays it holds at once, those of the certificate included

    def refusal(self, problem: LogDetInBox) -> str | None:
        return too_large(8.0 * self.matrices * problem.box.S.size)


class GapEstimator:
    """Turns a measure that is about proportional to the gap into an estimate of it, and learns from its mistakes."""

    def __init__(self, run: Run, factor: float) -> None:
        self.run, self.factor, self.last = run, factor, float("inf")

    @property
    def refuted(self) -> bool:
        """Whether the last estimate met the tolerance: a solver that is resumed after that was too hopeful."""
        return self.last <= self.run.tol

    def estimate(self, measure: float) -> float:
        if self.refuted and self.last > 0:
            self.factor *= min(max(self.run.gap / self.last, 1.0), MOST_CORRECTION)
        self.last = self.factor * measure
        return self.last

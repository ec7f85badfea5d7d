"""The base class of the graphical lasso's solvers, and their estimate of the gap."""

from typing import Any, ClassVar

from mklopt.base.memory import too_large
from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.solvers.contract import Method, Run


class CovarianceMethod(Method):
    requires = SparseInverseCovariance
    needs = "a log-determinant problem, such as SparseInverseCovariance"
    matrices: ClassVar[int]  # how many p × p arrays it holds at once, those of the certificate included

    def refusal(self, problem: Any) -> str | None:
        return too_large(8.0 * self.matrices * len(problem) ** 2)


class Gauge:
    """Turns a measure that is about proportional to the gap into an estimate of it, and learns from its mistakes."""

    def __init__(self, run: Run, factor: float) -> None:
        self.run, self.factor, self.last = run, factor, float("inf")

    @property
    def refuted(self) -> bool:
        """Whether the last estimate met the tolerance: a solver that is resumed after that was too hopeful."""
        return self.last <= self.run.tol

    def estimate(self, measure: float) -> float:
        if self.refuted and self.last > 0:
            self.factor *= min(max(self.run.gap / self.last, 1.0), 100.0)
        self.last = self.factor * measure
        return self.last

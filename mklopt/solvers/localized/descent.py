"""Localized MKL by descent on the gate, with an SVM solved at each point (Gönen and Alpaydın, 2008).

The measure of stationarity is the larger of ‖∇J‖ and the inner SVM's gap, relative to J.
"""

from dataclasses import KW_ONLY, dataclass

from mklopt.formulations.localized import LocalizedPoint
from mklopt.solvers.contract import Method, Run, Steps
from mklopt.solvers.localized.objective import LONGEST_STEP, GatedKernels, GateObjective
from mklopt.solvers.methods import LBFGS, SpectralGradient


@dataclass(frozen=True, kw_only=True)
class GateMethod(Method):
    """A method for the gate of localized MKL.

    Args:
        smoothing: The largest size of the proximal term on α, which removes the kinks of J.
    """

    smoothing: float = 0.02

    requires = GatedKernels
    needs = "kernels under a gate, as in LocalizedMKL"


@dataclass(frozen=True)
class GateDescent(GateMethod, LBFGS):
    """L-BFGS steps on the gate. The arguments not listed here are those of `GateMethod` and `LBFGS`.

    Args:
        memory: How many past steps shape the direction. With 0 it is the paper's steepest descent, a first-order method.
    """

    memory: int = 20
    _: KW_ONLY
    longest_step: float = LONGEST_STEP

    @property
    def name(self) -> str:  # type: ignore[override]
        return "quasi-newton" if self.memory else "first-order"

    @property
    def title(self) -> str:  # type: ignore[override]
        return "L-BFGS on the gate" if self.memory else "steepest descent on the gate"

    def iterate(self, problem: GatedKernels, start: LocalizedPoint, run: Run) -> Steps:
        objective = GateObjective(problem, self.smoothing, run)
        here = yield from objective.first_point(start)
        yield from self.descend(objective, here, run)


@dataclass(frozen=True)
class GateSpectralGradient(GateMethod, SpectralGradient):
    """Gradient steps of spectral length on the gate. Its arguments are those of `GateMethod` and `SpectralGradient`."""

    _: KW_ONLY
    short_below: float = 0.7
    patience: int = 4

    name = "first-order"
    title = "spectral gradient on the gate"

    def iterate(self, problem: GatedKernels, start: LocalizedPoint, run: Run) -> Steps:
        objective = GateObjective(problem, self.smoothing, run)
        here = yield from objective.first_point(start)
        yield from self.descend(objective, here, run)

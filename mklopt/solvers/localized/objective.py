"""J(V), the value of the SVM under the gate V with the gate's penalty, as an objective for methods that search."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from typing_extensions import Protocol, runtime_checkable

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import Loss
from mklopt.formulations.localized import LocalizedPoint
from mklopt.kernels.stack import KernelStack
from mklopt.solvers.contract import Candidate, Run, Work
from mklopt.solvers.methods.line_search import Line
from mklopt.solvers.methods.quasi_newton import Differentiable
from mklopt.solvers.methods.spectral_gradient import Projected, Secant
from mklopt.solvers.svm import Evaluation, ValueFunction, WeightedKernels
from mklopt.solvers.svm.estimate import sample_gap

LONGEST_STEP = 4.0  # in ‖V‖; a longer one can saturate the softmax, where J is flat
FIRST_TOL = 1e-3  # of the SVM's margins
ACCURACY = 0.01  # later ones, as a share of the gradient; and the factor on them after a failed search
LAGGING = 1 / 3  # the proximal term's centre moves once the SVM's gap is above this share of the gradient
FADE_FROM, LEAST_SHARE = 1 / 30, 0.05  # below this gap the term fades with it, down to that share of its size
RESOLUTION = 1e-11  # of J
ONE = np.ones(1)  # the weight of the inner problem's only kernel


@runtime_checkable
class GatedKernels(Protocol):
    """min over V of an SVM on gated kernels, plus ½ penalty ‖V‖². Its `certify` takes `gate` and `alpha`."""

    bank: Any
    loss: Loss
    penalty: float

    def inner(self, V: Array, kernels: KernelStack | None = None) -> WeightedKernels:
        """The SVM under a gate."""

    def gradient(self, V: Array, a: Array, kernels: KernelStack | None = None) -> Array:
        """∇J, for the a that solves that SVM."""

    def gap_unit(self, primal: float) -> float: ...


@dataclass(frozen=True, eq=False)
class GatePoint:
    """A gate, and the SVM on its kernel."""

    objective: "GateObjective"
    V: Array  # (features + 1, m)
    svm: Evaluation

    @cached_property
    def value(self) -> float:
        """J(V), up to a constant if the SVM is smoothed."""
        return self.svm.value + self.objective.problem.penalty * float(np.vdot(self.V, self.V)) / 2

    @cached_property
    def gradient(self) -> Array:
        self.objective.run.count("kernel_passes")
        return self.objective.problem.gradient(self.V, self.svm.a, self.objective.kernels)

    @cached_property
    def unit(self) -> float:
        """The size of J without the smoothing, which the measures of stationarity are relative to."""
        problem, a = self.objective.problem, self.svm.a
        value = problem.loss.gains(a).sum() - (np.vdot(a, self.svm.f) - problem.penalty * np.vdot(self.V, self.V)) / 2
        return problem.gap_unit(float(value)) or 1e-300

    @cached_property
    def slope(self) -> float:
        """‖∇J‖, relative to J."""
        return float(np.linalg.norm(self.gradient)) / self.unit

    @cached_property
    def svm_gap(self) -> float:
        return sample_gap(self.objective.problem.loss, self.svm.a, self.svm.f) / self.unit


class GateObjective(Differentiable[GatePoint], Projected[GatePoint]):
    """With kernels of low rank J has kinks, where no one gradient is small. So α gets a proximal term of size `smoothing`."""

    def __init__(self, problem: GatedKernels, smoothing: float, run: Run) -> None:
        self.problem, self.smoothing, self.run = problem, smoothing, run
        self.kernels: KernelStack = problem.bank.stored()
        self.tol = FIRST_TOL
        self.metric = 1.0  # in which the first gradient has the length 1

    def first_point(self, start: LocalizedPoint) -> Work[GatePoint]:
        here = self._at(start.gate, self.problem.loss.signed(start.alpha), None)
        yield self.candidate(here)
        here = self.adapt(here, 1.0)
        self.metric = float(np.linalg.norm(here.gradient)) or 1.0
        return here

    def gradient(self, here: GatePoint) -> Array:
        return here.gradient

    def projected_step(self, here: GatePoint, spectral: float) -> Work[Array]:
        """V is free, so there is nothing to project on."""
        yield from ()  # It is quick, and needs no heartbeat.
        step = -spectral * here.gradient / self.metric
        return step / max(1.0, float(np.linalg.norm(step)) / LONGEST_STEP)

    def secant(self, here: GatePoint, there: GatePoint) -> Secant:
        return Secant(there.V - here.V, there.gradient - here.gradient, self.metric)

    def line(self, here: GatePoint, step: Array) -> Line[GatePoint]:
        if here.slope < ACCURACY * here.svm_gap:  # The gate is done, and only the SVM is left.
            return Line.nowhere(here)

        def at(length: float) -> GatePoint | None:
            trial = self._moved(here, here.V + length * step)
            return trial if self.run.time_left > 0 else None  # An unfinished SVM understates J.

        slope = float(np.vdot(here.gradient, step))
        return Line(here, at, slope, resolution=RESOLUTION * here.unit, residual=lambda point: point.slope)

    def adapt(self, here: GatePoint, length: float) -> GatePoint:
        if length == 0:  # The gradient may be too rough.
            self.tol *= ACCURACY
            here = self._moved(here, here.V)
        self.tol = min(self.tol, ACCURACY * max(here.slope, self.run.tol))
        if here.svm.function.smoothed is None or here.svm_gap > LAGGING * here.slope:
            size = self.smoothing * min(1.0, here.svm_gap / FADE_FROM + LEAST_SHARE)
            return replace(here, svm=here.svm.recentred(size, self.tol))
        return here

    def candidate(self, here: GatePoint) -> Candidate:
        alpha = self.problem.loss.alpha(here.svm.a)
        return Candidate(gate=here.V, alpha=alpha, estimate=max(here.slope, here.svm_gap))

    def _moved(self, here: GatePoint, V: Array) -> GatePoint:
        return self._at(V, here.svm.a, here.svm.function.smoothed)

    def _at(self, V: Array, start: Array, smoothed: Loss | None) -> GatePoint:
        function = ValueFunction(self.problem.inner(V, self.kernels), self.run, smoothed)
        return GatePoint(self, V, function.at(ONE, start, self.tol))

"""The wrapper method of ℓp-norm MKL."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint, KernelProblem
from mklopt.formulations.kernel.weight_sets import StepsInClosedForm
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.svm import ValueFunction


@dataclass(frozen=True)
class Alternating(KernelMethod):
    """A method that alternates between α and the closed-form step in η."""

    weight_set = StepsInClosedForm
    weight_set_needs = "a weight set with the method best_for"

    @staticmethod
    def first_weights(problem: KernelProblem, start: KernelPoint) -> Array:
        """The step multiplies each weight, so none may start at 0."""
        return problem.weight_set.repair(np.maximum(start.weights, 1e-3 * start.weights.mean()))

    @staticmethod
    def weight_step(problem: KernelProblem, weights: Array, q: Array) -> Array:
        """The best η for the current model, whose block m has the squared norm η_m² q_m."""
        assert isinstance(problem.weight_set, StepsInClosedForm)
        norms = weights**2 * q
        if not norms.any():
            return weights
        return problem.weight_set.best_for(np.maximum(norms, 1e-40 * norms.max()))  # so that no weight reaches 0


@dataclass(frozen=True)
class Wrapper(Alternating):
    """Alternate a full SVM solve with the closed-form weight step (Kloft et al., 2011)."""

    name = "wrapper"
    title = "SVM solves and closed-form weights"

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        svm = ValueFunction(problem, run).at(
            self.first_weights(problem, start), problem.loss.signed(start.alpha), run.gap / 10
        )
        while True:
            yield svm.candidate()
            svm = svm.moved_to(self.weight_step(problem, svm.weights, svm.q), min(run.gap, svm.gap.total) / 10)

"""The wrapper method of ℓp-norm MKL."""

from dataclasses import KW_ONLY, dataclass
from typing import cast

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint
from mklopt.formulations.kernel.weight_sets import StepsInClosedForm
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.svm import ValueFunction, WeightedKernels

LEAST_START = 1e-3  # a weight starts with at least this share of the mean
LEAST_NORM = 1e-40  # as a share of the largest, so that no weight reaches 0


@dataclass(frozen=True)
class Alternating(KernelMethod):
    """A method that alternates between α and the closed-form step in η."""

    weight_set = StepsInClosedForm
    weight_set_needs = "a weight set with the method best_for"

    @staticmethod
    def first_weights(problem: WeightedKernels, start: KernelPoint) -> Array:
        """The step multiplies each weight, so none may start at 0."""
        return problem.weight_set.repair(np.maximum(start.weights, LEAST_START * start.weights.mean()))

    @staticmethod
    def weight_step(problem: WeightedKernels, weights: Array, q: Array) -> Array:
        """The best η for the current model, whose block m has the squared norm η_m² q_m."""
        norms = weights**2 * q
        if not norms.any():
            return weights
        return cast(StepsInClosedForm, problem.weight_set).best_for(np.maximum(norms, LEAST_NORM * norms.max()))


@dataclass(frozen=True)
class Wrapper(Alternating):
    """Alternate a full SVM solve with the closed-form weight step (Kloft et al., 2011).

    The arguments not listed here are those of `KernelMethod`.

    Args:
        svm_accuracy: The tolerance of the SVMs' margins, as a share of the gap.
    """

    _: KW_ONLY
    svm_accuracy: float = 0.1

    name = "wrapper"
    title = "SVM solves and closed-form weights"

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        weights, a = self.first_weights(problem, start), problem.loss.signed(start.alpha)
        svm = ValueFunction(problem, run).at(weights, a, self.svm_accuracy * run.gap)
        while True:
            yield svm.candidate()
            weights = self.weight_step(problem, svm.weights, svm.q)
            svm = svm.moved_to(weights, self.svm_accuracy * min(run.gap, svm.gap.total))

"""The first step and the line search of methods that minimise M(η), the value of the SVM on K_η."""

from collections.abc import Generator

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint, KernelProblem
from mklopt.solvers.contract import Candidate, Run
from mklopt.solvers.methods.line_search import shortened
from mklopt.solvers.svm import Evaluation, ValueFunction


def first_svm(
    problem: KernelProblem, start: KernelPoint, run: Run, tol: float
) -> Generator[Candidate, None, Evaluation]:
    """Yield and return the SVM at the start.

    If it runs off along a ray, that ray may hold for the largest kernels only. Kernels of equal trace settle the matter.
    """
    function, a = ValueFunction(problem, run), problem.loss.signed(start.alpha)
    here = function.at(start.weights, a, tol)
    yield here.candidate()
    if np.isnan(here.gap.total):
        traces = problem.kernels.traces
        here = function.at(problem.weight_set.repair(1 / np.where(traces > 0, traces, np.inf)), a, tol)
        yield here.candidate()
    return here


def line_search(here: Evaluation, step: Array, tol: float, allowance: float = 0.0) -> tuple[Evaluation, float]:
    """Armijo's rule with quadratic interpolation. Once M can't resolve the gain, a smaller gap will do.

    Returns the SVM at the new η, solved to `tol`, and the length of the step, which is 0 if none would do.
    A non-monotone search lets M rise by `allowance`.
    """
    slope, length = float(here.gradient @ step), 1.0
    blur = 1e-13 * np.vdot(np.abs(here.a), np.abs(here.function.loss.b) + np.abs(here.f))
    for _ in range(12):
        trial = here.moved_to(here.function.problem.weight_set.repair(here.weights + length * step), tol)
        rise = trial.value - here.value
        sufficient = rise <= allowance + 1e-2 * length * slope - blur
        if sufficient or (rise < 1e4 * blur and trial.gap.kernels < here.gap.kernels):
            return trial, length
        if here.function.run and here.function.run.time_left <= 0:
            break
        length = shortened(length, slope, rise)
    return here, 0.0

"""The presolve of kernel problems: solvers see the unit ball, kernels and targets of size about 1, and nothing idle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.weight_sets import NormBall, WeightSet
from mklopt.formulations.problem import Parts, Reduction

if TYPE_CHECKING:
    from mklopt.formulations.kernel.problem import KernelProblem


def reduce(problem: KernelProblem, build: type[KernelProblem]) -> Reduction:
    """Drop null kernels and weightless samples, and substitute η = reach ∘ η', K = size · K' and b = centre + unit · b'."""
    loss, m = problem.loss, len(problem.kernels)
    weight_set: WeightSet = problem.weight_set
    kernels, reach = np.arange(m), np.ones(m)
    if isinstance(weight_set, NormBall):
        kernels = np.flatnonzero(weight_set.reach)
        weight_set, reach = NormBall(weight_set.p, np.ones(len(kernels))), weight_set.reach[kernels]
    rows = np.flatnonzero((loss.upper > loss.lower).any(axis=1))
    loss = loss.take(rows)
    size = _power_of_two(problem.weight_set.support(problem.kernels.traces / problem.kernels.n))
    centre = (loss.b.max() + loss.b.min()) / 2
    unit = _power_of_two(loss.total * size or np.ptp(loss.b) / 2)
    factor = unit / size  # a = factor · a'
    scaled = replace(
        loss,
        b=(loss.b - centre) / unit,
        lower=loss.lower / factor,
        upper=loss.upper / factor,
        ridge=loss.ridge / size,
        epsilon=loss.epsilon / unit,
        total=loss.total / factor,
    )
    reduced = build(problem.kernels.take(kernels, rows, reach / size), scaled, weight_set)
    reduced.conic_forms = problem.conic_forms

    def restrict(point: KernelPoint) -> Sequence[KernelPoint]:
        coef, alpha = point.coef[rows] / factor, point.alpha[rows] / factor
        return [KernelPoint(point.weights[kernels] / reach, coef, (point.bias - centre) / unit, alpha)]

    def lift(answers: Sequence[Parts]) -> Parts:
        answer, lifted = answers[0], {}
        if answer.get("weights") is not None:
            lifted["weights"] = np.zeros(m)
            lifted["weights"][kernels] = reach * answer["weights"]
        for name in ("alpha", "coef"):
            if answer.get(name) is not None:
                lifted[name] = np.zeros(problem.loss.shape)
                lifted[name][rows] = factor * np.reshape(answer[name], loss.shape)
        return {**answer, **lifted}

    return Reduction([reduced], restrict, lift, lambda value: value * unit * factor)


def _power_of_two(value: float) -> float:
    """The nearest one, so that scaling rounds nothing and a variable at its bound stays there."""
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0

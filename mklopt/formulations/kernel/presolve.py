"""The presolve of kernel problems: solvers see the unit ball, kernels and targets of size about 1, and nothing idle."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.weight_sets import NormBall, WeightSet
from mklopt.formulations.problem import Parts, Problem, Reduction
from mklopt.kernels.stack import KernelStack


def reduce(
    kernels: KernelStack, loss: Loss, weight_set: WeightSet, build: Callable[[KernelStack, Loss, WeightSet], Problem]
) -> Reduction:
    """Drop null kernels and weightless samples, and substitute η = reach ∘ η', K = size · K' and b = centre + unit · b'.

    `build` makes the reduced problem from its kernels, its loss and its weight set.
    """
    m, full_shape = len(kernels), loss.shape
    size = _power_of_two(weight_set.support(kernels.traces / kernels.n))

    live, reach = np.arange(m), np.ones(m)
    if isinstance(weight_set, NormBall):
        live = np.flatnonzero(weight_set.reach)
        reach = weight_set.reach[live]
        weight_set = NormBall(weight_set.p, np.ones(len(live)))

    rows = np.flatnonzero((loss.upper > loss.lower).any(axis=1))
    loss = loss.take(rows)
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
    reduced = build(kernels.take(live, rows, reach / size), scaled, weight_set)

    def restrict(point: KernelPoint) -> Sequence[KernelPoint]:
        coef, alpha = point.coef[rows] / factor, point.alpha[rows] / factor
        return [KernelPoint(point.weights[live] / reach, coef, (point.bias - centre) / unit, alpha)]

    def lift(answers: Sequence[Parts]) -> Parts:
        answer, lifted = answers[0], {}
        if answer.get("weights") is not None:
            lifted["weights"] = np.zeros(m)
            lifted["weights"][live] = reach * answer["weights"]
        for name in ("alpha", "coef"):
            if answer.get(name) is not None:
                lifted[name] = np.zeros(full_shape)
                lifted[name][rows] = factor * np.reshape(answer[name], loss.shape)
        return {**answer, **lifted}

    return Reduction([reduced], restrict, lift, lambda value: value * unit * factor)


def _power_of_two(value: float) -> float:
    """The nearest one, so that scaling rounds nothing and a variable at its bound stays there."""
    return float(2.0 ** np.round(np.log2(value))) if value > 0 else 1.0

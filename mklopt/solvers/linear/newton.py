"""Chapelle's primal Newton method for one linear kernel per feature."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array, is_sparse
from mklopt.solvers.linear import Fit, LinearMethod, Progress, row_norms
from mklopt.solvers.linear.newton_model import NewtonModel

FORCING = 0.2  # the factor by which conjugate gradients must reduce the residual
MOST_PRODUCTS = 500  # with the Hessian, in one step
MOST_STORED = 3e8  # bytes, for elimination
MOST_TRIALS = 30  # lengths in one search


@dataclass(frozen=True)
class LinearNewton(LinearMethod):
    """Newton steps on the primal, jointly in W and the scaling factors η (Chapelle, 2008).

    The quadratic model is minimised by conjugate gradients, which need only products with X. If they take longer than it
    would take to factorise the Hessian, as on small or ill-conditioned problems, the later steps do that.
    """

    name = "newton"
    title = "Chapelle's primal Newton method"

    def improve(self, fit: Fit, goal: float, memory: dict[str, float]) -> Progress:
        damping, price = memory.get("damping", 0.01), _price_of_elimination(fit)
        model = NewtonModel(fit, damping)
        if price <= memory.get("affordable", 10):
            step = yield from model.by_elimination(fit.pulls.max() * min(fit.gap, 0.1) / 1000)
        else:
            step, accurate = yield from model.by_conjugate_gradients(FORCING, int(min(price, MOST_PRODUCTS)))
            if not accurate and price < np.inf:
                memory["affordable"] = 4 * price
        better, length = _line_search(fit, step)
        if length > 0.5:
            memory["damping"] = damping / 5
        elif length < 0.1:
            memory["damping"] = 4 * damping if length else max(10 * damping, 1e-4)
        return better


def _price_of_elimination(fit: Fit) -> float:
    """In products with the Hessian, by rough counts of the time each part takes; infinite if it needs much memory."""
    X, (s, classes) = fit.design.X, fit.W.shape
    if 8 * s * s * (4 * classes + 6) > MOST_STORED:
        return np.inf
    factorising = np.count_nonzero(fit.a) * s * (s + 100) + (classes > 1) * classes * (16 * s**3 + 3e6) + 5 * s**3
    product = X.size * (classes + 3) * (40 if is_sparse(X) else 5) + 100 * fit.a.size + 2e6
    return factorising / product


def _line_search(fit: Fit, step: Array) -> tuple[Fit, float]:
    """The full step if it gains; else about the best length, found from slopes, which rounding blurs less than values."""
    change = fit.design.times(step)

    def slope(at: Fit, side: float) -> float:
        """From the right for the side 1, from the left for -1: a row at 0 is a kink."""
        growth = np.where(at.sizes > 0, np.einsum("jk,jk->j", at.W, step) / at.sizes, side * row_norms(step))
        return at.sizes.sum() * growth.sum() - np.vdot(at.a, change)

    first, best = slope(fit, 1), (fit, 0.0)
    low, high, low_slope, high_slope, length = 0.0, 1.0, first, np.inf, 1.0
    if not first < 0:
        return best
    for _ in range(MOST_TRIALS):
        trial = fit.moved(length * step, length * change)
        own = slope(trial, -1)
        gains, is_level = own <= 0 or trial.value < fit.value + first / 10, abs(own) <= -first / 10
        if is_level or (length == 1 and gains):
            return trial, length
        if own < 0:
            low, low_slope, best = length, own, (trial, length)
        else:
            high, high_slope = length, own
        length = low + (high - low) * np.clip(low_slope / (low_slope - high_slope), 0.2, 0.8)
    return best

"""Accelerated proximal gradient for `LinearMKL`."""

from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.solvers.linear import Fit, LinearMethod, Progress, row_norms

MOST_STEPS = 2000  # between two looks at all features
CHECK_EVERY = 5  # steps, since the gap takes a product


@dataclass(frozen=True)
class LinearProximalGradient(LinearMethod):
    """FISTA (Beck and Teboulle, 2009) with restarts, in the metric of the features' lengths.

    The bias is at its best throughout. The estimate L of the loss's curvature shrinks at every step and grows when a step
    shows it to be too small, since only the support vectors have any curvature.
    """

    name = "first-order"
    title = "accelerated proximal gradient"

    def improve(self, fit: Fit, goal: float, memory: dict[str, float]) -> Progress:
        lengths, L = fit.design.curvatures(), memory.get("curvature", 1.0)
        ahead, age = fit, 0
        for step in range(1, MOST_STEPS):
            new, L = _proximal_step(ahead, lengths, 0.9 * L)
            overshot = np.vdot(lengths[:, None] * (ahead.W - new.W), new.W - fit.W) > 0
            age = 0 if overshot else age + 1
            momentum, last, fit = age / (age + 3), fit, new
            if step % CHECK_EVERY == 0 and fit.gap <= goal:
                break
            ahead = fit.moved(momentum * (fit.W - last.W), momentum * (fit.g - last.g))
            yield None
        memory["curvature"] = L
        return fit


def _proximal_step(fit: Fit, lengths: Array, L: float) -> tuple[Fit, float]:
    """The step, and the L that it took. The loss's curvature is measured by its gradients, which rounding blurs less."""
    while True:
        metric = L * lengths
        new = fit.design.fit(_shrunk(fit.W + fit.V / metric[:, None], metric), fit.bias)
        too_curved = np.vdot(fit.a - new.a, new.g - fit.g) > metric @ row_norms(new.W - fit.W) ** 2
        if not too_curved or len(lengths) <= L:  # no curvature exceeds the number of features
            return new, max(L, 1e-12)
        L *= 2


def _shrunk(target: Array, metric: Array) -> Array:
    """The W that minimises ½ (Σ ‖W_j‖)² + ½ Σ metric_j ‖W_j - target_j‖². Each row shrinks by λ / metric_j, λ = Σ ‖W_j‖."""
    sizes = row_norms(target)
    order = np.argsort(-sizes * metric)
    total = (np.cumsum(sizes[order]) / (1 + np.cumsum(1 / metric[order]))).max()
    return target * (np.maximum(sizes - total / metric, 0.0) / np.where(sizes > 0, sizes, 1.0))[:, None]

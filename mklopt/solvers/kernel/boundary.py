"""The boundary of the weight set near η, to second order, for methods that step along it."""

from typing import NamedTuple, cast

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.kernel.weight_sets import RIGID, HasNormal, WeightSet, is_simplex

APART = 1e-6  # two weights that differ by a smaller share give no secant
LARGEST_FALL = 10  # on a curved boundary, the factor by which one step may take a weight below its best value


class Boundary(NamedTuple):
    """A step s in the plane normal's = 0 leaves the set, and coming back costs ½ Σ curvature_m s_m² of ½ η'q."""

    normal: Array
    curvature: Array
    best: Array  # the weights that are best for q
    floor: Array  # the model holds only above these weights

    def take(self, kernels: Indices) -> "Boundary":
        return Boundary(*(part[kernels] for part in self))


def boundary_at(weight_set: WeightSet, weights: Array, q: Array) -> Boundary:
    """The curvature is the secant to the best weights for q. That is exact if q stays as it is, and in the limit."""
    smooth_set = cast(HasNormal, weight_set)  # which the solver has asked for
    best, zeros = smooth_set.maximiser(q), np.zeros(len(q))
    if is_simplex(weight_set):
        return Boundary(np.ones(len(q)), zeros, best, zeros)
    level = weight_set.support(q) or 1.0
    weights = np.maximum(weights, 1 / RIGID)  # Near p = 1 the normal drops from about 1 to 0 only at 0 itself.
    normal, elasticity = smooth_set.normal(weights)
    secant = (q / level - normal) / (best - weights)  # At the best weights the normal is q / level.
    tangent = elasticity * normal / weights
    curvature = np.where(np.abs(best - weights) > APART * weights, secant, tangent)
    return Boundary(normal, np.clip(curvature, 0, RIGID) * level / 2, best, np.minimum(weights, best) / LARGEST_FALL)

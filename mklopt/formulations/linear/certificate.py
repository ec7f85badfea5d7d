"""The two bounds of `LinearMKL`. Each is evaluated as if all rounding had gone against it."""

from functools import cached_property
from typing import Any

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices, dense
from mklopt.base.offsets import Offsets, exactly_balanced
from mklopt.formulations.kernel import Loss
from mklopt.formulations.kernel import certificate as kernel_certificate
from mklopt.formulations.kernel.certificate import DualHalf, PrimalHalf


class CentredData:
    """The features and the loss, with what the bounds derive from them.

    `offsets` are those of the columns that lie far from 0, and `centred` is X without them. The bias makes up for
    moving a column, and products with it then don't cancel.
    """

    def __init__(self, X: Any, loss: Loss, offsets: Offsets | None) -> None:
        self.X, self.loss, self.offsets = X, loss, offsets
        self.centred = X if offsets is None else offsets.removed_from(X)

    @property
    def weighted_rows(self) -> Indices:
        """The samples that count."""
        return np.flatnonzero(self.loss.upper[:, 0] > self.loss.lower[:, 0])

    @cached_property
    def ranges(self) -> Array:
        """(features,) on the samples that count."""
        X = self.X[self.weighted_rows]
        return dense(X.max(axis=0) - X.min(axis=0)).ravel()


def primal_objective(loss: Loss, W: Array, g: Array) -> tuple[float, Array, Array]:
    """The objective at W with g = XW, and for each class the factor on W and the bias that it takes."""
    scales = np.ones(W.shape[1])
    if loss.is_hard:
        noise = 4 * EPS * np.abs(g).max(axis=0)
        scales = loss.best_scale(g, np.square(W).sum(axis=0), noise)
    bias = loss.best_bias(scales * g)
    regulariser = np.linalg.norm(scales * W, axis=1).sum() ** 2 / 2
    return regulariser + loss.losses(scales * g + bias).sum(), scales, bias


def primal_half(data: CentredData, W: Array, g: Array) -> PrimalHalf:
    """The upper bound that W proves. g is the centred X times W."""
    loss, offsets = data.loss, data.offsets
    used = np.flatnonzero(W.any(axis=1))
    magnitudes = abs(data.centred[:, used]) @ np.abs(W[used])  # of the terms that each entry of g adds up
    errors = EPS * (2 + np.sqrt(len(used))) * magnitudes
    terms = np.zeros((1, W.shape[1]))  # their sum is what centring takes from XW
    if offsets is not None:
        terms = offsets.medians[:, None] * W[offsets.columns]
        errors += EPS * (2 + np.sqrt(len(terms))) * np.abs(terms).sum(axis=0)

    worst = g - loss.sides * errors  # each value, moved to the side on which it costs
    value, scales, bias = primal_objective(loss, W, worst)
    value *= 1 + 8 * EPS
    rounding = value - primal_objective(loss, W, g)[0] if value < np.inf else 0.0
    return PrimalHalf(value, scales * W, bias - scales * terms.sum(axis=0), rounding)


def dual_half(data: CentredData, a: Array) -> DualHalf:
    """The lower bound that the best multiple of a feasible a proves."""
    half = kernel_certificate.dual_half(data.loss, a, *_curvatures(data.centred, a))
    if data.offsets is None:
        return half
    # Centring leaves X'a as it is only if a adds up to exactly 0, and scaling has rounded it.
    a = exactly_balanced(half.a)
    return kernel_certificate.dual_half(data.loss, a, *_curvatures(data.centred, a), scale=1.0)


def _curvatures(X: Any, a: Array) -> tuple[float, float]:
    """max_j ‖X_j'a‖² as it is computed, and the most that it can be."""
    V = np.abs(X.T @ a)
    errors = 4 * EPS * (abs(X).T @ np.abs(a))
    computed = np.square(V).sum(axis=1).max()
    most = np.square(V + errors).sum(axis=1).max()
    return float(computed), float(most)

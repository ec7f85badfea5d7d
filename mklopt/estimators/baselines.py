"""Kernel weights that are chosen without the SVM's objective. Each rule returns η ≥ 0 that adds up to 1."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mklopt import driver
from mklopt.base.arrays import Array, Indices, as_positive
from mklopt.base.threads import serial_blas
from mklopt.base.tiles import share_out, spans
from mklopt.formulations.kernel import KernelProblem, Loss
from mklopt.formulations.kernel.weight_sets import NormBall
from mklopt.kernels.stack import KernelStack
from mklopt.result import Result

TILE = 2**20  # values in a tile of all the kernels
LEAST_SIDE = 64  # with very many kernels, smaller tiles would spend their time in Python


def uniform(kernels: KernelStack, loss: Loss) -> Array:
    return np.full(len(kernels), 1 / len(kernels))


def centred_alignment(kernels: KernelStack, loss: Loss) -> Array:
    """The η whose centred K_η has the greatest cosine with the centred yy' (Cortes, Mohri and Rostamizadeh, 2012).

    It is the direction of the minimiser of ½ v'Mv - a'v over v ≥ 0, with M_kl = ⟨K_k, K_l⟩ and a_k = ⟨K_k, yy'⟩.
    """
    from scipy.optimize import nnls

    if loss.total:
        raise ValueError("centred alignment needs targets to align with")
    used = np.flatnonzero(kernels.centred_traces)
    weights = np.zeros(len(kernels))
    if len(used) and (a := kernels.take(used).quadratic_forms(loss.b - loss.b.mean(axis=0))).any():
        with serial_blas():
            M = _centred_inner_products(kernels.take(used))
        norms = np.sqrt(M.diagonal())
        values, vectors = np.linalg.eigh(M / np.outer(norms, norms))
        roots = np.sqrt(np.maximum(values, 1e-13 * values[-1]))
        weights[used] = nnls((vectors * roots).T, a / norms @ vectors / roots, maxiter=30 * len(used))[0] / norms
    return _shares(weights)


def easy_mkl(
    kernels: KernelStack, loss: Loss, lam: float = 0.1, solve: Callable[[KernelProblem], Result] = driver.solve
) -> Array:
    """EasyMKL (Aiolli and Donini, 2015): η_m is the squared distance, under K_m, between a point of each class's hull.

    The points minimise (1 - λ) γ'YKYγ + λ‖γ‖² for the sum K of the kernels. Up to scale, γ is the α of the squared-hinge SVM
    with C = (1 - λ) / λ.
    """
    if loss.classes is None:
        raise ValueError("EasyMKL is for classification")
    if as_positive(lam, "lam") >= 1:
        raise ValueError(f"lam must be between 0 and 1, not {lam!r}")
    signs, cap = loss.signs, np.where(loss.upper > loss.lower, np.inf, 0.0)
    ridge = np.full(loss.shape, lam / (1 - lam))
    hulls = Loss("squared_hinge", signs, signs, np.where(signs < 0, -cap, 0), np.where(signs > 0, cap, 0), ridge)
    alpha = solve(with_fixed_weights(kernels, hulls, np.ones(len(kernels)))).point.alpha
    a = hulls.signed(alpha)
    return _shares(kernels.quadratic_forms(a / np.maximum(np.abs(a).sum(axis=0), 1e-300)))


BASELINES: dict[str, Callable[[KernelStack, Loss], Array]] = {
    "uniform": uniform,
    "centred-alignment": centred_alignment,
    "easy-mkl": easy_mkl,
}


def with_fixed_weights(kernels: Any, loss: Loss, weights: Array) -> KernelProblem:
    """The plain SVM on K_η. More weight never hurts, so the best point of the box [0, η] is its corner."""
    with np.errstate(divide="ignore"):
        return KernelProblem(kernels, loss, NormBall(np.inf, 1 / weights))


def _shares(weights: Array) -> Array:
    """Where no kernel says anything about the targets, all are as good."""
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def _centred_inner_products(kernels: KernelStack) -> Array:
    """(m, m), a tile of the lower triangle at a time."""
    m, n = len(kernels), kernels.n
    means = kernels.products(np.full(n, 1 / n))
    means -= means.mean(axis=1, keepdims=True) / 2  # the centred K_ij is K_ij - means_i - means_j
    blocks = [np.arange(n)[some] for some in spans(n, max(int((TILE / m) ** 0.5), LEAST_SIDE))]

    def tile(rows: Indices, cols: Indices) -> Array:
        values = kernels.matrices(rows, cols)
        values -= means[:, rows, None]
        values -= means[:, None, cols]
        return (flat := values.reshape(m, -1)) @ flat.T

    def strip(i: int) -> Array:
        return tile(blocks[i], blocks[i]) + 2 * sum(tile(blocks[i], cols) for cols in blocks[:i])

    return np.sum(share_out(strip, range(len(blocks)), m * n * n), axis=0)

"""A positive definite W in the box, or the proof that there is none.

For a semidefinite S it is enough to shrink the off-diagonal. Otherwise a few alternating projections settle the clear
cases. For the rest add τI, which makes any W definite, and drive τ to zero: maximising log det (W + τI) pushes the least
eigenvalue up, and τ can then fall by most of that eigenvalue. If τ has a limit τ* ≥ 0, then Θ = (W + τI)⁻¹ grows along
a ray, since tr(SΘ) + Σ Λ_ij |Θ_ij| = p - τ tr Θ.
"""

from collections.abc import Generator, Iterator
from math import inf
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, compressed, dense
from mklopt.base.spectra import eigenpairs, least_eigenvalue, lowest_eigenpairs, positive_part
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import SINGULAR, diagonal_precision, null_vector, primal_half, ray_of
from mklopt.formulations.covariance.matrices import log_det
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.solvers.contract import Candidate, Run
from mklopt.solvers.covariance.sweeps import LEAST_INNER_TOL, Sweeps

PROJECTIONS, SHIFTS, SWEEPS_PER_SHIFT = 20, 100, 30  # the most that are tried
OVERSHOOT = 1.8  # a projection goes this far, to land inside the cone
CENTRED = 0.1  # a sweep whose squared move is below this ends the centring
LARGE_CLIQUE, FEW_CANDIDATES = 20, 100
FAR_OUT = 2.0**60  # a ray is scaled to outweigh whatever the other components add


def feasible_start(
    box: Box, run: Run, start: CovariancePoint | None = None
) -> Generator[Candidate | None, None, Array | None]:
    """Return such a W, that of a warm `start` if that will do. Or else return None, after yielding the ray if it is found."""
    if start is not None and run.warm and _safe_log_det(W := box.project(start.fresh_covariance())) > -inf:
        return W
    if (shrunk := (yield from _best_shrunk(box))) is not None:
        return shrunk
    if _safe_log_det(W := box.project(box.S.copy())) > -inf:  # entries that may not move can spoil every shrunk S
        return W
    run.notes.append("S is indefinite, or singular where it may hardly move, so a feasible start was sought first.")
    W = box.shrunk()
    for search in (_singular_cliques(box), _project_in_turn(box, W), _follow_shift(box, W)):
        for guess in search:
            yield (proof := None if guess is None else _proof(box, guess))
            if proof is not None:
                return None
        if _safe_log_det(box.project(W)) > -inf:
            return W
    run.notes.append("None was found: the problem is unbounded, or close to it. Raise the penalty.")
    return None


def _proof(box: Box, guess: Any) -> Candidate | None:
    """A candidate that proves the problem unbounded, if the vector or the matrix is a ray."""
    if guess.ndim == 1:
        is_ray = ray_of(box, guess) is not None
        return Candidate(precision=diagonal_precision(box), null_vector=guess, estimate=0.0) if is_ray else None
    ray = primal_half(box, compressed(dense(guess + guess.T)))[2]
    return None if ray is None else Candidate(precision=FAR_OUT * ray, estimate=0.0)


def _safe_log_det(W: Array) -> float:
    """log det W, but -inf if W is definite only by rounding."""
    diagonal = W.diagonal().copy()
    np.fill_diagonal(W, diagonal * (1 - SINGULAR))
    value = log_det(W)
    np.fill_diagonal(W, diagonal)
    return value


def _best_shrunk(box: Box) -> Generator[None, None, Array | None]:
    """Shrink by more than the tightest entry allows, and clip, for as long as that makes log det W larger."""
    best, value, share = None, -inf, max(box.shrinkage, SINGULAR)
    while True:
        if (new := _safe_log_det(W := box.project(box.S * (1 - min(share, 1.0))))) > value:
            best, value = W, new
        elif best is not None:
            return best
        if share >= 1:
            return best
        share *= 5
        yield None


def _project_in_turn(box: Box, W: Array) -> Iterator[Array]:
    """Step between the cone and the box. If they are well apart, what W lacks to be semidefinite soon is a ray."""
    for _ in range(PROJECTIONS):
        values, vectors = eigenpairs(W)
        if values[0] > SINGULAR:
            return
        lack = np.maximum(SINGULAR - values, 0.0)
        yield positive_part(lack / lack.sum() + SINGULAR / 100, vectors)
        margin = max(-values[0] / 5, 1e-7)
        W += OVERSHOOT * positive_part(margin - values, vectors)
        box.project(W)


def _follow_shift(box: Box, W: Array) -> Iterator[Any]:
    """Lower τ until W itself is definite; yield heartbeats, and guesses at the ray."""
    sweeps, shift = Sweeps(box, W, diagonal_precision(box), inner_tol=0.1), 0.01 + 2 * abs(least_eigenvalue(W))
    for _ in range(SHIFTS):
        np.fill_diagonal(W, box.diagonal + shift)
        centred = yield from _centre(sweeps)
        (least,), flattest = lowest_eigenpairs(W, 1)
        if (
            not centred or least < SINGULAR / 100
        ):  # the sweeps left the cone: back off, and solve the Lassos more closely
            if sweeps.inner_tol < LEAST_INNER_TOL:
                return
            sweeps.inner_tol, shift = sweeps.inner_tol / 100, shift + max(4 * abs(least), SINGULAR)
        elif least - shift > max(2 * SINGULAR, shift):  # W is definite without τ, and by a margin
            return
        else:
            yield from (sweeps.precision, flattest[:, 0])
            shift -= min(0.7 * least, 0.9 * shift)


def _centre(sweeps: Sweeps) -> Generator[None, None, bool]:
    for _ in range(SWEEPS_PER_SHIFT):
        if not (yield from sweeps.sweep()):
            return False
        if sweeps.moved * len(sweeps.W) < CENTRED:
            break
        yield None
    return True


def _singular_cliques(box: Box) -> Iterator[Array | None]:
    """Rays from singular blocks of S that have no penalty, sought greedily. There τ* = 0, and Θ grows too slowly."""
    if len(box.radius) == 1:
        return
    pinned = (box.radius == 0) & ~np.eye(len(box.S), dtype=bool)
    explained = pinned * box.S**2 / np.outer(box.diagonal, box.diagonal)
    covered = ~pinned.any(axis=1)
    for first in np.argsort(-explained.max(axis=1)):
        if covered[first]:
            continue
        clique = _clique_around(first, pinned, twins=explained[first] > 1 - SINGULAR)
        covered[clique] = len(clique) > LARGE_CLIQUE  # others would only find a large one again
        if (part := null_vector(box.centre[np.ix_(clique, clique)])) is not None:
            vector = np.zeros(len(box.S))
            vector[clique] = part
            yield vector
        yield None


def _clique_around(first: int, linked: np.ndarray, twins: np.ndarray) -> list[int]:
    """Grow a clique by copies of the first variable, or else by the best linked of those that may join."""
    clique, others = [first], np.flatnonzero(linked[first])
    while len(others):
        links = linked[np.ix_(others, others)].sum(axis=1) if len(others) < FEW_CANDIDATES else 0
        clique.append(others[np.argmax(links + len(others) * twins[others])])
        others = others[linked[clique[-1], others]]
    return clique

"""Repair a precision and a covariance matrix to exact feasibility, and evaluate the bounds that they prove.

For any Θ ≻ 0 and any W ≻ 0 in the box,

    log det W + p  ≤  tr(WΘ) - log det Θ  ≤  tr(SΘ) + Σ Λ_ij |Θ_ij| - log det Θ.
"""

from math import inf
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from mklopt.base.arrays import EPS, Array
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.matrices import block_of, entries, inverse, log_det, sparse_log_det

SINGULAR = 1e-12  # below this least eigenvalue, at unit diagonal, a matrix is searched for a ray
ROUNDED = 8 * EPS  # a ray must be exact once each entry of S may move by this share
MIXES = (1e-6, 1e-3, 0.03, 0.2, 0.5, 1.0)  # shares of a safe point, tried in turn


def linear_part(box: Box, precision: csr_array) -> float:
    """tr(SΘ) + Σ Λ_ij |Θ_ij|: the largest tr(WΘ) over the box."""
    rows, columns, values = entries(precision)
    terms = box.centre_at(rows, columns) * values + box.radius_at(rows, columns) * np.abs(values)
    # Near a singular W the terms cancel to many digits, so their rounding is counted against the bound.
    return float(terms.sum(dtype=np.longdouble) + 4 * EPS * np.linalg.norm(terms))


def primal_half(box: Box, precision: csr_array) -> tuple[float, csr_array, Array | None]:
    """The objective at a symmetric Θ once it is made feasible, that Θ, and the ray that it proves, if any."""
    rows, columns, _ = entries(precision)
    forbidden = np.isinf(box.radius_at(rows, columns))  # an infinite penalty forces Θ_ij = 0
    precision.data[forbidden] = 0.0
    precision.eliminate_zeros()

    # Mix in more and more of a diagonal matrix, until Θ is positive definite.
    mixed, shares = precision, iter(MIXES)
    while (log_determinant := sparse_log_det(mixed)) == -inf:
        share = next(shares)
        mixed = (1 - share) * precision + share * diagonal_precision(box)

    # If the linear part isn't positive, the objective falls without end along the multiples of Θ.
    linear = linear_part(box, mixed)
    rows, columns, values = entries(mixed)
    rounding_error = ROUNDED * np.abs(box.centre_at(rows, columns) * values).sum()
    ray = mixed.toarray() / mixed.trace() if linear <= rounding_error else None
    return linear - log_determinant, mixed, ray


def dual_half(box: Box, covariance: Array) -> tuple[float, Array]:
    """The bound of a symmetric W once it is made feasible, in place; -inf if no positive definite repair is found."""
    log_determinant = log_det(box.project(covariance))
    if log_determinant == -inf and log_det(safe := box.shrunk()) > -inf:
        # Move further and further toward a positive definite point of the box.
        for share in MIXES:
            covariance += share * (safe - covariance)
            log_determinant = log_det(box.project(covariance))
            if log_determinant > -inf:
                break
    return log_determinant + len(covariance), covariance


def dual_from_primal(box: Box, precision: csr_array) -> tuple[float, Array]:
    """The better of Θ⁻¹ clipped to the box, and of Θ⁻¹ put on the faces that the signs of Θ point to."""
    W = inverse(precision.toarray())
    if W is None:
        W = box.shrunk()
    on_faces = dual_half(box, box.on_faces(W.copy(), *entries(precision)))
    clipped = dual_half(box, W)
    return max(on_faces, clipped, key=_value)


def primal_from_dual(box: Box, covariance: Array) -> tuple[float, csr_array, Array | None]:
    """The better of W⁻¹ and of W⁻¹ rounded to its support."""
    precision = inverse(covariance)
    if precision is None:
        return primal_half(box, diagonal_precision(box))
    options = rounded_to_support(box, precision, covariance), precision
    return min((primal_half(box, csr_array(option)) for option in options), key=_value)


def rounded_to_support(box: Box, precision: Array, covariance: Array) -> Array:
    """Θ with zeros where W is further from the face that Θ_ij points to than Θ_ij is from zero.

    Both distances are in the metric of log det, in which a step in W_ij moves Θ_ij by about Θ_ii Θ_jj times as much.
    """
    slack = box.half_widths - np.sign(precision) * (covariance - box.centre)
    curvature = np.sqrt(np.abs(precision.diagonal()) / box.diagonal)
    kept = (np.abs(precision) > np.outer(curvature, curvature) * slack) | (box.half_widths == 0)
    return np.where(kept, precision, 0.0)


def rounded_point(box: Box, precision: Array, covariance: Array) -> dict[str, Any]:
    """An interior point has no zeros: round Θ to its support, and put W on the faces there."""
    rounded = rounded_to_support(box, precision, covariance)
    faces = box.centre + np.copysign(box.half_widths, rounded)
    return {"precision": rounded, "covariance": np.where(rounded != 0, faces, covariance)}


def diagonal_precision(box: Box) -> csr_array:
    p = len(box.diagonal)
    return csr_array((1 / box.diagonal, np.arange(p), np.arange(p + 1)), shape=(p, p))


def ray_of(box: Box, vector: Array) -> Array | None:
    """vv' at unit trace, if no W in the box gives v a variance beyond rounding."""
    support = np.flatnonzero(vector)
    vector = vector / (np.abs(vector).max() or 1.0)  # or else tiny entries would underflow to a variance of 0
    v = vector[support]
    centre = block_of(box.centre, support)
    radius = block_of(box.half_widths, support)
    largest_variance = v @ centre @ v + np.abs(v) @ radius @ np.abs(v)
    rounding_error = ROUNDED * (np.abs(v) @ np.abs(centre) @ np.abs(v))
    if len(v) and largest_variance <= rounding_error:
        return np.outer(vector, vector / (v @ v))
    return None


def null_vector(W: Array) -> Array | None:
    """A v with v'Wv ≤ ε v'v for ε = `SINGULAR` / 2, or None.

    If the Cholesky factor of W - εI breaks down at row j, regressing variable j on those before it leaves no variance.
    """
    shifted = W.copy()
    shifted[np.diag_indices_from(shifted)] -= SINGULAR / 2
    failed_at = lapack.dpotrf(shifted.T, lower=True)[1]
    while failed_at > 1:  # rounding can make the smaller block fail in its turn
        j = failed_at - 1
        _, coefficients, failed_at = lapack.dposv(W[:j, :j].T, W[j, :j], lower=True)
        if not failed_at:
            return np.r_[-coefficients, 1.0, np.zeros(len(W) - j - 1)]
    return None


def _value(half: tuple[Any, ...]) -> float:
    return half[0]

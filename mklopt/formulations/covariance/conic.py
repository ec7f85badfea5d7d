"""Both sides as CVXPY models.

log det takes one semidefinite cone of order 2p and p logarithms. In the form "sdp" those are exponential cones. In
"quadrature", for solvers that lack that cone, they are second-order cones (Fawzi, Saunderson and Parrilo, 2019).
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import rounded_point
from mklopt.formulations.covariance.matrices import inverse
from mklopt.formulations.problem import ConicModel, Parts


def model(box: Box, form: str, side: str) -> ConicModel:
    return _primal(box, form) if side == "primal" else _dual(box, form)


def _log_det(matrix: Any, form: str) -> tuple[Any, list[Any]]:
    """An expression whose maximum under the constraints is log det."""
    import cvxpy as cp

    if form == "sdp":
        return cp.log_det(matrix), []
    p = matrix.shape[0]
    upper, losses = cp.vec_to_upper_tri(cp.Variable(p * (p + 1) // 2)), cp.Variable(p)
    pivots = cp.diag(upper)
    cone = cp.bmat([[cp.diag(pivots), upper], [upper.T, matrix]]) >> 0
    return -cp.sum(losses), [cone, cp.constraints.RelEntrConeQuad(cp.Constant(np.ones(p)), pivots, losses, m=5, k=4)]


def _primal(box: Box, form: str) -> ConicModel:
    """The unknowns are the entries of Θ on and above the diagonal that aren't forced to zero."""
    import cvxpy as cp

    p = len(box.S)
    rows, columns = np.nonzero(np.triu(box.half_widths < np.inf))
    radius, spread = box.radius_at(rows, columns), _spread(rows, columns, p)
    theta = cp.Variable(len(rows), name="precision")
    log_det, cones = _log_det(cp.reshape(spread @ theta, (p, p), order="C"), form)
    objective = (spread.T @ box.centre.ravel()) @ theta - log_det
    if len(penalised := np.flatnonzero(radius)):
        objective += 2 * radius[penalised] @ cp.abs(theta[penalised])

    def read() -> list[Parts]:
        precision = (spread @ theta.value).reshape(p, p)
        return [rounded_point(box, precision, _inverse_or_diagonal(precision, box.diagonal)), {"precision": precision}]

    return ConicModel(cp.Problem(cp.Minimize(objective), cones), read)


def _dual(box: Box, form: str) -> ConicModel:
    """The unknowns are the entries of W - S on and above the diagonal; the multipliers of their bounds are Θ."""
    import cvxpy as cp

    p = len(box.S)
    rows, columns = np.triu_indices(p)
    radius, spread = box.radius_at(rows, columns), _spread(rows, columns, p)
    offset = cp.Variable(len(rows), name="offset")
    fixed, bounded = np.flatnonzero(radius == 0), np.flatnonzero((radius > 0) & (radius < np.inf))
    constraints = [offset[fixed] == 0]
    if len(bounded):
        constraints += [offset[bounded] <= radius[bounded], offset[bounded] >= -radius[bounded]]
    W = box.centre + cp.reshape(spread @ offset, (p, p), order="C")
    log_det, cones = _log_det(W, form)

    def read() -> list[Parts]:
        multipliers = np.zeros(len(rows))
        multipliers[fixed] = constraints[0].dual_value
        if len(bounded):
            multipliers[bounded] = constraints[1].dual_value - constraints[2].dual_value
        precision = (spread @ np.where(rows == columns, multipliers, multipliers / 2)).reshape(p, p)
        inverted = _inverse_or_diagonal(W.value, 1 / box.diagonal)
        rounded = [rounded_point(box, option, W.value) for option in (inverted, precision)]
        return [*rounded, {"precision": precision, "covariance": W.value}]

    return ConicModel(cp.Problem(cp.Maximize(log_det + p), constraints + cones), read)


def _spread(rows: Indices, columns: Indices, p: int) -> csr_array:
    """The map from those entries to a flattened symmetric matrix."""
    mirrored = np.flatnonzero(rows != columns)
    places = np.concatenate([rows * p + columns, (columns * p + rows)[mirrored]])
    sources = np.concatenate([np.arange(len(rows)), mirrored])
    return csr_array((np.ones(len(places)), (places, sources)), shape=(p * p, len(rows)))


def _inverse_or_diagonal(matrix: Array, diagonal: Array) -> Array:
    inverted = inverse(np.ascontiguousarray(matrix))
    return np.diag(diagonal) if inverted is None else inverted

"""The Hessian of the squared hinge in W: for each class, X'CX on its support vectors. Centring them eliminates the bias."""

from collections.abc import Generator

import numpy as np

from mklopt.base.arrays import Array, Indices, dense, is_sparse
from mklopt.base.jit import compiled
from mklopt.solvers.linear.fit import Fit

BLOCK = 2**21  # entries of X that are made dense at a time


class LossHessian:
    """`damping` adds that share of the diagonal, for the directions in which there are no support vectors yet."""

    def __init__(self, fit: Fit, damping: float) -> None:
        design, rows = fit.design, np.flatnonzero(fit.a.any(axis=1))
        self.run, self.X = design.run, (design.X.tocsr() if is_sparse(design.X) else design.X)[rows]
        self.costs = (fit.a[rows] != 0) * design.costs[rows, None]  # (rows, classes)
        self.mass = np.maximum(self.costs.sum(axis=0), 1e-300)
        if is_sparse(self.X):
            self._arrays = self.X.indptr.astype(np.intp), self.X.indices.astype(np.uint32), self.X.data
            self.sums, squares = (each.T for each in _moments(*self._arrays, self.costs, len(fit.W)))
        else:
            self.sums, squares = self.X.T @ self.costs, np.square(self.X).T @ self.costs
        self.ridge = damping * squares + 1e-14 * (squares.max(axis=1, keepdims=True) + 1)
        self.diagonal = squares + self.ridge  # (s, classes), before centring

    def times(self, step: Array) -> Array:
        self.run.count("hessian_products")
        if is_sparse(self.X):
            product = _sparse_times(*self._arrays, self.costs, step.T.copy()).T
        else:
            product = self.X.T @ (self.costs * (self.X @ step))
        return product - self.sums * (np.einsum("jk,jk->k", self.sums, step) / self.mass) + self.ridge * step

    def blocks(self) -> Generator[None, None, list[Array]]:
        """(s, s) for each class."""
        blocks = [np.diag(ridge) for ridge in self.ridge.T]
        for block, costs, mean in zip(blocks, self.costs.T, (self.sums / self.mass).T, strict=True):
            rows = np.flatnonzero(costs)
            for some in np.array_split(rows, 1 + len(rows) * len(block) // BLOCK):
                centred = dense(self.X[some]) - mean
                centred *= np.sqrt(costs[some, None])
                block += centred.T @ centred
                yield None
        return blocks


@compiled
def _moments(starts: Indices, columns: Indices, values: Array, costs: Array, width: int) -> tuple[Array, Array]:
    """(classes, s) Σ_i costs_ik X_ij and Σ_i costs_ik X_ij²."""
    sums, squares = np.zeros((costs.shape[1], width)), np.zeros((costs.shape[1], width))
    for i in range(len(costs)):
        own, x = columns[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        for k in range(costs.shape[1]):
            cost = costs[i, k]
            for t in range(len(x) if cost else 0):
                sums[k, own[t]] += cost * x[t]
                squares[k, own[t]] += cost * x[t] * x[t]
    return sums, squares


@compiled
def _sparse_times(starts: Indices, columns: Indices, values: Array, costs: Array, step: Array) -> Array:
    """(classes, s) X'CX step in one pass, which skips a row in the classes where it is no support vector."""
    out = np.zeros(step.shape)
    for i in range(len(costs)):
        own, x = columns[starts[i] : starts[i + 1]], values[starts[i] : starts[i + 1]]
        for k in range(len(step)):
            if costs[i, k] != 0:
                change = 0.0
                for t in range(len(x)):
                    change += x[t] * step[k, own[t]]
                change *= costs[i, k]
                for t in range(len(x)):
                    out[k, own[t]] += change * x[t]
    return out

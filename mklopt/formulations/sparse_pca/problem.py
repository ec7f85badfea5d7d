"""The relaxation and its certificate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mklopt.base.alignment import aligned
from mklopt.base.arrays import Array, Indices, as_positive, as_shaped, counted, frozen
from mklopt.base.spectra import largest_eigenvalue
from mklopt.formulations.covariance import inputs
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.problem import Bounds, ConicModel, Parts, Problem, Reduction
from mklopt.formulations.sparse_pca import certificate, conic, explanation
from mklopt.formulations.sparse_pca.model import Component, deflate, sparse_loading, variance_of
from mklopt.formulations.sparse_pca.point import SparsePCAPoint

if TYPE_CHECKING:
    import pandas as pd


class SparsePCA(Problem[SparsePCAPoint]):
    """The semidefinite relaxation of sparse PCA (d'Aspremont, El Ghaoui, Jordan and Lanckriet, 2007).

        primal   max  tr(SX)                       over X ⪰ 0 with tr X = 1 and Σ |X_ij| ≤ k
        dual     min  λ_max(S + U) + k max |U_ij|   over symmetric U

    X = vv' is feasible for each unit vector v with at most k non-zeros. So the variance of a point's `loading` and the
    dual value bracket the best such vector, which is NP-hard to find. For k ≥ p this is ordinary PCA.

    Args:
        S: A symmetric (p, p) matrix. A DataFrame is aligned by its ids, which name the variables.
        k: The most non-zeros of the loading, at least 1.
        names: The names of the variables, if S does not carry them.
    """

    takes = "covariance"
    parameter_names = ("k", "names")
    maximises = True
    conic_forms = ("sdp",)

    def __init__(self, S: Any, k: float = 5, *, names: inputs.Names = None) -> None:
        if len(shape := getattr(S, "shape", ())) == 2 and len(set(shape)) == 2:
            raise ValueError(f"S must be a square matrix, not {shape}. For samples, use SparsePCA.from_samples.")
        self.names = inputs.names_of(S) if names is None else list(names)
        self.S = frozen(inputs.as_covariance(S, self.names))
        if as_positive(k, "k", allow_infinite=True) < 1:
            raise ValueError(f"k is the most non-zeros of the loading, so it must be at least 1, not {k!r}")
        self.k = float(min(k, len(self)))  # Σ |X_ij| ≤ p holds anyway
        self.arguments: Mapping[str, Any] = {"S": self.S, "k": k, "names": self.names}

    @classmethod
    def from_samples(cls, X: Any, k: float = 5, *, correlation: str = "pearson") -> Self:
        """The problem for the "pearson" or "rank" correlations of the columns of X, (n, p)."""
        return cls(inputs.correlations(inputs.as_samples(X, cls.__name__), correlation), k, names=inputs.names_of(X))

    def __len__(self) -> int:
        """The number of variables, p."""
        return len(self.S)

    @property
    def sizes(self) -> dict[str, int]:
        return {"p": len(self)}

    def __repr__(self) -> str:
        return f"SparsePCA({counted(len(self), 'variable')}, k={self.arguments['k']:g})"

    @cached_property
    def scale(self) -> float:
        """The largest entry of S in magnitude. The optimum is no less, unless S is indefinite."""
        return float(max(self.S.max(), -self.S.min())) or 1.0

    def gap_unit(self, primal: float) -> float:
        return max(abs(primal), 1e-3 * self.scale)

    def on(self, variables: Indices) -> SparsePCA:
        """The same problem on some of the variables."""
        return SparsePCA(self.S[np.ix_(variables, variables)], self.k)

    def deflated(self, loading: Any) -> Self:
        """The problem for the next component, in which a loading's variance is what it adds to this one's."""
        return self.replace(S=deflate(self.S, self._as_loading(loading)))

    @cached_property
    def _greedy_loading(self) -> Array:
        """The best loading that grows from one of a few variables with a large variance and large covariances."""
        count, sizes = int(self.k), np.abs(self.S)
        scores = np.partition(sizes, len(self) - count, axis=1)[:, -count:].sum(axis=1) + self.S.diagonal()
        loadings = [sparse_loading(self.S, sizes[seed], count) for seed in np.argsort(-scores)[:3]]
        return max(loadings, key=partial(variance_of, self.S))

    def start(self) -> SparsePCAPoint:
        loading = self._greedy_loading.copy()
        return SparsePCAPoint(np.outer(loading, loading), np.zeros_like(self.S), loading)

    def certify(self, matrix: Any = None, multiplier: Any = None, loading: Any = None) -> Bounds[SparsePCAPoint]:
        """The bounds that anyone's X and U prove. By default X = vv' for the `loading` v, and U = 0."""
        if matrix is None and loading is None:
            raise ValueError("certify needs a matrix or a loading")
        p = len(self)
        v = None if loading is None else self._as_loading(loading)
        if matrix is None and v is not None:
            matrix = np.outer(v, v)
        X = inputs.as_dense_answer(matrix, "matrix", p, self.names)
        U = np.zeros((p, p)) if multiplier is None else inputs.as_dense_answer(multiplier, "multiplier", p, self.names)
        primal = certificate.primal_half(self.S, self.k, X)
        dual = certificate.dual_half(self.S, self.k, U)

        # Round to a sparse loading in several ways, and keep the one with the most variance.
        scores = [X.diagonal()] if v is None else [X.diagonal(), np.abs(v)]
        loadings = [sparse_loading(self.S, each, int(self.k)) for each in scores]
        loadings.append(self._greedy_loading.copy())
        best = max(loadings, key=partial(variance_of, self.S))
        return self.bounds(primal, dual, SparsePCAPoint(X, U, best))

    def within_budget(self, X: Array) -> Array:
        """A semidefinite X scaled to trace 1, and mixed with its own diagonal until Σ |X_ij| ≤ k."""
        return certificate.within_budget(X, self.k)

    def _as_loading(self, loading: Any) -> Array:
        return as_shaped(aligned(loading, "loading", self.names), "loading", (len(self),))

    def reduce(self) -> Reduction:
        """Units: the outside solvers' tolerances suit entries of about 1."""
        if 0.5 <= (scale := self.scale) <= 2:
            return super().reduce()

        def lift(answers: Sequence[Parts]) -> Parts:
            U = answers[0].get("multiplier")
            return {**answers[0], "multiplier": None if U is None else scale * U}

        return Reduction(
            [SparsePCA(self.S / scale, self.k)],
            lambda point: [SparsePCAPoint(point.matrix, point.multiplier / scale, point.loading)],
            lift,
            lambda value: scale * value,
        )

    def model(self, point: SparsePCAPoint) -> Component:
        bound = largest_eigenvalue(self.S + point.multiplier) + self.k * float(np.abs(point.multiplier).max())
        names = range(len(self)) if self.names is None else self.names
        return Component(point.loading, variance_of(self.S, point.loading), bound, float(self.S.trace()), names)

    def summary(self, point: SparsePCAPoint) -> pd.Series:
        import pandas as pd

        return pd.Series(point.loading, self.names, name="loading", dtype=float)

    def describe(self) -> Description:
        return explanation.describe(repr(self))

    def _explain(self, bounds: Bounds[SparsePCAPoint]) -> Explanation:
        return explanation.explain(bounds, self.S, self.k, self.names)

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        return conic.model(self.S, self.k, side or "primal")

    def conic_memory(self, form: str) -> float:
        return 2000.0 * len(self) ** 2

    def psd_orders(self, form: str) -> Sequence[int]:
        return [len(self)]

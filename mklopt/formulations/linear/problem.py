"""Chapelle's linear case of multiple kernel learning, and its certificate."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.alignment import aligned, as_pandas, in_row_order
from mklopt.base.arrays import (
    Array,
    as_floats,
    as_positive,
    as_shaped,
    counted,
    is_pandas,
    is_sparse,
)
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.offsets import Offsets
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.kernel import Loss, NormBall, make_loss
from mklopt.formulations.kernel.inputs import as_column, labelled_rows
from mklopt.formulations.kernel.rays import exact_ray
from mklopt.formulations.linear import certificate, conic, explanation
from mklopt.formulations.linear.model import LinearModel
from mklopt.formulations.linear.point import LinearPoint
from mklopt.formulations.problem import Bounds, ConicModel, Parts, Problem, Ray, Reduction
from mklopt.kernels._geometry import function_spaces

if TYPE_CHECKING:
    import pandas as pd

# The classes may coincide if no feature tells them apart by more than this share of its range.
COINCIDENT = 1e-7


class LinearMKL(Problem[LinearPoint]):
    """Select features for all classes at once: squared-hinge `SKM` with one linear kernel per feature, never formed.

        primal = ½ (Σ_j ‖W_j‖)² + ½ Σ C_i max(0, 1 - y_i f_i)²,   f = XW + bias
        dual = 1'α - ½ Σ α_i² / C_i - ½ max_j ‖X_j'Yα‖²,   over α ≥ 0 with y'α = 0

    W_j is feature j's row across the one-against-the-rest classifiers, over which the sums run too.

    Args:
        X: (n, features), an array, DataFrame or sparse matrix. Features are not rescaled.
        labels: Two or more classes. A Series is aligned with a DataFrame by its ids.
        C: The cost of the loss. A larger one keeps more features, and `inf` is the hard margin.
        class_weight: A dict from label to a factor on C, or "balanced".
        sample_weight: A factor on C for each sample.
    """

    takes = "features"
    parameter_names = ("C", "class_weight", "sample_weight")
    conic_forms = ("socp",)
    rounding_remedy = "Centre and scale the columns; or else lower C, or raise tol."

    def __init__(self, X: Any, labels: Any, C: float = 1.0, *, class_weight: Any = None, sample_weight: Any = None):
        X = as_pandas(X)
        self.table, self.C = FeatureMatrix.of(X), as_positive(C, "C", allow_infinite=True)
        n, ids = self.X.shape[0], self.table.ids
        if len(given := as_column(labels, "labels")) != n:
            raise ValueError(f"labels has {len(given)} entries, but X has {n} rows")
        labels = labelled_rows(labels, ids, n, partial=False)[1]
        if sample_weight is not None:
            sample_weight = as_column(in_row_order(sample_weight, "sample_weight", ids), "sample_weight")
        options = {"class_weight": copy(class_weight), "sample_weight": sample_weight}
        self.loss: Loss = make_loss(labels, self.C, loss="squared_hinge", **options)
        self._data = certificate.CentredData(self.X, self.loss, Offsets.of(self.X))
        self.arguments = {"X": X.copy() if is_pandas(X) else self.X, "labels": labels, "C": self.C, **options}

    @property
    def X(self) -> Any:
        return self.table.values

    def start(self) -> LinearPoint:
        W, a = np.zeros((self.X.shape[1], self.loss.shape[1])), np.zeros(self.loss.shape)
        return self._point(W, np.zeros(self.loss.shape[1]), a)

    def certify(
        self, coef: Any = None, alpha: Any = None, weights: Any = None, bias: Any = None
    ) -> Bounds[LinearPoint]:
        """The bounds that an answer proves. It need not be feasible.

        `bias` is replaced by the best one, and under a hard margin W is scaled to meet it. `alpha` (by default C times
        the slacks) is moved into its set and scaled as best it can be. `weights` count only if there is no `coef`, which
        is then W_j = η_j X_j'Yα.
        """
        loss, a = self.loss, np.zeros(self.loss.shape)
        if alpha is not None:
            a = loss.repair(loss.signed(self._read(alpha, "alpha", self.table.ids, len(a))))
        X = self._data.centred
        if coef is None:
            coef = self._shares(weights)[:, None] * (X.T @ a)
        W = self._read(coef, "coef", self._names(), X.shape[1])
        g = X @ W
        primal = certificate.primal_half(self._data, W, g)

        if alpha is None:
            slacks = loss.b - g - loss.best_bias(g)
            a = loss.repair(slacks / np.where(loss.ridge > 0, loss.ridge, np.inf))
        dual = certificate.dual_half(self._data, a)

        point = self._point(primal.coef, primal.bias, dual.a)
        if np.isinf(primal.value) and self.classes_may_coincide(a, X.T @ a):
            return self.bounds(primal.value, dual.value, point, self.certify_ray(loss.alpha(a)), rounding=np.inf)
        return self.bounds(primal.value, dual.value, point, rounding=primal.rounding + dual.rounding)

    def primal_bound(self, W: Array, g: Array) -> tuple[float, Array, Array]:
        """The objective at W with g = XW, and for each class the factor on W and the bias that it takes."""
        return certificate.primal_objective(self.loss, W, g)

    def dual_bound(self, a: Array, V: Array) -> float:
        """The dual objective at the best multiple of a feasible a with V = X'a, for a solver's estimate."""
        curvature = float(np.square(V).sum(axis=1).max())
        scale = self.loss.best_dual_scale(a, curvature)
        return self.loss.gains(scale * a).sum() - scale**2 * curvature / 2

    def classes_may_coincide(self, a: Array, V: Array) -> bool:
        """Whether, under a hard margin, V = X'a is about 0 for some class. This only says when to look for a ray."""
        if not self.loss.is_hard:
            return False
        masses, ranges = np.abs(a).sum(axis=0), self._data.ranges
        apart = (np.abs(V) > COINCIDENT * np.outer(ranges, masses))[ranges > 0].any(axis=0)
        return bool(((masses > 0) & ~apart).any())

    def certify_ray(self, direction: Array) -> Ray | None:
        a = self.loss.repair(self.loss.signed(direction))
        if not self.loss.is_hard or (ray := exact_ray(a, lambda rows: function_spaces.linear(self.X[rows]))) is None:
            return None
        reason = (
            "No hyperplane separates the classes, so the hard margin has no solution: the ray weights the two sides to one "
            "point, up to the rounding of the data. Use a finite C."
        )
        return Ray("infeasible", self.loss.alpha(ray), reason)

    def reduce(self) -> Reduction:
        """Drop weightless samples, centre dense features, which only moves the bias, and store sparse ones by column."""
        rows = self._data.weighted_rows
        X = self._data.centred[rows]
        if not is_sparse(X):
            X -= X[0].copy()  # a constant column becomes exactly 0
            X -= X.mean(axis=0)
        reduced = copy(self)
        reduced.table = FeatureMatrix(X.tocsc() if is_sparse(X) else X)
        reduced.loss = self.loss.take(rows)
        reduced._data = certificate.CentredData(reduced.X, reduced.loss, offsets=None)

        def lift(answers: Sequence[Parts]) -> Parts:
            if answers[0].get("alpha") is None:
                return answers[0]
            alpha = np.zeros(self.loss.shape)
            alpha[rows] = np.reshape(answers[0]["alpha"], reduced.loss.shape)
            return {**answers[0], "alpha": alpha}

        return Reduction([reduced], lambda point: [replace(point, alpha=point.alpha[rows])], lift)

    def model(self, point: LinearPoint) -> LinearModel:
        return LinearModel(self.table, self.loss.classes, point)

    def summary(self, point: LinearPoint) -> pd.Series:
        return self.model(point).weights

    def describe(self) -> Description:
        return explanation.describe(repr(self), self.loss)

    def _explain(self, bounds: Bounds[LinearPoint]) -> Explanation:
        return explanation.explain(bounds, self.model(bounds.point), self.loss)

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        return conic.model(self.X, self.loss, side or "primal")

    def conic_memory(self, form: str) -> float:
        return 400.0 * (self.X.size + 4 * sum(self.X.shape)) * self.loss.shape[1]

    @property
    def sizes(self) -> dict[str, int]:
        return {"n": self.X.shape[0], "m": self.X.shape[1], "p": self.X.shape[1]}

    def __repr__(self) -> str:
        return f"LinearMKL({counted(self.X.shape[1], 'feature')} on {counted(self.X.shape[0], 'sample')}, C={self.C!r})"

    def _point(self, W: Array, bias: Array, a: Array) -> LinearPoint:
        shaped = self.loss.shaped
        return LinearPoint(self._shares(np.linalg.norm(W, axis=1)), shaped(W), shaped(bias), self.loss.alpha(a))

    def _shares(self, weights: Any) -> Array:
        ones = np.ones(self.X.shape[1])
        weights = (
            ones if weights is None else as_shaped(aligned(weights, "weights", self._names()), "weights", ones.shape)
        )
        return NormBall(1, ones).repair(weights)

    def _names(self) -> Any:
        return self.arguments["X"].columns if self.table.names else None

    def _read(self, values: Any, name: str, ids: Any, rows: int) -> Array:
        array, shape = as_floats(aligned(values, name, ids), name), (rows, self.loss.shape[1])
        if array.shape != shape and (*array.shape, 1) != shape:
            raise ValueError(f"{name} must have the shape {shape if shape[1] > 1 else shape[:1]}, not {array.shape}")
        return array.reshape(shape)

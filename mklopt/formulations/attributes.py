"""The attributes that a result gets from the models of the built-in formulations, written out for editors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from mklopt.base.arrays import Array, Indices
    from mklopt.base.feature_matrix import FeatureMatrix
    from mklopt.formulations.kernel import Loss
    from mklopt.formulations.localized import Gate
    from mklopt.kernels import KernelBank


class ModelAttributes:
    """An editor can't know which problem a result is for, so this class declares the attributes of all the models.

    It holds no values. A result reads each from its own model, and lacks those of the other models.
    """

    # Kernel problems, LocalizedMKL and LinearMKL
    weights: pd.Series
    """η, by the names of the kernels or the features."""
    classes: Any
    """The sorted labels, or None if the task isn't classification."""

    # Kernel problems and LocalizedMKL
    bank: KernelBank
    """The kernels."""
    loss: Loss
    """The loss on the labelled rows."""
    labelled: Indices
    """The rows of the kernels that had a label."""
    unlabelled: Indices
    """The rows of the kernels that had no label."""
    criterion: float
    """For `TraceCriterion`: the product tr(K_η) M(K_η)."""
    gate: Gate
    """For `LocalizedMKL`: the softmax gate."""
    features: FeatureMatrix
    """For `LocalizedMKL`: what the gate reads of the training rows."""

    # LinearMKL
    table: FeatureMatrix
    """The training rows."""
    selected: list[Any]
    """The features that the model uses, the weightiest first."""
    support: Any
    """For `LinearMKL`, whether the model uses each feature. For `SparsePCA`, the non-zeros of the loading by name."""

    # Lasso
    coef: Array
    """The coefficients x."""
    residual: Array
    """The dual variable r, which is b - Ax at the optimum."""

    # Lasso, SparseInverseCovariance and SparsePCA
    names: Sequence[Any] | None
    """The names of the variables."""

    # SparseInverseCovariance
    precision: Any
    """The sparse precision matrix Θ."""
    covariance: Any
    """The dual variable W, which is the inverse of Θ at the optimum."""
    partial_correlations: Any
    """The correlation of each pair of variables, given all the others."""
    edges: pd.DataFrame
    """A row for each edge, the strongest first."""

    # SparsePCA
    loading: Array
    """A unit vector with at most k non-zeros."""
    variance: float
    """The variance along the loading."""
    bound: float
    """No unit vector with as few non-zeros has a variance above this."""
    shortfall: float
    """How far `variance` can be below the optimum, as a share of `bound`."""
    total_variance: float
    """The trace of S."""
    explained_variance_ratio: float
    """`variance` as a share of `total_variance`."""

    if TYPE_CHECKING:

        def predict(self, new: Any = None, diagonals: Any = None) -> Any:
            """The labels or values for the `new` rows. Only test kernels take `diagonals`; see `KernelBank.against`."""

        def decision_function(self, new: Any = None, diagonals: Any = None) -> Array:
            """The model's values f on the `new` rows. Only test kernels take `diagonals`; see `KernelBank.against`."""

        def gates(self, X: Any = None) -> pd.DataFrame:
            """For `LocalizedMKL`: η(x) for the rows of X, with a column for each kernel."""

        def plot_graph(self, ax: Axes | None = None, *, groups: Any = None, max_edges: int = 1500) -> Axes:
            """For `SparseInverseCovariance`: draw the strongest `max_edges` edges on `ax`, coloured by `groups`."""

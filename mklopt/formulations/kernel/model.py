"""A point of a kernel problem as a fitted model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.kernel.inputs import labels_from
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.kernels.bank import KernelBank

if TYPE_CHECKING:
    import pandas as pd

INLIER_TOLERANCE = 1e-9  # as a share of the threshold of a one-class model
# An interior point has no zeros, so a weight counts only if it has more than this share of the largest.
NEGLIGIBLE = 1e-4


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """f(z) = Σ_i coef_i K_η(z, x_i) + bias"""

    bank: KernelBank
    loss: Loss
    labelled: Indices
    point: KernelPoint

    @property
    def weights(self) -> pd.Series:
        """η, by the kernels' names."""
        import pandas as pd

        return pd.Series(self.point.weights, self.bank.names, name="weight", copy=True)

    @property
    def classes(self) -> Any:
        return self.loss.classes

    @property
    def unlabelled(self) -> Indices:
        """The rows of the kernels that had no label."""
        return np.setdiff1d(np.arange(self.bank.n), self.labelled)

    def decision_function(self, new: Any = None, diagonals: Any = None) -> Array:
        """f on new rows, or on test kernels of shape (m, new rows, training rows); see `KernelBank.against`.

        With no argument it is f on the unlabelled rows or, if there are none, on the training rows. With more than two
        classes it has a column for each.
        """
        coef = np.zeros((self.bank.n, *self.point.coef.shape[1:]))
        coef[self.labelled] = self.point.coef
        if new is not None:
            return self.bank.against(new, diagonals).apply(self.point.weights, coef) + self.point.bias
        rows = self.unlabelled if len(self.unlabelled) else None
        return self.bank.apply(self.point.weights, coef, rows) + self.point.bias

    def predict(self, new: Any = None, diagonals: Any = None) -> Any:
        """Labels as they were given; values for regression; +1 for inliers and -1 for outliers for one class."""
        f = self.decision_function(new, diagonals)
        if self.classes is not None:
            return labels_from(self.classes, f)
        if self.loss.name != "one_class":
            return f
        # Support vectors lie on the boundary. A small tolerance makes them inliers, whichever way their sums round.
        return np.where(f >= -INLIER_TOLERANCE * np.abs(self.point.bias), 1, -1)


def count_kernels(weights: Array, traces: Array) -> int:
    """How many kernels make more than a negligible part of the trace of K_η."""
    parts = np.abs(weights) * traces
    return int(np.sum(parts > NEGLIGIBLE * parts.max()))

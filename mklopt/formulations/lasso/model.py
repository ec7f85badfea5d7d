"""A point of the Lasso as a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.feature_matrix import FeatureMatrix


@dataclass(frozen=True, eq=False)
class LassoModel:
    """The coefficients, with the names of their features.

    Args:
        coef: x, of shape (p,).
        residual: The dual variable r, of shape (n,), which is b - Ax at the optimum.
        names: The names of the features, or None.
    """

    coef: Array
    residual: Array
    names: Sequence[Any] | None

    def predict(self, new: Any) -> Array:
        """Ax for the `new` rows. A DataFrame's columns are matched by name."""
        header = FeatureMatrix(np.empty((0, len(self.coef))), None, self.names)
        return header.like(new).values @ self.coef

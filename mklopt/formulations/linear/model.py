"""A point of `LinearMKL` as a classifier."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mklopt.base.arrays import Array
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.formulations.kernel.inputs import labels_from
from mklopt.formulations.linear.point import LinearPoint

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class LinearModel:
    """f(x) = x'W + bias"""

    table: FeatureMatrix
    classes: Any
    point: LinearPoint

    @property
    def weights(self) -> pd.Series:
        """η, by the features' names or else their positions."""
        import pandas as pd

        return pd.Series(self.point.weights, self.table.names, name="weight", copy=True)

    @property
    def support(self) -> Any:
        """(features,) whether the model uses each feature."""
        return self.point.coef.reshape(len(self.point.coef), -1).any(axis=1)

    @property
    def selected(self) -> list[Any]:
        """The features that the model uses, the weightiest first."""
        return self.weights[self.support].sort_values(ascending=False, kind="stable").index.tolist()

    def decision_function(self, new: Any = None) -> Array:
        """f on new rows, or else on the training rows. With more than two classes it has a column for each."""
        table = self.table if new is None else self.table.like(new)
        return table.values @ self.point.coef + self.point.bias

    def predict(self, new: Any = None) -> Any:
        """Labels as they were given."""
        f = self.decision_function(new)
        return labels_from(self.classes, f)

"""A point of localized MKL as a fitted model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.formulations.kernel.model import KernelMachine
from mklopt.formulations.localized.gate import Gate, Gated

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class LocalizedMachine(KernelMachine):
    """f(z) = Σ_i coef_i Σ_m η_m(z) K_m(z, x_i) η_m(x_i) + bias

    If the problem was given `features` for its gate, `new` is a pair: what the bank takes, and the new rows' features.
    """

    point: Any  # a LocalizedPoint
    gate: Gate
    features: FeatureMatrix

    @property
    def weights(self) -> pd.Series:
        """Each kernel's mean gate over the training rows."""
        return self.gates().mean().rename("weight")

    def gates(self, X: Any = None) -> pd.DataFrame:
        """η(x), with a column for each kernel, for rows of features; by default for the training rows."""
        import pandas as pd

        table = self.features if X is None else self.features.like(X)
        return pd.DataFrame(self.gate(self.point.gate, table.values), table.ids, self.bank.names)

    def decision_function(self, new: Any = None, diagonals: Any = None) -> Array:
        """f on new rows; by default on the training rows. With more than two classes it has a column for each."""
        training = self.gates().to_numpy()
        gated = Gated(self.bank, training, training)
        if new is not None:
            data, features = (new, new) if self.features is self.bank.table else _pair(new)
            gated = gated.against((self.bank.against(data, diagonals), self.gates(features).to_numpy()))
            if gated.kernels.shape[1] != len(gated.left):
                raise ValueError(f"the kernels have {gated.kernels.shape[1]} new rows, but features {len(gated.left)}")
        return gated.stack().apply(np.ones(1), self.point.coef) + self.point.bias


def _pair(new: Any) -> tuple[Any, Any]:
    if not isinstance(new, tuple) or len(new) != 2:
        raise ValueError("this gate has features of its own, so new data is a tuple: (for the kernels, for the gate)")
    return new

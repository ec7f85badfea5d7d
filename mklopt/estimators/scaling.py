"""Put raw columns on one scale, as learnt on the training rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from mklopt.base.arrays import Array

MOSTLY_ZERO = 0.25  # the share of non-zeros below which a table is one of indicators, counts or word weights


@dataclass(frozen=True, eq=False)
class ColumnScaling:
    """Mean 0 and variance 1; a constant column becomes 0.

    A table that is mostly zeros keeps them, and is only brought within [-1, 1]: unit variance would make its rarest
    columns the loudest. The values decide that, not their storage, so sparse and dense input give the same model.
    """

    centre: Array | None
    factor: Array

    @classmethod
    def learn(cls, X: Any) -> Self:
        if (X != 0).sum() < MOSTLY_ZERO * X.shape[0] * X.shape[1]:
            return cls(None, 1 / np.maximum(dense(abs(X).max(axis=0)).ravel(), 1.0))
        return cls.standard(dense(X))

    @classmethod
    def standard(cls, X: Array) -> Self:
        centre, spread = X.mean(axis=0), X.std(axis=0)
        return cls(centre, 1 / np.where(spread > 1e-12 * np.abs(centre), spread, np.inf))

    def __call__(self, X: Any) -> Any:
        if self.centre is not None:
            return (dense(X) - self.centre) * self.factor
        return X @ sparse.diags_array(self.factor) if sparse.issparse(X) else X * self.factor


def dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def is_chosen(setting: Any, automatic: bool) -> bool:
    """Whether to standardise. With "auto", what the user gives is in the data's units, and only the rest is."""
    if setting not in ("auto", True, False):
        raise ValueError(f"standardize must be 'auto', True or False, not {setting!r}")
    return automatic if setting == "auto" else bool(setting)

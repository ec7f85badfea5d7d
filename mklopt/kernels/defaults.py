"""Ready-made lists of kernels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.moments import column_variances
from mklopt.kernels.functions import Gaussian, Kernel, Linear, Polynomial


def default_kernels(X: Any, columns: Any = None) -> list[Kernel]:
    """Five Gaussians around the width that `SVC` picks, a quadratic and a linear kernel, on `columns` of X.

    They differ in scale, so normalise them: "variance" suits the usual C.
    """
    linear = Linear(columns=columns)
    gamma = 1 / (float(column_variances(FeatureMatrix.of(X).select(linear.columns)).sum()) or 1.0)
    gaussians = [Gaussian(gamma * factor, columns=columns) for factor in (0.25, 0.5, 1, 2, 4)]
    return [*gaussians, Polynomial(2, gamma, columns=columns), linear]


def per_feature(kernels: Kernel | Sequence[Kernel], columns: int | Iterable[Any]) -> list[Kernel]:
    """A copy of each kernel for each single column. `columns` is their number, or their positions or names."""
    templates = [kernels] if isinstance(kernels, Kernel) else kernels
    each = range(columns) if isinstance(columns, int | np.integer) else columns
    return [kernel.on(column) for column in each for kernel in templates]

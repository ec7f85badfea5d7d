"""A seeded problem in the plane, where each half suits another kernel."""

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.kernels import Gaussian, Kernel


def make_regions(samples: int = 400, *, noise: float = 0.02, seed: int = 0) -> tuple[Array, Indices, Indices]:
    """Points in the square [-2, 2]², whose classes lie in stripes: horizontal below a diagonal, and vertical above it.

    So only the second column matters in one half, and only the first in the other. A fixed sum of a kernel on each, such
    as `region_kernels`, does badly.

    Args:
        samples: The number of rows.
        noise: The share of labels that are flipped.
        seed: The random seed.

    Returns:
        X, the labels 0 and 1, and each row's region: 0 below the line x₁ + x₂ = 0, and 1 above it.
    """
    if not 0 <= noise <= 0.5:
        raise ValueError(f"noise is a share of flipped labels, from 0 to 0.5, not {noise!r}")
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (samples, 2))
    above = X.sum(axis=1) > 0
    stripes = np.floor(1.5 * np.where(above, X[:, 0], X[:, 1])) % 2 == 1
    return X, (stripes ^ (rng.random(samples) < noise)).astype(np.intp), above.astype(np.intp)


def region_kernels() -> list[Kernel]:
    """The kernel that suits each region of `make_regions`, in their order."""
    return [Gaussian(8.0, columns=[1], name="second column"), Gaussian(8.0, columns=[0], name="first column")]

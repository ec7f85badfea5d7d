"""Seeded classification problems whose useful features are known."""

import numpy as np

from mklopt.base.arrays import Array, Indices


def make_kernel_classification(
    samples: int = 100,
    features: int = 10,
    informative: int = 3,
    *,
    classes: int | tuple[float, ...] = 2,
    noise: float = 0.1,
    seed: int = 0,
) -> tuple[Array, Indices, Indices]:
    """Standard normal features, of which a few decide the class, each through a smooth function of its own.

    Args:
        samples: The number of rows.
        features: The number of columns.
        informative: How many of them matter.
        classes: The number of equal classes, or their shares.
        noise: The standard deviation of the noise on the score that is cut into classes, relative to the score's own.
        seed: The random seed.

    Returns:
        X, the labels 0, 1, ..., and the sorted columns that matter: the support, given one kernel per feature.
    """
    if not 0 < informative <= features:
        raise ValueError(f"informative must be between 1 and features={features}, not {informative}")
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((samples, features))
    support = np.sort(rng.choice(features, informative, replace=False))
    score = np.sin(1.2 * X[:, support] + rng.uniform(-0.7, 0.7, informative)).sum(axis=1)
    score += noise * score.std() * rng.standard_normal(samples)
    shares = np.ones(classes) if isinstance(classes, int) else np.array(classes, float)
    return X, np.searchsorted(np.quantile(score, np.cumsum(shares)[:-1] / shares.sum()), score), support

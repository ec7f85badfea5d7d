"""Seeded problems whose sparse answer is known: Gaussian networks and linear regressions."""

import numpy as np

from mklopt.base.arrays import Array


def make_network(
    n_samples: int = 200, n_variables: int = 20, *, graph: str = "chain", degree: float = 3.0, seed: int = 0
) -> tuple[Array, Array]:
    """Samples X, (n, p), of a Gaussian with unit variances, and its sparse precision matrix Θ, (p, p).

    Args:
        n_samples: The number of rows, n.
        n_variables: The number of columns, p.
        graph: "chain" joins each variable to the next, "hub" joins each ten to the first of them, and "random" joins
            pairs independently, with either sign.
        degree: The mean number of neighbours in a random graph.
        seed: The seed of the random generator.
    """
    rng, p = np.random.default_rng(seed), n_variables
    if graph == "chain":
        edges = -np.eye(p, k=1)
    elif graph == "hub":
        edges = -np.triu(np.arange(p)[:, None] == np.arange(p) // 10 * 10, 1).astype(float)
    elif graph == "random":
        edges = np.triu((rng.random((p, p)) < degree / max(p - 1, 1)) * rng.choice([-1.0, 1.0], (p, p)), 1)
    else:
        raise ValueError(f"graph must be 'chain', 'hub' or 'random', not {graph!r}")
    edges = edges + edges.T
    precision = edges + (0.5 - np.linalg.eigvalsh(edges)[0]) * np.eye(p)
    covariance = np.linalg.inv(precision)
    deviation = np.sqrt(covariance.diagonal())
    X = rng.standard_normal((n_samples, p)) @ np.linalg.cholesky(covariance).T
    return X / deviation, precision * np.outer(deviation, deviation) + 0.0


def make_sparse_regression(
    n_samples: int = 100,
    n_features: int = 200,
    n_nonzero: int = 5,
    *,
    correlation: float = 0.5,
    noise: float = 0.1,
    seed: int = 0,
) -> tuple[Array, Array, Array]:
    """A, (n, p), whose columns i and j have the correlation `correlation`^|i - j|; b = Ax + noise; and the sparse x."""
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((n_samples, n_features))
    for j in range(1, n_features):
        A[:, j] = correlation * A[:, j - 1] + np.sqrt(1 - correlation**2) * A[:, j]
    coef = np.zeros(n_features)
    support = rng.choice(n_features, n_nonzero, replace=False)
    coef[support] = rng.choice([-1.0, 1.0], n_nonzero) * rng.uniform(1, 2, n_nonzero)
    return A, A @ coef + noise * rng.standard_normal(n_samples), coef

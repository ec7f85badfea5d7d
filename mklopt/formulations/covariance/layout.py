"""Places in the plane for the vertices of a graph."""

import numpy as np
from scipy.sparse import csr_array

from mklopt.base.arrays import Array
from mklopt.formulations.covariance.matrices import entries


def force_layout(weights: csr_array, steps: int = 200) -> Array:
    """Fruchterman and Reingold (1991): edges pull, all pairs repel, and gravity holds the components together; (p, 2)."""
    p = weights.shape[0]
    rows, columns, strength = entries(weights + weights.T)
    strength = np.sqrt(strength / strength.max(initial=1e-300))
    places = (np.random.default_rng(0).standard_normal((p, 2)) * np.sqrt(p) / 2).astype(np.float32)
    for temperature in np.geomspace(np.sqrt(p + 1) / 2, 0.02, steps):
        x, y = places.T
        closeness = 1 / ((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + 0.01)  # (p, p)
        force = places * closeness.sum(axis=1)[:, None] - closeness @ places - 0.5 * places
        pull = places[columns] - places[rows]
        np.add.at(force, rows, pull * (strength * np.linalg.norm(pull, axis=1))[:, None])
        places += force * (temperature / np.maximum(np.linalg.norm(force, axis=1), 10 * temperature))[:, None]
    return places.astype(float)

"""LMKL-Net: f(z) = g(Σ_m h_m(K(z)) K_m(z)), an attention network h over the kernels and a perceptron g.

Several networks run side by side, along the first axis of every weight.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from mklopt.base.arrays import Array

GATE_LANDMARKS = 64  # the landmarks whose kernel values h reads
DAMPED = 128  # the leading directions of the pooled values that are evened out
MOST_DAMPING = 0.03  # the least factor that one of them is multiplied by
LENGTH = 2.0  # of the input of g


@dataclass(frozen=True, eq=False)
class Networks:
    """`fixed` holds `mixing` (m, r), and the `directions` (landmarks, k), `damping` (k,) and `gain` of `_first_layer`.

    `weights` holds a matrix and a bias for each of the layers h1, h2, g1 and g2.
    """

    fixed: dict[str, Tensor]
    weights: dict[str, Tensor]

    @classmethod
    def new(cls, mixing: Array, pooled: Array, count: int, hidden: tuple[int, int], classes: int, rng: Any) -> Self:
        """`pooled` is a sample of Σ_m K_m(z) / m, of shape (rows, landmarks). The gates start equal."""
        (m, r), landmarks = mixing.shape, pooled.shape[1]
        shapes = {"h1": (r * min(GATE_LANDMARKS, landmarks), hidden[0]), "h2": (hidden[0], m)}
        shapes |= {"g1": (landmarks, hidden[1]), "g2": (hidden[1], classes)}
        weights = {}
        for layer, (inputs, outputs) in shapes.items():
            bound = 0.0 if layer == "h2" else inputs**-0.5
            weights[layer] = rng.uniform(-bound, bound, (count, inputs, outputs))
            weights[f"{layer} bias"] = rng.uniform(-bound, bound, (count, 1, outputs))
        return cls.of({"fixed": {"mixing": mixing, **_preconditioner(pooled, rng)}, "weights": weights})

    @classmethod
    def of(cls, arrays: dict[str, dict[str, Array]]) -> Self:
        return cls(**{group: {name: torch.tensor(x) for name, x in each.items()} for group, each in arrays.items()})

    def arrays(self) -> dict[str, dict[str, Array]]:
        return {group: {name: x.numpy(force=True) for name, x in each.items()} for group, each in vars(self).items()}

    def copy(self, device: torch.device, dtype: torch.dtype) -> Self:
        def copies(group: dict[str, Tensor]) -> dict[str, Tensor]:
            return {name: x.detach().to(device, dtype, copy=True) for name, x in group.items()}

        return type(self)(copies(self.fixed), copies(self.weights))

    def folded(self) -> Self:
        """The same networks with the preconditioner multiplied into g1, so that predictions don't pay for it."""
        directions, damping, gain = (self.fixed[name] for name in ("directions", "damping", "gain"))
        identity = {"directions": directions[:, :0], "damping": damping[:0], "gain": torch.ones_like(gain)}
        return type(self)(self.fixed | identity, self.weights | {"g1": self._first_layer()})

    def gates(self, K: Tensor) -> Tensor:
        """h of shape (networks, rows, m), from K of shape (rows, r, landmarks)."""
        return self._layer("h2", self._layer("h1", K[:, :, :GATE_LANDMARKS].flatten(1)).relu()).softmax(dim=2)

    def logits(self, K: Tensor) -> Tensor:
        """f of shape (networks, rows, classes)."""
        pooled = torch.bmm((self.gates(K) @ self.fixed["mixing"]).transpose(0, 1), K).transpose(0, 1)
        return self._layer("g2", (pooled @ self._first_layer() + self.weights["g1 bias"]).relu())

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return inputs @ self.weights[name] + self.weights[f"{name} bias"]

    def _first_layer(self) -> Tensor:
        """g's first matrix, times the fixed preconditioner of its input. That is cheaper on the matrix than on a batch."""
        W, V = self.weights["g1"].mT, self.fixed["directions"]
        return self.fixed["gain"] * (W - (W @ V * (1 - self.fixed["damping"])) @ V.T).mT


def _preconditioner(pooled: Array, rng: Any) -> dict[str, Array]:
    """Rows of a kernel matrix have the square of its spectrum, which slows training. Damp them back to the spectrum itself.

    In the leading directions, the size of g's weights is then about their norm in the kernel's own space.
    """
    count = min(DAMPED, max(min(pooled.shape) // 2, 1))
    _, values, directions = randomized_svd(pooled, count, n_iter=2, random_state=rng)
    floor = max(values[-1], MOST_DAMPING**2 * values[0], 1e-30)
    damping = np.sqrt(floor / np.maximum(values, floor))
    length = np.linalg.norm(pooled - (pooled @ directions.T * (1 - damping)) @ directions) / np.sqrt(len(pooled))
    return {"directions": directions.T, "damping": damping, "gain": np.array([LENGTH / (length or 1.0)])}

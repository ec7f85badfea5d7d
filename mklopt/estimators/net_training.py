"""Train networks side by side with Adam, and stop when their score on held-out rows no longer improves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil, inf, isfinite
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mklopt.base.arrays import Array, Indices
from mklopt.base.tiles import spans
from mklopt.estimators.net_inputs import by_class
from mklopt.estimators.net_layers import Networks

LEAST_GAIN = 2e-3  # an epoch that lowers the Brier score by a smaller share counts against the patience
LEAST_BATCHES = 4  # in an epoch
SCORES = ("validation_loss", "validation_brier", "validation_accuracy")


def device_named(name: Any) -> torch.device:
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda' or a numbered one such as 'cuda:1', not {name!r}")
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise ValueError(
            f"device={name!r} was asked for, but PyTorch {torch.__version__} finds {found or 'no'} CUDA device(s). "
            "Use device='cpu', or install a CUDA build on a machine with a GPU."
        )
    return device


def held_out(codes: Indices, count: int, fraction: float, rng: Any) -> Any:
    """(networks, n) the validation rows: the same share of each class, and other rows for each network while they last."""
    marks = np.floor(fraction * (np.arange(count)[:, None] + np.arange(len(codes) + 1)) + 1e-9)
    held = np.zeros((count, len(codes)), bool)
    held[:, by_class(codes, rng)] = np.diff(marks) > 0
    for code in range(codes.max() + 1):  # each network must train on each class
        held[np.ix_(held[:, codes == code].all(axis=1), codes == code)] = False
    return held


@dataclass(frozen=True, eq=False)
class Training:
    """Minimise Σ_i cost_i · cross-entropy_i + ½ penalty ‖weights‖² over each network's own training rows."""

    inputs: Callable[[Indices], Any]  # rows in ascending order -> (rows, r, landmarks)
    codes: Indices  # (n,) the classes
    costs: Array  # (n,)
    held: Any  # (networks, n)
    batch_size: int
    learning_rate: float
    penalty: float
    device: torch.device

    def run(
        self, start: Networks, max_epochs: int, patience: int, progress: bool | None, rng: Any
    ) -> tuple[Networks, list[dict[str, float]]]:
        """The networks of the best epoch or, with no validation rows, of the last; and a record of each epoch.

        Best is by the Brier score. The cross-entropy turns up at a few confident mistakes, while accuracy still rises.
        """
        best, least, waited, history = start, inf, 0, []
        disable = None if progress is None else not progress
        with tqdm(range(max_epochs), "LMKL-Net", leave=False, unit="epoch", disable=disable, delay=not progress) as bar:
            for _, (networks, loss) in zip(bar, self._epochs(start, rng), strict=False):
                history.append({"loss": loss, **self._validate(networks)})
                bar.set_postfix(history[-1], refresh=False)
                if "validation_brier" not in history[-1]:
                    best = networks
                    continue
                score = history[-1]["validation_brier"]
                waited = 0 if score < (1 - LEAST_GAIN) * least else waited + 1
                if score < least:
                    best, least = networks.copy(self.device, torch.float32), score
                if waited >= patience:
                    break
        return best, history

    def _epochs(self, start: Networks, rng: Any) -> Iterator[tuple[Networks, float]]:
        """The running average of the iterates, which is far steadier than they are, and the mean loss."""
        networks, average = (start.copy(self.device, torch.float32) for _ in range(2))
        rows, steps = np.flatnonzero(~self.held.all(axis=0)), 0
        shares = self.costs * ~self.held
        totals = shares.sum(axis=1, keepdims=True)
        optimiser = self._optimiser(networks, self.penalty / totals.mean())
        size = min(self.batch_size, ceil(len(rows) / LEAST_BATCHES))
        while True:
            order, total = rng.permutation(rows), 0.0
            for some in spans(len(rows), size):
                batch = np.sort(order[some])
                with torch.enable_grad():
                    losses = _cross_entropy(*self._answers(networks, batch))
                    loss = (losses * self._tensor(shares[:, batch] / totals)).sum()
                    optimiser.zero_grad()
                    (loss * len(rows) / len(batch)).backward()
                total, steps = total + _finite(loss.item()), steps + 1
                optimiser.step()
                for name, weight in networks.weights.items():  # iterate k counts about as k² in the average
                    average.weights[name].lerp_(weight.detach(), 3 / (steps + 2))
            yield average, total / len(self.held)

    def _optimiser(self, networks: Networks, decay: float) -> torch.optim.Optimizer:
        groups = [
            {"params": [weight.requires_grad_()], "weight_decay": 0.0 if name.endswith("bias") else decay}
            for name, weight in networks.weights.items()
        ]
        return torch.optim.Adam(groups, self.learning_rate, fused=True)

    def _validate(self, networks: Networks) -> dict[str, float]:
        """The `SCORES` of the networks on their own validation rows, if there are any."""
        shares = self.costs * self.held
        rows, sums = np.flatnonzero(shares.any(axis=0)), np.zeros(len(SCORES))
        for some in spans(len(rows), self.batch_size):
            logs, truth = self._answers(networks, rows[some])
            brier, right = (logs.exp() - truth).square().sum(dim=2), logs.argmax(dim=2) == truth.argmax(dim=1)
            weights = self._tensor(shares[:, rows[some]] / shares.sum())
            sums += [_finite((score * weights).sum().item()) for score in (_cross_entropy(logs, truth), brier, right)]
        return dict(zip(SCORES, sums, strict=True)) if len(rows) else {}

    def _answers(self, networks: Networks, rows: Indices) -> tuple[Tensor, Tensor]:
        """The log-probabilities (networks, rows, classes), and the true classes, one-hot (rows, classes)."""
        logs = networks.logits(self._tensor(self.inputs(rows))).log_softmax(dim=2)
        return logs, self._tensor(self.codes[rows, None] == np.arange(logs.shape[2]))

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


def _cross_entropy(logs: Tensor, truth: Tensor) -> Tensor:
    return -(logs * truth).sum(dim=2)


def _finite(loss: float) -> float:
    if not isfinite(loss):
        raise ValueError(
            "the loss has turned NaN or infinite. Lower learning_rate or, if kernel values may overflow, scale X."
        )
    return loss

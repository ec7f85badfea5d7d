"""LMKL-Net as a scikit-learn classifier. PyTorch is imported only when one is fitted or used."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

from mklopt import storage, tables
from mklopt.base.arrays import Array, Indices, as_positive, is_pandas
from mklopt.base.memory import too_large
from mklopt.base.threads import serial_blas
from mklopt.base.tiles import spans
from mklopt.estimators import saving
from mklopt.estimators.fitting import ScoresInOrder, as_labels, as_table, counted_rows
from mklopt.estimators.net_inputs import Batches, Reading, choose_landmarks, count_rows
from mklopt.estimators.plotting import ShowsGates
from mklopt.formulations.kernel import make_loss
from mklopt.preparation import learn_features

if TYPE_CHECKING:
    from torch import Tensor

    from mklopt.estimators.net_layers import Networks

SAMPLE = 1024  # rows that the scaling of the inputs is learnt on
AUTO_ROWS = 5000  # networks="auto" trains as many networks as see this many rows between them
MOST_NETWORKS = 10


class LMKLNetClassifier(saving.Saves, ShowsGates, ScoresInOrder, ClassifierMixin, BaseEstimator):
    """Localized MKL by a neural network (Zhang): attention over the kernels, then a perceptron on the pooled values.

    Args:
        kernels: As for `MKLClassifier`, except that X must hold features.
        views: The columns of each view, as for `MKLClassifier`.
        standardize: Whether columns are scaled, as for `MKLClassifier`.
        landmarks: How many training rows the kernels are taken against; None for all. Time is linear in the rows and
            in the landmarks.
        hidden: The width of the perceptron's hidden layer.
        gate_hidden: That of the attention network.
        penalty: On ½‖weights‖², against the summed cross-entropy.
        learning_rate: Adam's.
        batch_size: The rows in a step. Batches are smaller if the data is small, or their kernel values very many.
        max_epochs: The most passes over the rows.
        patience: Training stops after this many epochs that don't lower the validation rows' Brier score, and keeps
            the best.
        validation_fraction: The share of rows that each network is not trained on. With 0, all `max_epochs` are run.
        networks: How many networks are averaged, each with other validation rows. With "auto", from 10 for up to 500
            rows to 1 for over 2,500.
        class_weight: A dict from label to a factor on the loss, or "balanced".
        memory: The most bytes of kernel values to keep between epochs. The others are computed for each minibatch.
        device: "cpu" or "cuda". Kernel values are computed on the CPU either way.
        progress: Whether to show a bar. By default long runs do, on a terminal.
        random_state: The seed of the landmarks, the split, the first weights and the batches.

    Attributes:
        landmarks_: The positions of the landmarks among the training rows.
        weights_: Each kernel's mean gate over a sample of the training rows.
        history_: The loss and the validation scores of each epoch.
    """

    def __init__(
        self,
        kernels: Any = None,
        *,
        landmarks: int | None = 1024,
        hidden: int = 64,
        gate_hidden: int = 32,
        penalty: float = 1.0,
        learning_rate: float = 0.005,
        batch_size: int = 256,
        max_epochs: int = 100,
        patience: int = 5,
        validation_fraction: float = 0.1,
        networks: int | str = "auto",
        class_weight: Any = None,
        views: Any = None,
        standardize: bool | str = "auto",
        memory: float = 2**30,
        device: str = "cpu",
        progress: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.kernels, self.landmarks, self.hidden, self.gate_hidden = kernels, landmarks, hidden, gate_hidden
        self.penalty, self.learning_rate, self.batch_size = penalty, learning_rate, batch_size
        self.max_epochs, self.patience, self.validation_fraction = max_epochs, patience, validation_fraction
        self.networks, self.class_weight, self.views, self.standardize = networks, class_weight, views, standardize
        self.memory, self.device, self.progress, self.random_state = memory, device, progress, random_state

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("_networks", None)  # a fit that fails leaves no half of the last one
        self._check_settings()
        y, rng = as_labels(self, y), check_random_state(self.random_state)
        _, X, y, _ = counted_rows(self, as_table(self, X), y, None)
        loss = make_loss(y, class_weight=self.class_weight)
        self.classes_, codes = loss.classes, np.searchsorted(loss.classes, np.asarray(y))
        self.landmarks_ = choose_landmarks(codes, self.landmarks or len(codes), rng)
        # `Reading` scales the kernels, so they aren't normalised here.
        options = {"views": self.views, "standardize": self.standardize, "normalize": None}
        learnt = learn_features(X, self.kernels, **options, rows=self.landmarks_)
        self._bank, self._inputs = learnt.bank, learnt.inputs
        sample = np.sort(rng.permutation(len(codes))[:SAMPLE])
        with serial_blas():  # the cores go to the kernels and to PyTorch
            networks = self._train(self._inputs(X), codes, (loss.upper - loss.lower)[:, 0], sample, rng)
        self._networks, self.n_iter_ = networks.folded().arrays(), len(self.history_)
        self.weights_ = self.gates(_safe_indexing(X, sample)).mean().rename("weight")
        return self

    def predict_log_proba(self, X: Any) -> Array:
        """A column for each of `classes_`. The networks' logits are averaged."""
        logits = self._outputs(X, lambda networks, K: networks.logits(K))
        return logits - logsumexp(logits, axis=1, keepdims=True)

    def predict_proba(self, X: Any) -> Array:
        return softmax(self.predict_log_proba(X), axis=1)

    def decision_function(self, X: Any) -> Array:
        """The log-odds of `classes_[1]`; with more than two classes, the log-probability of each."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def predict(self, X: Any) -> Any:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def gates(self, X: Any) -> pd.DataFrame:
        """The attention that each row pays to each kernel. A row adds up to 1."""
        gates = self._outputs(X, lambda networks, K: networks.gates(K))
        return pd.DataFrame(gates, X.index if is_pandas(X) else None, self._bank.names)

    @classmethod
    def load(cls, path: tables.File, known: Iterable[Callable[..., Any]] = (), device: str = "cpu") -> Self:
        """A classifier that `save` wrote, on that `device`. List kernel functions of your own in `known`."""
        stored = storage.read(path, [*saving.KNOWN, *known])
        if not isinstance(stored.value, dict) or not isinstance(model := saving.restored(stored, path, [cls]), cls):
            raise ValueError(f"{path} holds no LMKLNetClassifier")
        return model.set_params(device=device)

    def _check_settings(self) -> None:
        _require_torch()
        from mklopt.estimators.net_training import device_named

        device_named(self.device)
        counts = ["hidden", "gate_hidden", "batch_size", "max_epochs", "patience"]
        counts += [
            name for name, special in (("landmarks", None), ("networks", "auto")) if getattr(self, name) != special
        ]
        for name in counts:
            if not isinstance(value := getattr(self, name), Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}")
        as_positive(self.learning_rate, "learning_rate")
        as_positive(self.penalty, "penalty", allow_zero=True)
        if as_positive(self.validation_fraction, "validation_fraction", allow_zero=True) >= 1:
            raise ValueError(f"validation_fraction must be below 1, not {self.validation_fraction!r}")

    def _train(self, data: Any, codes: Indices, costs: Array, sample: Indices, rng: Any) -> Networks:
        from mklopt.estimators.net_layers import Networks
        from mklopt.estimators.net_training import Training, device_named, held_out

        bank, n = self._bank, len(codes)
        count = min(max(AUTO_ROWS // n, 1), MOST_NETWORKS) if self.networks == "auto" else int(self.networks)
        if reason := too_large(32 * bank.n * (len(sample) + count * (self.hidden + self.batch_size))):
            raise ValueError(f"the network is too large: {reason}. Use fewer landmarks.")

        self._reading = reading = Reading.learn(bank, data, rng.permutation(sample))
        inputs, size = Batches(reading, bank, data, n, self.memory), min(self.batch_size, reading.most_rows)
        equal = reading.mixing.mean(axis=0).astype(np.float32)  # the gates that training starts from
        pooled = np.concatenate([equal @ inputs(sample[some]) for some in spans(len(sample), size)])
        start = Networks.new(reading.mixing, pooled, count, (self.gate_hidden, self.hidden), len(self.classes_), rng)

        held, device = held_out(codes, count, self.validation_fraction, rng), device_named(self.device)
        training = Training(inputs, codes, costs, held, size, self.learning_rate, self.penalty, device)
        networks, history = training.run(start, self.max_epochs, self.patience, self.progress, rng)
        self.history_ = pd.DataFrame(history, pd.Index(range(1, len(history) + 1), name="epoch"))
        return networks

    def _outputs(self, X: Any, output: Callable[[Networks, Tensor], Tensor]) -> Array:
        """The mean over the networks, in float64, so that a row's answer doesn't depend on its batch."""
        check_is_fitted(self)
        _require_torch()
        import torch

        from mklopt.estimators.net_layers import Networks
        from mklopt.estimators.net_training import device_named

        data, device, found = self._inputs(as_table(self, X, reset=False)), device_named(self.device), []
        networks = Networks.of(self._networks).copy(device, torch.float64)
        with serial_blas():
            for rows in self._reading.blocks(count_rows(data)):
                K = torch.as_tensor(self._reading(self._bank, data, rows, float), device=device)
                found.append(output(networks, K).mean(dim=0).numpy(force=True))
        return np.concatenate(found)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_networks")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _require_torch() -> None:
    try:
        import torch  # noqa: F401
    except ImportError:
        raise ImportError("LMKLNetClassifier needs PyTorch: pip install 'mklopt[net]'") from None

"""What is learnt from the training files, so that new files can be treated alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mklopt.files import Data
from mklopt.preparation import Columns, Features
from mklopt.result import Result


@dataclass(frozen=True, eq=False)
class Preparation:
    """What new data needs before a result can predict it."""

    scaling: Columns | Features | None  # what raw rows go through; None for precomputed kernels
    ids: Sequence[str] | None = None  # of the training rows of precomputed kernels
    offset: float | None = None  # the mean of the targets, where they were centred
    spellings: Mapping[Any, str] = field(default_factory=dict)  # of labels that are numbers

    @property
    def notes(self) -> Sequence[str]:
        return () if self.scaling is None else self.scaling.coding.notes

    def notes_on(self, data: Data) -> list[str]:
        """What is done to the gaps and the unknown text of new rows."""
        if self.scaling is None:
            return []
        coding = self.scaling.coding
        return coding.notes_on(data.features(coding.names, coding.width))

    def inputs(self, data: Data) -> tuple[Any, ...]:
        """The arguments of `predict` and `decision_function`."""
        if self.scaling is not None:
            return (self.scaling(data.features(self.scaling.coding.names, self.scaling.coding.width)),)
        if not data.kernels:
            raise ValueError(f"{data.name} holds features, but the model was trained on precomputed kernels")
        return data.kernels, data.diagonals

    def predict(self, result: Result, data: Data) -> Any:
        if self.offset is not None:
            return np.asarray(self.inputs(data)[0] @ result.point.coef) + self.offset
        return np.asarray(result.predict(*self.inputs(data)))

    def as_given(self, labels: Any) -> Any:
        """Labels as the training file spelt them."""
        return [self.spellings.get(label, str(label)) for label in labels.tolist()] if self.spellings else labels


@dataclass(frozen=True, eq=False)
class Model:
    """What `mklopt fit` saves."""

    preparation: Preparation
    result: Result

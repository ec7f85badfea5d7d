"""One run of a study: split the data, choose a grid value if asked to, fit, and score on the test rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from time import perf_counter
from typing import Any

import numpy as np

from mklopt.base.arrays import listed
from mklopt.files import Data
from mklopt.studies.learners import Learner


@dataclass(frozen=True)
class Task:
    """`choices` pairs each learner with its grid values. Among several, cross-validation on the training rows picks."""

    labels: Mapping[str, Any]  # data, formulation, solver, seed
    choices: Sequence[tuple[Mapping[str, Any], Learner]]
    data: Data
    test_data: Data | None
    test_size: float
    folds: int
    threads: int
    timeout: float
    max_memory: float | None

    @property
    def heading(self) -> dict[str, Any]:
        """The start of its row. A value that cross-validation is yet to choose is left out."""
        first = self.choices[0][0]
        fixed = {name: value for name, value in first.items() if all(v[name] == value for v, _ in self.choices)}
        words = (f"{name} = {fixed[name]}" if name in fixed else f"{name} by CV" for name in first)
        return {**self.labels, "parameters": ", ".join(words), **fixed}

    def check(self) -> None:
        """Refuse a split that can't be made."""
        count, classes = len(self.data), self._classes(self.data)
        values, sizes = np.unique(np.zeros(count) if classes is None else classes, return_counts=True)
        tested = ceil(self.test_size * count)
        if tested and (sizes.min() < 2 or min(tested, count - tested) < len(values)):
            rarest = f"; the class {listed(values[[sizes.argmin()]])} has {sizes.min()}" if len(values) > 1 else ""
            raise ValueError(f"{self.data.name} has too few samples for a test_size of {self.test_size:g}{rarest}")
        if self.folds > sizes.max() * (1 - self.test_size):
            raise ValueError(f"{self.data.name} has too few samples for {self.folds} folds")

    def run(self, alive: Callable[[], None]) -> dict[str, Any]:
        """The rest of its row. `alive` is called before each fit and each scoring."""
        train, test = self.split()
        values, learner = self.choices[0]
        row = {}
        if len(self.choices) > 1:
            means = [self._validated(learner, train, alive) for _, learner in self.choices]
            values, learner = self.choices[best := int(np.argmax(means))]
            row["cv_score"] = means[best]
        alive()
        began = perf_counter()
        fitted = learner.fit(train, self.labels["seed"])
        row |= {**values, **fitted.row, "fit_time": perf_counter() - began}
        alive()
        return row if test is None else row | fitted.scores(test)

    def split(self) -> tuple[Data, Data | None]:
        if self.test_data is not None or not self.test_size:
            return self.data, self.test_data
        from sklearn.model_selection import train_test_split

        rows, seed = np.arange(len(self.data)), self.labels["seed"]
        return self.data.split(
            *train_test_split(rows, test_size=self.test_size, random_state=seed, stratify=self._classes(self.data))
        )

    def _validated(self, learner: Learner, train: Data, alive: Callable[[], None]) -> float:
        from sklearn.model_selection import KFold, StratifiedKFold

        classes, seed = self._classes(train), self.labels["seed"]
        folds = (KFold if classes is None else StratifiedKFold)(self.folds, shuffle=True, random_state=seed)
        scores = []
        for rows in folds.split(np.arange(len(train)), classes):
            alive()
            inner, held_out = train.split(*rows)
            scores.append(learner.fit(inner, seed).scores(held_out).get(learner.criterion, -np.inf))
        return float(np.mean(scores))

    def _classes(self, data: Data) -> Any:
        return data.y if self.choices[0][1].criterion == "test_accuracy" else None

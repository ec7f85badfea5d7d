"""Open any file that mklopt saved."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from mklopt import storage, tables
from mklopt.estimators import saving
from mklopt.recipe import Model, Preparation
from mklopt.result import Result, as_proven


def load(path: tables.File, known: Iterable[Callable[..., Any]] = ()) -> Any:
    """What `Result.save`, an estimator's `save` or `mklopt fit` wrote. It predicts as it did when it was saved.

    Every result in it is certified again, and has the status that its point proves.

    Args:
        path: The file.
        known: Your own functions and classes that it uses. A file holds no code.

    Returns:
        The estimator, or else a `Result`.
    """
    stored = storage.read(path, [Model, Preparation, *saving.KNOWN, *known])
    if isinstance(stored.value, Model):
        return as_proven(replace(stored.value.result, inputs=stored.value.preparation.scaling))
    if isinstance(stored.value, Result):
        return as_proven(stored.value)
    return saving.restored(stored, path, known)

"""The data sets of a study. Each is read once."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mklopt.base.arrays import as_floats, is_pandas, is_sparse, positions
from mklopt.files import Data, Source


class Inputs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[Any, Data] = {}

    def read(self, entry: Mapping[str, Any], labelled: bool) -> tuple[Data, Data | None]:
        """The data of one of the [[problems]], and its test data if that is given."""
        data = self._once(entry, "data", labelled, None)
        if "test_data" not in entry:
            return data, None
        if data.X is None or data.is_matrix or "labels" in entry:
            raise ValueError("test_data goes with a file of samples that holds its own labels. Use test_size.")
        test = self._once({**entry, "target": data.target}, "test_data", labelled, data.columns)
        test.features(data.columns, data.X.shape[1])
        if labelled and (data.y.dtype.kind in "iuf") != (test.y.dtype.kind in "iuf"):
            raise ValueError(f"one of {data.name} and {test.name} has numbers for labels, and the other text")
        return data, test

    def _once(self, entry: Mapping[str, Any], key: str, labelled: bool, columns: Any) -> Data:
        name = entry.get("name") if key == "data" else None
        if isinstance(given := entry.get(key), tuple):
            known = id(given), name, labelled
            return self._read.setdefault(known, _from_memory(name or key, given[0], given[1] if labelled else None))
        source = Source(
            data=given and self._folder / given,
            kernel={kernel: self._folder / file for kernel, file in entry.get("kernel", {}).items()},
            labels=entry.get("labels") and self._folder / entry["labels"],
            **{option: entry[option] for option in ("target", "drop", "variables", "matrix") if option in entry},
        )
        if (request := repr((source, name, labelled, columns))) not in self._read:
            data = source.read(labelled=labelled, columns=columns)
            self._read[request] = replace(data, name=name or str(given or data.name))
        return self._read[request]


def _from_memory(name: str, X: Any, y: Any) -> Data:
    if is_pandas(X) and is_pandas(y) and not X.index.equals(y.index):
        y = y.iloc[positions(X.index, y.index, "y")]
    values = X.tocsr() if is_sparse(X) else as_floats(X, "X", 2)
    if y is not None and len(y := np.ravel(np.asarray(y).tolist())) != values.shape[0]:
        raise ValueError(f"X has {values.shape[0]} rows, but y has {len(y)}")
    return Data(name, values, y, [str(column) for column in X.columns] if is_pandas(X) else None)

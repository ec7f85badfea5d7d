"""The data sets of a study. Each is read once."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mklopt.base.alignment import as_pandas, in_row_order
from mklopt.base.arrays import as_floats, is_pandas, is_sparse
from mklopt.files import Data, Source
from mklopt.preparation import Coding
from mklopt.studies.settings import ReadingKeys


class Inputs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: list[Path] = []  # all that were read
        self._read: dict[Any, Data] = {}

    def read(self, entry: Mapping[str, Any], labelled: bool, raw: bool) -> tuple[Data, Data | None]:
        """The data of one of the [[problems]], and its test data if that is given."""
        data = self._once(entry, "data", labelled, raw, None)
        if "test_data" not in entry:
            return data, None
        if data.X is None or data.is_matrix or data.views or "labels" in entry:
            raise ValueError("test_data goes with a file of samples that holds its own labels. Use test_size.")
        test = self._once({**entry, "target": data.target}, "test_data", labelled, raw, data)
        test.features(data.columns, data.X.shape[1])
        if labelled and (data.y.dtype.kind in "iuf") != (test.y.dtype.kind in "iuf"):
            raise ValueError(f"one of {data.name} and {test.name} has numbers for labels, and the other text")
        return data, test

    def _once(self, entry: Mapping[str, Any], key: str, labelled: bool, raw: bool, training: Data | None) -> Data:
        name = entry.get("name") if key == "data" else None
        if isinstance(given := entry.get(key), tuple):
            known = id(given), name, labelled
            return self._read.setdefault(known, _from_memory(name or key, given[0], given[1] if labelled else None))
        source = Source(
            data=given and self._folder / given,
            kernel={kernel: self._folder / file for kernel, file in entry.get("kernel", {}).items()},
            view={view: self._folder / file for view, file in entry.get("view", {}).items()},
            labels=entry.get("labels") and self._folder / entry["labels"],
            **{option: entry[option] for option in ReadingKeys.model_fields if option in entry},
        )
        columns, text_places = (None, None) if training is None else (training.columns, training.text_places)
        if (request := repr((source, name, labelled, raw, columns, text_places))) not in self._read:
            self.files += source.files
            data = source.read(labelled=labelled, raw=raw, columns=columns, text_places=text_places)
            notes = [*data.notes, *(Coding.learn(data.table()).notes if raw and data.X is not None else ())]
            self._read[request] = replace(data, name=name or str(given or data.name), notes=notes)
        return self._read[request]


def _from_memory(name: str, X: Any, y: Any) -> Data:
    X, columns = as_pandas(X), None
    if is_pandas(X):
        y, columns = in_row_order(y, "y", X.index), [str(column) for column in X.columns]
    if is_pandas(X) and any(dtype.kind not in "biuf" for dtype in X.dtypes):
        values = X.set_axis(range(X.shape[1]), axis=1).reset_index(drop=True)
    else:
        values = X.tocsr() if is_sparse(X) else as_floats(X, "X", 2, allow_missing=True)
    if y is not None and len(y := np.ravel(np.asarray(y).tolist())) != values.shape[0]:
        raise ValueError(f"X has {values.shape[0]} rows, but y has {len(y)}")
    return Data(name, values, y, columns)

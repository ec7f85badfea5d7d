"""Where a data set's files are, and how to take them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mklopt.base.arrays import counted, positions
from mklopt.files.data import Data
from mklopt.files.formats import Hints
from mklopt.files.joining import label_sheet, read_views, with_labels
from mklopt.files.kernels import read_kernels, repaired
from mklopt.files.matrices import Ids, read_matrix
from mklopt.files.samples import Request, read_samples
from mklopt.files.table import Table
from mklopt.files.triangles import mirrored
from mklopt.formulations.covariance.inputs import looks_like_covariance


@dataclass(frozen=True)
class Source:
    """The files of a data set. The fields are options of the command line, and keys of a study.

    Args:
        data: A table, a LIBSVM file, or a file of arrays.
        target: The column of labels. By default one called label, class, target or y, or else the last.
        drop: Columns to leave out.
        kernel: In place of `data`, files of precomputed kernels by name.
        labels: A file of labels, aligned by id.
        variables: Whether the variables are the "columns" or the "rows" of `data`.
        matrix: Whether `data` is a ready covariance matrix.
        view: In place of `data`, tables of the same samples by name, aligned by id.
        keep: Columns that are features, though they seem only to count the rows.
        header: Whether the first row is a header. By default the table shows it.
        sheet: Which sheet of a workbook. By default the only one with data.
        encoding: Of text. By default it is found.
        repair_kernels: Whether each kernel is replaced by the nearest symmetric, positive semidefinite one.
        shared_samples: Whether samples that some file lacks are left out. Otherwise they are an error.
    """

    data: Path | None = None
    target: str | None = None
    drop: Sequence[str] = ()
    kernel: Mapping[str, Path] = field(default_factory=dict)
    labels: Path | None = None
    variables: str | None = None
    matrix: bool = False
    view: Mapping[str, Path] = field(default_factory=dict)
    keep: Sequence[str] = ()
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    repair_kernels: bool = False
    shared_samples: bool = False

    @property
    def files(self) -> list[Path]:
        return [
            path for path in (self.data, self.labels, *self.kernel.values(), *self.view.values()) if path is not None
        ]

    def read(
        self,
        *,
        labelled: bool = True,
        raw: bool = False,
        columns: Ids = None,
        text_places: Collection[int] | None = None,
        ids: Ids = None,
        n: int | None = None,
    ) -> Data:
        """The data set.

        Args:
            labelled: Whether it must have `y`.
            raw: Whether X keeps its text columns and its gaps. Otherwise those are errors.
            columns: For test data, the training columns.
            text_places: For test data, the positions of the training columns that hold text.
            ids: For test kernels, the ids of the training rows.
            n: For test kernels, the number of training rows; by default that of `ids`.
        """
        if (self.data is not None) + bool(self.kernel) + bool(self.view) != 1:
            raise ValueError("give either a data file, or files of kernels, or files of views")
        if self.variables not in (None, "rows", "columns"):
            raise ValueError(f"variables must be 'rows' or 'columns', not {self.variables!r}")
        hints = Hints(self.header, self.sheet, self.encoding)
        request = Request(labelled, self.target, self.drop, self.keep, columns, text_places, (), ids, raw, hints)
        labels = label_sheet(self.labels, request) if self.labels and labelled else None
        if isinstance(labels, Table):
            request = replace(request, beside=[labels])
        if self.kernel:
            data = read_kernels(self.kernel, hints, self.shared_samples, ids, n or (ids and len(ids)) or None)
        else:
            data = self._samples(replace(request, labelled=False, target=None) if self.labels else request)
        if not labelled or data.is_matrix:
            data = replace(data, y=None)
        elif labels is not None:
            data = with_labels(data, labels, self.target, self.shared_samples)
        else:
            _check_labels(data)
        if self.repair_kernels and not data.kernels:
            raise ValueError(f"--repair-kernels is for precomputed kernels, and {data.name} holds none")
        return repaired(data) if self.repair_kernels else data

    def _samples(self, request: Request) -> Data:
        if self.data is None:
            if self.matrix or self.variables == "rows":
                raise ValueError("--matrix and --variables are for one table, and not for views")
            return read_views(self.view, request, self.shared_samples)
        if self.matrix and not self.drop and self.data.suffix.lower() != ".npz":
            values, rows, columns, _ = read_matrix(self.data, request.hints)
            return _as_matrix(Data(self.data.name, values, columns=columns, ids=rows))
        if self.matrix or self.variables == "rows":
            request = replace(request, labelled=None, target=None, wanted=None)
        data = read_samples(self.data, request)
        if not isinstance(data.X, np.ndarray):
            if self.matrix or self.variables == "rows":
                raise ValueError(
                    f"--matrix and --variables are for a dense table of numbers, and {data.name} isn't one"
                )
            return data
        if self.matrix or data.is_matrix:
            return _as_matrix(data)
        if self.variables is None and _is_symmetric(data):
            raise ValueError(
                f"{data.name} is square and symmetric, so it doesn't look like samples. Pass --matrix if it is a "
                "covariance matrix, --kernel NAME=FILE if it is a kernel, or --variables columns if it is samples."
            )
        if self.variables == "rows":
            return replace(data, X=np.ascontiguousarray(data.X.T), columns=data.ids, ids=data.columns)
        return data


def _check_labels(data: Data) -> None:
    if data.y is None:
        raise ValueError(f"there are no labels for {data.name}: give a file of them with --labels")
    if data.unlabelled < 0 or (data.unlabelled and not data.kernels):
        rows = len(data) + data.unlabelled
        raise ValueError(f"{data.name} has {counted(rows, 'sample')} but {counted(len(data), 'label')}")


def _in_column_order(data: Data) -> np.ndarray:
    """The rows of a square table, sorted like its columns if they have the same names."""
    if data.ids is None or data.columns is None or not set(data.ids) & set(data.columns):
        return data.X
    return data.X[positions(data.columns, data.ids, f"the first column of {data.name}")]


def _as_matrix(data: Data) -> Data:
    if data.X.shape[0] != data.X.shape[1]:
        raise ValueError(f"{data.name} has the shape {data.X.shape}, but a covariance matrix is square")
    return Data(data.name, mirrored(_in_column_order(data)), columns=data.columns or data.ids, is_matrix=True)


def _is_symmetric(data: Data) -> bool:
    if data.X.shape[0] != data.X.shape[1] or np.isnan(data.X).any():
        return False
    X = _in_column_order(data) if set(data.ids or ()) == set(data.columns or ()) else data.X
    return looks_like_covariance(mirrored(X) if X.diagonal().all() and len(X) > 3 else X)

"""Precomputed kernels, each in a file of its own, aligned by sample id."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from mklopt.base.arrays import as_floats, positions
from mklopt.files.data import Data
from mklopt.files.formats import Hints
from mklopt.files.joining import common_ids
from mklopt.files.matrices import Ids, read_matrix
from mklopt.kernels import clip_spectrum

MOST_CHANGE = 0.2  # the share of its norm by which a repair may change a kernel


def read_kernels(
    files: Mapping[str, Path], hints: Hints, shared: bool, training: Ids = None, n: int | None = None
) -> Data:
    """The kernels in the row order of the first file. Test kernels have a column for each of `n` training rows."""
    read = {name: read_matrix(path, hints, training, n) for name, path in files.items()}
    ids, notes = common_ids({files[name].name: matrix.rows for name, matrix in read.items()}, shared)
    kernels = {}
    for name, (matrix, rows, columns, _) in read.items():
        file, wanted = files[name].name, training if n else ids
        if rows is not None and ids is not None:
            matrix = matrix[positions(ids, rows, f"the first column of {file}")]
        if columns is not None and wanted is not None:
            matrix = matrix[:, positions(wanted, columns, f"the header of {file}")]
        kernels[name] = matrix
    name, is_numbered = ", ".join(path.name for path in files.values()), all(each.is_numbered for each in read.values())
    return Data(name, ids=ids, kernels=kernels, is_numbered=is_numbered, notes=notes)


def repaired(data: Data) -> Data:
    """With each kernel replaced by the nearest one that is symmetric and positive semidefinite."""
    kernels, notes = {}, list(data.notes)
    for name, given in data.kernels.items():
        matrix = as_floats(given, f"the kernel {name}", 2)
        kernels[name] = clip_spectrum((matrix + matrix.T) / 2)
        change = np.linalg.norm(kernels[name] - matrix) / (np.linalg.norm(matrix) or 1.0)
        if change > MOST_CHANGE:
            raise ValueError(
                f"a repair would change {name} by {change:.0%}, so it is no kernel. Does it hold distances?"
            )
        if change > 1e-12:
            largest = np.abs(kernels[name] - matrix).max()
            notes.append(
                f"Repaired {name}: it changed by {100 * change:.2g}% of its norm, and no entry by over {largest:.2g}."
            )
    return replace(data, kernels=kernels, notes=notes)

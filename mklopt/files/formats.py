"""Each format is one call to its library. Whatever the format, a file comes out as text, typed cells or named arrays."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from mklopt.base.arrays import is_sparse, listed
from mklopt.files.labels import TARGET_NAMES
from mklopt.files.text import read_bytes, read_text, suffix_of

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ARFF_DATE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+))\s+date\b.*""", re.I | re.M)  # read as text
Arrays = dict[str, Any]


@dataclass(frozen=True)
class Hints:
    """What a user may say of a file that doesn't show it. None leaves it to the file."""

    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None


def contents(path: Path, hints: Hints) -> str | pd.DataFrame | Arrays:
    """Text whose layout is yet to be found, cells under their column names, or arrays by name."""
    match suffix_of(path):
        case ".npy" | ".npz":
            return _numpy(path)
        case ".mat":
            return _matlab(path)
        case ".parquet" | ".pq":
            return _parquet(path)
        case ".arff":
            return _arff(path, hints)
        case suffix if suffix in WORKBOOKS:
            return _workbook(path, hints.sheet)
    return read_text(path, hints.encoding)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[io.BytesIO]:
    """The file's content. Each library has errors of its own, and all mean that the file isn't what its name says."""
    content = io.BytesIO(read_bytes(path))
    try:
        yield content
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"{path.name} can't be read as {kind}: {error}") from None


def _numpy(path: Path) -> Arrays:
    """The array of a .npy file has the name ""."""
    try:
        is_plain = path.suffix.lower() == suffix_of(path)
        loaded = np.load(path, mmap_mode="r") if is_plain else np.load(io.BytesIO(read_bytes(path)))
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, BadZipFile):
        raise ValueError(
            f"{path.name} is not a whole NumPy file of numbers or text. Arrays of objects aren't read, since they are "
            "pickled: convert them with astype(str) or astype(float), and save them again."
        ) from None


def _matlab(path: Path) -> Arrays:
    """Vectors lose their second axis, a stack of kernels gets its last axis first, and single numbers are left out."""
    from scipy.io import loadmat

    with _reading(path, "a MATLAB file of version 7 or earlier, as save -v7 writes it") as content:
        variables = loadmat(content, squeeze_me=True)
    arrays = {}
    for name, value in variables.items():
        if name.startswith("__") or not (is_sparse(value) or np.ndim(value)):
            continue
        if is_sparse(value):
            value = value.toarray().ravel() if 1 in value.shape else value.tocsr()
        elif value.dtype.kind in "OU" and all(isinstance(cell, str) for cell in value.flat):
            value = np.char.strip(value.astype(str))
        elif value.ndim == 3 and value.shape[0] == value.shape[1]:
            value = np.moveaxis(value, 2, 0)
        arrays[name] = value
    return arrays


def _parquet(path: Path) -> pd.DataFrame:
    """An index that pandas stored becomes the first columns, as in its CSV files. One with no repeat holds ids."""
    with _reading(path, "Parquet") as content:
        cells = pd.read_parquet(content)
    if isinstance(cells.index, pd.RangeIndex) and cells.index.name is None:
        return cells
    names = ["" if name is None else str(name) for name in cells.index.names]
    if cells.index.is_unique and len(names) == 1 and names[0] and names[0].casefold() not in TARGET_NAMES:
        names = ["row names"]
    return cells.reset_index(names=names, allow_duplicates=True)


def _arff(path: Path, hints: Hints) -> pd.DataFrame:
    """SciPy's reader has no text attributes, sparse rows or quoted spaces."""
    import arff

    text = read_text(path, hints.encoding)
    with _reading(path, "ARFF"):
        relation = arff.loads(ARFF_DATE.sub(r"\1 STRING", text))
    return pd.DataFrame(relation["data"], columns=[name for name, _ in relation["attributes"]])


def _workbook(path: Path, sheet: str | None) -> str:
    """A sheet as the text that its CSV file would hold, so that titles and headers are found in one way."""
    with _reading(path, "a workbook") as content:
        sheets = pd.read_excel(content, None, header=None, dtype=object, engine="calamine", keep_default_na=False)
    if sheet is not None:
        chosen = [name for name in sheets if name.casefold() == sheet.casefold()]
    else:  # a sheet of notes has one column, or no numbers
        filled = [name for name, cells in sheets.items() if cells.size]
        chosen = [name for name in filled if len(filled) == 1 or _holds_data(sheets[name])]
    if len(chosen) != 1:
        raise ValueError(f"{path.name} has the sheets {listed(sheets)}. Say which holds the data, with --sheet.")
    return sheets[chosen[0]].to_csv(header=False, index=False, lineterminator="\n")


def _holds_data(cells: pd.DataFrame) -> bool:
    return cells.shape[1] > 1 and sum(isinstance(cell, int | float) for cell in cells.head(100).to_numpy().flat) > 3

"""Named arrays, from NumPy or MATLAB, as a data set."""

from typing import Any

from mklopt.base.arrays import as_floats, counted, is_sparse, listed
from mklopt.files.data import Data
from mklopt.files.formats import Arrays
from mklopt.files.labels import TARGET_NAMES, whole_if_possible

LABEL_NAMES = (*TARGET_NAMES, "gnd")


def from_arrays(name: str, arrays: Arrays, target: str | None, gaps: bool) -> Data:
    """The labels are the array called `target`, or by a target's usual name, or else the only vector."""
    arrays = dict(arrays)
    ids, names = (arrays.pop(key).astype(str).tolist() if key in arrays else None for key in ("ids", "names"))
    key = _key_of_labels(name, arrays, target)
    y = None if key is None else arrays.pop(key).ravel()
    if target is not None:  # any other vector is another target
        arrays = {key: array for key, array in arrays.items() if array.ndim > 1}
    y = whole_if_possible(as_floats(y, f"{key} in {name}")) if y is not None and y.dtype.kind in "iuf" else y
    shape = _shared_shape(name, arrays)
    if ids is not None and len(ids) != shape[-2]:
        raise ValueError(f"{name} has {counted(shape[-2], 'row')} but {counted(len(ids), 'id')}")
    (key, array), *others = arrays.items()
    if array.ndim == 2 and (others or key == "K"):
        return Data(name, y=y, ids=ids, kernels=arrays)
    if array.ndim == 2 and y is not None and shape[0] != len(y) == shape[1]:  # a column for each sample, as in MATLAB
        array, shape = array.T, shape[::-1]
    count = shape[0] if array.ndim == 3 else shape[1]
    if names is not None and not len(set(names)) == len(names) == count:
        raise ValueError(f"{name} needs {count} different names, not {listed(names)}")
    if array.ndim == 2:
        X = array.tocsr().astype(float) if is_sparse(array) else as_floats(array, name, allow_missing=gaps)
        return Data(name, X, y, names, ids, is_matrix=key == "S")
    names = names or [f"kernel {m}" for m in range(len(array))]
    return Data(name, y=y, ids=ids, kernels=dict(zip(names, array, strict=True)))


def only_array(name: str, arrays: Arrays) -> Any:
    if len(arrays) != 1:
        raise ValueError(f"{name} must hold one array, but it holds {listed(arrays)}")
    return next(iter(arrays.values()))


def _key_of_labels(name: str, arrays: Arrays, target: str | None) -> str | None:
    vectors = [key for key, array in arrays.items() if array.ndim == 1 or (array.ndim == 2 and 1 in array.shape)]
    if target is not None:
        if target not in vectors:
            raise ValueError(f"{name} has no vector {target!r} to take as the target, only {listed(arrays)}")
        return target
    usual = [key for key in vectors if key.casefold() in LABEL_NAMES] or [
        key for key in vectors if arrays[key].ndim == 1
    ]
    if len(usual) > 1:
        raise ValueError(f"{name} has the vectors {listed(usual)}: say which is the --target")
    return usual[0] if usual and len(arrays) > 1 else None


def _shared_shape(name: str, arrays: Arrays) -> tuple[int, ...]:
    """That of one array with two or three axes, or of several square ones."""
    match list({array.shape for array in arrays.values()}):
        case [shape] if len(arrays) == 1 and len(shape) in (2, 3):
            return shape
        case [(rows, columns)] if rows == columns:
            return rows, columns
    found = ", ".join(f"{key} {array.shape}".strip() for key, array in arrays.items())
    raise ValueError(f"{name} must hold samples X, a stack of kernels K or a covariance S, not: {found or 'nothing'}")

"""LIBSVM's text, in which a line such as `+1 3:0.5 7:1` is a label and the non-zeros of a row."""

import io
import re
from typing import Any

from mklopt.base.arrays import Array, as_floats, dense
from mklopt.files.labels import whole_if_possible

_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_ENTRIES = r"(?:[ \t]+qid:\d+)?(?:[ \t]+\d+:[-+\w.]+)+[ \t]*(?:#.*)?$"
LINE = re.compile(rf"^[ \t]*{_NUMBER}(?:,{_NUMBER})*{_ENTRIES}", re.MULTILINE)
SEVERAL_LABELS = re.compile(rf"^[ \t]*{_NUMBER},{_NUMBER}", re.MULTILINE)
HEAD = 1_000_000  # the characters in which a line is looked for


def is_libsvm(text: str) -> bool:
    return ":" in text[:HEAD] and bool(LINE.search(text, 0, HEAD))


def parse_libsvm(name: str, text: str) -> tuple[Any, Any]:
    """The rows as a CSR matrix, in which feature j is column j, and the labels. A `qid:` is no feature."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except ValueError as error:
        if SEVERAL_LABELS.search(text):
            raise ValueError(
                f"{name} is a multilabel LIBSVM file. Give each row one label, in a file for each."
            ) from None
        raise ValueError(f"{name} can't be read as LIBSVM text: {error}") from None
    as_floats(X.data, f"the features of {name}")
    return X, whole_if_possible(as_floats(y, f"the column of labels of {name}"))


def precomputed_kernel(X: Any) -> tuple[Array, list[str]] | None:
    """The kernel and its ids, if the rows have the form of `svm-train -t 4`.

    There feature 0 is a row's serial number, and feature j its kernel value with the row whose number is j.
    """
    n, serials = X.shape[0], dense(X[:, [0]]).ravel()
    if n < 2 or len(set(serials)) < n or (serials % 1).any() or serials.min() < 1 or serials.max() >= X.shape[1]:
        return None
    K = dense(X[:, serials.astype(int)])
    return (K, [str(int(serial)) for serial in serials]) if (K.diagonal() > 0).mean() > 0.5 else None


def new_kernel(X: Any, training: Any, name: str) -> Array:
    """The values of new rows in that form, against the training rows with those ids."""
    serials = [int(each) if each.isdecimal() else -1 for each in training]
    if min(serials) < 1 or max(serials) >= X.shape[1]:
        raise ValueError(f"{name} must have each row's kernel values with the {len(serials)} training rows")
    return dense(X[:, serials])

"""Kernels, covariances and Gram matrices read a square table's ids by one rule."""

import numpy as np
import pandas as pd
import pytest

from mklopt.formulations import Lasso, SparseInverseCovariance
from mklopt.kernels import KernelBank

MATRIX = np.array([[4.0, 1, 2], [1, 5, 3], [2, 3, 6]])


def gram_of(table):
    A = Lasso.from_gram(table, np.ones(3)).A
    return A.T @ A


READERS = [
    lambda table: KernelBank.from_matrices([table]).combine(np.ones(1)),
    lambda table: SparseInverseCovariance(table).S,
    gram_of,
]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(MATRIX, columns=list("abc")),
        pd.DataFrame(MATRIX, list("abc"), list("abc")).iloc[::-1],
        pd.DataFrame(MATRIX, [7, 8, 9], list("789")).iloc[::-1],
        pd.DataFrame(MATRIX, columns=list("012")).iloc[:, ::-1],
    ],
    ids=["numbered rows", "other order", "header as text", "numbers on both axes"],
)
def test_rows_are_matched_with_columns(read, table):
    matrix = np.asarray(read(table))
    order = np.argsort(matrix.diagonal())
    assert matrix[np.ix_(order, order)] == pytest.approx(MATRIX)


@pytest.mark.parametrize("read", READERS)
def test_axes_with_different_ids_are_refused(read):
    with pytest.raises(ValueError, match=r"lacks the ids '[cd]'"):
        read(pd.DataFrame(MATRIX, list("abc"), list("abd")))

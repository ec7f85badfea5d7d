"""A symmetric matrix of which a file holds one triangle."""

import csv
import io

import numpy as np

from mklopt.base.arrays import Array, is_triangle
from mklopt.base.text import is_missing
from mklopt.files.layout import SEPARATORS
from mklopt.files.text import NUMBER


def mirrored(matrix: Array) -> Array:
    """The whole matrix, if it is square and one side of its diagonal holds only zeros."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not is_triangle(matrix):
        return matrix
    return matrix + matrix.T - np.diag(matrix.diagonal())


def filled_with_zeros(text: str) -> str:
    """Text whose rows grow or shrink by a value each, as a table with zeros for the other triangle. Else the same text."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    ends = lines[len(lines) // 2 : len(lines) // 2 + 2]
    separator = next((each for each in SEPARATORS if any(each in line for line in ends)), " ")
    if len(lines) < 3 or len({len(_filled(line, separator)) for line in ends}) == 1:
        return text
    rows = [_filled(line, separator) for line in lines]
    has_ids, step = not NUMBER.fullmatch(rows[-1][0]), len(rows[-1]) - len(rows[-2])
    first = len(rows) - 1
    while first and len(rows[first]) - len(rows[first - 1]) == step and _is_data(rows[first - 1], has_ids):
        first -= 1
    has_ids = has_ids or min(map(len, rows[first:])) == 2
    n = max(map(len, rows[first:])) - has_ids
    if abs(step) != 1 or n != len(rows) - first:
        return text
    writer = csv.writer(out := io.StringIO(), delimiter=separator, lineterminator="\n")
    for row in rows[first:]:
        name, values, zeros = row[:has_ids], row[has_ids:], ["0"] * (n + has_ids - len(row))
        writer.writerow(name + (values + zeros if step > 0 else zeros + values))
    return "".join(line + "\n" for line in lines[:first]) + out.getvalue()


def _filled(line: str, separator: str) -> list[str]:
    return [
        cell for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if not is_missing(cell)
    ]


def _is_data(row: list[str], has_ids: bool) -> bool:
    return len(row) > has_ids and all(NUMBER.fullmatch(cell.strip()) for cell in row[1:])

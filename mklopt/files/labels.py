"""A column of class labels or regression targets."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from mklopt.files.table import Table, is_missing, tidy


def read_labels(table: Table, column: str) -> Any:
    """Numbers if the column holds numbers, else text. A gap or a slip would become a class, so it's an error."""
    cells = table.cells[column]
    if gaps := [row for row, cell in enumerate(cells) if is_missing(cell)]:
        raise table.error(gaps[0], column, "", "Fill it in, or remove the row.")
    numbers = pd.to_numeric(cells.astype(str), errors="coerce")
    if numbers.isna().sum() <= max(len(cells) > 2, len(cells) / 10):
        return whole_if_possible(table.numbers([column])[:, 0])
    labels = [tidy(cell) for cell in cells]
    counts = Counter(labels)
    commonest = {_gist(label): label for label, _ in reversed(counts.most_common())}
    for label, count in counts.items():
        usual = commonest[_gist(label)]
        # Labels such as AA, Aa and aa are classes of their own, unless they are rare enough to be slips.
        if label != usual and (count <= max(1, counts[usual] / 10) or (_is_word(label) and _is_word(usual))):
            raise table.error(labels.index(label), column, f"is {usual!r} in other rows", "Spell each class one way.")
    *others, (rarest, count) = counts.most_common()
    if count == 1 and len(others) > 1 and others[-1][1] >= 10:
        fault = "stands in this row alone, among classes of ten rows or more"
        raise table.error(labels.index(rarest), column, fault, "Correct it, or remove the row.")
    return np.array(labels)


def whole_if_possible(values: Any) -> Any:
    return values.astype(int) if np.all(values % 1 == 0) and np.all(np.abs(values) < 2**53) else values


def _is_word(label: str) -> bool:
    """Whether it has several letters, in a case that words take: yes, Yes or YES."""
    cases = (label.lower(), label.upper(), label.title(), label.capitalize())
    return label in cases and len(set(filter(str.isalpha, label.lower()))) > 1


def _gist(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")

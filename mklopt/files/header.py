"""Whether a first row of numbers is a header, as of wavelengths or of numbered samples, or is data."""

import re
from collections.abc import Sequence

import numpy as np

# What people write above a column of row names.
CORNER = re.compile(
    r"(gene|probe|sample|subject|patient|otu|taxon|feature|variable|name|wavelength|symbol|id)s?"
    r"([._ ]?(id|name|symbol|ref))?",
    re.IGNORECASE,
)
FEWEST = 3  # rows below it, and numbers in it, for a comparison to say anything
NARROW = 20  # numbered samples lie so many times closer together than the values of any row
MOST = 0.8  # the share of the columns that must show a sign


def signs_of_header(top: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[int]) -> int:
    """In how many ways `top` is unlike the rows below it. One way leaves doubt, and two settle it.

    `numeric` are the places of the columns that hold numbers.
    """
    first = _numbers(top, numeric)
    below = np.array([_numbers(cells, numeric) for cells in rows]).reshape(len(rows), len(numeric))
    below = below[np.isfinite(below).all(axis=1)]
    if not np.isfinite(first).all() or len(set(first)) < len(first):  # names are all there, and all different
        return 0
    has_ids = 0 not in numeric
    signs = 2 * bool(has_ids and CORNER.fullmatch(top[0]) and all(cells[0] != top[0] for cells in rows))
    if len(below) < FEWEST:
        return signs
    signs += has_ids and not _has_digit(top[0]) and all(_has_digit(cells[0]) for cells in rows)
    if len(first) < FEWEST:
        return signs
    low, high = below.min(axis=0), below.max(axis=0)
    lies_outside = (first > high + 2 * (high - low)) | (first < low - 2 * (high - low))
    signs += lies_outside.mean() >= MOST
    signs += not (first % 1).any() and (below % 1 != 0).mean() >= MOST
    signs += len(first) > FEWEST and not (first % 1).any() and NARROW * np.ptp(first) < np.ptp(below, axis=1).min()
    if _is_evenly_spaced(first) and not any(map(_is_evenly_spaced, below)):
        signs += 2 if len(first) > 4 else 1
    elif _is_sorted(first) and not any(map(_is_sorted, below)):
        signs += (len(first) > 5) + (len(first) > 9)
    return int(signs)


def _numbers(cells: Sequence[str], places: Sequence[int]) -> np.ndarray:
    def number(j: int) -> float:
        try:
            return float(cells[j].replace(",", "."))
        except (ValueError, IndexError):
            return np.nan

    return np.array([*map(number, places)])


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_sorted(values: np.ndarray) -> bool:
    return abs(np.sign(np.diff(values)).sum()) == len(values) - 1


def _is_evenly_spaced(values: np.ndarray) -> bool:
    return _is_sorted(values) and np.allclose(np.diff(values), values[1] - values[0], rtol=0.01, atol=0)

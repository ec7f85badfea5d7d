"""Read one of the papers' data sets: from the folder in MKLOPT_DATA, or else from OpenML."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mklopt.base.arrays import is_sparse, listed
from mklopt.datasets.catalogue import CATALOGUE, GROUPS, Listing, OpenML


class DataSet(NamedTuple):
    X: Any  # a DataFrame, or a CSR array for the sets in LIBSVM's format
    y: Any  # an array, or None


def load(name: str) -> DataSet:
    """The raw features and targets of a data set in `CATALOGUE`, as in `X, y = load("sonar")`."""
    if name not in CATALOGUE:
        raise ValueError(f"there is no data set {name!r}. The choices are {listed(CATALOGUE, len(CATALOGUE))}.")
    listing = CATALOGUE[name]
    if path := _found(listing.file):
        return _from_file(path, listing)
    advice = f"It is {listing.source}. Save it as {listing.file} in the folder that MKLOPT_DATA names."
    if listing.openml is None:
        raise FileNotFoundError(f"{name!r} is neither under MKLOPT_DATA nor on OpenML. {advice}")
    try:
        return _from_openml(listing.openml, listing)
    except (OSError, ValueError) as error:
        raise FileNotFoundError(f"{name!r} is not under MKLOPT_DATA, and OpenML failed: {error}. {advice}") from error


def load_groups(name: str) -> Any:
    """The party of each column of "senate", or the sector of each of "stocks", as a Series by column name."""
    import pandas as pd

    if name not in GROUPS:
        raise ValueError(f"only the variables of {listed(GROUPS)} have groups, not those of {name!r}")
    if (path := _found(GROUPS[name])) is None:
        raise FileNotFoundError(f"{GROUPS[name]} is not under MKLOPT_DATA. It is part of {CATALOGUE[name].source}.")
    return pd.read_csv(path, index_col=0, keep_default_na=False).iloc[:, 0]


def _found(file: str) -> Path | None:
    if not (folder := os.environ.get("MKLOPT_DATA")):
        return None
    if not Path(folder).expanduser().is_dir():
        raise FileNotFoundError(f"MKLOPT_DATA is {folder!r}, which is not a folder")
    return path if (path := Path(folder).expanduser() / file).exists() else None


def _from_file(path: Path, listing: Listing) -> DataSet:
    import pandas as pd

    from mklopt.files import Source

    data = Source(path, variables="columns").read(labelled=listing.labelled)
    if not is_sparse(data.X):
        return DataSet(pd.DataFrame(data.X, columns=data.columns), data.y)
    return DataSet(_widened(data.X[:, 1:], listing), data.y)  # LIBSVM counts features from 1


def _widened(X: Any, listing: Listing) -> Any:
    """A sparse file need not use its last features."""
    from scipy.sparse import csr_array

    X = csr_array(X, dtype=float)
    X.resize(X.shape[0], max(X.shape[1], listing.shape[1]))
    return X


def _from_openml(place: OpenML, listing: Listing) -> DataSet:
    import pandas as pd

    if isinstance(place.ids, int):
        X, y = _fetched(place.ids)
    else:
        views = {prefix: _fetched(number) for prefix, number in place.ids.items()}
        X = pd.concat([view.X.rename(columns=f"{prefix}_{{}}".format) for prefix, view in views.items()], axis=1)
        y = next(iter(views.values())).y
    if place.one_hot:
        X = pd.get_dummies(X.astype("category"), dtype=float) / np.sqrt(X.shape[1])
    if place.rarest is not None:
        rows = slice(place.first_row, place.first_row + listing.shape[0])
        X, y = X[rows], y[rows]
    if "libsvm" in listing.file:
        X = _widened(X, listing)
    else:
        X = pd.DataFrame(X.toarray()) if is_sparse(X) else X.astype(float).reset_index(drop=True)
        X, y = X[complete := X.notna().all(axis=1).to_numpy()].reset_index(drop=True), y[complete]
    if X.shape != listing.shape or place.rarest not in (None, np.unique(y, return_counts=True)[1].min()):
        raise ValueError(f"its copy, of shape {X.shape}, doesn't have the rows and columns of the published one")
    return DataSet(X, y)


def _fetched(number: int) -> DataSet:
    from sklearn.datasets import fetch_openml

    X, y = fetch_openml(data_id=number, return_X_y=True, as_frame="auto")
    if y is None:  # no column is marked as the target
        X, y = X.iloc[:, :-1], X.iloc[:, -1]
    return DataSet(X.tocsr() if is_sparse(X) else X, np.asarray(y))

"""From the X of `fit` to a kernel bank, and from the X of `predict` to what that bank takes."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from mklopt.base.arrays import is_pandas, is_sparse
from mklopt.estimators.fitting import as_features
from mklopt.estimators.precomputed import Precomputed, as_matrices, place_of
from mklopt.estimators.scaling import ColumnScaling, is_chosen
from mklopt.estimators.views import Entry, entries_of, is_wide, on_views, views_of
from mklopt.kernels import KernelBank
from mklopt.kernels.table import Table


class Kind(NamedTuple):
    """What the kernels of one bank have in common."""

    looked_up: bool = False
    standardised: bool = False
    weighty: bool = False  # see `weighty_linear`


class FromFeatures:
    """Kernels on the rows of X. Neighbours in the list that are of one kind share a bank, and the banks are joined."""

    def __init__(self, estimator: Any, X: Any, kernels: Any, keep_tails: bool = False) -> None:
        entries = entries_of(kernels)
        self.id_columns = [k.ids for _, k in entries if isinstance(k, Precomputed) and k.ids is not None]
        values = self._values(estimator, X, reset=True)
        self.names = list(getattr(estimator, "feature_names_in_", ())) or None
        table, id_places = Table(values, None, self.names), [[place_of(X, column)] for column in self.id_columns]
        self.views = {name: cols for name, cols in views_of(estimator.views, table).items() if cols not in id_places}
        count = sum(1 if _comes_once(kernel) else len(self.views) for _, kernel in entries)
        self.normalize = estimator._normalisation(count)
        automatic = self.normalize == "variance" and estimator.normalize == "auto"
        wide = automatic and any(is_wide(columns, table) for columns in self.views.values())
        self.runs = [(kind, list(run)) for kind, run in groupby(entries, lambda e: _kind(e[1], estimator, wide))]
        standardised = any(kind.standardised for kind, _ in self.runs)
        self.scaling = ColumnScaling.learn(values, keep_tails) if standardised else None
        self.rows = {kernel: kernel.rows_of(X) for _, kernel in entries if isinstance(kernel, Precomputed)}
        banks = [self._bank(kind, run, X, values, estimator.memory) for kind, run in self.runs]
        self.bank = banks[0] if len(banks) == 1 else KernelBank.join(banks)

    def new(self, estimator: Any, X: Any) -> Any:
        values = self._values(estimator, X, reset=False)
        inputs = [self._input(kind, run, X, values) for kind, run in self.runs]
        return inputs if len(inputs) > 1 else inputs[0]

    def _values(self, estimator: Any, X: Any, reset: bool) -> Any:
        first = X[0] if isinstance(X, list | tuple) and X else 0
        if type(X) is dict or len(getattr(X, "shape", ())) == 3 or np.ndim(first) == 2:
            raise ValueError("X looks like a set of kernel matrices, not like features. Pass kernels='precomputed'.")
        for column in self.id_columns:
            X = _blanked(X, place_of(X, column))
        return as_features(estimator, X, reset=reset)

    def _input(self, kind: Kind, run: list[Any], X: Any, values: Any) -> Any:
        if kind.looked_up:
            return [k.block(k.rows_of(X), self.rows[k], self.normalize == "diagonal") for _, k in run]
        return self.scaling(values) if self.scaling and kind.standardised else values

    def _bank(self, kind: Kind, run: list[Entry], X: Any, values: Any, memory: float) -> KernelBank:
        data = self._input(kind, run, X, values)
        if not kind.looked_up:
            kernels = on_views(run, self.views, Table(data, None, self.names), kind.weighty)
            return KernelBank(data, kernels, None if kind.weighty else self.normalize, memory)
        names = [label or getattr(kernel, "name", None) or "precomputed" for label, kernel in run]
        names = [name if names.count(name) == 1 else f"{name} {m}" for m, name in enumerate(names)]
        normalize = None if self.normalize == "diagonal" else self.normalize
        return KernelBank.from_matrices(dict(zip(names, data, strict=True)), normalize, memory)


class FromMatrices:
    """X holds the kernels themselves."""

    scaling = None

    def __init__(self, estimator: Any, X: Any) -> None:
        if estimator.views is not None:
            raise ValueError("views are sets of columns, so they can't be used with kernels='precomputed'")
        if estimator.normalize == "diagonal":
            raise ValueError(
                "normalize='diagonal' needs each new sample's kernel value with itself, which test kernels lack. "
                "Normalise the matrices beforehand, or list them as kernels=[Precomputed(K), ...]."
            )
        matrices = as_matrices(X)
        bare = not isinstance(matrices, dict) and (is_pandas(X) or is_sparse(X) or np.ndim(matrices[:1]) == 2)
        normalize = estimator._normalisation(1 if bare else len(matrices))
        self.bank = KernelBank.from_matrices(matrices, normalize, estimator.memory)
        estimator.n_features_in_ = self.bank.n
        vars(estimator).pop("feature_names_in_", None)

    def new(self, estimator: Any, X: Any) -> Any:
        return as_matrices(X, (self.bank.n, len(self.bank)))


def _kind(kernel: Any, estimator: Any, wide: bool) -> Kind:
    if isinstance(kernel, Precomputed):
        return Kind(looked_up=True)
    standardised = is_chosen(estimator.standardize, isinstance(kernel, str))
    return Kind(standardised=standardised, weighty=wide and kernel == "linear")


def _comes_once(kernel: Any) -> bool:
    return isinstance(kernel, Precomputed) or getattr(kernel, "columns", None) is not None


def _blanked(X: Any, place: int) -> Any:
    """X with zeros for its ids, which no kernel then sees, while the other columns keep their positions."""
    if is_sparse(X):
        return X.multiply(np.arange(X.shape[1]) != place)
    if is_pandas(X):
        (X := X.copy()).isetitem(place, 0.0)
    else:
        (X := np.array(X))[:, place] = 0
    return X

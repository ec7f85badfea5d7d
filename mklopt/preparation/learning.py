"""Learn on the training rows all that stands between a raw table and a kernel bank."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from mklopt.base.alignment import as_pandas
from mklopt.base.arrays import Array, Indices, is_pandas, is_sparse
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.moments import column_variances
from mklopt.kernels import KernelBank
from mklopt.kernels.bank import MEMORY
from mklopt.preparation.coding import Coding
from mklopt.preparation.inputs import RAW, SCALED, Columns, Features, Lookups, Matrices
from mklopt.preparation.precomputed import Precomputed, as_matrices, id_places, without_ids
from mklopt.preparation.scaling import STEP, ColumnScaling, is_chosen
from mklopt.preparation.sizes import Distinct, by_view, unit_sizes
from mklopt.preparation.views import Entry, Placed, comes_once, entries_of, on_views, views_of

Scaler = Callable[[Any, Array | None], ColumnScaling | None]  # from coded columns and the rows' weights
LOOKED_UP = "looked up"


@dataclass(frozen=True, eq=False)
class Learnt:
    """A bank on the training rows, and what new rows go through to meet it."""

    bank: KernelBank
    inputs: Features | Matrices
    relevance: Array  # (m,) the factor that each kernel took for how clearly its view is more than noise


def plainly(values: Any, weights: Array | None = None) -> ColumnScaling | None:
    """Mean 0 and variance 1 for every dense column. Sparse ones are left as they are."""
    return None if is_sparse(values) else ColumnScaling.standard(values, weights)


def learn_columns(X: Any, scaler: Scaler | None = ColumnScaling.learn, weights: Array | None = None) -> Columns:
    coding = Coding.learn(X, weights)
    return Columns(coding, _scaling(scaler, coding, coding(X), weights) if scaler else None)


def learn_features(
    X: Any,
    kernels: Any = None,
    *,
    views: Any = None,
    standardize: Any = "auto",
    scaler: Scaler = ColumnScaling.learn,
    normalize: str | None = "auto",
    common_size: str = "variance",
    targets: Any = None,
    weights: Array | None = None,
    rows: Indices | None = None,
    memory: float = MEMORY,
    variances: Callable[[Any, Array | None], Array] = column_variances,
) -> Learnt:
    """Kernels on the rows of X. Neighbours in the list that read the same input share a bank, and the banks are joined.

    Args:
        X: The raw training rows.
        kernels, views, standardize, normalize, memory: As for `KernelEstimator`.
        scaler: What standardises the columns.
        common_size: What `normalize="auto"` makes equal among several kernels: "variance" or "trace".
        targets: (n, outputs) numbers that the model is to predict. Views that show no sign of them are shrunk.
        weights: (n,) how many times each row counts.
        rows: The only rows that the kernels are taken against. Text and gaps are still learnt on all.
        variances: What gives the columns' variances, and so the widths of named kernels.
    """
    X, entries = as_pandas(X), entries_of(kernels)
    matrices = [kernel for _, kernel in entries if isinstance(kernel, Precomputed)]
    coding = Coding.learn(blanked := without_ids(X, matrices), weights)
    id_views = [coding.coded_places([place]) for place in id_places(X, matrices)]
    views = {name: columns for name, columns in views_of(views, coding).items() if columns not in id_views}
    runs = [(kind, list(run)) for kind, run in groupby(entries, lambda entry: _kind(entry[1], standardize))]
    matrix_rows = {matrix: matrix.training_rows(X) for matrix in matrices}
    if rows is not None:
        X, blanked = (table.iloc[rows] if is_pandas(table) else table[rows] for table in (X, blanked))
        matrix_rows = {matrix: places[rows] for matrix, places in matrix_rows.items()}
    values = coding(blanked)
    scaling = _scaling(scaler, coding, values, weights) if any(kind == SCALED for kind, _ in runs) else None
    reads = [_lookups(run, matrix_rows) if kind == LOOKED_UP else kind for kind, run in runs]
    inputs = Features(coding, scaling, reads, normalize == "diagonal")

    count = sum(1 if comes_once(kernel) else len(views) for _, kernel in entries)
    size = (common_size if count > 1 else None) if normalize == "auto" else normalize
    own = size if weights is None and normalize != "auto" else None if size in ("trace", "variance") else size
    banks: list[KernelBank] = []
    placed: list[Placed | None] = []
    for (kind, run), data in zip(runs, inputs.for_banks(X, values), strict=True):
        if kind == LOOKED_UP:
            banks.append(_bank_of_matrices(run, data, None if own == "diagonal" else own, memory))
            placed += [None] * len(run)
        else:
            is_named = any(isinstance(kernel, str) for _, kernel in run)
            made = on_views(run, views, coding, variances(data, weights) if is_named else np.zeros(0))
            banks.append(KernelBank(data, [each.kernel for each in made], own, memory))
            placed += made
    bank = banks[0] if len(banks) == 1 else KernelBank.join(banks)
    if size == own:
        return Learnt(bank, inputs, np.ones(len(bank)))
    assert size is not None
    counts = np.ones(bank.n) if weights is None else weights
    if normalize != "auto":
        return Learnt(bank.rescaled(unit_sizes(bank, size, counts)), inputs, np.ones(len(bank)))
    distinct = Distinct.of([values, *(places[:, None] for places in matrix_rows.values())])
    scales = unit_sizes(bank, size, counts, distinct)
    if size != "variance":
        return Learnt(bank.rescaled(scales), inputs, np.ones(len(bank)))
    used = FeatureMatrix(values).used_columns
    widths = {view: int(used.sum() if columns is None else used[columns].sum()) for view, columns in views.items()}
    deviations = None if targets is None else counts[:, None] * (targets - np.average(targets, 0, counts))
    factors, boosts = by_view(bank, scales, placed, widths, distinct, deviations)
    return Learnt(bank.rescaled(scales * factors * boosts), inputs, factors)


def learn_matrices(
    X: Any, normalize: str | None, common_size: str, weights: Array | None = None, memory: float = MEMORY
) -> Learnt:
    """For an X that holds the kernels themselves. The arguments are those of `learn_features`."""
    if normalize == "diagonal":
        raise ValueError(
            "normalize='diagonal' needs each new sample's kernel value with itself, which test kernels lack. "
            "Normalise the matrices beforehand, or list them as kernels=[Precomputed(K), ...]."
        )
    matrices = as_matrices(X)
    if normalize == "auto":
        bare = not isinstance(matrices, dict) and (is_pandas(matrices) or is_sparse(X) or np.ndim(matrices[:1]) == 2)
        normalize = None if bare or len(matrices) == 1 else common_size
    bank = KernelBank.from_matrices(matrices, normalize, memory)
    if weights is not None and normalize is not None and len(weights) == bank.n:
        bank = bank.rescaled(bank.scales * unit_sizes(bank, normalize, weights))
    return Learnt(bank, Matrices(bank.n, len(bank)), np.ones(len(bank)))


def _scaling(scaler: Scaler, coding: Coding, values: Any, weights: Array | None) -> ColumnScaling | None:
    """Whatever is done to the numbers, the indicators of text stay indicators."""
    if (scaling := scaler(values, weights)) is None or not coding.categories:
        return scaling
    return replace(scaling, factor=np.where(coding.is_text, STEP, scaling.factor))


def _kind(kernel: Any, standardize: Any) -> str:
    if isinstance(kernel, Precomputed):
        return LOOKED_UP
    return SCALED if is_chosen(standardize, isinstance(kernel, str)) else RAW


def _lookups(run: list[Any], rows: dict[Precomputed, Indices]) -> Lookups:
    return [(matrix, rows[matrix]) for _, matrix in run]


def _bank_of_matrices(run: list[Entry], blocks: list[Array], normalize: str | None, memory: float) -> KernelBank:
    names = [label or getattr(kernel, "name", None) or "precomputed" for label, kernel in run]
    names = [name if names.count(name) == 1 else f"{name} {m}" for m, name in enumerate(names)]
    return KernelBank.from_matrices(dict(zip(names, blocks, strict=True)), normalize, memory)

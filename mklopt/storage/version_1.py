"""Format version 1 stored the data of a model, and not all that was learnt from it. These are the rules it was learnt by.

They must never change: a stored model's coefficients are for exactly these kernels and columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, dense, is_pandas, is_sparse
from mklopt.base.moments import column_variances
from mklopt.kernels import Custom, KernelBank
from mklopt.preparation import Coding, Columns, ColumnScaling, Features, learn_features
from mklopt.preparation.scaling import Tails

UNTESTED = "A kernel function failed the test for semidefiniteness, or has too many rows for it."


def bank_of_data(X: Any, kernels: Sequence[Any], normalize: str | None, memory: float) -> KernelBank:
    """A user's function was tested on 200 rows. If it fails on all, the model still predicts, but it has no bounds."""
    try:
        return _normalised(KernelBank(X, kernels, normalize, memory, np.ones(len(kernels))))
    except ValueError:
        trusted = [replace(each, assume_psd=True) if isinstance(each, Custom) else each for each in kernels]
        bank = _normalised(KernelBank(X, trusted, normalize, memory, np.ones(len(kernels))))
        bank.notes = (UNTESTED,)
        return bank


def bank_of_matrices(K: Any, normalize: str | None, memory: float) -> KernelBank:
    return _normalised(KernelBank.from_matrices(K, normalize, memory, np.ones(len(K))))


def _normalised(raw: KernelBank) -> KernelBank:
    """Kernels that were tiny beside the others, or beside their own offset, were left unscaled."""
    if raw.normalize not in ("trace", "variance"):
        return raw
    sizes = raw.traces
    if raw.normalize == "variance":
        sizes = np.where(raw.centred_traces > 1e-12 * raw.traces, raw.centred_traces / raw.n, 0.0)
    scaled = (sizes > 0) & (raw.traces > 1e-26 * min(raw.traces.max(), 1.0))
    return raw.rescaled(1 / np.where(scaled, sizes, 1.0))


def scaling_of_command(columns: Sequence[str] | None, width: int, mean: Any, scale: Any) -> Columns:
    """`mklopt fit` stored a mean and a standard deviation for each dense column."""
    scaling = ColumnScaling(1 / scale, np.arange(width), mean) if np.ndim(mean) else None
    return Columns(Coding(columns, width), scaling)


def network_inputs(rows: Any, settings: dict[str, Any], written_by: str) -> tuple[KernelBank, Features]:
    """A network stored its landmark rows, from which the scaling and the widths follow."""
    options = {name: settings[name] for name in ("kernels", "views", "standardize")}
    variances = _variances_of_first_release if written_by == "0.1.0" else column_variances
    options |= {"scaler": _one_rule_for_all_columns, "normalize": None, "variances": variances}
    if is_pandas(rows) and rows.index.dtype.kind in "iu":  # landmarks are shuffled, which a matrix without ids refuses
        order = np.argsort(rows.index.to_numpy(), kind="stable")
        rows, options["rows"] = rows.iloc[order], np.argsort(order)
    learnt = learn_features(rows, **options)
    assert isinstance(learnt.inputs, Features)
    return learnt.bank, learnt.inputs


def _one_rule_for_all_columns(X: Any, weights: Array | None) -> ColumnScaling:
    if (X != 0).sum() < 0.25 * X.shape[0] * X.shape[1]:
        return ColumnScaling(1 / np.maximum(dense(abs(X).max(axis=0)).ravel(), 1.0), np.arange(0), np.zeros(0))
    tails = Tails.learn(X := dense(X))
    centre, spread = tails(X).mean(axis=0), tails(X).std(axis=0)
    return ColumnScaling(
        1 / np.where(spread > 1e-12 * np.abs(centre), spread, np.inf), np.arange(len(centre)), centre, tails
    )


def _variances_of_first_release(X: Any, weights: Array | None) -> Array:
    return (X * X).mean(axis=0) - X.mean(axis=0) ** 2 if is_sparse(X) else X.var(axis=0)


BANKS = {"data": bank_of_data, "matrices": bank_of_matrices, "join": KernelBank.join}
CLASSES = {"Scaling": scaling_of_command}

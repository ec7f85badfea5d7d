"""How large each kernel is made before the weights are learnt. The weights favour large kernels, so this decides much."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mklopt.base.arrays import Array, Indices, is_sparse
from mklopt.base.threads import serial_blas
from mklopt.kernels import KernelBank
from mklopt.preparation.views import Placed

MOST_ROWS = 2000  # that a variance is measured on, so that the time doesn't grow with the square of the rows
MOST_TESTED = 1000  # rows on which a view is tested for relevance
NARROW = 2  # if no view has more columns, as with one for each feature, none can learn by heart and none is tested
CLEAR = 4.0  # standard errors of alignment with the targets, from which a view keeps its full size
LEAST_RELEVANCE = 0.01


class Distinct(NamedTuple):
    """The different rows of a table, in an order that depends only on their values.

    So a sample of the first few is the same whether a row is repeated or has the weight 2, and however rows are sorted.
    """

    rows: Indices  # one row of each kind
    kinds: Indices  # for each row of the table, its kind

    @classmethod
    def of(cls, tables: Sequence[Any]) -> "Distinct":
        """For tables that stand side by side."""
        _, rows, kinds = np.unique(sum(map(_row_hashes, tables)), return_index=True, return_inverse=True)
        return cls(rows, kinds)

    def sums(self, values: Array) -> Array:
        """The sum of each row's values over each kind."""
        sums = np.zeros((len(self.rows), *values.shape[1:]))
        np.add.at(sums, self.kinds, values)
        return sums


def unit_sizes(bank: KernelBank, size: str, weights: Array, distinct: Distinct | None = None) -> Array:
    """The factors that give each kernel a "trace" or a "variance" of 1. Given the `distinct` rows, a sample will do."""
    with serial_blas():
        sizes = bank.weighted_traces(weights) if size == "trace" else np.zeros(len(bank))
        if size == "variance" and distinct is not None:
            sample = bank.take(rows=distinct.rows[:MOST_ROWS])
            sizes = sample.variances(distinct.sums(weights)[:MOST_ROWS])
        if size == "variance" and len(flat := np.flatnonzero((sizes == 0) & (bank.traces > 0))):
            sizes[flat] = bank.take(flat).variances(weights)  # on all rows, where a rare value shows
            bank.refuse_hidden_variance(flat[(sizes[flat] == 0) & weights.all()])
    return 1 / np.where(sizes > 0, sizes, 1.0)


def by_view(
    bank: KernelBank,
    scales: Array,
    placed: Sequence[Placed | None],
    widths: Mapping[str | None, int],
    distinct: Distinct,
    targets: Array | None,
) -> tuple[Array, Array]:
    """Two factors for each kernel of unit variance: for the `relevance` of its view, and for the view's width.

    With more columns than rows, the distances are all much alike and a hyperplane separates any labels. The Gaussians
    then have little to add, and at variance 1 the usual C would leave the margin far too soft. So the named linear kernel
    gets the variance columns / rows; but no more than that of the best aligned view, or width alone would win the weight.
    """
    rows, view_of = len(distinct.rows), np.array([each and each.view for each in placed], object)
    scores = {}
    if targets is not None and len(widths) > 1 and max(widths.values()) > NARROW:
        with serial_blas():
            scores = {view: alignment(bank, scales * (view_of == view), distinct, targets) for view in widths}
    best = relevance(
        max(scores.values(), default=0.0)
    )  # the best view keeps its size, even if none is clearly relevant
    factors = [relevance(scores[view]) / best if view in scores else 1.0 for view in view_of]
    widest = widths[max(scores, key=scores.__getitem__)] if scores else min(widths.values(), default=0)
    boosts = [
        max(min(widths[each.view], widest) / rows, 1.0) if each and each.is_named_linear else 1.0 for each in placed
    ]
    return np.array(factors), np.array(boosts)


def alignment(bank: KernelBank, weights: Array, distinct: Distinct, targets: Array) -> float:
    """How clearly the sum of some kernels, by `weights`, is aligned with the targets, in standard errors.

    A view of noise makes each row unlike all others. Its kernel is then near the identity, which fits any targets, so the
    training objective prefers it to a real view. Only pairs of different rows can tell the two apart. This is the unbiased
    estimate of their alignment (Song, Smola, Gretton, Bedo and Borgwardt, 2012), over its standard error under chance.
    """
    rows, a = distinct.rows[:MOST_TESTED], distinct.sums(targets)[:MOST_TESTED]
    if (n := len(rows)) < 4:
        return 0.0
    K, a = bank.combine(weights, rows, rows), a - a.mean(axis=0)
    np.fill_diagonal(K, 0.0)
    shifts = K.sum(axis=1) / (n - 2) - K.sum() / (2 * (n - 1) * (n - 2))
    terms = (K - shifts[:, None] - shifts) * (a @ a.T)
    np.fill_diagonal(terms, 0.0)
    return float(terms.sum() / (np.sqrt(2) * np.linalg.norm(terms) or np.inf))


def relevance(score: float) -> float:
    """The factor on the kernels of a view with that `alignment`."""
    return float(np.clip(max(score / CLEAR, 0.0) ** 2, LEAST_RELEVANCE, 1.0))


def _row_hashes(X: Any) -> Any:
    """Zeros add nothing, so that a sparse table has the hashes of its dense copy."""
    multipliers = 2 * np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) + np.uint64(1)
    bits = (np.asarray(X.data if is_sparse(X) else X, float) + 0.0).view(np.uint64)
    mixed = (bits ^ (bits >> np.uint64(32))) * (multipliers[X.indices] if is_sparse(X) else multipliers)
    mixed ^= mixed >> np.uint64(29)
    if not is_sparse(X):
        return mixed.sum(axis=1)
    return np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])[X.indptr])

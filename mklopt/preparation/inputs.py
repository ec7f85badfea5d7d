"""What a fitted model does to raw rows before it predicts. Each class is called on X, and holds only what was learnt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mklopt.base.arrays import Indices
from mklopt.preparation.coding import Coding
from mklopt.preparation.precomputed import Precomputed, as_matrices, without_ids
from mklopt.preparation.scaling import ColumnScaling

RAW, SCALED = "raw", "scaled"
Lookups = Sequence[tuple[Precomputed, Indices]]  # matrices, each with the places of the training rows in it


@dataclass(frozen=True, eq=False)
class Columns:
    """For a model of the columns themselves."""

    coding: Coding
    scaling: ColumnScaling | None = None

    def __call__(self, X: Any) -> Any:
        values = self.coding(X)
        return self.scaling(values) if self.scaling else values


@dataclass(frozen=True, eq=False)
class Features:
    """For kernels on the rows of X: it gives what `bank.against` takes.

    Args:
        coding, scaling: Of the columns.
        banks: For each of the joined banks: `RAW` or `SCALED` for the columns that it sees, or the matrices to look up.
        unit_diagonal: Whether those matrices are normalised to a unit diagonal.
        gated: Whether the model has a gate, which reads the coded columns too.
    """

    coding: Coding
    scaling: ColumnScaling | None
    banks: Sequence[str | Lookups]
    unit_diagonal: bool = False
    gated: bool = False

    def __call__(self, X: Any) -> Any:
        values = self.features(X)
        inputs = self.for_banks(X, values)
        for_kernels = inputs if len(inputs) > 1 else inputs[0]
        return (for_kernels, values) if self.gated else for_kernels

    def features(self, X: Any) -> Any:
        """X as coded numbers, with zeros in any column of ids."""
        return self.coding(without_ids(self.coding.matched(X), self._matrices))

    def for_banks(self, X: Any, values: Any) -> list[Any]:
        """What each bank takes, given X and its `features`."""
        columns = {RAW: values, SCALED: self.scaling(values) if self.scaling else values}
        return [columns[bank] if isinstance(bank, str) else self._looked_up(bank, X) for bank in self.banks]

    @property
    def _matrices(self) -> list[Precomputed]:
        return [matrix for bank in self.banks if not isinstance(bank, str) for matrix, _ in bank]

    def _looked_up(self, lookups: Lookups, X: Any) -> list[Any]:
        X = self.coding.matched(X)
        return [matrix.block(matrix.rows_of(X), training, self.unit_diagonal) for matrix, training in lookups]


@dataclass(frozen=True, eq=False)
class Matrices:
    """For an X that holds the kernels themselves, with a column for each of n training rows."""

    n: int
    kernels: int

    def __call__(self, X: Any) -> Any:
        return as_matrices(X, (self.n, self.kernels))

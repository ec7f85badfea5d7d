"""A precision and a covariance matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from scipy.sparse import csr_array

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Point


@dataclass(frozen=True, eq=False, init=False)
class CovariancePoint(Point):
    """`precision` is Θ and `covariance` is W, both (p, p) arrays.

    Such arrays are large, so each is written out when it is first read: Θ from `sparse_precision`, and W from a
    function, if that is how it was given.
    """

    precision: Array
    covariance: Array
    dual_parts: ClassVar[tuple[str, ...]] = ("covariance",)

    def __init__(self, precision: Any, covariance: Array | Callable[[], Array]) -> None:
        self.sparse_precision: csr_array
        self._given_covariance: Array | Callable[[], Array]
        object.__setattr__(self, "sparse_precision", csr_array(precision))
        object.__setattr__(self, "_given_covariance", covariance)

    @cached_property  # type: ignore[no-redef]
    def precision(self) -> Array:
        return self.sparse_precision.toarray()

    @cached_property  # type: ignore[no-redef]
    def covariance(self) -> Array:
        given = self._given_covariance
        return given() if callable(given) else given

    def fresh_covariance(self) -> Array:
        """A W that the caller may overwrite."""
        given = self._given_covariance
        return given() if callable(given) else given.copy()

    def with_dual_of(self, other: Self) -> Self:
        return type(self)(self.sparse_precision, other.covariance)

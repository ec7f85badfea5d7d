"""A precision and a covariance matrix."""

from collections.abc import Callable
from dataclasses import dataclass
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
        sparse = csr_array(precision)
        self.__dict__.update(sparse_precision=sparse, _make_precision=sparse.toarray)
        self.__dict__["_make_covariance" if callable(covariance) else "covariance"] = covariance

    def __getattr__(self, name: str) -> Any:
        if (make := self.__dict__.get(f"_make_{name}")) is None:
            raise AttributeError(f"CovariancePoint has no attribute {name!r}")
        return self.__dict__.setdefault(name, make())

    def fresh_covariance(self) -> Array:
        """A W that the caller may overwrite."""
        make = self.__dict__.get("_make_covariance")
        return self.covariance.copy() if make is None else make()

    def with_dual_of(self, other: Self) -> Self:
        return type(self)(self.sparse_precision, other.covariance)

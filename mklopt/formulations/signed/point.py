"""A point of the signed SDP."""

from dataclasses import dataclass
from typing import ClassVar

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint


@dataclass(frozen=True, eq=False)
class SignedPoint(KernelPoint):
    """A point of a kernel problem, with the multiplier that weights of any sign need."""

    multiplier: Array  # Z of K_η ⪰ 0, on all rows, labelled or not

    dual_parts: ClassVar[tuple[str, ...]] = ("alpha", "multiplier")

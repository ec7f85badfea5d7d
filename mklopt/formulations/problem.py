"""What every formulation offers: a start, a certificate, a presolve and conic models."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar

import numpy as np

from mklopt.base.arrays import Array, listed
from mklopt.base.memory import too_large
from mklopt.formulations.explanation import Description, Explanation

if TYPE_CHECKING:
    import cvxpy
    import pandas as pd

Parts: TypeAlias = Mapping[str, Any]  # keyword arguments of `certify`
Input: TypeAlias = Literal["kernels", "features", "design", "covariance"]  # see `Problem.takes`


@dataclass(frozen=True, eq=False)
class Point:
    """A primal and a dual point. The fields are the arguments of the problem's `certify`."""

    dual_parts: ClassVar[tuple[str, ...]] = ()

    def parts(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def with_dual_of(self, other: Self) -> Self:
        return replace(self, **{name: getattr(other, name) for name in self.dual_parts})


P = TypeVar("P", bound=Point)


@dataclass(frozen=True, eq=False)
class Ray:
    """A direction which proves that there is no solution; `reason` states its rounding threshold and the remedy."""

    status: Literal["infeasible", "unbounded"]
    direction: Array
    reason: str


@dataclass(frozen=True, eq=False)
class Bounds(Generic[P]):
    """The optimum lies between `primal` and `dual`, the objectives of the two feasible halves of `point`.

    A half that could not be made feasible has an infinite bound. A non-convex problem has NaN for `dual` and the gaps.
    Each bound allows for its own rounding, and `rounding` is the part of the gap that those allowances make.
    """

    primal: float
    dual: float
    gap: float
    relative_gap: float
    point: P
    ray: Ray | None = None
    rounding: float = 0.0


@dataclass(frozen=True)
class Reduction:
    """Smaller or better scaled problems that solvers see in place of the user's, and the maps between the two."""

    problems: Sequence[Problem]
    restrict: Callable[[Any], Sequence[Any]]  # a point of the original -> a point of each of `problems`
    lift: Callable[[Sequence[Parts]], Parts]  # an answer to each of `problems` -> an answer to the original
    objective: Callable[[float], float] = float  # the sum of their objectives -> the original objective


@dataclass(frozen=True)
class ConicModel:
    """A CVXPY problem, and how to read answers from its variables and multipliers once it is solved."""

    problem: cvxpy.Problem
    read: Callable[[], Sequence[Parts]]  # the preferred reading first


class Problem(ABC, Generic[P]):
    """An immutable description of one optimization problem.

    A subclass says what it is by these attributes, and by overriding `summary`.

    Attributes:
        takes: What a study or the command line passes to the constructor, before the parameters. "kernels" is a
            `KernelBank` and the labels. "features" is scaled columns and the labels. "design" is standardised columns and
            centred targets. "covariance" is a correlation matrix alone.
        parameter_names: The parameters that follow those data. If a class has a constructor of its own and doesn't
            list them, they are all that the constructor names after the data.
        transductive: Whether rows may be unlabelled. The model then lists them in `unlabelled`.
        summary_of: What each entry of `summary` belongs to, such as "kernel" or "edge".
        maximises: Whether the primal is a maximum.
        convex: Whether the problem is convex. If it isn't, there is no dual bound.
    """

    takes: ClassVar[Input | None] = None
    parameter_names: ClassVar[tuple[str, ...] | None] = None
    transductive: ClassVar[bool] = False
    summary_of: ClassVar[str] = "variable"
    maximises: ClassVar[bool] = False
    convex: ClassVar[bool] = True
    rounding_remedy: ClassVar[str] = "Bring the data to one scale, or raise tol."  # if rounding keeps the gap open

    arguments: Mapping[str, Any]  # the checked constructor arguments: they rebuild the problem
    notes: tuple[str, ...] = ()  # what a result should mention, such as a repaired input
    conic_forms: tuple[str, ...] = ()  # the default first

    @abstractmethod
    def start(self) -> P:
        """A cheap point to start from."""

    @abstractmethod
    def certify(self, *args: Any, **parts: Any) -> Bounds[P]:
        """Repair anyone's answer to exact feasibility, and return the bounds that it proves."""

    @property
    def sizes(self) -> dict[str, int]:
        """Those that it has of "n" (samples), "m" (kernels) and "p" (variables)."""
        return {}

    @property
    def cheap_to_certify(self) -> bool:
        """Whether a certificate costs so little that `solve` may as well score every step."""
        return False

    @property
    def certificate_flops(self) -> float:
        """About what a certificate costs, if that is known beforehand. A run ends early enough for its last one."""
        return 0.0

    def gap_unit(self, primal: float) -> float:
        """What the gap is divided by to give the relative gap."""
        return abs(primal)

    def bounds(self, primal: float, dual: float, point: P, ray: Ray | None = None, rounding: float = 0.0) -> Bounds[P]:
        gap = float(dual - primal if self.maximises else primal - dual)
        relative = gap / max(self.gap_unit(primal), np.finfo(float).tiny) if np.isfinite(gap) else gap
        return Bounds(float(primal), float(dual), gap, float(relative), point, ray, float(rounding))

    def certify_ray(self, direction: Array) -> Ray | None:
        """The proof that there is no solution, if the `direction` of a `Ray` gives one."""
        return None

    def resume(self, point: P) -> P | None:
        """A start made from another solve's point more cheaply than by certifying it, or None to have it certified."""
        return None

    def reduce(self) -> Reduction:
        """The presolve. By default it changes nothing."""
        return Reduction([self], lambda point: [point], lambda answers: answers[0])

    def replace(self, **changes: Any) -> Self:
        """The same problem with some constructor arguments changed."""
        if unknown := changes.keys() - self.arguments.keys():
            raise ValueError(f"{type(self).__name__} has no parameter {listed(unknown)}, only {listed(self.arguments)}")
        return type(self)(**{**self.arguments, **changes})

    def __repr__(self) -> str:
        settings = (f"{key}={value!r}" for key, value in self.arguments.items() if isinstance(value, int | float | str))
        return f"{type(self).__name__}({', '.join(settings)})"

    def _repr_markdown_(self) -> str:
        return self.describe()._repr_markdown_()

    def model(self, point: P) -> Any:
        """What `point` is good for, such as a classifier. Its public attributes are also those of a result."""
        return point

    def summary(self, point: P) -> pd.Series:
        """The numbers that tables and plots show of `point`, by name, such as its kernel weights. By default none."""
        import pandas as pd

        return pd.Series(dtype=float, name="weight")

    def count_kept(self, point: P) -> int:
        """How many kernels, edges or variables `point` uses. By default, those that aren't zero in its `summary`."""
        return int(np.count_nonzero(self.summary(point)))

    def describe(self) -> Description:
        """The primal and the dual, as mathematics."""
        raise NotImplementedError(f"{type(self).__name__} does not describe itself")

    def explain(self, point: P | None = None, **parts: Any) -> Explanation:
        """The KKT conditions and the terms of the gap, at a point or at anyone's answer, given as for `certify`."""
        return self._explain(self.certify(**({} if point is None else point.parts()) | parts))

    def _explain(self, bounds: Bounds[P]) -> Explanation:
        raise NotImplementedError(f"{type(self).__name__} does not explain its points")

    def to_cvxpy(self, form: str | None = None, side: str = "dual") -> cvxpy.Problem:
        """The problem or its dual as a CVXPY problem with the same optimal value."""
        form = self.conic_form(form)
        if side not in ("primal", "dual"):
            raise ValueError(f"side must be 'primal' or 'dual', not {side!r}")
        if reason := too_large(self.conic_memory(form)):
            raise ValueError(f"the {form} model of this {type(self).__name__} is too large: {reason}")
        return self.conic_model(form, side).problem

    def conic_form(self, form: str | None) -> str:
        """`form` if the problem has it, or its default form for None."""
        if form in self.conic_forms or (form is None and self.conic_forms):
            return form or self.conic_forms[0]
        has = f"its forms are {listed(self.conic_forms)}" if self.conic_forms else "it has none"
        raise ValueError(f"{type(self).__name__} has no conic form{f' {form!r}' if form else ''}: {has}")

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        """One of `conic_forms`. With no `side`, the one that conic solvers do better on."""
        raise NotImplementedError(f"{type(self).__name__} has no conic form")

    def conic_memory(self, form: str) -> float:
        """About how many bytes it takes to build that model and hand it to a solver."""
        return 0.0

    def psd_orders(self, form: str) -> Sequence[int]:
        """The order of each semidefinite cone in the model `form`. An outside solver's memory is estimated from them."""
        return ()

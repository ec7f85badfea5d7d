"""Duality to look at: a problem as mathematics, and a point's KKT conditions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Formula(NamedTuple):
    text: str  # Unicode, for a terminal
    latex: str  # one line, without dollar signs, in the subset that matplotlib's mathtext can draw


@dataclass(frozen=True, repr=False)
class Description:
    title: str
    primal: Sequence[Formula]  # the objective, then the constraints
    dual: Sequence[Formula]

    def _sides(self) -> list[tuple[str, Sequence[Formula]]]:
        return [(name, side) for name, side in (("Primal", self.primal), ("Dual", self.dual)) if side]

    def __repr__(self) -> str:
        blocks = ["\n    ".join([name, *(line.text for line in side)]) for name, side in self._sides()]
        return "\n".join([self.title, *blocks])

    def _repr_markdown_(self) -> str:
        blocks = ["\n\n".join([f"**{name}**", *(f"$${line.latex}$$" for line in side)]) for name, side in self._sides()]
        return "\n\n".join([escape(self.title), *blocks])


class Condition(NamedTuple):
    name: str
    statement: str
    residual: float
    multiplier: str  # the name of the multiplier that goes with it, or ""
    size: float = float("nan")  # that multiplier's value, or its largest entry in magnitude


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """Why a point is as far from optimal as it is.

    `terms` are non-negative and add up to `gap`. Each table in `details` (such as `samples`, `kernels` or `entries`,
    also reachable as attributes) splits a term further, in its column `gap`. `support` lists the non-zeros by name.
    """

    gap: float
    kkt: Sequence[Condition]
    terms: Mapping[str, float]
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    support: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def conditions(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.kkt, columns=Condition._fields).set_index("name")

    def __getattr__(self, name: str) -> Any:
        for group in ("details", "support"):
            if name in self.__dict__.get(group, ()):
                return self.__dict__[group][name]
        raise AttributeError(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.details, *self.support})

    def _summary(self) -> list[str]:
        split = " + ".join(f"{value:.3g} ({name})" for name, value in self.terms.items())
        counts = [f"{name.replace('_', ' ')}: {len(members)}" for name, members in self.support.items()]
        return [f"gap {self.gap:.3g} = {split}", *counts]

    def __repr__(self) -> str:
        return "\n".join([self.conditions.to_string(float_format="{:.3g}".format, na_rep=""), *self._summary()])

    def _repr_html_(self) -> str:
        table = self.conditions.to_html(float_format="{:.3g}".format, na_rep="")
        return table + "".join(f"<p>{escape(line)}</p>" for line in self._summary())

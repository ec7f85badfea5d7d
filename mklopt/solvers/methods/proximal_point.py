"""The schedule of a proximal term.

Subtracting ½ ρ ‖a - centre‖² from a concave function of a makes its maximiser unique, and its maximum smooth in any
parameter. Each time that the centre moves to the maximiser is one step of the proximal point method, which converges to
a true maximiser for any ρ. A small ρ converges faster, and a large ρ smooths more.

References:
    Rockafellar (1976), Monotone operators and the proximal point algorithm.
"""

from dataclasses import dataclass

RECOVERY = 1.2  # the power that brings a slowed fade back toward its rule's


@dataclass(frozen=True, kw_only=True)
class ProximalRule:
    """The term fades while the steps are easy, and grows when one is cut short by a kink. `ProximalRule()` is no term.

    Args:
        first: Its size at a gap of 1: the share of the margin by which it can shift the model's values.
        fade: The factor on its size when it is what keeps the gap open.
        growth: The factor after a short step.
        short_step: A step below this length is short.
        slowest_fade: Each short step slows the fade, but not beyond this factor.
        most: The largest size that short steps lead to.
    """

    first: float = 0.0
    fade: float = 0.1
    growth: float = 3.0
    short_step: float = 0.1
    slowest_fade: float = 0.7
    most: float = 1.0


class ProximalTerm:
    """The size of the term in one run. `scale` multiplies the first."""

    def __init__(self, rule: ProximalRule, scale: float) -> None:
        self.rule, self.size, self._fade = rule, scale * rule.first, rule.fade

    def update(self, length: float, *, lags: bool, may_fade: bool) -> bool:
        """Adapt to a step of that length, and say whether to move the centre.

        Args:
            length: What the line search took.
            lags: Whether the term is now a good part of the gap.
            may_fade: Whether the steps since the last move were easy.
        """
        rule = self.rule
        if lags:
            self.size *= self._fade if may_fade else 1.0
            self._fade = max(rule.fade, self._fade**RECOVERY)
            return True
        if length < rule.short_step:
            self.size = max(self.size, min(rule.most, rule.growth * self.size))
            self._fade = min(rule.slowest_fade, self._fade**0.5)
            return True
        return False

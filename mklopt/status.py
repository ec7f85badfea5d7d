"""How a run can end. Only a certificate earns "optimal", "infeasible" or "unbounded"."""

from typing import Literal, TypeAlias

from mklopt.formulations.problem import Bounds, Problem

Status: TypeAlias = Literal[
    "optimal",
    "time_limit",
    "iteration_limit",
    "stalled",
    "interrupted",
    "failed",
    "infeasible",
    "unbounded",
    "stationary",
]

NEGATIVE_GAP = 1e-9  # a relative gap below minus this is no longer rounding
MOSTLY_ROUNDING = 0.03  # if the allowances for rounding are this share of a gap, a solver can hardly close it


def verdict(problem: Problem, best: Bounds, tol: float, status: Status, reason: str) -> tuple[Status, str]:
    """The status and message of a run that stopped with `status` for that reason, once its best bounds are heard."""
    if not problem.convex:
        return status, f"{reason}. The problem is not convex, so no bound is claimed."
    if best.ray is not None:
        return best.ray.status, best.ray.reason
    if best.relative_gap < -NEGATIVE_GAP:
        return "failed", f"The gap is negative beyond rounding ({best.gap:.3g}), so neither bound can be trusted."
    gap = f"certified relative gap is {best.relative_gap:.2g}"
    if best.relative_gap <= tol and status != "interrupted":
        return "optimal", f"The {gap}, within the tolerance {tol:g}."
    message = f"{reason}. The {gap}, and the tolerance {tol:g}."
    if best.rounding >= MOSTLY_ROUNDING * best.gap > 0:
        message += f" The rounding of float64 hides a closer answer. {problem.rounding_remedy}"
    return status, message

"""Seeded random problems through every solver that fits, with each claim checked against all the others."""

import os
import warnings
from collections import Counter, defaultdict

import numpy as np

import mklopt
from benchmarks.harness import show
from benchmarks.support.random_problems import random_problem
from mklopt.base.jit import clock
from mklopt.solvers import SolverUnavailable, registry
from tests.judge import hostile

LIMIT = 0.05  # seconds for each solver but auto: enough for most, and a run cut short must be honest too
OUTSIDE_EVERY = 7  # the outside solvers take far longer, so they get a share of the problems


def plain_matrices(bank):
    """A constant kernel stays exactly so. The trace criterion would give its rounding an unbounded weight."""
    return [np.full_like(K, K[0, 0]) if bank.is_constant(m) else K for m, K in enumerate(bank.matrices())]


def outcomes(seed):
    """What became of each solver on one problem."""
    problem, results, verdicts = random_problem(seed), {}, {}
    own = [name for name, method in registry.fitting(problem).items() if not registry.is_outside(method)]
    for name in ["auto", *own, *(["clarabel", "scs", "cvxopt"] if seed % OUTSIDE_EVERY == 0 else [])]:
        limit, began = 10 if name == "auto" else LIMIT if name in own else 10 * LIMIT, clock()
        try:
            results[name] = mklopt.solve(problem, name, max_time=limit)
            verdicts[name] = "hang" if clock() - began > limit + 3 else results[name].status
        except SolverUnavailable:
            pass
        except Exception as error:
            verdicts[name] = "refused" if "too large" in str(error) else "crash"
    # Kernels that are computed are checked against their plain matrices.
    is_computed = getattr(getattr(problem, "bank", None), "table", None)
    judge = problem.replace(K=plain_matrices(problem.bank)) if is_computed else problem
    sign = -1 if problem.maximises else 1
    for name, result in results.items():
        slack = 1e-8 * problem.gap_unit(result.primal)
        crossed = any(sign * other.dual > sign * result.primal + slack for other in results.values())
        if result.status == "optimal" and (crossed or judge.certify(**result.point.parts()).relative_gap > 1e-5):
            verdicts[name] = "false optimal"
    return verdicts


def fuzz():
    warnings.simplefilter("ignore")
    first, last = map(int, os.environ.get("SEEDS", "0:2500").split(":"))
    counts = defaultdict(Counter)
    for seed in range(first, last):
        for name, verdict in outcomes(seed).items():
            counts[name]["no solution" if verdict in ("infeasible", "unbounded") else verdict] += 1
            missed = name == "auto" and verdict not in ("optimal", "infeasible", "unbounded")
            if missed or verdict in ("false optimal", "crash", "hang", "failed"):
                print(f"seed {seed}, {name}: {verdict}, on {random_problem(seed)!r}", flush=True)
    columns = [
        "optimal",
        "no solution",
        "stalled",
        "time_limit",
        "iteration_limit",
        "failed",
        "false optimal",
        "crash",
        "hang",
    ]
    show(
        f"Seeds {first} to {last - 1}",
        [{"solver": name} | {key: row[key] for key in columns} for name, row in counts.items()],
    )


def judged():
    """Hostile data, with both bounds recomputed by the tests' judge."""
    first, last = map(int, os.environ.get("SEEDS", "0:5000").split(":"))
    counts = defaultdict(Counter)
    for seed in range(first, last):
        tag, status, fault = hostile.verdict(seed, max_time=1)
        status = "no solution" if status in ("infeasible", "unbounded") else status
        status = status if status in ("optimal", "no solution", "refused") else "short of optimal"
        counts[list(hostile.MAKERS)[seed % len(hostile.MAKERS)]].update([status, *(["false claim"] if fault else [])])
        if fault:
            print(f"seed {seed}, {tag}: {fault}", flush=True)
    columns = ["optimal", "no solution", "short of optimal", "refused", "false claim"]
    rows = [{"formulation": name} | {key: row[key] for key in columns} for name, row in counts.items()]
    show(f"Hostile seeds {first} to {last - 1}", rows)


PARTS = {"fuzz": fuzz, "judged": judged}

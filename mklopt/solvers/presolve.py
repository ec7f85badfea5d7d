"""Run a solver on a problem's reduction, and lift its candidates back."""

from mklopt.formulations.problem import Point, Reduction
from mklopt.solvers.contract import Candidate, Run, Solver, Steps


def iterate_reduced(solver: Solver, reduction: Reduction, start: Point | None, run: Run) -> Steps:
    (problem,) = reduction.problems
    first = problem.start() if start is None else reduction.restrict(start)[0]
    for candidate in solver.iterate(problem, first, run):
        yield None if candidate is None else _lifted(candidate, reduction)


def _lifted(candidate: Candidate, reduction: Reduction) -> Candidate:
    reported = candidate.reported
    return Candidate(
        estimate=candidate.estimate,
        alternatives=[reduction.lift([parts]) for parts in candidate.alternatives],
        reported=reported and (reduction.objective(reported[0]), reduction.objective(reported[1])),
        replayed=candidate.replayed,
        **reduction.lift([candidate.parts]),
    )

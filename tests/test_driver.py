import subprocess
import sys
from itertools import count, islice

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mklopt
from mklopt import progress
from mklopt.driver import NotOptimalWarning
from mklopt.formulations import SKM
from mklopt.kernels import Gaussian, KernelBank
from mklopt.solvers import Candidate
from tests.kernel_cases import generated

K, y = generated()
PROBLEM = SKM(K, y)
pytestmark = pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")


class Scripted:
    """Three real steps, then whatever `ending` does."""

    def __init__(self, ending):
        self.ending = ending

    def iterate(self, problem, start, run):
        yield from islice(mklopt.solvers.registry.resolve("wrapper", problem).iterate(problem, start, run), 3)
        yield from self.ending()


def raising(error):
    def ending():
        raise error

    return ending


@pytest.mark.parametrize(
    ("ending", "limits", "status"),
    [
        (list, {}, "stalled"),
        (lambda: (Candidate(alpha=np.ones(40), estimate=0.0) for _ in count()), {}, "stalled"),
        (lambda: (Candidate(alpha=np.ones(40)) for _ in count()), {"max_iterations": 9}, "iteration_limit"),
        (lambda: (None for _ in count()), {"max_time": 0.5}, "time_limit"),
        (raising(KeyboardInterrupt()), {}, "interrupted"),
        (raising(np.linalg.LinAlgError("singular")), {}, "failed"),
        (lambda: [Candidate(alpha=np.full(40, np.nan))], {}, "failed"),
    ],
)
def test_every_ending_keeps_the_best_certified_point(ending, limits, status):
    with pytest.warns(NotOptimalWarning, match=status):
        result = mklopt.solve(PROBLEM, Scripted(ending), **limits)
    assert result.status == status
    assert result.gap == mklopt.solve(PROBLEM, "wrapper", max_iterations=3).gap
    assert PROBLEM.certify(**result.point.parts()).gap == pytest.approx(result.gap)


def test_a_negative_gap_is_a_failure():
    class Overconfident(SKM):
        def bounds(self, primal, dual, point, ray=None, rounding=0.0):
            return super().bounds(primal - 1, dual, point, ray)

    result = mklopt.solve(Overconfident(K, y))
    assert result.status == "failed" and "negative" in result.message


def test_time_set_aside_for_the_last_certificate_ends_the_run_early():
    class Slow:
        def iterate(self, problem, start, run):
            yield Candidate(alpha=np.ones(40))
            run.nested().set_aside(1e4)
            yield from (Candidate(alpha=np.ones(40)) for _ in count())

    result = mklopt.solve(PROBLEM, Slow(), max_time=1e3)
    assert (result.status, result.iterations) == ("time_limit", 2)


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, "interrupted"), (ArithmeticError, "failed")])
def test_an_end_between_two_readings_of_the_first_candidate_keeps_the_first(error, status):
    class Touchy(SKM):
        def certify(self, weights=None, **parts):
            if weights is not None:
                raise error
            return super().certify(**parts)

    class TwoReadings:
        def iterate(self, problem, start, run):
            yield Candidate(alpha=np.ones(40), alternatives=[{"weights": start.weights}])

    result = mklopt.solve(Touchy(K, y), TwoReadings())
    assert result.status == status and result.dual < result.primal < np.inf and len(result.trace) == 1


def test_no_time_at_all_still_gives_true_bounds():
    result = mklopt.solve(PROBLEM, max_time=0)
    assert result.status == "time_limit"
    assert result.dual <= mklopt.solve(PROBLEM).primal <= result.primal


def test_the_trace_holds_the_best_bounds_so_far():
    result = mklopt.solve(PROBLEM, "interior-point")
    trace = result.trace
    assert list(trace.columns[:6]) == ["iteration", "time", "primal", "dual", "gap", "relative_gap"]
    np.testing.assert_array_equal(trace.primal, trace.iterate_primal.cummin())
    np.testing.assert_array_equal(trace.dual, trace.iterate_dual.cummax())
    assert trace.time.is_monotonic_increasing and trace.gap.iloc[-1] == result.gap
    assert trace.factorisations.iloc[-1] == result.iterations - 1


def test_iterate_shows_each_step_and_its_repair():
    steps = list(mklopt.iterate(PROBLEM, "newton"))
    assert [step.iteration for step in steps] == list(range(1, len(steps) + 1))
    assert steps[-1].best.relative_gap <= 1e-6 < steps[-2].best.relative_gap
    assert PROBLEM.certify(**steps[1].candidate.parts).gap == steps[1].bounds.gap


def test_a_warm_start_saves_steps():
    cold = mklopt.solve(PROBLEM, "newton")
    assert mklopt.solve(PROBLEM, "newton", start=cold.point).iterations == 0
    assert mklopt.solve(PROBLEM.replace(C=1.05), "newton", start=cold).iterations < cold.iterations


def test_progress_is_shown_only_when_asked_for_or_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    mklopt.solve(PROBLEM)
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    mklopt.solve(PROBLEM)
    assert "gap about" in capsys.readouterr().err


def test_threads_give_the_same_answer_and_are_left_as_found():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1100, 3))
    problem = SKM(KernelBank(X, [Gaussian(gamma) for gamma in np.geomspace(0.1, 9, 20)]), X.prod(axis=1) > 0)
    with threadpool_limits(2, "blas"):
        threaded = mklopt.solve(problem)
        assert {pool["num_threads"] for pool in threadpool_info() if "scipy" in pool["prefix"]} == {2}
    assert threaded.primal == mklopt.solve(problem).primal


def test_a_problem_too_large_is_refused_with_a_solver_that_fits():
    X = np.arange(300_000.0)[:, None]
    with pytest.raises(ValueError, match=r"too large for interior-point: it would need .* GB.* Use .*smo"):
        mklopt.solve(SKM(KernelBank(X, [Gaussian(), Gaussian(2)]), X[:, 0] % 2), "interior-point")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"solver": "newtn"}, "Did you mean 'newton'"),
        ({"solver": "admm"}, "admm does not fit this SKM: it needs .* These fit: interior-point"),
        ({"solver": "newton/socp"}, "only the conic solvers"),
        ({"solver": 3}, "a solver is a name or an object"),
        ({"tol": -1}, "tol must be"),
        ({"max_time": np.nan}, "max_time must be"),
        ({"start": np.zeros(40)}, "start must be a KernelPoint"),
        ({"start": SKM(K[:2], y).start()}, "weights must have the shape"),
    ],
)
def test_bad_settings_name_their_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        mklopt.solve(PROBLEM, **arguments)


def test_heavy_libraries_load_only_when_used():
    script = (
        "import sys, mklopt; assert 'numpy' not in sys.modules;"
        "mklopt.solve(mklopt.formulations.SKM([[[1, 0], [0, 1]]], [0, 1]));"
        "print(*{'cvxpy', 'matplotlib', 'pandas', 'sklearn', 'torch'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"

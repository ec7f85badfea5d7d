"""The CVXPY adapter, on a problem with a closed form: the distance from a point to a cube."""

import os
import signal
import sys
import threading
import time
from dataclasses import dataclass
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import psutil
import pytest

import mklopt
from mklopt.formulations.problem import ConicModel, Point, Problem
from mklopt.solvers import SolverUnavailable
from mklopt.solvers.outside import Clarabel

SOLVERS = ["clarabel", "scs", "cvxopt"]


@dataclass(frozen=True, eq=False)
class Pair(Point):
    dual_parts = ("u",)
    x: np.ndarray
    u: np.ndarray


class Distance(Problem):
    """min 1 + ‖x - c‖ over |x| ≤ 1, which is 13; the dual is max 1 + c'u - ‖u‖₁ over ‖u‖ ≤ 1."""

    conic_forms = ("socp", "dual", "exponential")
    c = np.array([5.0, -9.0, 9.0, 0.9])

    def start(self):
        return Pair(np.zeros(4), np.zeros(4))

    def certify(self, x, u):
        x, u = np.clip(x, -1, 1), u / max(1, np.linalg.norm(u))
        return self.bounds(1 + np.linalg.norm(x - self.c), 1 + self.c @ u - np.abs(u).sum(), Pair(x, u))

    def conic_model(self, form, side=None):
        v, t = cp.Variable(4), cp.Variable()
        if form == "dual":
            size = cp.Variable(4)
            up, down = v <= size, -v <= size
            model = cp.Problem(cp.Maximize(1 + self.c @ v - cp.sum(size)), [up, down, cp.norm(v) <= 1])
            return ConicModel(model, lambda: [{"x": up.dual_value - down.dual_value, "u": v.value}])
        cone = cp.SOC(t, v - self.c)
        model = cp.Problem(cp.Minimize(1 + t), [cone, cp.abs(v) <= 1, *[cp.exp(v) <= 9] * (form == "exponential")])
        useless = {"x": np.full(4, np.nan), "u": np.zeros(4)}
        return ConicModel(model, lambda: [useless, {"x": v.value, "u": cone.dual_value[1].ravel()}])


@pytest.mark.parametrize("form", ["socp", "dual"])
@pytest.mark.parametrize("name", SOLVERS)
def test_certifies_in_silence(name, form, capfd):
    result = mklopt.solve(Distance(), f"{name}/{form}", tol=1e-8)
    assert result.status == "optimal"
    assert result.primal == pytest.approx(13, rel=1e-8)
    assert result.trace[["reported_primal", "reported_dual"]].iloc[-1].to_numpy() == pytest.approx(13, rel=1e-6)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", SOLVERS)
def test_watching_replays_under_growing_caps(name, capfd):
    trace = mklopt.solve(Distance(), name, tol=1e-8, watch=True).trace
    assert len(trace) > 2
    assert (np.diff(trace.iteration) > 0).all()
    assert trace.relative_gap.iloc[0] > 1e-8 >= trace.relative_gap.iloc[-1]
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("name", SOLVERS)
def test_an_unreachable_tolerance_keeps_the_best_point(name):
    result = mklopt.solve(Distance(), name, tol=0)
    assert result.status in ("optimal", "stalled")
    assert result.relative_gap < 1e-7


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("watch", [False, True])
@pytest.mark.parametrize("name", SOLVERS)
def test_the_iteration_limit_is_the_solvers_own(name, watch):
    assert mklopt.solve(Distance(), name, tol=1e-10, max_iterations=3, watch=watch).iterations == 3


def test_a_missing_form_or_cone_is_named():
    with pytest.raises(ValueError, match="'sdp', which is not among socp"):
        mklopt.solve(Distance(), "scs/sdp")
    with pytest.raises(ValueError, match="cvxopt lacks a cone"):
        mklopt.solve(Distance(), "cvxopt/exponential")


def test_large_semidefinite_cones_are_refused_with_the_solvers_known_to_take_them():
    class Large(Distance):
        def psd_orders(self, form):
            return [2000]

    with pytest.raises(ValueError, match=r"too large for clarabel.*Use scs\.$"):
        mklopt.solve(Large(), "clarabel")


def test_a_missing_package_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "mosek", None)
    with pytest.raises(SolverUnavailable, match=r'^mosek is not installed: pip install "mklopt\[mosek\]"$'):
        mklopt.solve(Distance(), "mosek")


def test_a_missing_licence_is_one_line(monkeypatch):
    class LicenceError(Exception):
        errno = "err_missing_license_file"

    def environment():
        raise LicenceError

    monkeypatch.setitem(sys.modules, "mosek", SimpleNamespace(Env=environment, Error=LicenceError))
    with pytest.raises(SolverUnavailable, match=r"^mosek has no valid licence.*MOSEKLM_LICENSE_FILE$"):
        mklopt.solve(Distance(), "mosek")


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("status", ["interrupted", "time_limit"])
def test_a_deaf_solver_is_abandoned(status):
    told = threading.Event()

    class Deaf(Clarabel):
        def call(self, standard, request):
            if status == "interrupted":
                signal.raise_signal(signal.SIGINT)
            while not request.timer.abandoned:
                time.sleep(0.01)
            told.set()

    result = mklopt.solve(Distance(), Deaf(), max_time=0.2 if status == "time_limit" else None)
    assert result.status == status
    assert told.wait(20)


class Heavy(Distance):
    """It claims the size from which a model gets a process."""

    def conic_memory(self, form):
        return 3e8


@pytest.mark.parametrize(("name", "watch"), [("scs", False), ("clarabel", True)])
def test_a_process_gives_the_same_run_as_a_thread(name, watch, capfd):
    near, far = (mklopt.solve(problem, name, watch=watch).trace for problem in (Distance(), Heavy()))
    assert far[["iteration", "primal", "dual"]].equals(near[["iteration", "primal", "dual"]])
    assert capfd.readouterr() == ("", "")


def test_an_error_in_a_process_is_raised():
    with pytest.raises(ValueError, match="cvxopt lacks a cone"):
        mklopt.solve(Heavy(), "cvxopt/exponential")


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
def test_a_process_that_dies_is_a_failure():
    class Dying(Clarabel):
        def call(self, standard, request):
            os._exit(9)

    result = mklopt.solve(Heavy(), Dying())
    assert result.status == "failed"
    assert "exit code 9" in result.message


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
def test_a_process_that_is_too_late_is_killed():
    class Deaf(Clarabel):
        def call(self, standard, request):
            time.sleep(1000)

    before = psutil.Process().children()
    assert mklopt.solve(Heavy(), Deaf(), max_time=0.1).status == "time_limit"
    assert set(psutil.Process().children()) <= set(before)


def test_a_large_problem_that_cannot_be_sent_is_solved_here():
    problem = Heavy()
    problem.lock = threading.Lock()
    assert mklopt.solve(problem, "clarabel").primal == pytest.approx(13)

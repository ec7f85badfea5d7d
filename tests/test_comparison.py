import sys

import numpy as np
import pytest

import mklopt
from mklopt.formulations import SparseInverseCovariance
from tests.quadratic import NotConvex, Quadratic, Raises, Shrink

PROBLEM = Quadratic([2.0, 4.0])  # the optimum is 6
NETWORK = SparseInverseCovariance([[1, 0.5], [0.5, 1]], penalty=0.1, names=["a", "b"])


def test_the_table_has_each_solvers_certified_bounds():
    comparison = mklopt.compare(PROBLEM, {"fast": Shrink(0.1), "slow": Shrink(0.5)}, tol=1e-6)
    table = comparison.table
    assert list(table.columns) == ["status", "primal", "dual", "relative_gap", "iterations", "time"]
    assert table.index.name == "solver"
    assert (table["status"] == "optimal").all()
    assert ((table["dual"] <= 6) & (table["primal"] >= 6)).all()
    assert table["iterations"].to_dict() == {"fast": 4, "slow": 11}  # the gap is 10 factor^(2k)
    assert len(comparison.results["slow"].points) == len(comparison.traces.loc["slow"]) == 11
    assert comparison.weights.to_numpy() == pytest.approx(np.array([[1, 1], [2, 2]]), abs=2e-3)


def test_no_failure_costs_the_others_their_results(monkeypatch):
    monkeypatch.setitem(sys.modules, "mosek", None)
    solvers = {"mosek": "mosek", "unfit": "scs/socp", "broken": Shrink(), "good": "block-coordinate"}
    comparison = mklopt.compare(NETWORK, solvers)
    assert comparison.table["status"].tolist() == ["failed", "failed", "failed", "optimal"]
    assert comparison.results["mosek"].message == 'mosek is not installed: pip install "mklopt[mosek]"'
    assert "does not fit" in comparison.results["unfit"].message
    assert "AttributeError" in repr(comparison)
    assert comparison.weights.to_dict() == {"good": {"a – b": pytest.approx(0.4, abs=1e-3)}}


def test_a_solver_that_fails_midway_keeps_what_it_proved():
    result = mklopt.compare(PROBLEM, [Raises(KeyError("x"))]).results["Raises"]
    assert (result.status, result.primal, result.dual) == ("failed", 7.25, 4.75)


def test_ctrl_c_ends_the_whole_call_and_keeps_what_is_certified(tmp_path):
    solvers = {"first": Shrink(), "cut": Raises(KeyboardInterrupt()), "never": Shrink()}
    comparison = mklopt.compare(PROBLEM, solvers, repeats=2)
    assert comparison.table["status"].tolist() == ["optimal", "interrupted", "interrupted"]
    assert comparison.table["primal"].tolist()[1:] == [7.25, np.inf]
    assert "before it started" in (comparison.save(tmp_path) / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"solvers": ["clarabell"]}, "Did you mean 'clarabel'"),
        ({"solvers": []}, "empty"),
        ({"solvers": [Shrink]}, "objects with an iterate method"),
        ({"tol": -1}, "tol must be"),
        ({"max_time": "1"}, "max_time must be"),
        ({"repeats": 0}, "repeats must be"),
        ({"problem": [PROBLEM]}, "dict of them"),
    ],
)
def test_the_callers_mistakes_are_errors(arguments, message):
    with pytest.raises(ValueError, match=message):
        mklopt.compare(**{"problem": PROBLEM, "solvers": [Shrink()], **arguments})


def test_several_problems_with_repeats():
    comparison = mklopt.compare({"near": PROBLEM, "far": Quadratic([20.0])}, [Shrink(0.1), Shrink(0.2)], repeats=3)
    table = comparison.table
    assert table.index.names == ["problem", "solver"]
    assert table.loc["far", "primal"].to_dict() == pytest.approx({"Shrink": 101, "Shrink (2)": 101})
    for entry in comparison.entries:
        times = sorted(run.time for run in entry.repeats)
        assert table.loc[entry.key, ["time_min", "time", "time_max"]].tolist() == times
        assert comparison.results[entry.key].time == times[1]


def test_a_problem_that_is_not_convex_shows_no_gap():
    comparison = mklopt.compare(NotConvex([2.0]), [Shrink()])
    assert repr(comparison).splitlines()[1].split()[1:5] == ["stationary", "2", "-", "-"]
    assert "gap" not in repr(comparison.results["Shrink"])


def test_a_path_starts_each_solve_from_the_last():
    path = mklopt.path(PROBLEM, Shrink(), c=[1, 2, 3])
    assert path.table["primal"].to_dict() == pytest.approx({1: 6, 2: 7, 3: 8})
    assert path.table["iterations"].tolist() == [11, 0, 0]


def test_a_path_of_penalties_thresholds_the_correlation():
    path = mklopt.path(NETWORK, penalty=np.array([0.6, 0.3, 0.1]), tol=1e-12)
    assert path.weights["a – b"].tolist() == pytest.approx([0, 0.2, 0.4], abs=1e-5)
    assert path.table["kept"].tolist() == [0, 1, 1]
    assert path.plot().lines[0].get_xdata().tolist() == [0.6, 0.3, 0.1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "exactly one"), ({"penalty": 1}, "list"), ({"C": [1]}, "no parameter 'C'"), ({"penalty": [1, -1]}, "-1")],
)
def test_a_bad_path_is_an_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        mklopt.path(NETWORK, **arguments)

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.image import imread

import mklopt
from mklopt import plots
from mklopt.files import Data
from mklopt.formulations import SVM, by_name
from mklopt.kernels import KernelBank, Linear
from mklopt.plots.style import saved_axes
from mklopt.recipe import Recipe
from tests.quadratic import NotConvex, Quadratic, Raises, Shrink

PROBLEM = Quadratic([2.0, 4.0])  # the optimum is 6, and after k steps each bound is 5 factor^(2k) away


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def comparison():
    return mklopt.compare(PROBLEM, {"fast": Shrink(0.1), "slow": Shrink(0.5)}, max_iterations=8)


def captions(ax):
    return [text.get_text().replace("\n", ": ", 1).replace("\n", " ") for text in ax.get_legend().get_texts()]


def timed(seconds, **changes):
    """A result whose steps take known times."""
    result = mklopt.solve(PROBLEM, Shrink(0.1))
    records = [{**row, "time": seconds * row["iteration"] / result.iterations} for row in result.records]
    return replace(result, records=records, time=seconds, **changes)


def test_the_gap_plot_names_methods_and_marks_the_unfinished(comparison, ax):
    assert comparison.plot(ax, x="products") is ax
    assert captions(ax) == ["fast: shrinking", "slow: shrinking (iteration limit)"]
    excess = 5 * 0.25 ** np.arange(1, 9)
    assert ax.lines[1].get_xydata() == pytest.approx(np.column_stack([3 * np.arange(1, 9), 2 * excess / (6 + excess)]))
    assert ax.collections[0].get_offsets().tolist() == [ax.lines[1].get_xydata()[-1].tolist()]


def test_a_solver_keeps_its_look_and_axes_are_made_if_need_be(comparison, ax):
    alone = plots.rate({"slow": comparison.results["slow"]})
    pyplot.close(alone.figure)
    fast, slow = comparison.plot(ax).lines
    assert alone.lines[0].get_color() == slow.get_color() != fast.get_color()
    assert fast.get_marker() != slow.get_marker()
    assert alone.lines[0].get_ydata()[-1] == pytest.approx(0.25, rel=1e-3)


def test_distance_is_to_the_best_bound_of_any_run(comparison, ax):
    distances = plots.convergence(comparison, ax, y="primal").lines[1].get_ydata()
    assert distances == pytest.approx((5 * 0.25 ** np.arange(1, 9) + 5e-8) / 6)


def test_the_bounds_enclose_the_optimum(comparison, ax):
    primal, dual = plots.bounds(comparison.results["slow"], ax).lines
    assert (primal.get_ydata() > 6).all() and (dual.get_ydata() < 6).all()


def test_time_to_accuracy(ax):
    line = plots.time_to_accuracy(timed(4.0), ax, accuracies=[0.1, 1e-5, 1e-30]).lines[0]
    assert line.get_xydata().tolist() == [[0.1, 1], [1e-5, 3]]


def test_the_performance_profile(ax):
    runs = {("a", "u"): timed(1), ("a", "v"): timed(3), ("b", "u"): timed(1, status="failed"), ("b", "v"): timed(5)}
    u, v = plots.performance_profile(runs, ax).lines
    assert u.get_xydata().tolist() == [[1, 0], [1, 0.5], [6, 0.5]]
    assert v.get_xydata().tolist() == [[1, 0], [1, 0.5], [3, 1], [6, 1]]
    assert captions(ax)[0] == "u: shrinking (1 unsolved)"


def test_scaling_fits_the_exponent_to_finished_runs(ax):
    runs = {(m, "u"): timed(m**3, problem=Quadratic(np.ones(m))) for m in (2, 4, 8)}
    runs[16, "u"] = timed(600, problem=Quadratic(np.ones(16)), status="time_limit")
    assert captions(plots.scaling(runs, ax, size="m")) == ["u: shrinking (slope 3.0)"]
    with pytest.raises(ValueError, match="no size 'p'"):
        plots.scaling(runs, ax, size="p")


def test_weights(comparison, ax):
    for line in plots.weights(comparison, ax).lines:
        assert line.get_xdata()[1::3] == pytest.approx([1, 2], abs=0.01)
    lines = plots.weights_along_run(comparison.results["slow"], Figure().add_subplot()).lines
    assert lines[1].get_ydata() == pytest.approx(2 - 2 * 0.5 ** np.arange(1, 9))


def test_the_boundary_and_its_support_vectors(ax):
    X = [[-1, 0], [1, 0], [-3, 2], [3, -2]]
    result = mklopt.solve(SVM(KernelBank(X, [Linear()]), ["left", "right", "left", "right"], C=10), tol=1e-8)
    plots.boundary(result, ax)
    assert ax.collections[-1].get_offsets().tolist() == X[:2]
    levels = [each.get_paths()[0].vertices[:, 0].mean() for each in ax.collections if not getattr(each, "filled", True)]
    assert levels == pytest.approx([-1, 1, 0, 0], abs=1e-3)


def test_a_problem_that_is_not_convex_gets_no_gap(ax):
    comparison = mklopt.compare(NotConvex([2.0]), [Shrink()])
    assert comparison.plot(ax).get_ylabel() == "objective"
    with pytest.raises(ValueError, match="isn't convex"):
        comparison.plot(ax, y="gap")


@pytest.mark.parametrize("plot", [plots.convergence, plots.bounds, plots.performance_profile, plots.weights])
def test_names_stay_text_and_failures_are_drawn(plot, ax):
    comparison = mklopt.compare(PROBLEM, {r"_a $\oops$": Shrink(), "scs": "scs", "raises": Raises(KeyError())})
    plot(comparison, ax).figure.draw_without_rendering()
    assert r"_a \$\oops\$: shrinking" in captions(ax)


def test_each_formulation_states_its_sizes():
    data = Data("", np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 2)
    sizes = {name: Recipe(formulation).pose(data)[0].sizes for name, formulation in by_name().items()}
    assert sizes.pop("svm") == {"n": 8, "m": 1}
    assert sizes.pop("lasso") == {"n": 8, "p": 3}
    assert sizes.pop("localized-mkl") == {"n": 8, "m": 4}
    assert sizes.pop("linear-mkl") == {"n": 8, "m": 3, "p": 3}
    assert sizes.pop("sparse-pca") == sizes.pop("sparse-inverse-covariance") == {"p": 3}
    assert list(sizes.values()) == [{"n": 8, "m": 7}] * len(sizes)


def test_a_saved_plot_grows_to_hold_its_legend(tmp_path):
    solvers = {f"{'a long label ' * 5}{i}": Shrink(0.1) for i in range(9)}
    with saved_axes(tmp_path / "plot.png") as ax:
        mklopt.compare(Quadratic([2.0]), solvers).plot(ax)
    pixels = imread(tmp_path / "plot.png")
    assert pixels.shape[1] > ax.bbox.width + ax.get_legend().get_window_extent().width
    assert (pixels[:, [0, -1]] == 1).all() and (pixels[[0, -1]] == 1).all()

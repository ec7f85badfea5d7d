import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser
from scipy.optimize import minimize

from mklopt.formulations import SKM, SVM, LanckrietQCQP, LpMKL, TraceCriterion
from mklopt.formulations.kernel import NormBall
from tests.kernel_cases import REFERENCE, VARIANTS, generated, recomputed

K, y = generated()
PROBLEMS = {name: build(K, y) for name, build in (REFERENCE | VARIANTS).items()}
seeds = st.integers(0, 2**31)


def arbitrary_answer(problem, seed):
    rng = np.random.default_rng(seed)
    shape, scale = problem.start().alpha.shape, 10.0 ** rng.integers(-6, 7)
    parts = {"weights": rng.standard_normal(len(problem.kernels)), "alpha": scale * rng.standard_normal(shape)}
    return parts | ({"coef": rng.standard_normal(shape) / scale} if seed % 2 else {})


@pytest.mark.parametrize("name", PROBLEMS)
@given(seeds)
def test_the_bounds_are_the_objectives_of_a_feasible_point(name, seed):
    bounds = PROBLEMS[name].certify(**arbitrary_answer(PROBLEMS[name], seed))
    assert (bounds.primal, bounds.dual) == pytest.approx(recomputed(PROBLEMS[name], bounds.point), rel=1e-9, abs=1e-9)
    assert bounds.dual <= bounds.primal


@pytest.mark.parametrize("name", [name for name, problem in PROBLEMS.items() if not problem.loss.is_hard])
def test_the_gap_splits_exactly(name):
    explanation = PROBLEMS[name].explain(**arbitrary_answer(PROBLEMS[name], 3))
    assert sum(explanation.terms.values()) == pytest.approx(explanation.gap)
    assert explanation.kernels["gap"].sum() == pytest.approx(explanation.terms["kernels"], abs=1e-9)
    assert explanation.kernels["gap"].min() >= -1e-12


@pytest.mark.parametrize("name", ["SKM(K, y, C=1)", "TraceCriterion(K, y, C=1, trace=60)", "regression", "one class"])
def test_no_other_scale_and_bias_is_better(name):
    problem = PROBLEMS[name]
    bounds = problem.certify(alpha=np.linspace(0, 1, 40), coef=y - 0.5)
    point = bounds.point

    def primal(x):
        return recomputed(problem, type(point)(point.weights, abs(x[0]) * (y - 0.5), x[1], point.alpha))[0]

    assert bounds.primal <= minimize(primal, [1.0, point.bias], method="Nelder-Mead").fun + 1e-12


@pytest.mark.parametrize("name", PROBLEMS)
def test_descriptions_are_valid_mathematics(name):
    description = PROBLEMS[name].describe()
    assert type(PROBLEMS[name]).__name__ in repr(description)
    for line in (*description.primal, *description.dual):
        assert MathTextParser("path").parse(f"${line.latex}$").width > 0


@given(seeds, st.sampled_from([1, 1.001, 4 / 3, 2, 7, np.inf]))
def test_norm_ball_oracles_are_optimal(seed, p):
    rng = np.random.default_rng(seed)
    ball, q, target = NormBall(p, rng.uniform(0.1, 5, 6), 3.0), rng.random(6), 4 * rng.standard_normal(6)
    nearest, others = ball.project(target), [ball.repair(rng.random(6) ** 4) for _ in range(30)]
    assert ball.maximiser(q) @ q == pytest.approx(ball.support(q))
    assert np.linalg.norm(ball.costs * nearest / 3, p) <= 1 + 1e-12
    for other in others:
        assert other @ q <= ball.support(q) * (1 + 1e-12)
        assert (target - nearest) @ (other - nearest) <= 1e-9
        assert np.sum(q / ball.best_for(q)) <= np.sum(q / other) * (1 + 1e-12)


@pytest.mark.parametrize(
    "labels",
    [np.where(y, "yes", "no"), y.astype(bool), y[:, None], y.tolist(), pd.DataFrame(2.0 * y - 1), pd.Series(y)],
)
def test_labels_of_any_kind_give_one_problem(labels):
    np.testing.assert_array_equal(SKM(K, labels).loss.signs[:, 0], 2 * y - 1)


def test_labels_are_aligned_by_id():
    ids = [f"s{i}" for i in range(40)]
    tables, labels = [pd.DataFrame(matrix, ids, ids) for matrix in K], pd.Series(y, ids)
    np.testing.assert_array_equal(SKM(tables, labels[::-1]).loss.signs[:, 0], 2 * y - 1)
    with pytest.raises(ValueError, match="lacks the ids 's0', 's1'"):
        SKM(tables, labels[2:])
    partial = LanckrietQCQP(tables, labels[:1:-1]).replace(C=2)
    np.testing.assert_array_equal(partial.labelled, np.arange(2, 40))
    np.testing.assert_array_equal(partial.loss.signs[:, 0], 2 * y[2:] - 1)
    assert "2 of the 40 rows are unlabelled" in partial.notes[0]


def test_a_problem_does_not_follow_the_callers_arrays():
    mine, labels = K.copy(), y.copy()
    problem = SKM(mine, labels)
    before = problem.certify(alpha=np.ones(40)).gap
    mine[:], labels[:] = 0, 1 - labels
    assert problem.replace(C=1).certify(alpha=np.ones(40)).gap == before


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: SKM(K, y[1:]), "y has 39 entries, but the kernels have 40"),
        (lambda: SKM(K, np.ones(40)), "only one class"),
        (lambda: SKM(K, np.where(y, np.nan, 1)), "y holds NaN"),
        (lambda: SKM(K, ["a", float("nan")] * 20), "y holds NaN"),
        (lambda: SKM(K, pd.Series(["a", "b", None, "a"] * 10, dtype="string")), "y holds NaN"),
        (lambda: SKM(K, K[0, 0]), "y is continuous"),
        (lambda: SKM(K), "y must hold one value"),
        (lambda: SKM(K, y, C=0), "C must be a positive number"),
        (lambda: SKM(K, y, C=np.nan), "C must be a positive number"),
        (lambda: SKM(K, y, loss="log"), "loss must be one of"),
        (lambda: SKM(K, y, block_weights=[1, 0, 1, 1, 1]), "kernels 1"),
        (lambda: SKM(K, y, sample_weight=y), "0 has none"),
        (lambda: SKM(K, y, class_weight={"z": 1}), "class_weight must be"),
        (lambda: SKM(K, None, loss="one_class", nu=2), "at most 1"),
        (lambda: SVM(K, y), "one kernel, not 5"),
        (lambda: LpMKL(K, y, p=0.5), "p must be a number from 1"),
        (lambda: LanckrietQCQP(K, y, trace=-1), "trace must be"),
        (lambda: TraceCriterion(np.ones((1, 40, 40)), y), "zero or constant"),
        (lambda: SKM(K, y).certify(alpha=np.ones(3)), r"alpha must have the shape \(40,\)"),
        (lambda: SKM(K, y).certify(weights=[np.nan] * 5), "weights holds NaN"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_block_weights_are_aligned_by_the_names_of_the_kernels():
    named = {"a": K[0], "b": K[1]}
    for d in (pd.Series({"b": 3.0, "a": 2.0}), pd.Series([2.0, 3.0])):
        assert SKM(named, y, block_weights=d).weight_set.costs.tolist() == [4, 9]

"""A formulation declares its input, its parameters and its summary, and a result shows its model's attributes."""

import ast
import copy
import inspect
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

import mklopt
from mklopt.files import Data
from mklopt.formulations import SKM, KernelProblem, LocalizedMKL, NormBall, Problem, by_name, make_loss
from mklopt.formulations.attributes import ModelAttributes
from mklopt.recipe import Recipe, parameters_of
from tests.quadratic import Quadratic, Shrink

DATA = Data("", np.random.default_rng(0).standard_normal((12, 3)), np.arange(12) % 2, ["a", "b", "c"])
BUILT_IN = pytest.mark.parametrize("formulation", by_name().values(), ids=by_name())


def posed(formulation, **parameters):
    return Recipe(formulation, parameters).pose(DATA)[0]


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


@BUILT_IN
def test_the_declared_parameters_are_those_of_the_constructor(formulation):
    data = 1 if formulation.takes == "covariance" else 2
    names = list(inspect.signature(formulation).parameters)[data:]
    if names[-1] == "options":
        names[-1:] = list(inspect.signature(make_loss).parameters)[2:]
    assert list(vars(formulation)["parameter_names"]) == names
    assert parameters_of(formulation) == dict.fromkeys(names, False)
    assert set(list(posed(formulation).arguments)[data:]) == set(names)


def test_the_declaration_decides_the_input_and_the_names_do_not():
    class Misleading(Quadratic):
        takes = "covariance"

        def __init__(self, K, c):
            super().__init__(K.to_numpy().diagonal(), c)

    assert parameters_of(Misleading) == {"c": True}
    np.testing.assert_array_equal(posed(Misleading, c=2.0).b, np.ones(3))


@pytest.mark.parametrize(("takes", "fault"), [(None, "doesn't say what data it takes"), ("S", "has takes = 'S'")])
def test_a_formulation_with_no_known_input_is_told_the_line_to_add(takes, fault):
    with pytest.raises(ValueError, match=f'Mine {fault}.*takes = "covariance" for a correlation matrix'):
        Recipe(type("Mine", (Quadratic,), {"takes": takes}))


def test_a_kernel_problem_inherits_its_input_and_its_summary():
    class Mine(KernelProblem):
        def __init__(self, K, y, C=1.0, p=2.0):
            super().__init__(K, make_loss(y, C), NormBall(p, np.ones(len(K))))

    problem = posed(Mine, p=1.5)
    assert parameters_of(Mine) == {"C": False, "p": False}
    assert problem.summary(problem.start()).index.tolist() == problem.bank.names


def test_declared_parameters_last_as_long_as_their_constructor():
    class Same(SKM):
        pass

    class Other(SKM):
        def __init__(self, K, y, cost=1.0):
            super().__init__(K, y, cost)

    class Open(SKM):
        def __init__(self, K, y, **options):
            super().__init__(K, y, **options)

    class Listed(Open):
        parameter_names = ("C",)

    assert parameters_of(Same) == parameters_of(SKM)
    assert parameters_of(Other) == {"cost": False}
    assert parameters_of(Open) is None
    with pytest.raises(ValueError, match=r"Listed has no parameter 'c'. Did you mean 'C'"):
        Recipe(Listed, {"c": 1.0})


@BUILT_IN
def test_a_result_has_a_summary_and_shows_the_attributes_of_its_model(formulation):
    problem = posed(formulation, **({"penalty": 0.01} if "penalty" in formulation.parameter_names else {}))
    result = mklopt.solve(problem, tol=1e-3)
    assert 0 < problem.count_kept(result.point) <= len(problem.summary(result.point))
    assert public(result.model) <= public(result)
    for name in public(result):
        getattr(result, name)
    explanation = result.explain()
    assert {*explanation.details, *explanation.support} <= public(explanation)


def test_editors_see_exactly_the_attributes_of_the_built_in_models():
    tree = ast.parse(inspect.getsource(ModelAttributes))
    declared = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    declared |= set(ModelAttributes.__annotations__)
    problems = [posed(formulation) for formulation in by_name().values()]
    offered = set().union(*(public(problem.model(problem.start())) for problem in problems))
    assert declared == offered - {field.name for field in fields(mklopt.Result)}


def test_a_result_passes_on_the_attributes_of_a_users_model():
    @dataclass
    class Answer:
        total: float

    class Mine(Quadratic):
        def model(self, point):
            return Answer(point.weights.sum())

    result = mklopt.solve(Mine([2.0, 4.0]), Shrink(), tol=1e-9)
    assert copy.copy(result).total == pytest.approx(3, abs=1e-3)
    assert "total" in dir(result) and "weights" not in dir(result) and not hasattr(result, "predict")


def test_a_result_on_raw_rows_shows_no_method_that_its_model_lacks():
    result = replace(mklopt.solve(posed(SKM), tol=1e-3), inputs=np.asarray)
    assert {"predict", "weights"} <= public(result) and "gates" not in public(result)


def test_a_result_with_no_point_says_why_it_has_no_weights():
    result = mklopt.Result.of_no_run(posed(SKM), "mine", "failed", "It never started.", 1e-6)
    assert "weights" not in dir(result)
    with pytest.raises(AttributeError, match=r"no 'weights'.*It never started"):
        _ = result.weights


def test_nothing_is_guessed_from_the_fields_of_a_point():
    class Silent(Quadratic):
        summary = Problem.summary

    problem = Silent([2.0])
    point = problem.certify(weights=[1.0]).point
    assert problem.summary(point).empty and problem.count_kept(point) == 0
    assert not problem.psd_orders("sdp") and not problem.transductive


def test_a_problem_on_a_bare_stack_has_a_summary_and_an_explanation():
    problem = posed(LocalizedMKL)
    result = mklopt.solve(problem.inner(problem.start().gate))
    assert result.weights.to_dict() == {"kernel 0": 1.0}
    assert result.explain().support_kernels == ["kernel 0"]

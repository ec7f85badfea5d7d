"""mklopt list."""

import inspect
from argparse import Namespace

import numpy as np

from mklopt.cli.options import PARAMETERS
from mklopt.files import Data
from mklopt.formulations import by_name
from mklopt.recipe import Recipe, parameters_of
from mklopt.solvers import registry


def run(_: Namespace) -> int:
    """Which solvers fit is found by asking each about a tiny problem."""
    tiny = Data("", np.random.default_rng(0).standard_normal((8, 3)), np.arange(8) % 2)
    for name, formulation in by_name().items():
        parameters = [each for each in PARAMETERS if each in (parameters_of(formulation) or ())]
        problem = Recipe(formulation).pose(tiny)[0]
        print(f"{name}: {' '.join((inspect.getdoc(formulation) or '').split(chr(10) * 2)[0].split())}")
        print(f"  {'options':<18}{' '.join('--' + each.replace('_', '-') for each in parameters)}")
        for solver, method in registry.fitting(problem).items():
            forms = f" ({', '.join(problem.conic_forms)})" if hasattr(method, "in_form") else ""
            print(f"  {solver:<18}{method.title}{forms}")
        print()
    print('The solver "auto" picks one for the problem. A conic solver may name its form, as in scs/qcqp.')
    return 0

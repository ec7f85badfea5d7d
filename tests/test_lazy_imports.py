import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import mklopt
from mklopt import estimators, solvers


def test_importing_the_packages_loads_no_numerical_library():
    code = "import sys, mklopt, mklopt.estimators, mklopt.cli; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_star_import_brings_every_name_but_the_subpackages():
    assert mklopt.__all__ == [name for name in dir(mklopt) if not isinstance(getattr(mklopt, name), ModuleType)]


@pytest.mark.parametrize("package", [estimators, solvers])
def test_a_stub_exports_every_name(package):
    """The API page shows the names in the stub's `__all__`."""
    stub = {"__package__": package.__name__}
    exec(Path(package.__file__).with_suffix(".pyi").read_text(), stub)
    assert sorted(stub["__all__"]) == package.__all__


def test_a_solve_imports_only_the_solvers_that_it_passes():
    code = "import sys, mklopt; mklopt.solve(mklopt.formulations.SVM([[[1, 0], [0, 1]]], [0, 1])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mklopt.solvers.kernel" in loaded and not {"mklopt.solvers.covariance", "mklopt.solvers.outside"} & {*loaded}

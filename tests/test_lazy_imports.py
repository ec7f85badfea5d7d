import subprocess
import sys
from pathlib import Path
from types import ModuleType

import mklopt
from mklopt import estimators


def test_importing_the_packages_loads_no_numerical_library():
    code = "import sys, mklopt, mklopt.estimators, mklopt.cli; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_star_import_brings_every_name_but_the_subpackages():
    assert mklopt.__all__ == [name for name in dir(mklopt) if not isinstance(getattr(mklopt, name), ModuleType)]


def test_the_stub_exports_every_estimator():
    """The API page shows the names in the stub's `__all__`."""
    stub = {"__package__": "mklopt.estimators"}
    exec(Path(estimators.__file__).with_suffix(".pyi").read_text(), stub)
    assert stub["__all__"] == estimators.__all__

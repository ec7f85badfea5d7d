# Editors and type checkers read this file, and so does lazy_loader when the package is imported.
from . import datasets as datasets
from . import estimators as estimators
from . import files as files
from . import formulations as formulations
from . import kernels as kernels
from . import plots as plots
from . import solvers as solvers
from . import testing as testing
from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .driver import NotOptimalWarning as NotOptimalWarning
from .driver import iterate as iterate
from .driver import solve as solve
from .loading import load as load
from .paths import path as path
from .result import Result as Result
from .studies import study as study

__version__: str

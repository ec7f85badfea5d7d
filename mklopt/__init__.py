"""Convex-optimization problems and solvers, compared by one certified duality gap."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that `import mklopt` and `mklopt --help` don't wait for Numba.
__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

# `from mklopt import *` leaves out the subpackages, which would load every library and hide users' own names.
__all__ = ["Comparison", "NotOptimalWarning", "Result", "compare", "iterate", "load", "path", "solve", "study"]

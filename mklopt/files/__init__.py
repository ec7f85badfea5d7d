"""Users' files: tables, workbooks, LIBSVM, arrays and precomputed kernels."""

from mklopt.files.data import Data
from mklopt.files.source import Source

__all__ = ["Data", "Source"]

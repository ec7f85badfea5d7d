"""Save values without pickle: a NumPy .npz archive of arrays, and a JSON manifest that says how they fit together.

An object is stored as its class's name and the arguments that rebuild it. Loading looks that name up among mklopt's own
data classes and those that the caller lists. It never imports or runs anything that a file names.
"""

from mklopt.storage.archive import Contents, holds, read, write

__all__ = ["Contents", "holds", "read", "write"]

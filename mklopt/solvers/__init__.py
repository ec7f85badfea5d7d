"""Solvers: generators of candidate points. Pass one by name, or as a configured object from here."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a solve imports only the solvers of its own problem.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The file itself, and its version."""

import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np

from mklopt import __version__, formulations, preparation
from mklopt.base.writing import atomically
from mklopt.formulations import Point, Problem
from mklopt.formulations.kernel import Loss, NormBall
from mklopt.kernels import Kernel
from mklopt.storage import version_1
from mklopt.storage.decoding import BANKS, Decoder
from mklopt.storage.encoding import Encoder

VERSION = 2
DAMAGE = (LookupError, TypeError, AttributeError, BadZipFile, NotImplementedError, RuntimeError, EOFError, zlib.error)
_HOMES = ("mklopt.kernels.", "mklopt.formulations.")


class Contents(NamedTuple):
    value: Any
    written_by: str  # the release


def write(value: Any, path: str | os.PathLike[str]) -> None:
    encoder = Encoder()
    manifest = {"format": "mklopt", "version": VERSION, "written_by": __version__, "value": encoder(value)}
    with atomically(path) as file:
        np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **encoder.arrays)


def read(path: str | os.PathLike[str], known: Iterable[Callable[..., Any]] = ()) -> Contents:
    """The value in a file. `known` are the classes and functions that it may name, beyond mklopt's data classes."""
    with open(path, "rb") as file:
        if not is_zipfile(file):
            raise ValueError(f"{path} is not a file that mklopt saved, or it is cut short")
    try:
        with np.load(path, allow_pickle=False) as archive:
            manifest = json.loads(archive["manifest"].tobytes())
            if manifest["version"] not in range(1, VERSION + 1):
                raise ValueError(f"its format is version {manifest['version']}, not {VERSION}. Upgrade mklopt.")
            names, banks = _own_classes() | {each.__name__: each for each in known}, BANKS
            if manifest["version"] == 1:
                names, banks = version_1.CLASSES | names, version_1.BANKS
            return Contents(Decoder(archive, names, banks)(manifest["value"]), manifest["written_by"])
    except (*DAMAGE, OSError) as error:
        raise ValueError(f"{path} is not a file that mklopt saved, or it is damaged: {error}") from error
    except ValueError as error:
        raise ValueError(f"{path} can't be loaded: {error}") from error


def holds(path: str | os.PathLike[str], kind: type) -> bool:
    """Whether `write` made this file, from an object of that class. Only the start of its manifest is read."""
    with suppress(*DAMAGE, ValueError), ZipFile(path) as archive:
        found = re.search(rb'"format": "mklopt".*?\["object", "(\w+)"', archive.open("manifest.npy").read(1024))
        return found is not None and found[1].decode() == kind.__name__
    return False


def _own_classes() -> dict[str, Any]:
    formulations.by_name()  # imports them all
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_HOMES)]
    classes = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    stored = [each for each in classes if issubclass(each, Problem | Point | Kernel | Loss | NormBall)]
    return {each.__name__: each for each in (*stored, *preparation.RECORDS)}

"""Write a file so that nothing is lost if the writing fails."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from errno import EACCES
from pathlib import Path
from typing import IO
from uuid import uuid4


@contextmanager
def atomically(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole. A link is followed, and the old file's mode stays."""
    if (
        Path(path).exists() and not Path(path).is_file()
    ):  # a pipe or a terminal has no old content, and can't be replaced
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(EACCES, os.strerror(EACCES), str(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)  # before there is anything private in it
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write several files, none of which takes its place until all are whole."""
    with ExitStack() as unfinished:
        for path, content in contents.items():
            file = unfinished.enter_context(atomically(path))
            file.write(content)
            file.flush()

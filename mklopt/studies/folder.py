"""A study's folder. Its tables are replaced, but never lost: those that differ from the new ones go to `earlier/`."""

import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from mklopt.base.writing import write_together
from mklopt.outputs import REPORT, is_report

TABLES = ("results.csv", "summary.csv")
HEADER = b"data,formulation,solver,parameters,"  # how each of the tables begins


def check_folder(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder in which a study would replace one of its inputs, or a file that no study wrote."""
    for path in (path for name in (*TABLES, REPORT) if (path := out / name).exists()):
        if any(map(path.samefile, inputs)):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another out.")
        if not (is_report(path) if path.name == REPORT else path.is_file() and path.read_bytes().startswith(HEADER)):
            raise ValueError(
                f"{path} is not from a study, and would be overwritten. Choose another out, or move it away."
            )


def write_tables(out: Path, texts: Mapping[str, str]) -> Path | None:
    """Write the files by name. Return the folder that the earlier ones were copied to, if they held anything else."""
    check_folder(out, [])
    present, kept = [out / name for name in texts if (out / name).exists()], None
    same = [path for path in present if path.name in TABLES and path.read_bytes() == texts[path.name].encode()]
    if present and len(same) < len(TABLES):
        kept = next(folder for number in count(1) if not (folder := out / "earlier" / str(number)).exists())
        kept.mkdir(parents=True)
        for path in present:
            shutil.copy2(path, kept)
    write_together({out / name: text.encode() for name, text in texts.items()})
    return kept

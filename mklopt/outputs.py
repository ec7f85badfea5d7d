"""A folder of outputs. mklopt replaces or removes only files that it wrote there, and that are as it left them.

The report lists the folder's files with their digests, its own included, so the folder needs no record beside it.
"""

import json
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape, unescape
from pathlib import Path

from mklopt.base.arrays import listed
from mklopt.base.writing import write_together

REPORT = "report.html"
OUTPUTS = (REPORT, "table.csv", "traces.csv", "convergence.png", "weights.csv", "edges.csv", "unlabelled.csv")
SIGNATURE = b"<dt>Versions</dt><dd>mklopt "
LISTING = re.compile(rb'<meta name="mklopt-files" content="([^"]*)">\n')
TOGETHER = 10.0  # seconds within which the files of one run are written


def is_report(path: Path) -> bool:
    return path.is_file() and SIGNATURE in path.read_bytes()


def own_files(folder: Path) -> set[str]:
    """The names of the outputs in a folder that mklopt wrote."""
    if not is_report(report := folder / REPORT):
        return set()
    present = [path for path in folder.iterdir() if path.is_file()]
    if (listing := LISTING.search(report.read_bytes())) is None:  # a report of format 1 has only its date to go by
        outputs = (path for path in present if path.name in OUTPUTS)
        return {path.name for path in outputs if abs(path.stat().st_mtime - report.stat().st_mtime) < TOGETHER}
    digests = json.loads(unescape(listing[1].decode()))
    contents = {path.name: path.read_bytes() for path in present if path.name in digests}
    contents[REPORT] = LISTING.sub(b"", contents[REPORT], count=1)
    return {name for name, content in contents.items() if digests[name] == _digest(content)}


def refuse_to_replace_others(folder: Path, names: Iterable[str]) -> None:
    own = own_files(folder)
    if others := [name for name in names if (folder / name).exists() and name not in own]:
        raise ValueError(
            f"{folder} holds {listed(others)}, which mklopt didn't write or which changed since, and which would be "
            "replaced. Choose another folder, or move that away."
        )


def write_folder(folder: Path, report: str, files: Mapping[str, bytes]) -> None:
    """Write the report and the files that go with it, and remove those of an earlier report."""
    refuse_to_replace_others(folder, [REPORT, *files])
    stale = own_files(folder) - {REPORT, *files}
    digests = escape(
        json.dumps({name: _digest(content) for name, content in {REPORT: report.encode(), **files}.items()})
    )
    report = report.replace("<title>", f'<meta name="mklopt-files" content="{digests}">\n<title>', 1)
    write_together({folder / name: content for name, content in {REPORT: report.encode(), **files}.items()})
    for name in stale:
        (folder / name).unlink()


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()

"""A file's bytes and text, and the names that stand for ids."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import chardet

from mklopt.base.text import tidy

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf|true|false", re.IGNORECASE)
# What R, pandas and people call a column of row names.
ROW_NAMES = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.1|index|row[._ ]?names?|((sample|row)[._ ]?)?id", re.IGNORECASE)

COMPRESSED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
# A table has few words to judge by. Any further code page would be mistaken for the Western one in Größe, café or °C.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932"]
GARBLED = re.compile(r"[^\x00-\x7f]{4}")  # no Western word has so many accents in a row
NAME_IT = "Name it with --encoding, such as cp1251 for Cyrillic or gb18030 for Chinese."
READ = "CSV or TSV, an Excel workbook, Parquet, ARFF, MATLAB's .mat, LIBSVM text, or NumPy's .npy or .npz"
UNREAD = {
    suffix: name
    for name, suffixes in {
        "an R data file": ".rds .rda .rdata",
        "an SPSS file": ".sav .zsav .por",
        "a Stata file": ".dta",
        "a SAS file": ".sas7bdat .xpt",
        "an HDF5 file": ".h5 .hdf5 .hdf .h5ad",
        "a Feather file": ".feather .arrow",
        "a Python pickle": ".pkl .pickle .joblib",
        "a JSON file": ".json .jsonl .ndjson",
        "an XML file": ".xml",
        "an HTML page": ".html .htm",
        "a Matrix Market file": ".mtx",
        "an SQLite database": ".db .sqlite .sqlite3",
        "a ZIP archive": ".zip",
        "an archive": ".tar .tgz .7z .rar .zst",
        "a PDF document": ".pdf",
        "a Word document": ".doc .docx",
        "an Apple Numbers file": ".numbers",
    }.items()
    for suffix in suffixes.split()
}


def suffix_of(path: Path) -> str:
    """The one that names the format, under that of any compression."""
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return inner.suffix.lower()


def read_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    if (library := COMPRESSED.get(path.suffix.lower())) is None:
        return content
    try:
        return library.decompress(content)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"{path.name} is not a whole {library.__name__} file: {error}") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """With one kind of line end, and no byte-order mark."""
    if kind := UNREAD.get(suffix_of(path)):
        raise ValueError(f"{path.name} is {kind}, which mklopt doesn't read. Save the data as {READ}.")
    content = read_bytes(path)
    found = encoding or chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if found is None or "\0" in (text := _decoded(path, content, found)):
        raise ValueError(
            f"{path.name} is not text, and {suffix_of(path) or 'its name'} is no format that mklopt reads. Give {READ}, "
            "under its usual ending. For text in a rare encoding, pass --encoding."
        )
    if not encoding and found == "Windows-1252" and (word := GARBLED.search(text)):
        raise ValueError(f"{path.name} holds {word[0]!r}, so its encoding is in doubt. {NAME_IT}")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.removeprefix("\ufeff"), final=True)


def _decoded(path: Path, content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except (LookupError, UnicodeDecodeError) as error:
        raise ValueError(f"{path.name} can't be read in the encoding {encoding!r}: {error}. {NAME_IT}") from None


def as_ids(cells: Iterable[Any]) -> list[str]:
    """Ids are text. A spreadsheet may have saved 12 as 12.0."""
    return [text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text for text in map(tidy, cells)]

"""The keys of a study, and what each may hold. Every mistake is named before any run starts."""

import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, ValidationError

from mklopt.files.text import read_text
from mklopt.recipe import check_names

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, tuple | range) else value


def _distinct(values: list[int]) -> list[int]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated")
    return values


def _key(must_be: str, default: Any = None, **limits: Any) -> Any:
    """A field of a schema, which is required if its default is `...`. `must_be` goes into the message of a mistake."""
    return Field(default, description=must_be, **limits)


List: TypeAlias = Annotated[list[T], BeforeValidator(_as_list)]
FilledList: TypeAlias = Annotated[list[T], Field(min_length=1), BeforeValidator(_as_list)]
Text: TypeAlias = Annotated[InstanceOf[str], Field(min_length=1)]  # pydantic's own str refuses file names not in UTF-8
File: TypeAlias = Text | InstanceOf[PathLike]
Pair: TypeAlias = Annotated[InstanceOf[tuple], Field(min_length=2, max_length=2)]  # (X, y)
Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32)]


class Schema(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)  # strict, so that "60" is no number


class SharedKeys(Schema):
    """These stand at the top, or in a problem, which then has its own."""

    solvers: FilledList[Any] = _key("a list of solvers", ["auto"])
    seeds: Annotated[FilledList[Seed], AfterValidator(_distinct)] = _key("a list of different whole numbers", [0])
    test_size: float | bool = _key("a share, at least 0 and below 1", 0.3, ge=0, lt=1)
    select: Literal["none", "cv"] = _key('"none" or "cv"', "none")
    folds: int = _key("a whole number, at least 2", 5, ge=2)
    kernels: Text | FilledList[Any] = _key("a list of kernels")
    normalize: Literal["none", "trace", "diagonal", "variance"] = _key('"none", "trace", "diagonal" or "variance"')
    correlation: Literal["pearson", "rank"] = _key('"pearson" or "rank"', "pearson")
    tol: float = _key("a finite non-negative number", 1e-6, ge=0, allow_inf_nan=False)
    max_time: float | None = _key("a non-negative number", 3600.0, ge=0)
    max_iterations: float | None = _key("a non-negative number", ge=0)
    timeout: float = _key("a positive number", gt=0)
    max_memory: str | None = _key('a size such as "500 MB" or "4 GB"')
    threads: int = _key("a whole number, at least 1", 1, ge=1)


class TopKeys(SharedKeys):
    out: File = _key("a path in quotes", ...)
    problems: FilledList[InstanceOf[Mapping]] = _key("one or more [[problems]] tables", ...)


class ReadingKeys(Schema):
    """These are passed on to `mklopt.files.Source`."""

    target: str = _key("text in quotes")
    drop: List[str] = _key("a list of column names")
    keep: List[str] = _key("a list of column names")
    variables: Literal["rows", "columns"] = _key('"rows" or "columns"')
    matrix: bool = _key("true or false")
    header: bool = _key("true or false")
    sheet: str = _key("text in quotes")
    encoding: str = _key("text in quotes")
    repair_kernels: bool = _key("true or false")
    shared_samples: bool = _key("true or false")


class MethodKeys(Schema):
    """These go with a formulation, an estimator or a solver."""

    label: str = _key("text in quotes")
    settings: InstanceOf[Mapping] = _key("a table")


class ProblemKeys(MethodKeys, ReadingKeys, SharedKeys):
    """Any other key of a problem is a parameter of its formulation or estimator."""

    data: File | Pair = _key("a path in quotes")
    name: str = _key("text in quotes")
    kernel: Mapping[Any, File] = _key("a table of files by name")
    view: Mapping[Any, File] = _key("a table of files by name")
    labels: File = _key("a path in quotes")
    test_data: File | Pair = _key("a path in quotes")
    classes: bool = _key("true or false")
    formulation: Any = None  # a name or an object, which is checked as it is looked up
    estimator: Any = None


DEFAULTS = {name: field.default for name, field in SharedKeys.model_fields.items()}


def read_settings(study: str | PathLike[str] | Mapping[str, Any]) -> tuple[dict[str, Any], Path]:
    """The checked top level, and the folder that its paths start from."""
    if isinstance(study, Mapping):
        settings, folder = dict(study), Path.cwd()
    else:
        settings, folder = tomllib.loads(read_text(Path(study))), Path(study).absolute().parent
    check_names(settings, TopKeys.model_fields, "the top level has no key")
    check_values(settings, TopKeys)
    return settings, folder


def check_values(settings: Mapping[str, Any], schema: type[Schema]) -> None:
    """Refuse the first wrong value. The validated copy is dropped, so that users' objects go on as they were given."""
    try:
        schema.model_validate(dict(settings))
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        must_be = schema.model_fields[key].description
        if key not in settings:
            raise ValueError(f"the key {key!r} is missing: it must be {must_be}") from None
        raise ValueError(f"{key} must be {must_be}, not {settings[key]!r:.80}") from None


def as_bytes(size: Any) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([MGT])B", size.strip().upper()) if isinstance(size, str) else None
    if match is None:
        raise ValueError(f'max_memory must be a size such as "500 MB" or "4 GB", not {size!r}')
    return float(match[1]) * {"M": 1e6, "G": 1e9, "T": 1e12}[match[2]]


def imported(name: str) -> Any:
    """What "module:Class" names."""
    module, _, attribute = name.partition(":")
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:  # a user's module can raise anything
        raise ValueError(f"{name!r} can't be imported as module:Class: {type(error).__name__}: {error}") from error


@contextmanager
def modules_from(folder: Path) -> Iterator[None]:
    """Let users' modules be imported from `folder`. They are then forgotten, so the next study reads them anew."""
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = bytecode
        for name in set(sys.modules) - before:
            top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None) or ""
            if top not in before and (Path(file).is_relative_to(folder / top) or Path(file) == folder / f"{top}.py"):
                del sys.modules[name]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where a mistake is."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error
    except OSError as error:
        raise ValueError(f"{place}: {error.filename}: {error.strerror}") from error

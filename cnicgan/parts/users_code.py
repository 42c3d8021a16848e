"""Finds the code and the files behind a user's part, without running any of it.

A module is known by its path below the place that it is imported from, such as `lab/losses.py`.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..reading import read_file

OURS = ("cnicgan", "cnicgan_sweeps", "cnicgan_analysis")
# They travel with every job.
MAX_DECLARED_BYTES = 100_000_000


def revision_of(sources: Iterable[str], data: Mapping[str, bytes] | None = None) -> str:
    checksums = (
        name + hashlib.sha256(data[name]).hexdigest() for name in sorted(data or ()) if data
    )
    return hashlib.sha256("".join([*sources, *checksums]).encode()).hexdigest()[:16]


def with_imports(file: str, source: str, source_of: Callable[[str], str | None]) -> dict[str, str]:
    """The file, and then by name all that it imports, directly or not, as far as they are found."""
    found, unread = {file: source}, [file]
    while unread:
        for other in _imported_files(name := unread.pop(), found[name]):
            if other not in found and (text := source_of(other)) is not None:
                found[other] = text
                unread.append(other)
    return {file: found.pop(file), **dict(sorted(found.items()))}


def files_of(module: str) -> tuple[str, str]:
    """Where a module can be, as a package or as a plain file."""
    path = module.replace(".", "/")
    return f"{path}/__init__.py", f"{path}.py"


def module_of(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def absolute(module: str, level: int, importer: str) -> str:
    """What `from ..module import` names in the file `importer`."""
    package = PurePosixPath(importer).parts[:-level] if level else ()
    return ".".join(filter(None, [*package, module]))


def locate(file: str, beside: Path | None = None) -> Path | None:
    """Where a module's file or folder is, unless it is Python's, a distribution's or ours."""
    first, _, rest = file.partition("/")
    top = _top_level(first.removesuffix(".py"), beside)
    if top is None or top.is_dir() == first.endswith(".py"):
        return None
    return top / rest if (top / rest).exists() else None


def read_source(path: Path) -> str:
    try:
        return importlib.util.decode_source(read_file(path))
    except (SyntaxError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} is not Python source in UTF-8: {error}.") from None


def read_declared(names: Iterable[str], folder: Path) -> dict[str, bytes]:
    """A part's `files`, by their path from `folder`."""
    found, room = {}, MAX_DECLARED_BYTES
    for name in map(Path, names):
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"files: {name} is outside {folder}. Put it, or a link to it, there.")
        inside = sorted(filter(Path.is_file, (folder / name).rglob("*")))
        for file in inside or [folder / name]:
            if file.exists() and (room := room - file.stat().st_size) < 0:
                raise InputError(f"files: they are over the limit of {MAX_DECLARED_BYTES:,} bytes.")
            if "__pycache__" not in file.parts:
                found[file.relative_to(folder).as_posix()] = read_file(file, MAX_DECLARED_BYTES)
    return found


def _top_level(name: str, beside: Path | None) -> Path | None:
    if name in OURS or not name.isidentifier():
        return None
    if beside and (beside / name / "__init__.py").is_file():
        return beside / name
    if beside and (beside / f"{name}.py").is_file():
        return beside / f"{name}.py"
    if name in sys.stdlib_module_names or name == "__main__":
        return None
    with suppress(ValueError):  # A module that was made by hand has no spec.
        if spec := importlib.util.find_spec(name):
            places = [*(spec.submodule_search_locations or ()), spec.origin]
            return None if not places[0] or _is_installed(Path(places[0])) else Path(places[0])
    # As in Python, a folder without __init__.py comes last.
    return beside / name if beside and (beside / name).is_dir() else None


def _is_installed(top: Path) -> bool:
    """An editable install leaves its code elsewhere, and so counts as the user's."""
    if {"site-packages", "dist-packages"} & set(top.parts):
        return True
    records = (file.read_text("utf-8") for file in top.parent.glob("*.dist-info/RECORD"))
    return any(f"\n{top.name}{end}" in f"\n{record}" for record in records for end in "/,")


@lru_cache(maxsize=4096)
def _imported_files(file: str, source: str) -> list[str]:
    modules = (name.split(".") for name in _imported_modules(file, source))
    with_parents = (".".join(parts[: n + 1]) for parts in modules for n in range(len(parts)))
    return [name for module in dict.fromkeys(with_parents) for name in files_of(module)]


def _imported_modules(file: str, source: str) -> Iterator[str]:
    try:
        tree = ast.parse(source, file)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file} raised SyntaxError: {error}") from None
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                parent = absolute(module or "", level, file)
                yield from (f"{parent}.{alias.name}".lstrip(".") for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name

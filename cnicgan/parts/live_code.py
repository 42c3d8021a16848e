"""The sources of a part that was registered from Python: its file or notebook cell, and the user's
modules that it imports, as they were when they were loaded."""

import sys
from functools import cache
from pathlib import Path

from .contracts import DataSource, Part
from .dependencies import Dependencies
from .hashing import Home
from .inspection import source_around
from .spelled_out import compiled
from .users_code import (
    files_of,
    locate,
    module_of,
    read_declared,
    read_source,
    revision_of,
    with_imports,
)

# A module's source when it was first seen. A reload gives the module a new spec.
_AS_LOADED: dict[str, tuple[object, str]] = {}


class LiveCode:
    def __init__(self, defined: type[Part]) -> None:
        module = sys.modules.get(defined.__module__)
        self.defined, self.source = defined, source_around(defined)
        self.folder = Path(getattr(module, "__file__", None) or "cell").absolute().parent
        self.file = files_of(defined.__module__)[not hasattr(module, "__path__")]

    def revise(self, part: Part) -> None:
        parsed = self.source if compiled(self.source) else ""
        sources = with_imports(self.file, parsed, _loaded_source) | {self.file: self.source}
        data = read_declared(part.files, self.folder)
        if isinstance(part, DataSource):  # Runs depend on its images.
            part.revision = revision_of(sources.values(), data)
            return
        home = Home(cache(self._is_users), self.folder)
        found = Dependencies(part, sources, data, home, self.folder)
        found.earlier_revisions += [revision_of([self.source])]
        found.earlier_revisions += [self.defined.revision] * ("revision" in vars(self.defined))
        part.dependencies, part.revision = found, found.revision

    def _is_users(self, module: str) -> bool:
        return module in (self.defined.__module__, "__main__") or any(map(locate, files_of(module)))


def _loaded_source(file: str) -> str | None:
    if (path := locate(file)) is None:
        return None
    spec = getattr(sys.modules.get(module_of(file)), "__spec__", None)
    if spec is None or file not in _AS_LOADED or _AS_LOADED[file][0] is not spec:
        _AS_LOADED[file] = spec, read_source(path)
    return _AS_LOADED[file][1]

"""Parts from users' own files. They travel with what they import and read, so workers need no copy."""

import atexit
import builtins
import importlib
import linecache
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any
from unittest.mock import patch

from ..errors import InputError, blame, notify
from ..names import expanded
from . import registry
from .contracts import DataSource, Part
from .dependencies import Dependencies
from .hashing import Home
from .references import constant_texts
from .spelled_out import compiled, nested
from .users_code import (
    absolute,
    files_of,
    locate,
    read_declared,
    read_source,
    revision_of,
    with_imports,
)
from .watching import Watch, watching

COPY_PREFIX, MODULE_PREFIX = "cnicgan-plugin-", "cnicgan_plugin_"
LATER_BY_SECONDS = 40_000_001  # another year, day, hour and second
HOW_TO_OPEN = (
    "A plugin runs from a copy: list what it reads in its part's `files`, and open that as "
    "`Path(__file__).parent / NAME`"
)


@dataclass(frozen=True)
class Plugin:
    sources: tuple[tuple[str, str], ...]
    """The name and source of its file, and then of each of the user's modules that it imports."""
    data: tuple[tuple[str, bytes], ...] = ()
    """The `files` of its parts."""

    @property
    def name(self) -> str:
        return self.sources[0][0]

    @property
    def files(self) -> dict[str, bytes]:
        return {name: source.encode() for name, source in self.sources} | dict(self.data)

    @property
    def revision(self) -> str:
        return revision_of(dict(self.sources).values(), dict(self.data))

    @property
    def uses_its_path(self) -> bool:
        return any("__file__" in source for _, source in self.sources)

    def write_to(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


LOADED: dict[Plugin, list[Part]] = {}


def load_plugins(
    files: str | Path | Iterable[str | Path], near: Path = Path()
) -> tuple[Plugin, ...]:
    listed = [files] if isinstance(files, str | Path) else files
    importlib.invalidate_caches()
    plugins = tuple(dict.fromkeys(_read((near / expanded(file)).absolute()) for file in listed))
    use_plugins(plugins)
    return plugins


def use_plugins(plugins: Sequence[Plugin]) -> list[Part]:
    """Register their parts, in place of any of the same name from plugins used earlier."""
    parts: list[Part] = []
    for plugin in plugins:
        if plugin not in LOADED:
            LOADED[plugin] = _run_copy(plugin)
        if not (registered := LOADED[plugin]):
            raise InputError(f"{plugin.name} registers no part. Decorate a class with @register.")
        parts += registered
        with blame(plugin.name):
            registry.add(registered, replacing=registry.FROM_PLUGINS - set(parts))
        registry.FROM_PLUGINS.update(registered)
    return parts


def import_afresh(plugins: Sequence[Plugin]) -> None:
    """Before a job, so that it finds nothing that an earlier job has left in their variables."""
    for plugin in plugins:
        loaded = LOADED.get(plugin, [])
        if any(part.dependencies for part in loaded):
            LOADED[plugin] = _copies(plugin, loaded)
            for part, copy in zip(loaded, LOADED[plugin], strict=True):
                copy.revision, copy.dependencies = part.revision, part.dependencies
    use_plugins(plugins)
    registry.FROM_PLUGINS.intersection_update(registry.every())


def describe_error(error: BaseException) -> str:
    names = [COPY_PREFIX, *(Path(name).parts[0] for plugin in LOADED for name, _ in plugin.data)]
    is_about_a_copy = isinstance(error, OSError) and any(name in str(error) for name in names)
    described = f"{type(error).__name__}: {error}"
    return f"{described.rstrip('.')}. {HOW_TO_OPEN}" if is_about_a_copy else described


def _read(file: Path) -> Plugin:
    """Runs the file in its folder, since only that shows all that it imports and declares."""
    importer = Importer({file.name: read_source(file)}, file.parent, searches=True)
    with watching(watch := Watch()):
        importer.run(file.name)
    # Also what it imports only later, and what it imported under a name that it worked out.
    for name, source in list(importer.sources.items()):
        with_imports(name, source, importer.source)
    data: dict[str, bytes] = {}
    for part, name in importer.parts.items():
        with blame(f"{file.name}: {type(part).__name__}"):
            found = read_declared(part.files, importer.path(name).parent)
        data |= {str(PurePosixPath(name).parent / n): content for n, content in found.items()}
    importer.searches = False
    first, *others = importer.sources.items()
    plugin = Plugin((first, *sorted(others)), tuple(sorted(data.items())))
    parts = importer.revised_parts(plugin)
    unlisted = [
        p.dependencies.uncovered_among(watch.reads) if p.dependencies else {} for p in parts
    ]
    if plugin.uses_its_path:
        parts = _copies(plugin, parts)
    elif any(part.files and part.dependencies for part in parts):
        notify(f"{file.name} lists `files` that a sweep's workers will not find. {HOW_TO_OPEN}.")
    _check_computed_values(plugin, parts, unlisted)
    LOADED[plugin] = parts
    return plugin


def _copies(plugin: Plugin, parts: list[Part]) -> list[Part]:
    """A data source stays, since runs depend on its images, however it comes by them."""
    pairs = zip(parts, _run_copy(plugin), strict=True)
    return [part if isinstance(part, DataSource) else copy for part, copy in pairs]


def _check_computed_values(plugin: Plugin, parts: list[Part], reads: list[dict[str, str]]) -> None:
    """What a plugin computes as it is imported follows from its source, and so adds nothing to a
    revision. That holds unless it reads something else, or computes something else the next time."""
    modules = list(filter(None, (compiled(source) for _, source in plugin.sources)))
    texts = [text for module in modules for text in constant_texts(module.co_consts)]
    names = {name for module in modules for code in nested(module) for name in code.co_names}
    copies = parts
    if any(part.dependencies and part.dependencies.values for part in parts):
        # A value from the clock must differ, however quickly the second import follows.
        with patch("time.time", lambda clock=time.time: clock() + LATER_BY_SECONDS):
            copies = _run_copy(plugin)
    for part, again, read in zip(parts, copies, reads, strict=True):
        if (found := part.dependencies) and again.dependencies:
            varying = [name for _, name, _ in set(found.values) ^ set(again.dependencies.values)]
            for name in sorted(name.rpartition(".")[2] for name in varying):
                found.uncovered[name] = f"refers to {name}, which differs each time it is imported"
            if "__main__" in names - set(part.ignores):
                found.uncovered["__main__"] = "imports from the script that runs it"
            if found.values or found.has_cache:
                found.uncovered |= read | found.files_in(texts)
            if found.uncovered:
                part.revision = found.revision


def _run_copy(plugin: Plugin) -> list[Part]:
    """Runs the plugin from a copy, beside which it finds only the files that its revision covers."""
    importer = Importer(dict(plugin.sources), _copy_of(plugin) if plugin.uses_its_path else Path())
    importer.run(plugin.name)
    return importer.revised_parts(plugin)


@cache
def _copy_of(plugin: Plugin) -> Path:
    plugin.write_to(folder := Path(tempfile.mkdtemp(prefix=COPY_PREFIX)))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Importer:
    """Gives a plugin its own copy of each of the user's modules.

    So an edit counts without a reload, and two modules that are named alike never meet.
    """

    def __init__(self, sources: dict[str, str], folder: Path, searches: bool = False) -> None:
        """While it `searches`, it reads the modules that `sources` lacks."""
        self.sources, self.folder, self.searches = sources, folder, searches
        self.prefix = MODULE_PREFIX + next(iter(sources)).removesuffix(".py")
        self.paths: dict[str, Path] = {}
        self.modules: dict[str, ModuleType] = {}
        self.parts: dict[Part, str] = {}
        """Each part, with the file that registered it."""

    def run(self, file: str) -> None:
        try:
            self._execute(file.removesuffix(".py"), file)
        except (Exception, SystemExit) as error:
            how = (
                f": {error}"
                if isinstance(error, InputError)
                else f" raised {describe_error(error)}"
            )
            raise InputError(f"{file}{how}") from error

    def path(self, file: str) -> Path:
        return self.paths.get(file, self.folder / file)

    def source(self, file: str) -> str | None:
        if self.searches and file not in self.sources and (path := locate(file, self.folder)):
            self.paths[file], self.sources[file] = path, read_source(path)
        return self.sources.get(file)

    def revised_parts(self, plugin: Plugin) -> list[Part]:
        sources = dict(plugin.sources)
        named = with_imports(*plugin.sources[0], sources.get)
        unnamed = {name: source for name, source in sources.items() if name not in named}
        home = Home(lambda module: module.startswith(MODULE_PREFIX), self.folder, f"{self.prefix}.")
        for part, file in self.parts.items():
            places = [PurePosixPath(file).parent / name for name in part.files]
            data = {
                n: c for n, c in plugin.data if any(map(PurePosixPath(n).is_relative_to, places))
            }
            code = with_imports(file, sources[file], sources.get)
            part.revision = revision_of([*code.values(), *unnamed.values()], data)
            if not isinstance(part, DataSource):  # Runs depend on its images.
                folder = self.path(file).parent if plugin.uses_its_path else Path()
                part.dependencies = Dependencies(part, code | unnamed, data, home, folder)
                beside = with_imports(file, sources[file], self._beside)
                part.dependencies.earlier_revisions += [part.revision, revision_of(beside.values())]
        return list(self.parts)

    def _beside(self, file: str) -> str | None:
        is_beside = "/" not in file and self.path(file).parent == self.folder
        return self.sources.get(file) if is_beside else None

    def _module(self, name: str) -> ModuleType | None:
        """The plugin's copy of a module, or None if the module is not the user's."""
        parent, _, child = name.rpartition(".")
        package = self._module(parent) if parent else None
        if name not in self.modules and (package or not parent):
            folder = name.replace(".", "/") + "/"
            if file := next((f for f in files_of(name) if self.source(f) is not None), None):
                self._execute(name, file)
            elif any(file.startswith(folder) for file in self.sources) or (
                self.searches and locate(folder, self.folder)
            ):
                self.modules[name] = ModuleType(f"{self.prefix}.{name}")
            if package and name in self.modules:
                setattr(package, child, self.modules[name])
        return self.modules.get(name)

    def _execute(self, name: str, file: str) -> None:
        source, module = self.sources[file], ModuleType(f"{self.prefix}.{name}")
        self.modules[name] = sys.modules[module.__name__] = module
        module.__file__, module.__package__ = str(self.path(file)), absolute("", 1, file)
        # Tracebacks and `inspect` find the source here, also on a worker that lacks the file.
        linecache.cache[file] = (0, None, source.splitlines(True), file)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": partial(self._import, file)}
        try:
            with registry.collecting() as parts:
                exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del self.modules[name]
            raise
        self.parts |= dict.fromkeys(parts, file)

    def _import(
        self,
        importer: str,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        name = absolute(name, level, importer)
        if (module := self._module(name)) is None:
            self._refuse_unhashed(name)
            found = builtins.__import__(name, globals, locals, fromlist or ())
            return self._importlib() if found is importlib else found
        for member in fromlist or ():
            if not hasattr(module, member) and not self._module(f"{name}.{member}"):
                with suppress(ImportError):  # It may be compiled.
                    setattr(module, member, importlib.import_module(f"{name}.{member}"))
        return module if fromlist else self.modules[name.partition(".")[0]]

    def _importlib(self) -> ModuleType:
        def import_module(name: str, package: str | None = None) -> ModuleType:
            name = importlib.util.resolve_name(name, package).removeprefix(f"{self.prefix}.")
            return self._import("", name, fromlist=["__name__"])

        ours = ModuleType(importlib.__name__)
        vars(ours).update(vars(importlib), import_module=import_module)
        return ours

    def _refuse_unhashed(self, name: str) -> None:
        if any(map(locate, files_of(name))):
            raise ImportError(
                f"{name} is no part of the plugin's revision. Import it at the top of the plugin"
            )

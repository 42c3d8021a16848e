"""Parts from users' own files. They travel as source text, so workers need no copy."""

import ast
import builtins
import importlib.util
import linecache
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError, blame
from ..names import expanded
from . import registry
from .parts import Part
from .reading import read_file


@dataclass(frozen=True)
class Plugin:
    name: str
    source: str
    beside: tuple[tuple[str, str], ...] = ()
    """The name and source of each file in its folder that it imports, directly or not."""

    @classmethod
    def read(cls, file: Path) -> "Plugin":
        def source_of(name: str) -> str | None:
            other = file.with_name(name)
            return _decoded(other) if other.is_file() else None

        return cls.gather(file.name, _decoded(file), source_of)

    @classmethod
    def gather(cls, name: str, source: str, source_of: Callable[[str], str | None]) -> "Plugin":
        found, unread = {name: source}, [name]
        while unread:
            for other in _imported_files(file := unread.pop(), found[file]):
                if other not in found and (text := source_of(other)) is not None:
                    found[other] = text
                    unread.append(other)
        return cls(name, found.pop(name), tuple(sorted(found.items())))

    @property
    def files(self) -> dict[str, str]:
        return {self.name: self.source, **dict(self.beside)}

    @property
    def revision(self) -> str:
        return registry.revision_of("".join(self.files.values()))


# Each file is run once, and keeps the parts that it and the files that it imports register.
LOADED: dict[Plugin, tuple[ModuleType, list[Part]]] = {}


def load_plugins(
    files: str | Path | Iterable[str | Path], near: Path = Path()
) -> tuple[Plugin, ...]:
    listed = [files] if isinstance(files, str | Path) else files
    plugins = tuple(dict.fromkeys(Plugin.read(near / expanded(file)) for file in listed))
    use_plugins(plugins)
    return plugins


def use_plugins(plugins: Sequence[Plugin]) -> list[Part]:
    """Register their parts, in place of any of the same name from plugins used earlier."""
    parts: list[Part] = []
    for plugin in plugins:
        if not (own := _run(plugin)[1]):
            raise InputError(f"{plugin.name} registers no part. Decorate a class with @register.")
        parts += own
        with blame(plugin.name):
            registry.add(own, replacing=registry.FROM_PLUGINS - set(parts))
        registry.FROM_PLUGINS.update(own)
    return parts


def _run(plugin: Plugin) -> tuple[ModuleType, list[Part]]:
    if plugin in LOADED:
        return LOADED[plugin]
    module, parts = LOADED[plugin] = ModuleType(f"cnicgan_plugin_{plugin.revision}"), list[Part]()

    def import_beside(name: str, *rest: Any, **options: Any) -> ModuleType:
        """Each plugin has its own neighbours, so two that are named alike never meet."""
        if (source := dict(plugin.beside).get(f"{name}.py")) is None:
            return builtins.__import__(name, *rest, **options)
        other, its_parts = _run(Plugin.gather(f"{name}.py", source, plugin.files.get))
        parts.extend(part for part in list(its_parts) if part not in parts)
        return other

    sys.modules[module.__name__] = module
    # Tracebacks and `inspect` find the source here, also on a worker that lacks the file.
    module.__file__ = plugin.name
    linecache.cache[plugin.name] = (0, None, plugin.source.splitlines(True), plugin.name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_beside}
    try:
        with registry.collecting() as own:
            exec(compile(plugin.source, plugin.name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del LOADED[plugin]
        how = ":" if isinstance(error, InputError) else f" raised {type(error).__name__}:"
        raise InputError(f"{plugin.name}{how} {error}") from error
    for part in own:
        type(part).revision = plugin.revision
    parts.extend(own)
    return module, parts


def _decoded(file: Path) -> str:
    try:
        return importlib.util.decode_source(read_file(file))
    except (SyntaxError, UnicodeDecodeError) as error:
        raise InputError(f"{file.name} is not Python source in UTF-8: {error}.") from None


def _imported_files(name: str, source: str) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(source, name)))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{name} raised SyntaxError: {error}") from None
    modules = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    modules += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module]
    return [f"{module}.py" for module in modules]

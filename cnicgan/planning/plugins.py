"""Methods from users' own files. They travel as source text, so workers need no copy."""

import hashlib
import importlib.util
import linecache
import sys
from dataclasses import dataclass
from functools import cache
from types import ModuleType

from ..errors import InputError
from .methods import METHODS


@dataclass(frozen=True)
class Plugin:
    name: str
    source: str

    @classmethod
    def from_bytes(cls, name: str, data: bytes) -> "Plugin":
        try:
            return cls(name, importlib.util.decode_source(data))
        except (SyntaxError, UnicodeDecodeError) as error:
            raise InputError(f"{name} is not Python source in UTF-8: {error}.") from None


@cache
def load(plugin: Plugin) -> None:
    """Run the file, and give each method that it registers the hash of its source as revision."""
    revision = hashlib.sha256(plugin.source.encode()).hexdigest()[:16]
    module = ModuleType(f"cnicgan_plugin_{revision}")
    sys.modules[module.__name__] = module
    # Tracebacks and `inspect` find the source here, also on a worker that lacks the file.
    module.__file__ = plugin.name
    linecache.cache[plugin.name] = (0, None, plugin.source.splitlines(True), plugin.name)
    before = dict(METHODS)
    try:
        exec(compile(plugin.source, plugin.name, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{plugin.name} raised {type(error).__name__}: {error}") from error
    added = [method for key, method in METHODS.items() if method is not before.get(key)]
    if not added:
        raise InputError(f"{plugin.name} registers no method. Decorate one with @register.")
    for method in added:
        if method.name in before and isinstance(before[method.name].revision, int):
            METHODS.update(before)
            raise InputError(f"{plugin.name}: {method.name!r} is built in. Choose another name.")
        type(method).revision = revision

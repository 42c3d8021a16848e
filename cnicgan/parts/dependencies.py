"""What a user's part depends on. Its revision covers all of that, or no result of it is stored."""

import os
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from ..errors import InputError
from ..names import expanded
from .hashing import Home
from .part import Part
from .references import References
from .users_code import revision_of
from .watching import Read, Watch, watching

NOT_THE_USERS = ("/proc", "/sys", sysconfig.get_path("stdlib"))
# Compiled code opens these unwatched, so a string that names such a file is taken for a read.
OPENED_UNWATCHED = (
    ".safetensors",
    ".h5",
    ".hdf5",
    ".parquet",
    ".feather",
    ".onnx",
    ".db",
    ".sqlite",
)

_is_stored = ContextVar("is_stored", default=True)


class Dependencies:
    def __init__(
        self,
        part: Part,
        sources: Mapping[str, str],
        data: Mapping[str, bytes],
        home: Home,
        beside: Path,
    ) -> None:
        """`sources` are its modules, and `data` its `files`, which lie in the folder `beside`."""
        self.ignores, self.home, self.beside = part.ignores, home, beside
        self.listed_places = [beside / name for name in part.files if beside.is_absolute()]
        self.source_revision = revision_of(sources.values(), data)
        self.earlier_revisions: list[int | str] = [self.source_revision]
        """What earlier releases gave the same code. Stored models have those."""
        self.listed = [(Path(name).name, content) for name, content in data.items()]
        self.modules = {Path(name).name for name in sources}
        references = References(part, sources, home)
        self.values, self.has_cache = references.values, references.has_cache
        self.uncovered = {
            name: f"refers to {name}, which cannot be hashed ({reason})"
            for name, reason in references.unhashable.items()
        }
        """What the revision cannot cover, by the name that `ignores` would give it."""
        self.uncovered |= self._variables(references.variables) | self.files_in(references.texts)

    @property
    def revision(self) -> str:
        """Of the sources, the files and the values."""
        of_values = f"-{revision_of(map(repr, self.values))}" if self.values else ""
        return self.source_revision + of_values

    def uncovered_among(self, reads: Sequence[Read]) -> dict[str, str]:
        mine = [read for read in reads if any(map(self.home.is_users, read.by))]
        variables = self._variables(read.name for read in mine if read.kind == "variable")
        return variables | self._files(read.name for read in mine if read.kind == "file")

    def files_in(self, texts: Iterable[str]) -> dict[str, str]:
        """A text that is no whole path may be the end of one, which a listed file must then have."""
        return self._files(
            text
            for text in texts
            if text.endswith(OPENED_UNWATCHED)
            and (os.path.isfile(text) or not self._ends_a_listed_name(text))  # noqa: PTH113
        )

    def _ends_a_listed_name(self, text: str) -> bool:
        return any(name.endswith(Path(text).name) for name, _ in self.listed)

    def _variables(self, names: Iterable[str]) -> dict[str, str]:
        if "os.environ" in self.ignores:
            return {}
        if "os.environ" in (names := list(names)):
            return {"os.environ": "reads the whole environment"}
        return {n: f"reads {n} from the environment" for n in names if n not in self.ignores}

    def _files(self, names: Iterable[str]) -> dict[str, str]:
        unlisted = (Path(name) for name in dict.fromkeys(names) if not self._is_covered(Path(name)))
        # A plugin's copy is in another folder each time.
        shown = (
            f.relative_to(self.beside) if f.is_relative_to(self.beside) else f for f in unlisted
        )
        return {str(file): f"looks at {file}, which its `files` does not list" for file in shown}

    def _is_covered(self, file: Path) -> bool:
        """A listed file is also known by its content, since a plugin runs beside a copy of it."""
        place = file.resolve()
        ignored = [expanded(name) for name in (*NOT_THE_USERS, *self.ignores)]
        covered = [*self.listed_places, *ignored, *(self.beside / name for name in ignored)]
        namesakes = [data for name, data in self.listed if name == file.name]
        return (
            any(place.is_relative_to(folder.resolve()) for folder in covered)
            or bool({"site-packages", "dist-packages"} & set(place.parts))
            or place.is_char_device()
            or file.name in self.modules
            or bool(namesakes and file.is_file() and file.read_bytes() in namesakes)
        )


@contextmanager
def nothing_stored() -> Iterator[None]:
    """Inside, no result is kept under its id, so a part may depend on anything."""
    token = _is_stored.set(False)
    try:
        yield
    finally:
        _is_stored.reset(token)


def refuse_uncovered(parts: Iterable[Part], reads: Sequence[Read] = ()) -> None:
    """Raise InputError if a stored result could come back although one of the parts has changed."""
    for part in parts if _is_stored.get() else ():
        found = part.dependencies
        if found and (uncovered := found.uncovered | found.uncovered_among(reads)):
            found.uncovered = uncovered  # The part may have cached what it read, for its next job.
            raise InputError(
                f"the {part.kind} {part.name!r} {', and '.join(uncovered.values())}. After a "
                "change to that, a stored result would be wrong. Make the value one of the part's "
                "`Settings`, or list the file in its `files`. If it does not matter to results, "
                f"give the class `ignores = {[*part.ignores, *uncovered]}`."
            )


@contextmanager
def refusing_reads(parts: Sequence[Part], watch: Watch) -> Iterator[None]:
    """For what planning cannot see. A job passes the same `watch` each time."""
    if not (_is_stored.get() and any(part.dependencies for part in parts)):
        yield
        return
    watch.reads.clear()
    with watching(watch):
        yield
    refuse_uncovered(parts, watch.reads)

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
from .watching import Read, watching

NOT_THE_USERS = ("/proc", "/sys", "/dev", sysconfig.get_path("stdlib"))

_is_stored = ContextVar("is_stored", default=True)


class Dependencies:
    def __init__(
        self, part: Part, sources: Mapping[str, str], data: Mapping[str, bytes], home: Home
    ) -> None:
        """`sources` are its modules, and `data` its `files`."""
        self.ignores, self.home = part.ignores, home
        self.source_revision = revision_of(sources.values(), data)
        self.earlier_revisions: list[int | str] = [self.source_revision]
        """What earlier releases gave the same code. Stored models have those."""
        self.listed = [(Path(name).name, content) for name, content in data.items()]
        self.modules = {Path(name).name for name in sources}
        references = References(part, sources, home)
        self.values = references.values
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
        """A plain word is not taken for a path."""
        return self._files(text for text in dict.fromkeys(texts) if "." in text or "/" in text)

    def _variables(self, names: Iterable[str]) -> dict[str, str]:
        if "os.environ" in self.ignores:
            return {}
        return {n: f"reads {n} from the environment" for n in names if n not in self.ignores}

    def _files(self, names: Iterable[str]) -> dict[str, str]:
        existing = (name for name in names if os.path.isfile(name))  # noqa: PTH113 (never raises)
        return {
            name: f"refers to the file {name}, which its `files` does not list"
            for name in existing
            if not self._is_covered(Path(name))
        }

    def _is_covered(self, file: Path) -> bool:
        """A listed file is known by its content, since a worker has a copy elsewhere."""
        place = file.resolve()
        ignored = (expanded(name).resolve() for name in (*NOT_THE_USERS, *self.ignores))
        return (
            any(map(place.is_relative_to, ignored))
            or bool({"site-packages", "dist-packages"} & set(place.parts))
            or file.name in self.modules
            or any(name == file.name and data == file.read_bytes() for name, data in self.listed)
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
def refusing_reads(parts: Sequence[Part]) -> Iterator[None]:
    """For a name that the code works out as it runs, and that planning therefore cannot see."""
    if not (_is_stored.get() and any(part.dependencies for part in parts)):
        yield
        return
    with watching() as reads:
        yield
    refuse_uncovered(parts, reads)

"""The folder that a report is written to, which may also hold a user's files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from cnicgan.errors import InputError
from cnicgan.names import expanded
from cnicgan.storage.written import Build

from .remembered import IN_ANOTHER_PLACE, IN_RESULTS, Requests

INDEX, REPORT, SELECTED = "index.html", "report", "selected"


@dataclass(frozen=True)
class Place:
    path: Path
    is_default: bool
    """It is the report/ of a results folder."""

    @classmethod
    def of(cls, results: Path, to: Path | None = None) -> "Place":
        default = expanded(results) / REPORT
        is_default = to is None or expanded(to).resolve() == default.resolve()
        return cls(expanded(to) if to and not is_default else default, is_default)

    @property
    def requests(self) -> Requests:
        return Requests(
            self.path.parent / IN_RESULTS if self.is_default else self.path / IN_ANOTHER_PLACE
        )

    def write(
        self,
        files: Mapping[str, bytes],
        replacing: tuple[str, ...] = ("",),
        kept: Collection[str] = (),
    ) -> list[str]:
        """Removes the earlier files that start like `replacing` and are neither written again nor `kept`.

        Returns their names. Outside report/, nothing is written if a name is taken by a file that
        no report has made.
        """
        build = Build(self.path)
        for name, content in files.items():
            if not (self.is_default or name in build.checksums or build.is_free(name, content)):
                raise InputError(
                    f"{self.path / name} exists, and this command did not make it. Move it away, "
                    "or choose another --to."
                )
        build.write(files)
        earlier = build.checksums.keys() - files - set(kept)
        outdated = [n for n in earlier if Path(n).name.startswith(replacing)]
        return build.retire(sorted(outdated))

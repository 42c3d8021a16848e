"""The report's files: figures, tables, and the sections of its page."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from cnicgan.errors import InputError, notify
from cnicgan.names import unlike
from cnicgan.planning.jobs import digest
from cnicgan.storage.written import Build

from .figures.style import NothingToDraw, collecting_omissions, house_style
from .formats import as_csv, as_markdown
from .latex import as_latex, as_tabular

# The page stays readable however large the sweep. The CSV files have every row.
MAX_ROWS = 200
DOTS_PER_INCH = 220
# Without a date in it, the same records give the same PDF.
FIGURE_METADATA: dict[str, dict[str, Any]] = {"png": {}, "pdf": {"CreationDate": None}}
# What the last report had, so that the next one, and the page of a running sweep, can reuse it.
SECTIONS = ".sections.json"
# The folder of the tables without their floats and captions.
BARE = "tabular"
OVERVIEW, PAPER, NOTES = "Overview", "The paper", "Notes"


@dataclass
class Section:
    title: str
    caption: str
    group: str
    table: list[list[str]] = field(default_factory=list)
    """Its headings, and then its first rows."""
    rows: int = 0
    png: str = ""
    """The name of its figure's file."""
    files: list[str] = field(default_factory=list)
    key: str = ""
    """Of all that its figure was drawn from."""
    omissions: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    """For each row, what its address adds to that of the section. Empty for a row without one."""


class Finding(NamedTuple):
    text: str
    address: str = ""
    """Of the section or the verdict that it rests on."""


def address_of(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.casefold()))


class Page:
    def __init__(self, place: Path) -> None:
        self.place, self.group, self.has_failed = place, OVERVIEW, False
        self.sections: list[Section] = []
        self.notices: list[str] = []
        self.findings: list[Finding] = []
        self.verdicts: list[str] = []
        self.tables: dict[str, pd.DataFrame] = {}
        """Each sweep's, for the terminal."""
        self.files: dict[str, bytes] = {}
        self.written, self.earlier = Build(place), list[Section]()
        with suppress(OSError, ValueError, TypeError):
            self.earlier = [Section(**one) for one in json.loads((place / SECTIONS).read_bytes())]

    @contextmanager
    def attempting(self, title: str, mend: str = "") -> Iterator[None]:
        """One item that fails must not cost the page. With `mend`, it may be one that no longer fits."""
        try:
            yield
        except Exception as error:
            if isinstance(error, InputError) and mend:
                self.notices.append(f"{title} cannot be made now: {error} {mend}")
            elif isinstance(error, NothingToDraw):
                return
            else:
                self.notices.append(f"{title} could not be made: {type(error).__name__}: {error}")
                self.has_failed = True
            notify(self.notices[-1])

    def add(self, title: str, caption: str, table: pd.DataFrame | None = None) -> Section:
        self.sections.append(section := Section(title, caption, self.group))
        if table is not None:
            rows = [table.columns, *table.head(MAX_ROWS).to_numpy()]
            section.table, section.rows = [list(map(str, row)) for row in rows], len(table)
        return section

    def add_figure(
        self,
        name: str,
        title: str,
        caption: str,
        draw: Callable[[], Figure],
        table: pd.DataFrame | None = None,
        source: str | None = None,
    ) -> None:
        """Adds nothing if there are no runs for it. It is not drawn again from the same `source`."""
        key = "" if source is None else digest([name, source, _code()])
        with self.attempting(title):
            drawn, omissions = self._drawn_before(key) or _drawn(draw)
            section = self.add(title, " ".join([caption, *omissions]), table)
            section.key, section.omissions = key, omissions
            for kind, content in drawn.items():
                self._attach(section, f"{name}.{kind}", content)
            section.png = section.files[0]

    def add_table(
        self,
        name: str,
        title: str,
        readable: pd.DataFrame,
        numbers: pd.DataFrame,
        for_print: pd.DataFrame | None = None,
    ) -> Section:
        """`readable` has its caption among its `attrs`. `for_print` is a leaner one for LaTeX."""
        caption, printed = readable.attrs["caption"], readable if for_print is None else for_print
        section = self.add(title, caption, readable)
        numbers = numbers.drop(columns=["text", "best"], errors="ignore")
        self._attach(section, f"{name}.csv", as_csv(numbers).encode())
        self._attach(section, f"{name}.md", as_markdown(readable, caption).encode())
        name = self._attach(section, f"{name}.tex", as_latex(printed, label=name).encode())
        self.files[f"{BARE}/{name}"] = as_tabular(printed).encode()
        return section

    def listing(self) -> dict[str, bytes]:
        return {SECTIONS: json.dumps(list(map(asdict, self.sections))).encode()}

    def _drawn_before(self, key: str) -> tuple[dict[str, bytes], list[str]] | None:
        for section in self.earlier:
            if key and section.key == key and all(map(self.written.is_ours, section.files)):
                files = {n.rpartition(".")[2]: (self.place / n).read_bytes() for n in section.files}
                return files, section.omissions
        return None

    def _attach(self, section: Section, name: str, content: bytes) -> str:
        stem, _, kind = name.replace("/", "-").rpartition(".")
        stems = [n.removesuffix(f".{kind}") for n in self.files if n.endswith(f".{kind}")]
        self.files[name := f"{unlike(stem, stems, '_')}.{kind}"] = content
        section.files.append(name)
        return name


def _drawn(draw: Callable[[], Figure]) -> tuple[dict[str, bytes], list[str]]:
    with collecting_omissions() as omissions:
        figure, drawn = draw(), {}
        for kind, metadata in FIGURE_METADATA.items():
            with house_style():
                figure.savefig(
                    file := io.BytesIO(), format=kind, dpi=DOTS_PER_INCH, metadata=metadata
                )
                # Laying out is half of the time, and once is enough.
                figure.set_layout_engine(None)
            drawn[kind] = file.getvalue()
    return drawn, list(dict.fromkeys(omissions))


@cache
def _code() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(
        b"".join([mpl.__version__.encode(), *map(Path.read_bytes, files)])
    ).hexdigest()

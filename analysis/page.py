"""The report's files: figures, tables, and one page that holds them all and opens offline."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from cnicgan import __version__
from cnicgan.storage.atomic import write_atomically

from . import text
from .figures.style import NothingToDraw, collecting_omissions, house_style

# The page stays readable however large the sweep. The CSV files have every row.
MAX_ROWS = 200
DOTS_PER_INCH = 160
# Without a date in it, the same records give the same PDF.
FIGURE_METADATA: dict[str, dict[str, Any]] = {"png": {}, "pdf": {"CreationDate": None}}
# The names that the last report wrote. Those that the next does not write again are outdated.
WRITTEN = ".written"
ASKED_FOR = "plot-"


@dataclass
class Section:
    title: str
    caption: str
    table: pd.DataFrame | None = None
    folded: bool = False
    png: str = ""
    files: list[str] = field(default_factory=list)


class Page:
    def __init__(self, place: Path) -> None:
        self.place = place
        self.sections: list[Section] = []
        self.notices: list[str] = []

    def add(self, title: str, caption: str, table: pd.DataFrame | None = None) -> Section:
        self.sections.append(Section(title, caption, table))
        return self.sections[-1]

    def add_figure(
        self,
        name: str,
        title: str,
        caption: str,
        draw: Callable[[], Figure],
        table: pd.DataFrame | None = None,
    ) -> None:
        """Adds nothing if there are no runs for it."""
        try:
            with collecting_omissions() as omissions:
                figure = draw()
        except NothingToDraw:
            return
        section = self.add(title, " ".join([caption, *omissions]), table)
        for kind, metadata in FIGURE_METADATA.items():
            with house_style():
                figure.savefig(
                    drawn := io.BytesIO(), format=kind, dpi=DOTS_PER_INCH, metadata=metadata
                )
                # Laying out is half of the time, and once is enough.
                figure.set_layout_engine(None)
            self._attach(section, f"{name}.{kind}", drawn.getvalue())
            if kind == "png":
                section.png = base64.b64encode(drawn.getvalue()).decode()

    def add_table(
        self,
        name: str,
        title: str,
        caption: str,
        readable: pd.DataFrame,
        numbers: pd.DataFrame,
        folded: bool = False,
    ) -> None:
        section = self.add(title, caption, readable)
        section.folded = folded
        self._attach(section, f"{name}.csv", text.as_csv(numbers).encode())
        self._attach(section, f"{name}.md", text.as_markdown(readable).encode())
        self._attach(section, f"{name}.tex", text.as_latex(readable).encode())

    def write(self, **heading: Any) -> Path:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        html = templates.get_template("index.html.jinja").render(
            page=self, max_rows=MAX_ROWS, version=__version__, counted=text.counted, **heading
        )
        write_atomically(self.place / "index.html", html.encode())
        self._remove_outdated()
        return self.place / "index.html"

    def _attach(self, section: Section, name: str, content: bytes) -> None:
        name = name.replace("/", "-")
        write_atomically(self.place / name, content)
        section.files.append(name)

    def _remove_outdated(self) -> None:
        names = {
            n for section in self.sections for n in section.files if not n.startswith(ASKED_FOR)
        }
        listing = self.place / WRITTEN
        before = listing.read_text("utf-8", "replace").splitlines() if listing.exists() else []
        for file in self.place.iterdir():
            if file.name in before and file.name not in names:
                file.unlink(missing_ok=True)
        write_atomically(listing, "\n".join(sorted(names)).encode())

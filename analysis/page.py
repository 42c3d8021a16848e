"""The report's files: figures, tables, and one page that holds them all and opens offline."""

import base64
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from cnicgan import __version__
from cnicgan.store import write_atomically

from . import text
from .figures.style import house_style

# The page stays readable however large the sweep. The CSV files have every row.
MAX_ROWS = 200
# Without a date in it, the same records give the same PDF.
FIGURE_METADATA: dict[str, dict[str, Any]] = {"png": {}, "pdf": {"CreationDate": None}}


@dataclass
class Section:
    title: str
    caption: str
    table: pd.DataFrame | None = None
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

    def attach_figure(self, section: Section, name: str, figure: Figure) -> None:
        for kind, metadata in FIGURE_METADATA.items():
            with house_style():
                figure.savefig(drawn := io.BytesIO(), format=kind, dpi=160, metadata=metadata)
            self._attach(section, f"{name}.{kind}", drawn.getvalue())
            if kind == "png":
                section.png = base64.b64encode(drawn.getvalue()).decode()

    def attach_table(self, section: Section, name: str, numbers: pd.DataFrame) -> None:
        """`numbers` goes into the CSV, and the section's own table into Markdown and LaTeX."""
        assert section.table is not None
        self._attach(section, f"{name}.csv", text.as_csv(numbers).encode())
        self._attach(section, f"{name}.md", text.as_markdown(section.table).encode())
        self._attach(section, f"{name}.tex", text.as_latex(section.table).encode())

    def write(self, **heading: Any) -> Path:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        html = templates.get_template("index.html.jinja").render(
            page=self, max_rows=MAX_ROWS, version=__version__, **heading
        )
        write_atomically(self.place / "index.html", html.encode())
        return self.place / "index.html"

    def _attach(self, section: Section, name: str, content: bytes) -> None:
        write_atomically(self.place / name, content)
        section.files.append(name)

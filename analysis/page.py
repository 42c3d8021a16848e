"""The report's files: figures, tables, and one page that holds them all and opens offline."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from cnicgan import __version__
from cnicgan.errors import notify
from cnicgan.names import unlike

from . import text
from .figures.style import NothingToDraw, collecting_omissions, house_style
from .formats import as_csv, as_latex, as_markdown
from .writing import INDEX, write_files

# The page stays readable however large the sweep. The CSV files have every row.
MAX_ROWS = 200
DOTS_PER_INCH = 160
# Without a date in it, the same records give the same PDF.
FIGURE_METADATA: dict[str, dict[str, Any]] = {"png": {}, "pdf": {"CreationDate": None}}


@dataclass
class Section:
    title: str
    caption: str
    table: pd.DataFrame | None = None
    folded: bool = False
    png: str = ""
    files: list[str] = field(default_factory=list)
    name: str = ""
    """Of its figure."""


class Page:
    def __init__(self, place: Path, is_default_place: bool = False) -> None:
        self.place, self.is_default_place = place, is_default_place
        self.sections: list[Section] = []
        self.notices: list[str] = []
        self.findings: list[str] = []
        self.files: dict[str, bytes] = {}

    @contextmanager
    def attempting(self, title: str) -> Iterator[None]:
        """One item that fails must not cost the page."""
        try:
            yield
        except NothingToDraw:
            pass
        except Exception as error:
            self.notices.append(f"{title} could not be made: {type(error).__name__}: {error}")
            notify(self.notices[-1])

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
        with self.attempting(title), collecting_omissions() as omissions:
            figure, drawn = draw(), {}
            for kind, metadata in FIGURE_METADATA.items():
                with house_style():
                    figure.savefig(
                        file := io.BytesIO(), format=kind, dpi=DOTS_PER_INCH, metadata=metadata
                    )
                    # Laying out is half of the time, and once is enough.
                    figure.set_layout_engine(None)
                drawn[kind] = file.getvalue()
            section = self.add(title, " ".join([caption, *dict.fromkeys(omissions)]), table)
            section.name = name
            section.png = base64.b64encode(drawn["png"]).decode()
            for kind, content in drawn.items():
                self._attach(section, f"{name}.{kind}", content)

    def add_table(
        self,
        name: str,
        title: str,
        caption: str,
        readable: pd.DataFrame,
        numbers: pd.DataFrame,
        folded: bool = False,
        for_print: tuple[pd.DataFrame, str] | None = None,
    ) -> None:
        """`for_print` is a leaner table for LaTeX, with its caption."""
        section = self.add(title, caption, readable)
        section.folded = folded
        self._attach(section, f"{name}.csv", as_csv(numbers).encode())
        self._attach(section, f"{name}.md", as_markdown(readable).encode())
        latex = as_latex(*(for_print or (readable, caption)), label=name)
        self._attach(section, f"{name}.tex", latex.encode())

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
        names = write_files(self.place, self.files | {INDEX: html.encode()}, self.is_default_place)
        return self.place / names[INDEX]

    def _attach(self, section: Section, name: str, content: bytes) -> None:
        stem, _, kind = name.replace("/", "-").rpartition(".")
        stems = [n.removesuffix(f".{kind}") for n in self.files if n.endswith(f".{kind}")]
        self.files[name := f"{unlike(stem, stems, '_')}.{kind}"] = content
        section.files.append(name)

"""The report's page: one file that opens offline, with the runs to explore."""

import base64
import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jinja2
import platformdirs

from cnicgan import __version__
from cnicgan.errors import StorageError
from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.formats import Document

from ..page import NOTES, OVERVIEW, PAPER, Page, Section
from ..provenance import core_hours
from ..results import Results
from ..text import counted
from .data import data_of

HERE = Path(__file__).parent


def render(
    page: Page, results: Results, unfinished: list[Document], live: Document | None = None
) -> bytes:
    """`live` is what a running sweep has last published."""
    groups: dict[str, list[Section]] = defaultdict(list, {OVERVIEW: [], PAPER: []})
    for section in sorted(page.sections, key=lambda section: section.group == NOTES):
        groups[section.group].append(section)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    html = templates.get_template("index.html.jinja").render(
        page=page,
        groups={name: own for name, own in groups.items() if own or name == OVERVIEW},
        picture=lambda name: base64.b64encode(page.files[name]).decode(),
        counts=Counter(record["status"] for record in results.records.values()),
        core_hours=core_hours(results.records.values()),
        unfinished=unfinished,
        renewed=live and time.strftime("%Y-%m-%d %H:%M:%S"),
        data=data_of(results, live["running"] if live else []),
        vega=_vega(),
        **{kind: (HERE / f"page.{kind}").read_text("utf-8") for kind in ("css", "js")},
        version=__version__,
        counted=counted,
    )
    return html.encode(errors="backslashreplace")


@cache
def _vega() -> str:
    """Vega, Vega-Lite and vega-embed, from the package that carries them. Bundling takes a second."""
    file = platformdirs.user_cache_path("cnicgan") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return file.read_text("utf-8")
    import vl_convert

    bundle = vl_convert.javascript_bundle().replace("</script", r"<\/script")  # type: ignore[call-arg]
    with suppress(StorageError):
        write_atomically(file, bundle.encode())
    return bundle

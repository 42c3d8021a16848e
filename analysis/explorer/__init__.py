"""The report's page: one file that opens offline, with the runs to explore.

An open tab looks at two small files beside it. `STAMP` changes when the page has been written again,
and `HEARTBEAT` for as long as a sweep's command is alive. See `following.js`.
"""

import base64
import hashlib
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2
import platformdirs

from cnicgan import __version__
from cnicgan.errors import StorageError
from cnicgan.names import unlike
from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.formats import Document
from cnicgan.storage.heartbeat import HEARTBEAT, identity_of
from cnicgan.storage.lock import live_state

from ..cells import Cells
from ..page import NOTES, OVERVIEW, PAPER, Page, Section, address_of
from ..provenance import core_hours
from ..results import Results
from ..text import SHARES_OF_ONE, counted, metric_label
from ..writing import INDEX
from .links import linked
from .marks import marks_of
from .runs import runs_of
from .samples import Samples
from .tabulating import as_json, columns_of, in_packets

HERE = Path(__file__).parent
STAMP = ".stamp.js"
# A browser imports no modules from `file://`, so these are joined into one, in this order.
SCRIPTS = (
    *("dom", "address", "data", "filter", "charts", "saving"),
    *("runs-view", "plot-view", "run-view", "progress-view", "following", "main"),
)


class Rendered(NamedTuple):
    files: dict[str, bytes]
    kept: set[str]
    """The files beside the page that it needs, and that are there already."""


def render(page: Page, results: Results, cells: Cells, unfinished: list[Document]) -> Rendered:
    live, samples = live_state(results.folder), Samples(results.folder, page.written)
    runs = runs_of(results, live, samples)
    data = {
        "columns": columns_of(runs.table, runs.metrics),
        "details": in_packets(runs.details),
        "objectives": runs.objectives,
        "shares": {name: metric_label(name) for name in sorted(SHARES_OF_ONE)},
        "live": _live(live),
        "plot": None,
        "version": __version__,
    }
    with page.attempting("The Plot view"):
        data["plot"] = marks_of(cells, results)
    content = _filled(
        "content.html.jinja",
        page=page,
        unfinished=unfinished,
        counted=counted,
        groups=_grouped(page.sections),
        picture=lambda name: base64.b64encode(page.files[name]).decode(),
        linked=partial(linked, run_ids=set(runs.table.get("run_id", ()))),
        core_hours=core_hours(results.records.values()),
        data=data,
    )
    stamp = hashlib.sha256(content).hexdigest()[:16]
    html = _filled(
        "index.html.jinja",
        content=content.decode(),
        stamp=stamp,
        watched={"stamp": STAMP, "heartbeat": HEARTBEAT, "page": INDEX},
        vega=_vega(),
        css=(HERE / "page.css").read_text("utf-8"),
        js="\n".join((HERE / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
    )
    # The stamp is written last, so that a tab which sees it finds the page that it stands for.
    files = samples.copies | {INDEX: html, STAMP: f'self.stamp = "{stamp}";\n'.encode()}
    return Rendered(files, samples.kept)


def _live(live: Document | None) -> Document | None:
    """Nothing if no command is training, as while one draws its last report."""
    if not (live and (live["driver"].get("takes_requests") or live["running"])):
        return None
    shown = ("id", "title", "step", "steps", "warning")
    return {
        "driver": identity_of(live["driver"]),
        "time": time.time(),
        "running": [{name: one.get(name) for name in shown} for one in live["running"]],
    }


def _grouped(sections: list[Section]) -> dict[str, dict[str, Section]]:
    """Each view's sections, by their addresses. One that the overview repeats gets a second."""
    groups: dict[str, dict[str, Section]] = defaultdict(dict, {OVERVIEW: {}, PAPER: {}})
    taken: list[str] = []
    for section in sorted(sections, key=lambda one: (one.group == OVERVIEW, one.group == NOTES)):
        taken.append(unlike(address_of(section.title), taken, "-again"))
        groups[section.group][taken[-1]] = section
    return {name: found for name, found in groups.items() if found or name == OVERVIEW}


def _filled(template: str, **values: object) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies |= {"json.dumps_function": as_json, "json.dumps_kwargs": {}}
    return templates.get_template(template).render(values).encode(errors="backslashreplace")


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

"""Draws whatever a results folder has: results.csv, tables, figures, and one offline page."""

import base64
import io
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from cnicgan import __version__
from cnicgan.errors import InputError, StorageError
from cnicgan.formats import Document
from cnicgan.manifests import planned_runs
from cnicgan.store import write_atomically

from . import tables, text
from .figures.curves import training_curves
from .figures.positive_rate import figure2
from .figures.samples import Grid, confusion_matrices, sample_grids
from .figures.search import search_history
from .figures.style import house_style
from .results import Results, describe

# The page stays readable, and quick to draw, however large the sweep. The CSV files have it all.
MAX_PANELS, MAX_ROWS, MAX_SEARCHES = 6, 200, 12


@dataclass
class Section:
    title: str
    caption: str = ""
    table: pd.DataFrame | None = None
    png: str = ""
    files: list[str] = field(default_factory=list)


def write_report(results: Results, to: Path | None = None) -> Path:
    """With `to`, the results folder is only read, and results.csv goes there too."""
    report = Report(results, to or results.folder.path / "report")
    try:
        results.write_csv((to or results.folder.path) / "results.csv")
    except StorageError as error:
        raise InputError(f"{error} `cnicgan report --to DIR` writes elsewhere.") from None
    report.add_table1()
    report.add_figures()
    report.add_sweeps()
    report.add_searches()
    report.add_evaluators()
    report.add_failures()
    return report.write_page()


class Report:
    def __init__(self, results: Results, place: Path) -> None:
        self.results, self.place = results, place
        self.sections: list[Section] = []
        self.notices = list(results.warnings)

    def add_table1(self) -> None:
        table = tables.table1(self.results.main_points)
        if table.empty:
            return
        readable = tables.table1_for_reading(table)
        files = {
            "table1.csv": text.as_csv(table.drop(columns="title")),
            "table1.md": text.as_markdown(readable),
            "table1.tex": text.as_latex(readable),
        }
        for name, content in files.items():
            write_atomically(self.place / name, content.encode())
        caption = (
            "Test accuracy in percent at the last step, by positive rate: mean ± standard deviation "
            "(finished / planned seeds). Where the paper has the cell, its number and ours minus it."
        )
        self.sections.append(Section("Table 1: PU accuracy", caption, readable, files=list(files)))

    def add_figures(self) -> None:
        points = self.results.main_points
        drawn = list(tables.blocks(points[points["status"] == "done"]))
        if len(drawn) > MAX_PANELS:
            self.notices.append(f"Figures show the first {MAX_PANELS} of {len(drawn)} conditions.")
        if not (drawn := drawn[:MAX_PANELS]):
            return
        caption = "Marks are means over seeds, and bars span all seeds."
        self._add_figure(
            "figure2", "Figure 2: the positive rate", caption, figure2(pd.concat(drawn))
        )

        lowest = [rows[rows["positive_rate"] == rows["positive_rate"].min()] for rows in drawn]
        curves = self.results.curves(pd.concat(lowest))
        if not curves.empty:
            caption = (
                "Means over seeds; bands span all seeds. Curves use smaller samples than tables."
            )
            self._add_figure("curves", "Along the run", caption, training_curves(curves))
        if grids := [grid for rows in lowest for grid in self._grids(rows)]:
            caption = (
                "The first samples of the first seed, unpicked. The row below the red line is the "
                "negative class. A red box marks a sample that the oracle puts in another class."
            )
            self._add_figure("figure3", "Figure 3: samples", caption, sample_grids(grids))
        if ours := [grid for grid in grids if grid.record["settings"]["method"] == "cni-cgan"]:
            caption = "C as estimated on generated images, and the classifier's true confusion."
            self._add_figure("confusion", "Confusion matrices", caption, confusion_matrices(ours))

    def add_sweeps(self) -> None:
        for name, points in self.results.points.groupby("sweep"):
            conditions = points["conditions"].unique()
            caption = "Mean ± standard deviation (finished / planned seeds)."
            if len(conditions) == 1 and conditions[0]:
                caption += f" All with {conditions[0]}."
            self.sections.append(Section(f"Sweep: {name}", caption, tables.sweep_summary(points)))

    def add_searches(self) -> None:
        searches = [(m["name"], s) for m in self.results.manifests for s in m["searches"]]
        if len(searches) > MAX_SEARCHES:
            self.notices.append(f"The first {MAX_SEARCHES} of {len(searches)} searches are shown.")
        for name, search in searches[:MAX_SEARCHES]:
            trials, objective = self.results.trials(search), search["objective"]
            point = {
                n: search["settings"][n] for n in ("dataset", "method", "positive_rate", "seed")
            }
            caption = f"At {describe(point | search['departures'])}. The five best by {objective}."
            if objective == "validation_accuracy":
                caption += " This objective uses labels of negatives, which a real PU user lacks."
            figure = search_history(trials, objective, self.results.importance(search))
            section = self._add_figure(
                f"search-{search['key']}", f"Search: {name}", caption, figure
            )
            best = (
                trials[trials["status"] == "done"].nlargest(5, "objective").drop(columns="status")
            )
            section.table = best.map(
                lambda value: f"{value:.4g}" if isinstance(value, float) else value
            )

    def add_evaluators(self) -> None:
        rows = {
            (
                record["data"]["name"]
                + (" (JPEG)" if record["data"]["encoding"] == "jpeg" else ""),
                str(record["settings"]["positive_classes"]),
                judge["id"],
                f"{judge['oracle_accuracy']:.2%}",
                f"{judge['scorer_accuracy']:.2%}",
            )
            for record in self.results.records.values()
            if (judge := record.get("evaluator"))
        }
        if rows:
            columns = ["Data set", "Positive classes", "Evaluator", "As oracle", "As scorer"]
            caption = (
                "Test accuracy of the fully supervised networks behind the generators' metrics. "
                "None is Inception v3: on CIFAR-10 our scores cannot be compared with the paper's."
            )
            self.sections.append(
                Section("Evaluators", caption, pd.DataFrame(sorted(rows), columns=columns))
            )
        for dataset, runs in self.results.points.groupby("dataset"):
            for column, what in (
                ("evaluator", "evaluators"),
                ("data_encoding", "copies of the data"),
            ):
                if len(kinds := runs[column].dropna().unique()) > 1:
                    self.notices.append(f"The tables mix {what} on {dataset}: {', '.join(kinds)}.")

    def add_failures(self) -> None:
        runs = self.results.runs
        columns = ["run_id", "dataset", "method", "positive_rate", "seed", "error"]
        if not (failed := runs.loc[runs["status"] == "failed", columns]).empty:
            self.sections.append(
                Section("Failed runs", "The same command tries them again.", failed)
            )

    def write_page(self) -> Path:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        page = templates.get_template("index.html.jinja").render(
            counts=Counter(self.results.runs["status"]),
            unfinished=[found for m in self.results.manifests if (found := self._unfinished(m))],
            notices=self.notices,
            sections=self.sections,
            max_rows=MAX_ROWS,
            version=__version__,
        )
        write_atomically(self.place / "index.html", page.encode())
        return self.place / "index.html"

    def _unfinished(self, manifest: Document) -> Document | None:
        run_ids, unsampled = planned_runs(manifest)
        settled = ("done", "pruned") if manifest["searches"] else ("done",)
        records = self.results.records
        lacking = unsampled + sum(records.get(i, {}).get("status") not in settled for i in run_ids)
        command = f"{manifest['command']} --out {shlex.quote(str(self.results.named))}"
        total = len(run_ids) + unsampled
        found = {"name": manifest["name"], "lacking": lacking, "total": total, "command": command}
        return found if lacking else None

    def _grids(self, rows: pd.DataFrame) -> list[Grid]:
        grids = []
        for method in text.in_order(rows["method"], text.METHOD_LABELS):
            run = rows[rows["method"] == method].sort_values("seed").iloc[0]
            if not (file := self.results.samples_file(run["run_id"])).exists():
                continue
            try:
                with Image.open(file) as image:
                    picture = np.asarray(image)
            except (OSError, SyntaxError) as error:  # Pillow's word for a broken PNG.
                self.notices.append(f"The samples of run {run['run_id']} are damaged: {error}.")
                continue
            title = f"{text.method_label(method)}, {text.block_title(rows)}"
            title += f", {text.percent(run['positive_rate'])}"
            grids.append(Grid(title, self.results.records[run["run_id"]], picture))
        return grids

    def _add_figure(self, name: str, title: str, caption: str, figure: Figure) -> Section:
        drawn = {}
        for kind, metadata in {"png": {}, "pdf": {"CreationDate": None}}.items():
            drawn[kind] = io.BytesIO()
            with house_style():
                figure.savefig(drawn[kind], format=kind, dpi=160, metadata=metadata)
            write_atomically(self.place / f"{name}.{kind}", drawn[kind].getvalue())
        png = base64.b64encode(drawn["png"].getvalue()).decode()
        self.sections.append(Section(title, caption, png=png, files=[f"{name}.{k}" for k in drawn]))
        return self.sections[-1]

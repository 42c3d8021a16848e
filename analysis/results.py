"""A results folder as data frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from types import NoneType
from typing import Any

import pandas as pd

from cnicgan import columns
from cnicgan.errors import InputError
from cnicgan.evaluation.signs import warning_signs
from cnicgan.planning.differences import facts_of
from cnicgan.planning.jobs import digest
from cnicgan.planning.records import departures_of
from cnicgan.storage import upgrades
from cnicgan.storage.folder import FROM_PYTHON, SAMPLES, ResultsFolder, with_measures
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import (
    MIN_TRIALS_FOR_IMPORTANCE,
    current_manifests,
    importance_file,
    planned_runs,
    with_trials,
)
from cnicgan.storage.selection import Selection, facts_of_plan

from .formats import as_csv
from .text import as_scalar

SETTINGS = [
    *("dataset", "method", "recipe", "positive_rate", "positive_count"),
    *("unlabeled_type", "unlabeled_size", "seed", "steps"),
]
ASKED_BY = ("sweep", "arm")
METRICS, PROVENANCE = list(columns.METRICS), columns.PROVENANCE
GRID, SEARCH, PYTHON = "grid", "search", "Python"
"""What has asked for a run."""


def load_results(folder: str | Path) -> pd.DataFrame:
    """The rows of `results.csv`, and one with the status `missing` for each run still to do.

    Three more columns serve the figures and tables: `record` (all that was stored, with the
    curves), `samples_file`, and `plans` (what each sweep made the run for).
    """
    return Results(Path(folder)).frame


class Results:
    def __init__(
        self, path: Path, selection: Selection | None = None, manifest: Document | None = None
    ) -> None:
        """With a `manifest`, which need not have been written yet, only its runs are read."""
        self.named, self.folder = path, ResultsFolder.existing(path)
        if manifest:
            self.manifests = [with_trials(self.folder, upgrades.manifest(manifest))]
            found = map(self.folder.record, planned_runs(self.manifests[0])[0])
            self.stored = {record["run_id"]: record for record in found if record}
        else:
            self.manifests, self.stored = current_manifests(self.folder), self.folder.records()
        self.records: dict[str, Document] = {}
        for run_id, record in self.stored.items():
            measures = self.folder.measures(run_id, record) if record["status"] == "done" else []
            record["measures"] = measures
            self.records[run_id] = _measured(record)
        self.warnings = self.folder.take_warnings()
        self.selection = Selection()
        if selection:
            select([self], selection)

    def facts(self) -> Iterator[Document]:
        """Of each run as each sweep has planned it, for a selection to choose from."""
        for run_id, plans in self.plans.items():
            yield from (self._facts_of(run_id, plan) for plan in plans)
        for manifest in self.manifests:
            yield from (facts_of_plan(manifest, search) for search in manifest["searches"])

    def keep(self, selection: Selection) -> None:
        self.selection = selection
        admitted = {
            run_id: [plan for plan in plans if selection.admits(self._facts_of(run_id, plan))]
            for run_id, plans in self.plans.items()
        }
        self.plans = {run_id: plans for run_id, plans in admitted.items() if plans}
        self.records = {run_id: r for run_id, r in self.records.items() if run_id in self.plans}
        for manifest in self.manifests:
            points, searches = manifest["points"], manifest["searches"]
            points[:] = [
                p
                for p in points
                if selection.admits(self._facts_of(p["run_id"], p | {"sweep": manifest["name"]}))
            ]
            searches[:] = [s for s in searches if selection.admits(facts_of_plan(manifest, s))]
        self.manifests = [m for m in self.manifests if m["points"] or m["searches"]]

    def _facts_of(self, run_id: str, plan: Document) -> Document:
        place = plan | {"run_id": run_id}
        return facts_of_plan({"name": plan["sweep"]}, place, self.records.get(run_id))

    @cached_property
    def rows(self) -> list[tuple[Document, list[Document]]]:
        """Each record with its plans: once, or for each setting of a metric that they ask for."""
        rows: list[tuple[Document, list[Document]]] = []
        for run_id, last in self.records.items():
            by_measures: dict[str, tuple[Document, list[Document]]] = {}
            for plan in [*self.plans.get(run_id, ()), None]:
                record = _measured(self.stored[run_id], plan) if plan else last
                key = repr([(one["metric"], one["version"]) for one in record["measures"]])
                by_measures.setdefault(key, (record, []))[1].extend([plan] if plan else [])
            rows += by_measures.values()
        return rows

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run that has ended, with a column for every setting that varies."""
        records = [record for record, _ in self.rows]
        shown = [record["settings"] | record.get("trained_on", {}) for record in records]
        values: dict[str, set[Any]] = defaultdict(set)
        for of_run in shown:
            for name, value in of_run.items():
                values[name].add(as_scalar(value))
        axes = {axis for manifest in self.manifests for axis in manifest["axes"]}
        axes |= {n for record in records for one in record["measures"] for n in one["settings"]}
        varying = {name for name, seen in values.items() if len(seen) > 1 or name in axes}
        settings = SETTINGS + sorted(varying - set(SETTINGS))
        rows = [
            _outcome(record) | _asked_by(plans) | {n: as_scalar(of_run.get(n)) for n in settings}
            for (record, plans), of_run in zip(self.rows, shown, strict=True)
        ]
        measured = {name for record in records for name in record.get("metrics", ())}
        metrics = METRICS + sorted(measured - {*METRICS, *settings, *PROVENANCE, *columns.OF_A_RUN})
        frame = pd.DataFrame(
            rows, columns=["run_id", "status", *ASKED_BY, *settings, *metrics, *PROVENANCE]
        )
        whole = [n for n in settings if set(map(type, values.get(n, [0]))) - {NoneType} == {int}]
        whole = [n for n in whole if None not in values.get(n, ()) or n == "unlabeled_size"]
        frame = frame.astype(dict.fromkeys(whole, "Int64") | dict.fromkeys(metrics, float))
        order = ["dataset", "method", "positive_rate", "seed", "run_id"]
        return frame.sort_values(order, kind="stable")

    @cached_property
    def frame(self) -> pd.DataFrame:
        """See `load_results`."""
        rows = [self.rows[index] for index in self.runs.index]
        frame = self.runs.reset_index(drop=True)
        missing = [
            {n: as_scalar(value) for n, value in planned[0]["settings"].items() if n in frame}
            | {"run_id": run_id, "status": "missing", **_asked_by(planned)}
            for run_id, planned in self.plans.items()
            if run_id not in self.records and planned[0]["by"] == GRID
        ]
        if missing:
            frame = pd.concat([frame, pd.DataFrame(missing)], ignore_index=True)
            # A run to come will read the same files, and belongs under the same title.
            frame["data_encoding"] = frame.groupby("dataset")["data_encoding"].ffill()
        runs = self.folder.path / "runs"
        added = {
            "record": [record for record, _ in rows] + [None] * len(missing),
            "samples_file": [f"{runs}/{run_id}/{SAMPLES}" for run_id in frame["run_id"]],
            "plans": [plans for _, plans in rows] + [self.plans[row["run_id"]] for row in missing],
        }
        return pd.concat([frame, pd.DataFrame(added, dtype=object)], axis=1)

    def trials(self, search: Document) -> pd.DataFrame:
        """A search's trials in the order of asking. The test set's metrics are left out."""
        rows = []
        for number, trial in enumerate(search["asked"], 1):
            records = [
                self.records.get(run_id, {"status": "missing"}) for run_id in trial["run_ids"]
            ]
            last_measured = (r.get("metrics") or (r.get("curves") or [{}])[-1] for r in records)
            scores = pd.Series(
                [found.get(search["objective"]) for found in last_measured], dtype=float
            )
            status = next((r["status"] for r in records if r["status"] != "done"), "done")
            row = {"trial": number, "run_id": trial["run_id"], "status": status}
            row["objective"] = scores.mean(skipna=False)
            rows.append(row | {name: as_scalar(value) for name, value in trial["params"].items()})
        columns = ["trial", "run_id", "status", "objective", *search["space"]]
        return pd.DataFrame(rows, columns=columns).astype({"objective": float})

    def importance(self, search: Document) -> dict[str, float]:
        stored = self.folder.importance(importance_file(search["key"], search["space"]))
        enough = (self.trials(search)["status"] == "done").sum() >= MIN_TRIALS_FOR_IMPORTANCE
        return stored["importance"] if stored and enough else {}

    def write_csv(self) -> Path:
        return self.folder.save_table(as_csv(self.runs).encode())

    @cached_property
    def plans(self) -> dict[str, list[Document]]:
        """What each run was asked for as: grid points, a trial, or a call from Python."""
        plans = defaultdict(list)
        for manifest in self.manifests:
            places = [*manifest["points"], *manifest["searches"]]
            design = {
                **{"sweep": manifest["name"], "written": manifest["written"], "by": GRID},
                "origin": f"{manifest['name']} in {self.named}",
                **{name: manifest[name] for name in ("shows", "axes", "arms", "plugins")},
                "comparisons": manifest["comparisons"],
                "of_arms": sorted({name for place in places for name in place["of_arm"]}),
            }
            for position, point in enumerate([*manifest["points"], *self._awaited(manifest)]):
                plans[point["run_id"]].append(design | point | {"position": position})
        searched = defaultdict(list)
        for manifest in self.manifests:
            for search in manifest["searches"]:
                asker = {
                    "sweep": manifest["name"],
                    "arm": search["arm"],
                    "plugins": manifest["plugins"],
                }
                for run_id in (i for trial in search["asked"] for i in trial["run_ids"]):
                    searched[run_id].append(asker)
        unplanned = self.stored.keys() - plans.keys()
        outdated = self._ever_planned() if unplanned - searched.keys() else set()
        for run_id in sorted(unplanned):
            if run_id in searched:
                trial = _as_plan(self.stored[run_id], SEARCH)
                plans[run_id] += [trial | asker for asker in searched[run_id]]
            elif run_id not in outdated or (self.folder.place(run_id) / FROM_PYTHON).exists():
                plans[run_id].append(_as_plan(self.stored[run_id], PYTHON))
        return dict(plans)

    def _awaited(self, manifest: Document) -> Iterator[Document]:
        """The runs of the arms that have no winner. Until then they are named after their search."""
        for search in manifest["searches"]:
            for number, point in enumerate(search["awaiting"]):
                name = f"{search['key']}-{manifest['arms'].index(search['arm'])}"
                unknown = {"run_id": f"{name}-{number}", "series": name, "measures": {}}
                yield point | unknown | {"without_winner": search["without_winner"]}

    def _ever_planned(self) -> set[str]:
        manifests = self.folder.manifests().values()
        keys = {search["key"] for manifest in manifests for search in manifest["searches"]}
        trials = {i for key in keys for trial in self.folder.trials(key) for i in trial["run_ids"]}
        return trials | {point["run_id"] for manifest in manifests for point in manifest["points"]}


def select(every: Sequence[Results], selection: Selection) -> None:
    """Keeps the chosen runs of each folder. One folder may have none, but not all of them."""
    selection.spell(facts for results in every for facts in results.facts())
    for results in every:
        results.keep(selection)
    if not any(results.plans or results.manifests for results in every):
        raise InputError(
            f"no run has {' and '.join(selection.typed)}. For several values, repeat --where."
        )


def _measured(record: Document, plan: Document | None = None) -> Document:
    """With the last measurement by each metric, of those that have the plan's settings."""
    last: dict[str, Document] = {}
    for one in record["measures"]:
        stated = plan["settings"] | plan["departures"] if plan else {}
        agreeing = {name: stated.get(name, value) for name, value in one["settings"].items()}
        if one["settings"] == (plan["measures"] if plan else {}).get(one["metric"], agreeing):
            last[one["metric"]] = one
    measures = [one for one in record["measures"] if one in last.values()]
    settings = {name: value for one in measures for name, value in one["settings"].items()}
    settings |= record["settings"]
    return with_measures(record, measures) | {"measures": measures, "settings": settings}


def _as_plan(record: Document, by: str) -> Document:
    """For a run that no grid point describes."""
    series = digest({name: value for name, value in facts_of(record).items() if name != "seed"})
    return {
        "sweep": by,
        "origin": f"{by} #{series[:8]}",
        "written": 0,
        **{name: [] for name in ("shows", "axes", "arms", "of_arms", "plugins")},
        "arm": "",
        "by": by,
        "position": 0,
        "measures": {},
        "series": series,
        "settings": {n: v for n, v in record["settings"].items() if n in SETTINGS and n != "steps"},
        "departures": departures_of(record),
    }


def _asked_by(plans: list[Document]) -> Document:
    """Sweeps may share a run. Only the winner's runs belong to an arm, and not its trials."""
    arms = (plan["arm"] for plan in plans if plan["by"] == GRID and plan["arm"])
    sweeps = (plan["sweep"] for plan in plans if plan["by"] != PYTHON)
    return {
        n: "; ".join(dict.fromkeys(names)) or None
        for n, names in {"sweep": sweeps, "arm": arms}.items()
    }


def _outcome(record: Document) -> Document:
    evaluator = record.get("evaluator", {})
    return {
        **record.get("metrics", {}),
        "run_id": record["run_id"],
        "status": record["status"],
        **{name: record.get(name) for name in ("seconds", "cpu_seconds", "pretrain_seconds")},
        "hidden_labels": record.get("hidden_labels", False),
        "warning": " ".join(warning_signs(record)) or None,
        "evaluator": evaluator.get("id"),
        "scorer_accuracy": evaluator.get("scorer_accuracy"),
        "data_encoding": record["data"]["encoding"],
        "resolved_precision": record.get("provenance", {}).get("precision"),
        "error": record.get("error"),
    }

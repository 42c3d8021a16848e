"""A results folder as data frames."""

import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cnicgan.config import AS_BEFORE
from cnicgan.evaluation.signs import warning_signs
from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.folder import SAMPLES, ResultsFolder, refuse_foreign_table, with_measures
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE, current_manifests

from .formats import as_csv

SETTINGS = [
    *("dataset", "method", "recipe", "positive_rate", "positive_count"),
    *("unlabeled_type", "unlabeled_size", "seed", "steps"),
]
METRICS = [
    *("pu_accuracy_initial", "pu_accuracy", "generator_label_accuracy"),
    *("inception_score", "inception_score_std", "inception_score_all", "inception_score_all_std"),
    *("macro_f1", "auc", "calibration_error", "frechet_distance", "frechet_distance_floor"),
    *("kernel_distance", "kernel_distance_floor", "generator_precision", "generator_recall"),
    *(
        "validation_accuracy",
        "proxy_accuracy",
        "proxy_accuracy_error",
        "proxy_auc",
        "learner_prior",
    ),
    *("seconds", "cpu_seconds", "pretrain_seconds"),
]
PROVENANCE = [
    "evaluator",
    "scorer_accuracy",
    "data_encoding",
    "resolved_precision",
    "hidden_labels",
    "warning",
    "error",
]


def load_results(folder: str | Path) -> pd.DataFrame:
    """The rows of `results.csv`, and one with the status `missing` for each run still to do.

    Three more columns serve the figures and tables: `record` (all that was stored, with the
    curves), `samples_file`, and `plans` (what each sweep made the run for).
    """
    return Results(Path(folder)).frame


class Results:
    def __init__(self, path: Path) -> None:
        self.named, self.folder = path, ResultsFolder.existing(path)
        self.records = self.folder.records()
        for run_id, record in self.records.items():
            measures = self.folder.measures(run_id) if record["status"] == "done" else {}
            self.records[run_id] = with_measures(record, measures) | {"measures": measures}
        self.manifests = current_manifests(self.folder)
        self.warnings = self.folder.take_warnings()

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run that has ended, with a column for every setting that varies."""
        records = [
            record | {"settings": _filled(record["settings"])} for record in self.records.values()
        ]
        values: dict[str, set[Any]] = defaultdict(set)
        for record in records:
            for name, value in record["settings"].items():
                values[name].add(cell(value))
        axes = {axis for manifest in self.manifests for axis in manifest["axes"]}
        varying = {name for name, seen in values.items() if len(seen) > 1 or name in axes}
        settings = SETTINGS + sorted(varying - set(SETTINGS))
        rows = [
            {name: cell(record["settings"].get(name)) for name in settings} | _outcome(record)
            for record in records
        ]
        measured = {name for record in records for name in record.get("metrics", ())}
        metrics = METRICS + sorted(measured - {*METRICS, *settings, *PROVENANCE})
        frame = pd.DataFrame(rows, columns=["run_id", "status", *settings, *metrics, *PROVENANCE])
        whole = [n for n in settings if set(map(type, values.get(n, [0]))) == {int}]
        frame = frame.astype(dict.fromkeys(whole, "Int64") | dict.fromkeys(metrics, float))
        order = ["dataset", "method", "positive_rate", "seed", "run_id"]
        return frame.sort_values(order, ignore_index=True)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """See `load_results`."""
        plans, frame = self._plans(), self.runs
        missing = [
            {n: cell(value) for n, value in planned[0]["settings"].items() if n in frame}
            | {"run_id": run_id, "status": "missing"}
            for run_id, planned in plans.items()
            if run_id not in self.records
        ]
        if missing:
            frame = pd.concat([frame, pd.DataFrame(missing)], ignore_index=True)
            # A run to come will read the same files, and belongs under the same title.
            frame["data_encoding"] = frame.groupby("dataset")["data_encoding"].ffill()
        runs = self.folder.path / "runs"
        return frame.assign(
            record=[self.records.get(run_id) for run_id in frame["run_id"]],
            samples_file=[f"{runs}/{run_id}/{SAMPLES}" for run_id in frame["run_id"]],
            plans=[plans.get(run_id, []) for run_id in frame["run_id"]],
        )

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
            rows.append(row | {name: cell(value) for name, value in trial["params"].items()})
        columns = ["trial", "run_id", "status", "objective", *search["space"]]
        return pd.DataFrame(rows, columns=columns).astype({"objective": float})

    def importance(self, search: Document) -> dict[str, float]:
        stored = self.folder.read(f"searches/{search['key']}.importance.json")
        enough = (self.trials(search)["status"] == "done").sum() >= MIN_TRIALS_FOR_IMPORTANCE
        return stored["importance"] if stored and enough else {}

    def write_csv(self, file: Path) -> None:
        refuse_foreign_table(file)
        write_atomically(file, as_csv(self.runs).encode())

    def _plans(self) -> dict[str, list[Document]]:
        """The grid points of each run.

        The same settings give other runs once a plugin, a recipe or the data has changed. Only the
        series planned last is kept, so that no mean mixes the two.
        """
        plans, newest = defaultdict(list), dict[tuple[Any, ...], str]()
        for manifest in self.manifests:
            sweep = {"sweep": manifest["name"], "shows": manifest["shows"]}
            for position, point in enumerate(manifest["points"]):
                place = map(point["settings"].get, ("dataset", "recipe", "method", "positive_rate"))
                key = (*place, describe(point["departures"]))
                if newest.setdefault(key, point["series"]) == point["series"]:
                    plans[point["run_id"]].append(sweep | point | {"position": position})
        return plans


def cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple) else value


def describe(settings: Document) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in sorted(settings.items()))


def _filled(settings: Document) -> Document:
    """With the value that a run had for each setting that was added to its group afterwards."""
    groups = {name.rpartition(".")[0] for name in settings}
    return {n: v for n, v in AS_BEFORE.items() if n.rpartition(".")[0] in groups} | settings


def _outcome(record: Document) -> Document:
    evaluator = record.get("evaluator", {})
    return {
        "run_id": record["run_id"],
        "status": record["status"],
        **record.get("metrics", {}),
        **{name: record.get(name) for name in ("seconds", "cpu_seconds", "pretrain_seconds")},
        "hidden_labels": record.get("hidden_labels", False),
        "warning": " ".join(warning_signs(record)) or None,
        "evaluator": evaluator.get("id"),
        "scorer_accuracy": evaluator.get("scorer_accuracy"),
        "data_encoding": record["data"]["encoding"],
        "resolved_precision": record.get("provenance", {}).get("precision"),
        "error": record.get("error"),
    }

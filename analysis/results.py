"""A results folder as data frames."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from cnicgan.formats import Document
from cnicgan.manifests import current_manifests
from cnicgan.store import SAMPLES, ResultsFolder, write_atomically

from .text import as_csv

SETTINGS = [
    *("dataset", "method", "recipe", "positive_rate", "positive_count"),
    *("unlabeled_type", "unlabeled_size", "seed", "steps"),
]
METRICS = [
    *("pu_accuracy_initial", "pu_accuracy", "generator_label_accuracy"),
    *("inception_score", "inception_score_std", "inception_score_all", "inception_score_all_std"),
    *("validation_accuracy", "proxy_accuracy"),
]
PROVENANCE = [
    "seconds",
    "pretrain_seconds",
    "evaluator",
    "data_encoding",
    "resolved_precision",
    "error",
]

# Runs that share these may be averaged over seeds, and compared across methods and rates.
BLOCK = ["dataset", "recipe", "conditions"]


class Results:
    def __init__(self, path: Path) -> None:
        self.named, self.folder = path, ResultsFolder.existing(path)
        self.records = self.folder.records()
        self.manifests = current_manifests(self.folder, self.records)
        self.warnings = self.folder.take_warnings()

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run that has ended, with a column for every setting that varies."""
        records = self.records.values()
        values: dict[str, set[Any]] = {}
        for record in records:
            for name, value in record["settings"].items():
                values.setdefault(name, set()).add(cell(value))
        axes = {axis for manifest in self.manifests for axis in manifest["axes"]}
        varying = {name for name, seen in values.items() if len(seen) > 1 or name in axes}
        settings = SETTINGS + sorted(varying - set(SETTINGS))
        rows = [
            {name: cell(record["settings"].get(name)) for name in settings} | _outcome(record)
            for record in records
        ]
        frame = pd.DataFrame(rows, columns=["run_id", "status", *settings, *METRICS, *PROVENANCE])
        whole = [name for name in settings if set(map(type, values.get(name, [0]))) == {int}]
        frame = frame.astype(dict.fromkeys(whole, "Int64") | dict.fromkeys(METRICS, float))
        order = ["dataset", "method", "positive_rate", "seed", "run_id"]
        return frame.sort_values(order, ignore_index=True)

    @cached_property
    def points(self) -> pd.DataFrame:
        """A row for each grid point that a sweep planned, whether or not it has been run.

        The same settings give other runs once a plugin, a recipe or the data has changed. Only the
        series planned last is kept, so that no mean mixes the two.
        """
        rows = [
            {
                "sweep": manifest["name"],
                **{name: cell(value) for name, value in point["settings"].items()},
                "series": point["series"],
                "conditions": describe(point["departures"]),
                "departures": tuple(point["departures"]),
                **self._grid_outcome(point["run_id"]),
            }
            for manifest in self.manifests
            for point in manifest["points"]
        ]
        frame = pd.DataFrame(rows)
        always = [
            "sweep",
            "series",
            *SETTINGS,
            "conditions",
            "departures",
            "run_id",
            "status",
            *METRICS,
        ]
        frame = frame.reindex(columns=list(dict.fromkeys([*always, *PROVENANCE, *frame.columns])))
        newest = frame.groupby([*BLOCK, "method", "positive_rate"])["series"].transform("first")
        return frame[frame["series"] == newest].astype(dict.fromkeys(METRICS, float))

    @cached_property
    def main_points(self) -> pd.DataFrame:
        """For each data set and recipe, the points that are closest to the recipe as it stands.

        So an ablation does not enter a main table while its reference is in the folder, and when
        there is nothing else, its `conditions` say what it is.
        """
        points = self.points
        distance = points["departures"].map(len)
        closest = distance.groupby([points["dataset"], points["recipe"]]).transform("min")
        return points[distance == closest].drop_duplicates([*BLOCK, "positive_rate", "run_id"])

    def trials(self, search: Document) -> pd.DataFrame:
        """A search's trials in the order of asking. The test set's metrics are left out."""
        rows = []
        for number, trial in enumerate(search["asked"], 1):
            record = self.records.get(trial["run_id"], {"status": "missing"})
            last_measured = record.get("metrics") or (record.get("curves") or [{}])[-1]
            row = {"trial": number, "run_id": trial["run_id"], "status": record["status"]}
            row["objective"] = last_measured.get(search["objective"])
            rows.append(row | {name: cell(value) for name, value in trial["params"].items()})
        columns = ["trial", "run_id", "status", "objective", *search["space"]]
        return pd.DataFrame(rows, columns=columns).astype({"objective": float})

    def importance(self, search: Document) -> dict[str, float]:
        stored = self.folder.read(f"searches/{search['key']}.importance.json")
        return stored["importance"] if stored else {}

    def curves(self, points: pd.DataFrame) -> pd.DataFrame:
        """A row for each measurement along the finished runs among `points`."""
        done = points[points["status"] == "done"]
        columns = [*BLOCK, "method", "positive_rate", "data_encoding", "run_id"]
        return pd.DataFrame(
            point | measured
            for point in done[columns].to_dict("records")
            for measured in self.records[point["run_id"]]["curves"]
        )

    def samples_file(self, run_id: str) -> Path:
        return self.folder.place("run", run_id) / SAMPLES

    def write_csv(self, file: Path) -> None:
        write_atomically(file, as_csv(self.runs).encode())

    def _grid_outcome(self, run_id: str) -> Document:
        record = self.records.get(run_id)
        if record and record["status"] != "pruned":
            return _outcome(record)
        return {"run_id": run_id, "status": "missing"}


def cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list) else value


def describe(settings: Document) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in sorted(settings.items()))


def _outcome(record: Document) -> Document:
    return {
        "run_id": record["run_id"],
        "status": record["status"],
        **record.get("metrics", {}),
        "seconds": record.get("seconds"),
        "pretrain_seconds": record.get("pretrain_seconds"),
        "evaluator": record.get("evaluator", {}).get("id"),
        "data_encoding": record["data"]["encoding"],
        "resolved_precision": record.get("provenance", {}).get("precision"),
        "error": record.get("error"),
    }

"""The results folder, which is the only truth about what has been done.

    format.json                 the folder's format version
    runs/<id>/                  record.json, weights.safetensors, samples.png and measures.json when done;
                                else any of failed.json, pruned.json, checkpoint.safetensors
    shared/<id>/                work that runs share, such as an oracle: its weights, or a checkpoint
    sweeps/<name>.<hash>.json   manifests
    searches/<key>/<id>.json    the trials of a search
    requests/                   cancellations, and the tickets of commands that wait for their turn
    report-requests/            the plots, tables and comparison that each report makes again
    checksums/                  those of results.csv, which tell whether it has been edited
    trash/                      what commands have removed or replaced

Every write is atomic. Each ending has a file name of its own, so that copying one folder over
another never puts a failure in place of a success.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..errors import DamagedFileError, FolderError, InputError, blame
from ..names import expanded
from . import upgrades
from .atomic import PARTIAL, refuse_foreign, write_atomically
from .formats import Document, dump_document, has_its_length, is_intact, load_arrays, load_document
from .trash import Trash
from .written import Build

RECORD_FILES = {"done": "record.json", "pruned": "pruned.json", "failed": "failed.json"}
WEIGHTS, CHECKPOINT, SAMPLES = "weights.safetensors", "checkpoint.safetensors", "samples.png"

MEASURES_FILE = "measures.json"
REQUESTS = "requests"
# Beside a run that `cnicgan.train` was asked for, which no manifest names.
FROM_PYTHON = "from-python.json"
LATEST_SAMPLES = "latest.png"
RUN_FILES = (
    *RECORD_FILES.values(),
    WEIGHTS,
    CHECKPOINT,
    SAMPLES,
    LATEST_SAMPLES,
    MEASURES_FILE,
    FROM_PYTHON,
)

MEASURED_BY_DEFAULT = ("classification", "binary-classification", "generation")
BUILT_IN_METRICS = (*MEASURED_BY_DEFAULT, "inception-v3")

RESULTS_TABLE, TABLE_OPENING = "results.csv", b"run_id,status,"
# Where commands write files whose names have no id in them, and which a user may have too.
RESERVED_NAMES = ("format.json", "live.json", RESULTS_TABLE, "runs", "report", "optuna", "winners")
# What has another name is a user's, and is neither read nor tidied.
AN_ID = "[0-9a-f]" * 16

Content = TypeVar("Content")


class ResultsFolder:
    def __init__(self, path: Path, owner: bool = False) -> None:
        """Only the `owner`, who holds the lock, moves damaged files out of the way."""
        self.path, self.owner = expanded(path).absolute(), owner
        self.warnings: list[str] = []
        """Damaged files met so far."""
        self.read("format.json")

    @classmethod
    def existing(cls, path: Path) -> "ResultsFolder":
        if not is_results_folder(expanded(path)):
            raise InputError(f"{path} is not a results folder. Name the --out of a sweep.")
        return cls(path)

    def take_warnings(self) -> list[str]:
        warnings, self.warnings = list(dict.fromkeys(self.warnings)), []
        return warnings

    def read(self, name: str | Path) -> Document | None:
        return self._load(self.path / name, load_document)

    def read_all(self, directory: str) -> list[Document]:
        files = sorted((self.path / directory).glob(f"*{AN_ID}.json"))
        files = [file for file in files if not file.name.startswith(".")]
        return [document for file in files if (document := self.read(file))]

    def write(self, name: str | Path, document: Document) -> None:
        write_atomically(self.path / name, dump_document(document))

    def place(self, run_id: str) -> Path:
        return self.path / "runs" / run_id

    def manifests(self) -> dict[Path, Document]:
        files = sorted(self.path.glob(f"sweeps/[!.]*{AN_ID}.json"))
        return {file: upgrades.manifest(found) for file in files if (found := self.read(file))}

    def trials(self, key: str) -> list[Document]:
        """Those that a search has sampled, in order."""
        trials = map(upgrades.trial, self.read_all(f"searches/{key}"))
        return sorted(trials, key=lambda trial: trial["asked"])

    def importance(self, name: str) -> Document | None:
        return self.read(name) or self.read(upgrades.importance_file(name))

    def record(self, run_id: str) -> Document | None:
        """The best ending that this run has had."""
        for name in RECORD_FILES.values():
            if record := self.read(f"runs/{run_id}/{name}"):
                return upgrades.record(record)
        return None

    def records(self) -> dict[str, Document]:
        return {run_id: record for run_id in self.run_ids() if (record := self.record(run_id))}

    def statuses(self) -> dict[str, str]:
        """As in `records`, but without parsing those of finished runs."""
        statuses = {}
        for run_id in self.run_ids():
            if self._load(self.path / f"runs/{run_id}/{RECORD_FILES['done']}", is_intact):
                statuses[run_id] = "done"
            elif record := self.record(run_id):
                statuses[run_id] = record["status"]
        return statuses

    def arrays(self, folder: str, name: str) -> bytes | None:
        """A job's weights or checkpoint, if it is there and whole."""
        return self._load(self.path / folder / name, _verified)

    def has_weights(self, run_id: str) -> bool:
        return (self.place(run_id) / WEIGHTS).exists()

    def check_weights(self, run_id: str) -> None:
        """Quick, so it finds only a file that was cut short. Reading it finds any other damage."""
        if self.has_weights(run_id) and not has_its_length(self.place(run_id) / WEIGHTS):
            self.arrays(f"runs/{run_id}", WEIGHTS)

    def measures(self, run_id: str, record: Document | None = None) -> list[Document]:
        """Oldest first, each with its `metric`, `settings`, `version` and `values`."""
        stored = self.read(f"runs/{run_id}/{MEASURES_FILE}") or {"measures": {}}
        return upgrades.measures(stored, lambda: record or self.record(run_id))

    def save_measures(self, run_id: str, measures: list[Document]) -> None:
        kept: Document = {}
        for one in (*self.measures(run_id), *measures):
            kept.pop(key := f"{one['metric']} {one['version']}", None)
            kept[key] = one
        self.write(f"runs/{run_id}/{MEASURES_FILE}", {"measures": kept})

    def save_checkpoint(self, folder: str, data: bytes) -> None:
        write_atomically(self.path / folder / CHECKPOINT, data)

    def save_shared(self, folder: str, weights: bytes) -> None:
        write_atomically(self.path / folder / WEIGHTS, weights)
        (self.path / folder / CHECKPOINT).unlink(missing_ok=True)

    def save_run(self, record: Document, files: dict[str, bytes]) -> None:
        place = self.place(run_id := record["run_id"])
        # It is trained again if its weights are gone. The store's actor may also be asked twice.
        if (before := self.record(run_id)) and before["status"] == "done":
            if before["seconds"] == record["seconds"] and self.has_weights(run_id):
                return
            earlier = [
                place / name for name in (RECORD_FILES["done"], SAMPLES, MEASURES_FILE, WEIGHTS)
            ]
            Trash(self.path).take(f"the earlier record of the run {run_id}", earlier)
        (place / MEASURES_FILE).unlink(missing_ok=True)  # They were other weights'.
        for name, content in files.items():
            write_atomically(place / name, content)
        self.save_record(record)  # A run counts as done from the moment that its record exists.

    def save_record(self, record: Document) -> None:
        place = self.place(record["run_id"])
        self.write(place / RECORD_FILES[record["status"]], record)
        if record["status"] != "failed":
            _remove_outdated(place)

    def save_table(self, content: bytes) -> Path:
        refuse_foreign_table(self.path)
        build, file = _table_build(self.path), self.path / RESULTS_TABLE
        if RESULTS_TABLE not in build.checksums and not build.is_free(RESULTS_TABLE, content):
            Trash(self.path).take(f"an earlier {RESULTS_TABLE}", [file], is_incidental=True)
        build.write({RESULTS_TABLE: content})
        build.retire([n for n in build.checksums if n.startswith("results.new.")])
        return file

    def tidy(self) -> None:
        """Remove what a kill or a merge left behind."""
        for partial in self.path.rglob(f".{AN_ID * 2}{PARTIAL}"):
            # `report` takes no lock, and may be writing.
            if partial.relative_to(self.path).parts[0] in ("runs", "shared", "sweeps", "searches"):
                partial.unlink()
        for checkpoint in self.path.glob(f"runs/{AN_ID}/{CHECKPOINT}"):
            if self.read(checkpoint.with_name(RECORD_FILES["done"])):
                _remove_outdated(checkpoint.parent)

    def run_ids(self) -> list[str]:
        return sorted(place.name for place in (self.path / "runs").glob(AN_ID))

    def _load(self, file: Path, parse: Callable[[bytes], Content]) -> Content | None:
        try:
            with blame(str(file)):
                return parse(file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise FolderError(f"cannot read {file}: {error.strerror}.") from None
        except DamagedFileError as error:
            self.warnings.append(f"{file} is damaged ({error}). {self._set_aside(file)}")
            return None

    def _set_aside(self, file: Path) -> str:
        if not self.owner:
            return "It is ignored; `cnicgan run` will redo it."
        name = "-".join((*file.relative_to(self.path).parts, str(time.time_ns())))
        target = self.path / "damaged" / name
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
        if file.name == WEIGHTS and (record := file.with_name(RECORD_FILES["done"])).exists():
            record.replace(f"{target}.record.json")  # Or the run would still count as done.
        return f"It is set aside as {target}, and will be redone."


def is_results_folder(path: Path) -> bool:
    """Any whole document of ours shows it, so that a torn format.json is no obstacle."""
    for pattern in ("format.json", f"sweeps/*{AN_ID}.json", f"runs/{AN_ID}/*.json"):
        for file in path.glob(pattern):
            with suppress(OSError, DamagedFileError), blame(str(file)):
                load_document(file.read_bytes())
                return True
    return False


def refuse_foreign_table(folder: Path) -> None:
    if RESULTS_TABLE not in _table_build(folder).checksums:
        table = folder / RESULTS_TABLE
        refuse_foreign(table, lambda head: head.startswith(TABLE_OPENING), "Move it away.")


def _table_build(folder: Path) -> Build:
    """`cp -r other/* folder/` would leave a hidden listing at the top behind."""
    return Build(folder, listed_in=folder / "checksums")


def _verified(data: bytes) -> bytes:
    load_arrays(data)
    return data


def _remove_outdated(place: Path) -> None:
    outdated = [CHECKPOINT, LATEST_SAMPLES, RECORD_FILES["failed"]]
    if (place / RECORD_FILES["done"]).exists():
        outdated.append(RECORD_FILES["pruned"])
    for name in outdated:
        (place / name).unlink(missing_ok=True)


def with_measures(record: Document, measures: list[Document]) -> Document:
    """The record, with the last measurement by each metric among its `metrics`."""
    last = {one["metric"]: one for one in measures}
    # An earlier release let a plugin's column take a built-in one's name.
    ranked = sorted(
        last.values(), key=lambda one: (one["metric"] in BUILT_IN_METRICS, measures.index(one))
    )
    values = {name: value for one in ranked for name, value in one["values"].items()}
    if rows := [
        (row, index) for index, row in enumerate(record.get("test_confusion", ())) if any(row)
    ]:
        values["balanced_accuracy"] = sum(row[index] for row, index in rows) / len(rows)
        values = upgrades.binary_metrics(record) | values
    return record | {"metrics": values | record["metrics"]} if values else record

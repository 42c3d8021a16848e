"""The results folder, which is the only truth about what has been done.

    format.json                 the folder's format version
    runs/<id>/                  record.json, weights.safetensors, samples.png and measures.json when done;
                                else any of failed.json, pruned.json, checkpoint.safetensors
    shared/<id>/                work that runs share, such as an oracle: its weights, or a checkpoint
    sweeps/<name>.<hash>.json   manifests
    searches/<key>/<id>.json    the trials of a search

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
from .atomic import PARTIAL, refuse_foreign, write_atomically
from .formats import Document, dump_document, has_its_length, is_intact, load_arrays, load_document

RECORD_FILES = {"done": "record.json", "pruned": "pruned.json", "failed": "failed.json"}
WEIGHTS, CHECKPOINT, SAMPLES = "weights.safetensors", "checkpoint.safetensors", "samples.png"

MEASURES_FILE = "measures.json"

RESULTS_TABLE, TABLE_OPENING = "results.csv", b"run_id,status,"
# Where commands write files whose names have no id in them, and which a user may have too.
OWN_NAMES = ("format.json", "live.json", RESULTS_TABLE, "runs", "report", "optuna", "winners")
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

    def place(self, kind: str, job_id: str) -> Path:
        return self.path / ("runs" if kind == "run" else "shared") / job_id

    def record(self, run_id: str) -> Document | None:
        """The best ending that this run has had."""
        for name in RECORD_FILES.values():
            if record := self.read(f"runs/{run_id}/{name}"):
                return record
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

    def arrays(self, kind: str, job_id: str, name: str) -> bytes | None:
        """A job's weights or checkpoint, if it is there and whole."""
        return self._load(self.place(kind, job_id) / name, _verified)

    def has_weights(self, run_id: str) -> bool:
        return (self.place("run", run_id) / WEIGHTS).exists()

    def check_weights(self, run_id: str) -> None:
        """Quick, so it finds only a file that was cut short. Reading it finds any other damage."""
        if self.has_weights(run_id) and not has_its_length(self.place("run", run_id) / WEIGHTS):
            self.arrays("run", run_id, WEIGHTS)

    def measures(self, run_id: str) -> Document:
        """For each metric that has been taken of the run, its `version` and its `values`."""
        return (self.read(f"runs/{run_id}/{MEASURES_FILE}") or {}).get("measures", {})

    def save_measures(self, run_id: str, measures: Document) -> None:
        self.write(f"runs/{run_id}/{MEASURES_FILE}", {"measures": self.measures(run_id) | measures})

    def save_file(self, kind: str, job_id: str, name: str, data: bytes) -> None:
        write_atomically(self.place(kind, job_id) / name, data)

    def save_shared(self, kind: str, job_id: str, weights: bytes) -> None:
        self.save_file(kind, job_id, WEIGHTS, weights)
        (self.place(kind, job_id) / CHECKPOINT).unlink(missing_ok=True)

    def save_record(self, record: Document) -> None:
        """Call it last: a run counts as done from the moment that its record exists."""
        place = self.place("run", record["run_id"])
        if record["status"] == "done":
            (place / MEASURES_FILE).unlink(missing_ok=True)  # They were other weights'.
        self.write(place / RECORD_FILES[record["status"]], record)
        if record["status"] != "failed":
            _remove_outdated(place)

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


def refuse_foreign_table(file: Path) -> None:
    refuse_foreign(file, lambda head: head.startswith(TABLE_OPENING), "Move it away.")


def _verified(data: bytes) -> bytes:
    load_arrays(data)
    return data


def _remove_outdated(place: Path) -> None:
    outdated = [CHECKPOINT, RECORD_FILES["failed"]]
    if (place / RECORD_FILES["done"]).exists():
        outdated.append(RECORD_FILES["pruned"])
    for name in outdated:
        (place / name).unlink(missing_ok=True)


def with_measures(record: Document, measures: Document) -> Document:
    """The record, with these among its `metrics`."""
    values = {name: v for measure in measures.values() for name, v in measure["values"].items()}
    return record | {"metrics": values | record["metrics"]} if values else record

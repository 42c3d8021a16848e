"""The folder that `fit` puts a model in. It may hold an earlier model, and files of the user's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..encoded.features import FEATURES_FILE
from ..errors import InputError
from ..execution.stored_run import LATER, NEXT_WEIGHTS, RECORD, StoredRun, read_model
from ..planning.differences import differences
from ..planning.finished_runs import FinishedRuns
from ..planning.jobs import NeighboursJob, PriorJob, RunJob, stages
from ..planning.records import dataset_of
from ..storage.atomic import PARTIAL, refuse_foreign, write_atomically
from ..storage.folder import (
    AN_ID,
    MEASURES_FILE,
    SAMPLES,
    WEIGHTS,
    ResultsFolder,
    is_results_folder,
)
from ..storage.formats import Document, looks_like_a_document
from ..storage.lock import LIVE, LOCK, locked
from ..storage.trash import Trash
from .review import REVIEW, REVIEW_MARK

UNFINISHED, MARK = "unfinished", ".of-a-fit"
MODEL_FILES = (RECORD, WEIGHTS, NEXT_WEIGHTS, MEASURES_FILE, SAMPLES, REVIEW, FEATURES_FILE)
ANOTHER = "Choose another --out."


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.unfinished = path, path / UNFINISHED

    def check(self, images: Path) -> None:
        """Refuse a place where the model would become a class, or replace what is not a model's."""
        out, real = self.path, self.path.resolve()
        if real.is_relative_to(images.resolve()):
            raise InputError(
                f"--out {out} lies in {images}, where it would be a class. Put it outside."
            )
        if real.parent.name in ("runs", "shared") and is_results_folder(real.parent.parent):
            raise InputError(f"{out} belongs to the results in {real.parent.parent}. {ANOTHER}")
        refuse_foreign(out / RECORD, looks_like_a_document, ANOTHER)
        if (out / RECORD).exists():  # It vouches for the files that came with it.
            record = self.record()
            if record and "confusion" not in record and not (self.unfinished / MARK).exists():
                refuse_foreign(out / SAMPLES, lambda head: False, ANOTHER)
            return
        refuse_foreign(out / REVIEW, lambda head: REVIEW_MARK in head, ANOTHER)
        for name in (FEATURES_FILE, NEXT_WEIGHTS):
            refuse_foreign(out / name, lambda head: b'"notes.json"' in head, ANOTHER)
        for name in (SAMPLES, WEIGHTS):
            if os.path.lexists(out / name):
                raise InputError(f"{out} already has {name}, which is no model's. {ANOTHER}")

    def record(self) -> Document | None:
        """That of the model that is there, if it is whole."""
        with suppress(InputError):
            return read_model(self.path)[0]
        return None

    def has(self, job: RunJob) -> bool:
        if not (record := self.record()):
            return False
        # These two decide how `predict` reads an image.
        asked = {"image_fit": job.settings["image_fit"], "scale": job.dataset.scale}
        stored = {"image_fit": record["settings"]["image_fit"], "scale": dataset_of(record).scale}
        is_same_run = FinishedRuns([record]).as_stored(job).id == record["run_id"]
        return is_same_run and not differences([asked, stored])

    def has_begun(self, job: RunJob) -> bool:
        training = (s for s in stages(job) if not isinstance(s, PriorJob | NeighboursJob))
        return self.has(job) or any((self.unfinished / stage.folder).exists() for stage in training)

    def check_unfinished(self, job: RunJob) -> None:
        """Without its mark, it is a fit's only if it has nothing that this fit would not make."""
        if (self.unfinished / MARK).exists() or not os.path.lexists(self.unfinished):
            return
        expected = {"format.json", LOCK, LIVE, "runs", job.folder, "shared", "damaged"}
        found = [*self.unfinished.glob("*"), *self.unfinished.glob("runs/*")]
        names = {f.relative_to(self.unfinished).as_posix() for f in found if f.suffix != PARTIAL}
        if not (self.unfinished.is_dir() and names <= expected):
            raise InputError(
                f"{self.path} already has {UNFINISHED}, which is not this fit's. {ANOTHER}"
            )

    @contextmanager
    def held(self) -> Iterator[None]:
        """By one command at a time."""
        with locked(self.path, lambda: "another `cnicgan fit`"):
            for partial in self.path.glob(f".{AN_ID * 2}{PARTIAL}"):
                partial.unlink()
            yield

    def workplace(self) -> ResultsFolder:
        write_atomically(self.unfinished / MARK, b"")
        return ResultsFolder(self.unfinished, owner=True)

    def deliver(self, run: StoredRun, others: dict[str, bytes]) -> None:
        """Until the new record is there, an earlier model is whole. After that it is in the trash."""
        before = self.record()
        only_gains = (before or {}).get(LATER, {}).get("run_id") == run.record["run_id"]
        if (self.path / RECORD).exists() and before != run.record and not only_gains:
            Trash(self.path).copy("the earlier model", [self.path / name for name in MODEL_FILES])
        run.replace(self.path)
        for name, content in others.items():
            if content:
                write_atomically(self.path / name, content)
            else:
                (self.path / name).unlink(missing_ok=True)

    def tidy(self) -> None:
        """The mark goes last, so that the next command can finish this."""
        for inside in sorted(self.unfinished.glob("*"), key=lambda inside: inside.name == MARK):
            shutil.rmtree(inside) if inside.is_dir() else inside.unlink()
        with suppress(FileNotFoundError):
            self.unfinished.rmdir()

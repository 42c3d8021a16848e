"""From a folder of someone's own images to a model's folder."""

import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from ..config import Settings
from ..data.folders import ImageFolder, read_images
from ..data.labels import list_labelled
from ..data.layout import list_folder
from ..errors import InputError, Interrupted
from ..execution.runner import Runner, stages
from ..execution.stored_run import NEXT_WEIGHTS, RECORD, StoredRun, read_model
from ..names import NEGATIVE, UNLABELED
from ..nn.encoder import DEFAULT_ENCODER, Encoded, Encoder, Features, load_encoder
from ..nn.hardware import CPU, callers_torch_restored, set_up
from ..nn.inference import logits_of
from ..nn.inputs import Images
from ..planning.jobs import Job
from ..storage.atomic import refuse_foreign, write_atomically
from ..storage.folder import SAMPLES, WEIGHTS, ResultsFolder, is_results_folder
from .choices import chosen_job, plain_job, suits_an_encoder, wants_pixels
from .features import FEATURES_FILE, FeatureCache, content_of
from .review import REVIEW, REVIEW_MARK, review_page

UNFINISHED, NO_ENCODER = "unfinished", "none"
WITHOUT_AN_ENCODER = (
    "A small network is trained from scratch instead. On photographs that often does no better "
    f"than predicting `{NEGATIVE}` for everything. With the internet, fit again with --replace."
)


@dataclass
class Fit:
    """All that has been read and checked before training starts."""

    images: ImageFolder
    encoder: Encoder | None
    job: Job
    notes: list[str]
    """What was chosen for the user."""

    @classmethod
    def of(
        cls,
        images: ImageFolder,
        given: Settings,
        encoder_name: str | None = None,
        is_begun: Callable[[Job], bool] = lambda job: False,
    ) -> "Fit":
        """A command whose plain job `is_begun` keeps to that, whatever it would now choose."""
        info, size, notes = images.info, given.get("encoder_size"), list[str]()
        if encoder_name == NO_ENCODER:
            return cls(images, None, plain_job(info, given, None), notes)
        encoder = load_encoder(encoder_name, size) if encoder_name else None
        with suppress(InputError):
            if is_begun(job := plain_job(info, given, encoder)):
                return cls(images, encoder, job, notes)
        suits_one = not encoder and (size or suits_an_encoder(info))
        if suits_one and wants_pixels(given) and not size:
            notes.append(
                f"These settings train from scratch. Photographs need --encoder {DEFAULT_ENCODER}."
            )
        elif suits_one:
            try:
                encoder = load_encoder(DEFAULT_ENCODER, size)
                notes.append(
                    f"Encoder: {DEFAULT_ENCODER}. --encoder none trains from scratch instead."
                )
            except InputError as error:
                notes.append(f"warning: {str(error).partition(' Give a')[0]} {WITHOUT_AN_ENCODER}")
        return cls(images, encoder, chosen_job(info, given, encoder), notes)

    @cached_property
    def files(self) -> list[Path]:
        return [Path(str(file)) for file in self.images.files]

    @cached_property
    def contents(self) -> list[bytes]:
        return list(map(content_of, self.files))

    @cached_property
    def cache(self) -> FeatureCache:
        assert self.encoder
        return FeatureCache(self.encoder, self.images.info.scale, self.job.settings["image_fit"])

    @property
    def features(self) -> np.ndarray:
        return np.stack([self.cache.known[content] for content in self.contents])

    def train(self, runner: Runner, out: Path) -> None:
        """The runner's store is the folder `unfinished` in `out`."""
        dataset = self.images.dataset
        if self.encoder:
            self._encode(runner, out)
            features = np.split(self.features, [len(dataset.train_labels)])
            dataset = replace(dataset, encoded=Encoded(self.encoder, *features))
        record = runner.store.record(self.job.id)
        if not (record and record["status"] == "done"):
            runner.carry_out(self.job, dataset)

    def deliver(self, folder: ResultsFolder, out: Path) -> None:
        """Move the finished run to `out`. Until its record is there, an earlier model is whole."""
        place = folder.place("run", self.job.id)
        run = StoredRun(*read_model(place))
        if self.encoder:
            write_atomically(
                out / FEATURES_FILE, self.cache.dump(list(dict.fromkeys(self.contents)))
            )
        review = (
            review_page(run, self.images, self._probabilities(run))
            if "classifier" in run.networks
            else None
        )
        run.replace(out)
        for name, content in {REVIEW: review, SAMPLES: _content(place / SAMPLES)}.items():
            if content:
                write_atomically(out / name, content)
            else:
                (out / name).unlink(missing_ok=True)  # The earlier model's.

    def _encode(self, runner: Runner, out: Path) -> None:
        def report(done: int, total: int) -> None:
            if runner.report({"id": "features", "step": done, "steps": total}):
                raise Interrupted

        def keep(part: bytes) -> None:
            runner.store.save_shared("features", f"features-{uuid.uuid4().hex}", part)

        self.cache.load(
            [out / FEATURES_FILE, *out.glob(f"{UNFINISHED}/shared/features-*/{WEIGHTS}")]
        )
        with callers_torch_restored():
            hardware = set_up(runner.device, "float32", torch.get_num_threads())
            self.cache.encode(
                dict(zip(self.contents, self.files, strict=True)), hardware, report, keep
            )

    def _probabilities(self, run: StoredRun) -> np.ndarray:
        """Of the training images."""
        images = self.images.dataset.train_images
        inputs: Images | Features = Images(images, CPU)
        if self.encoder:
            inputs = Features(Encoded(self.encoder, self.features, np.empty(0)), CPU)
        return (
            logits_of(run.networks["classifier"], inputs, np.arange(len(images))).softmax(1).numpy()
        )


def read_own_images(folder: Path, labels: Path | None, given: Settings) -> ImageFolder:
    layout = list_labelled(folder, labels) if labels else list_folder(folder)
    if UNLABELED not in layout.class_names:
        raise InputError(
            f"{folder} has no folder named {UNLABELED}. Put the images that are not sorted into "
            "classes there."
        )
    return read_images(layout, given.get("image_size"), given.get("image_fit", "squash"))


def check_out(folder: Path, out: Path) -> None:
    """Refuse a place where the model would become a class, or replace what is not a model's."""
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"--out {out} lies in {folder}, where it would be a class. Put it outside."
        )
    mend = "Choose another --out."
    refuse_foreign(out / REVIEW, lambda head: REVIEW_MARK in head, mend)
    refuse_foreign(
        out / FEATURES_FILE, lambda head: b'"contents"' in head and b'"notes.json"' in head, mend
    )
    # A record is checked when it is read, and vouches for the files that came with it.
    if not (out / RECORD).exists():
        resumed = is_results_folder(out / UNFINISHED)
        for name in (SAMPLES, *(() if resumed else (WEIGHTS, NEXT_WEIGHTS, UNFINISHED))):
            if os.path.lexists(out / name):
                raise InputError(f"{out} already has {name}, which is no model's. {mend}")
    elif "confusion" not in read_model(out)[0] and not is_results_folder(out / UNFINISHED):
        refuse_foreign(out / SAMPLES, lambda head: False, mend)


def is_begun_in(out: Path, job: Job) -> bool:
    if (out / RECORD).exists() and read_model(out)[0]["run_id"] == job.id:
        return True
    return any(any(out.glob(f"{UNFINISHED}/*/{stage.id}")) for stage in stages(job)[-2:])


def remove_unfinished(out: Path) -> None:
    if is_results_folder(out / UNFINISHED):
        shutil.rmtree(out / UNFINISHED)


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None

"""From a folder of someone's own images to a model's folder."""

import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from ..config import Settings
from ..data.folders import ImageFolder, layout_of, read_images
from ..data.pictures import read_square
from ..encoded.copies import THUMBNAIL_SIDE, are_copies, originals_of, same_pictures
from ..encoded.encoder import DEFAULT_ENCODER, Encoder, load_encoder
from ..encoded.features import FEATURES_FILE, FeatureCache, content_of
from ..encoded.inputs import Encoded
from ..errors import InputError, Interrupted
from ..execution.runner import Runner
from ..execution.stored_run import LATER, StoredRun, read_model
from ..names import UNLABELED
from ..nn.hardware import CPU, callers_torch_restored, set_up
from ..nn.inference import logits_of
from ..nn.inputs import inputs_of
from ..planning.datasets import said_in
from ..planning.jobs import RunJob, run_job
from ..storage.atomic import write_atomically
from ..storage.folder import SAMPLES, WEIGHTS
from .choices import chosen_job, plain_job, suits_an_encoder, wants_pixels
from .model_folder import ModelFolder
from .review import REVIEW, REVIEW_MARK, review_page
from .summary import TEST_COPIES

NO_ENCODER = "none"
TWO_WAYS_ON = (
    "There are two ways on. Download it on a machine with the internet (hf download timm/{name} "
    "--local-dir encoder), and give that folder as --encoder. Or give --encoder none to train a "
    "small network from scratch, which does poorly on photographs."
)


@dataclass
class Fit:
    """All that has been read and checked before training starts."""

    images: ImageFolder
    encoder: Encoder | None
    job: RunJob
    notes: list[str]
    """What was chosen for the user."""
    later: RunJob | None = None
    """The same with a generator, if that is left until it is needed."""

    @classmethod
    def of(
        cls,
        images: ImageFolder,
        given: Settings,
        encoder_name: str | None = None,
        is_begun: Callable[[RunJob], bool] = lambda job: False,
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
            except InputError as error:
                cause = str(error).partition(" Give a")[0]
                raise InputError(f"{cause} {TWO_WAYS_ON.format(name=DEFAULT_ENCODER)}") from None
            notes.append(f"Encoder: {DEFAULT_ENCODER}. --encoder none trains from scratch instead.")
        return cls(images, encoder, chosen_job(info, given, encoder), notes)

    def without_generator(self, given: Settings) -> "Fit":
        """If the classifier learns nothing from it, and nobody has asked for one by `method`."""
        if not self.encoder or "method" in given or self.job.given["retrain.start"] < 1:
            return self
        resolved = self.job.resolved
        assert resolved
        job = run_job(replace(resolved, settings=resolved.settings | {"method": "pu"}))
        return replace(self, job=job, later=self.job)

    def has_uncounted_copies(self, out: ModelFolder) -> bool:
        """A model that was fitted before some kind of copy was looked for is wrong if there are any."""
        record = out.record() or {}
        if not self.encoder or TEST_COPIES in record:
            return False
        self._encode_quietly(out)
        if "estimates" not in record:
            return bool(self.is_test_copy.any())
        groups = [self.pictures]
        if "copies" not in record:
            groups.append(originals_of(torch.tensor(self.features), 0))
        return bool(self.is_test_copy.any()) or any(len(set(one)) < len(one) for one in groups)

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

    @cached_property
    def pictures(self) -> np.ndarray:
        """A number for each training image. A labelled one shares it with its turns and mirrors."""
        labels = self.images.dataset.train_labels
        labelled = np.flatnonzero(labels < len(self.images.info.class_names) - 1)
        numbers = len(labels) + np.arange(len(labels))
        thumbnails = self._thumbnails([self.files[i] for i in labelled])
        numbers[labelled] = same_pictures(thumbnails, labels[labelled])
        return numbers

    @cached_property
    def is_test_copy(self) -> np.ndarray:
        """For each test image, whether it is a training image that was scaled, compressed or turned."""
        dataset = self.images.dataset
        if not len(dataset.test_labels):
            return np.zeros(0, bool)
        cut = len(dataset.train_labels)
        train, test = np.split(self._thumbnails(self.files), [cut])
        originals = originals_of(torch.tensor(self.features), 0)
        return np.isin(originals[cut:], originals[:cut]) | are_copies(test, of=train)

    @property
    def is_scored(self) -> np.ndarray:
        """No test image is, if all the positives or all the negatives among them are copies."""
        is_positive = self.images.dataset.test_labels < len(self.images.info.class_names) - 1
        unseen = ~self.is_test_copy
        return unseen & (set(is_positive[unseen]) == set(is_positive))

    def _thumbnails(self, files: list[Path]) -> np.ndarray:
        """The files are read again, because padding would not turn with an image."""
        read = partial(read_square, side=THUMBNAIL_SIDE, scale=self.images.info.scale)
        with ThreadPoolExecutor() as pool:
            return np.stack(list(pool.map(read, files)))

    def train(self, runner: Runner, out: ModelFolder) -> None:
        """The runner's store is the workplace of `out`."""
        dataset = self.images.dataset
        if self.encoder:
            self._encode(runner, out)
            train, test = np.split(self.features, [len(dataset.train_labels)])
            unseen = self.is_scored
            dataset = replace(
                dataset,
                test_images=dataset.test_images[unseen],
                test_labels=dataset.test_labels[unseen],
                encoded=Encoded(self.encoder, train, test[unseen], self.pictures),
            )
        runner.store.arrays(self.job.folder, WEIGHTS)  # Damaged ones take their record with them.
        record = runner.store.record(self.job.id)
        if not (record and record["status"] == "done"):
            runner.carry_out(self.job, dataset)

    def deliver(self, out: ModelFolder, labels: Path | None = None) -> None:
        record, weights = read_model(place := out.unfinished / self.job.folder)
        if self.later:
            record[LATER] = {
                "run_id": self.later.id,
                "settings": self.later.settings,
                "folder": str(Path(self.images.info.name).resolve()),
                "labels": labels and str(labels.resolve()),
            }
        if self.encoder:
            record[TEST_COPIES] = int(self.is_test_copy.sum())
        run = StoredRun(record, weights)
        others = dict.fromkeys([FEATURES_FILE, REVIEW, SAMPLES], b"")
        if self.encoder:
            others[FEATURES_FILE] = self.cache.dump(list(dict.fromkeys(self.contents)))
        if "classifier" in run.networks:
            others[REVIEW] = review_page(run, self.images, self._probabilities(run))
        if "generator" in run.networks:
            others[SAMPLES] = (place / SAMPLES).read_bytes()
        out.deliver(run, others)

    def review_again(self, out: ModelFolder) -> None:
        """The model does not depend on where its images lie, but its page names them."""
        run, file = StoredRun(*read_model(out.path)), out.path / REVIEW
        if "classifier" not in run.networks:
            return
        if self.encoder:
            self._encode_quietly(out)
        page = review_page(run, self.images, self._probabilities(run))
        stored = file.read_bytes() if file.exists() else REVIEW_MARK
        if REVIEW_MARK in stored and stored != page:
            write_atomically(file, page)

    def _encode_quietly(self, out: ModelFolder) -> None:
        """The model's folder has all the features, unless a file was saved anew."""
        self.cache.load([out.path / FEATURES_FILE])
        files = dict(zip(self.contents, self.files, strict=True))
        self.cache.encode(files, CPU, lambda done, total: None, lambda part: None)

    def _encode(self, runner: Runner, out: ModelFolder) -> None:
        def report(done: int, total: int) -> None:
            if runner.report({"id": "features", "step": done, "steps": total}):
                raise Interrupted

        def keep(part: bytes) -> None:
            runner.store.save_shared(f"shared/features-{uuid.uuid4().hex}", part)

        self.cache.load(
            [out.path / FEATURES_FILE, *out.unfinished.glob(f"shared/features-*/{WEIGHTS}")]
        )
        with callers_torch_restored():
            hardware = set_up(runner.device, "float32", torch.get_num_threads())
            self.cache.encode(
                dict(zip(self.contents, self.files, strict=True)), hardware, report, keep
            )

    def _probabilities(self, run: StoredRun) -> np.ndarray:
        """Of the training images."""
        images = self.images.dataset.train_images
        encoded = self.encoder and Encoded(self.encoder, self.features, np.empty(0))
        inputs = inputs_of(images, encoded, CPU)
        return (
            logits_of(run.networks["classifier"], inputs, np.arange(len(images))).softmax(1).numpy()
        )


def read_users_images(folder: Path, labels: Path | None, given: Settings) -> ImageFolder:
    layout = layout_of(folder, labels, said_in(given))
    if layout.skipped and UNLABELED not in layout.class_names:
        raise InputError(
            f"{folder} has no unlabeled images to train on, and does not use "
            f"{' or '.join(layout.skipped)}. To take a folder's images as U, rename it {UNLABELED}. "
            "If a label marks the unlabeled images, say so with the setting unlabeled=LABEL."
        )
    if labels and UNLABELED not in layout.class_names:
        raise InputError(
            f"{labels} labels every training image in {folder}. Some must stay unlabeled. If one of its "
            "labels marks those, say so with the setting unlabeled=LABEL."
        )
    if UNLABELED not in layout.class_names:
        raise InputError(
            f"{folder} has no folder named {UNLABELED}. Put the images that are not sorted into "
            "classes there, or name their folder with the setting unlabeled=NAME."
        )
    return read_images(layout, given.get("image_size"), given.get("image_fit", "squash"))

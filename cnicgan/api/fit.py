"""From a folder of someone's own images to a model's folder."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..config import Settings
from ..data.catalog import DatasetInfo
from ..data.folders import ImageFolder, read_images
from ..data.layout import list_folder
from ..data.pictures import read_square
from ..errors import InputError
from ..execution.runner import Runner
from ..execution.stored_run import IMAGES_AT_ONCE
from ..model import load_model
from ..names import UNLABELED
from ..nn import hardware
from ..nn.encoder import Encoded, Encoder, load_encoder
from ..nn.inputs import from_bytes
from ..planning import recipes
from ..planning.jobs import Job, digest, run_job
from ..planning.resolve import Resolver
from ..storage.atomic import write_atomically
from ..storage.folder import SAMPLES, WEIGHTS, ResultsFolder
from ..storage.formats import Document, dump_arrays, load_arrays

UNFINISHED = "unfinished"
# With fewer, a hold-out would cost more accuracy than it could measure.
LEAST_POSITIVES_TO_HOLD_OUT = 100
MOST_HELD_OUT_POSITIVES = 400
FEATURES_IN_A_FILE = 1024


def own_job(info: DatasetInfo, settings: Settings) -> Job:
    return run_job(Resolver(lambda _: info)(settings | {"dataset": info.name}))


@dataclass(frozen=True)
class Fit:
    """All that has been read and checked before training starts."""

    images: ImageFolder
    encoder: Encoder | None
    job: Job

    @classmethod
    def of(cls, folder: Path, settings: Settings, encoder_name: str | None) -> "Fit":
        if UNLABELED not in (layout := list_folder(folder)).class_names:
            raise InputError(
                f"{folder} has no folder named {UNLABELED}. Put the images that are not sorted "
                "into classes there."
            )
        encoder = load_encoder(encoder_name) if encoder_name else None
        images = read_images(
            layout, settings.get("image_size"), settings.get("image_fit", "squash")
        )
        info, positives = images.info, sum(images.info.class_counts[:-1])
        holdout = round(min(0.2, MOST_HELD_OUT_POSITIVES / positives), 3)
        usual = recipes.FIT | {"holdout": holdout * (positives >= LEAST_POSITIVES_TO_HOLD_OUT)}
        if encoder:
            info = replace(info, fingerprint=digest([info.fingerprint, _checksum(encoder)]))
            usual |= recipes.FIT_WITH_ENCODER
        job = own_job(info, usual | settings)
        if encoder and job.settings["consistency.weight"]:
            raise InputError(
                "consistency augments images, but a frozen encoder sees each only once. With "
                "--encoder, leave out recipe=best and consistency.weight."
            )
        return cls(images, encoder, job)

    def train(self, folder: ResultsFolder, runner: Runner) -> None:
        dataset = self.images.dataset
        if self.encoder:
            features = np.concatenate(list(self._features(self.encoder, folder, runner.report)))
            dataset = replace(
                dataset,
                encoded=Encoded(self.encoder, *np.split(features, [len(dataset.train_labels)])),
            )
        runner.carry_out(self.job, dataset)

    def deliver(self, folder: ResultsFolder, out: Path) -> None:
        """Move the finished run to `out`, its record last."""
        place = folder.place("run", self.job.id)
        if (place / SAMPLES).exists():
            write_atomically(out / SAMPLES, (place / SAMPLES).read_bytes())
        load_model(place).save(out)

    def _features(
        self, encoder: Encoder, folder: ResultsFolder, report: Callable[[Document], bool]
    ) -> Iterator[np.ndarray]:
        """From the files themselves, which have more detail than the working size."""
        files = self.images.files
        machine = hardware.set_up("auto", "float32", torch.get_num_threads())
        encoder.to(machine.device)
        for first in range(0, len(files), FEATURES_IN_A_FILE):
            name = digest([self.job.dataset.fingerprint, first])
            if not (stored := folder.arrays("features", name, WEIGHTS)):
                found = []
                for start in range(
                    first, min(first + FEATURES_IN_A_FILE, len(files)), IMAGES_AT_ONCE
                ):
                    report({"id": "features", "step": start, "steps": len(files)})
                    with ThreadPoolExecutor() as pool:
                        batch = files[start : start + IMAGES_AT_ONCE]
                        squares = list(
                            pool.map(
                                partial(
                                    read_square,
                                    side=encoder.side,
                                    scale=self.images.info.scale,
                                    fit=self.job.settings["image_fit"],
                                ),
                                batch,
                            )
                        )
                    found.append(encoder(from_bytes(machine.put(np.stack(squares)))).cpu().numpy())
                stored = dump_arrays({"features": np.concatenate(found)}, {})
                folder.save_shared("features", name, stored)
            yield load_arrays(stored)[0]["features"]


def remove_unfinished(out: Path) -> None:
    if (out / UNFINISHED / "format.json").exists():
        shutil.rmtree(out / UNFINISHED)


def _checksum(encoder: Encoder) -> str:
    checksum = hashlib.sha256()
    for tensor in encoder.state_dict().values():
        checksum.update(tensor.numpy().tobytes())
    return checksum.hexdigest()

"""A finished run, ready to classify and to generate. On disk it is JSON and safetensors."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ..data.pictures import NoScaleError, as_square, measure_scale, read_square, with_channels
from ..data.scale import Scale
from ..errors import DamagedFileError, InputError, blame, choose, notify
from ..names import class_names
from ..nn.hardware import CPU
from ..nn.inference import sample_batches
from ..nn.inputs import from_bytes, to_bytes
from ..planning.records import dataset_of
from ..randomness import stream
from ..storage import upgrades
from ..storage.atomic import refuse_foreign, write_atomically
from ..storage.folder import MEASURES_FILE, RECORD_FILES, WEIGHTS, with_measures
from ..storage.formats import Document, dump_document, load_arrays, load_document
from .weights import load_networks

RECORD = RECORD_FILES["done"]

NEXT_WEIGHTS = "next-weights.safetensors"
IMAGES_AT_ONCE = 64
# In the record of a model whose generator is still to be trained: how, and on what.
LATER = "generator_later"

Picture = str | Path | Image.Image | np.ndarray


class StoredRun:
    def __init__(self, record: Document, weights: bytes) -> None:
        record, (arrays, notes) = upgrades.record(record), load_arrays(weights)
        if notes["run_id"] != record["run_id"]:
            raise InputError(f"{WEIGHTS} belongs to another run than {RECORD}.")
        self.record, self.weights, self.classes = record, weights, class_names(record)
        self.settings, self.data = record["settings"], dataset_of(record)
        encoder = record.get("encoder")
        revisions = record.get("part_revisions", {})
        self.networks = load_networks(self.settings, self.data, arrays, notes, revisions, encoder)
        self.seen_side = encoder["side"] if encoder else self.data.side
        self.seen_channels = 3 if encoder else self.data.channels

    def save(self, folder: Path) -> None:
        if (folder / RECORD).exists() and read_model(folder)[0]["run_id"] != self.record["run_id"]:
            raise InputError(f"{folder} holds another model. Choose another folder.")
        refuse_foreign(folder / WEIGHTS, self.weights.startswith, "Choose another folder.")
        write_atomically(folder / WEIGHTS, self.weights)
        write_atomically(folder / RECORD, dump_document(self.record))

    def replace(self, folder: Path) -> None:
        """Take another model's place. Whenever this is cut short, one of the two is whole."""
        write_atomically(folder / NEXT_WEIGHTS, self.weights)
        write_atomically(folder / RECORD, dump_document(self.record))
        (folder / NEXT_WEIGHTS).replace(folder / WEIGHTS)
        (folder / MEASURES_FILE).unlink(missing_ok=True)

    def require(self, network: str) -> None:
        if network not in self.networks:
            raise InputError(f"this model has no {network}: {self.settings['method']} trains none.")

    def squares(self, images: Iterable[Picture]) -> Iterator[list[np.ndarray | InputError]]:
        """In batches, as the classifier takes them. A file that cannot be read gives its error."""
        sources: Iterator[Path | Image.Image] = map(_as_source, images)
        scale, fit = self.data.scale, self.settings["image_fit"]

        def square(source: Path | Image.Image) -> np.ndarray | InputError:
            if isinstance(source, Image.Image):
                return as_square(source, self.seen_side, scale, fit)
            try:
                return read_square(source, self.seen_side, scale, fit)
            except InputError as error:
                return error

        with ThreadPoolExecutor() as pool:
            while batch := list(itertools.islice(sources, IMAGES_AT_ONCE)):
                # A caller's image may be listed twice, and Pillow cannot load it in two threads.
                each = pool.map if all(isinstance(source, Path) for source in batch) else map
                try:
                    squares = list(each(square, batch))
                except NoScaleError:
                    sources = iter(rest := list(sources))
                    scale = (*scale, *_measured_scale(batch + rest, scale))
                    squares = list(each(square, batch))
                yield squares

    @torch.no_grad()
    def probabilities(self, squares: Sequence[np.ndarray]) -> np.ndarray:
        self.require("classifier")
        if not squares:
            return np.empty((0, len(self.classes)))
        batch = from_bytes(torch.tensor(with_channels(np.stack(squares), self.seen_channels)))
        return self.classify(
            self.networks["encoder"](batch) if "encoder" in self.networks else batch
        )

    @torch.no_grad()
    def classify(self, inputs: torch.Tensor | np.ndarray) -> np.ndarray:
        return self.networks["classifier"](torch.as_tensor(inputs)).double().softmax(1).numpy()

    @property
    def generated_classes(self) -> list[str]:
        self.require("generator")
        return self.classes[: len(self.record["confusion"])]

    def samples(self, class_name: str, count: int, seed: int) -> Iterator[np.ndarray]:
        classes = self.generated_classes
        label = classes.index(choose(str(class_name), classes, "class"))
        if count < 0 or seed < 0:
            raise InputError("the count and the seed cannot be negative.")
        generator, latent_size = self.networks["generator"], self.settings["gan.latent_size"]
        random = stream(seed, "sample latents", label)
        for batch in sample_batches(generator, latent_size, label, count, random, CPU):
            yield from to_bytes(batch)


def _as_source(image: Picture) -> Path | Image.Image:
    if isinstance(image, str | Path):
        return Path(image)
    if not isinstance(image, np.ndarray):
        return image
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(
            f"an image is {image.dtype} of shape {image.shape}. Give a sequence of uint8 "
            "arrays of (height, width) or (height, width, 3)."
        )
    return Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)


def _measured_scale(images: list[Path | Image.Image], known: Scale) -> Scale:
    scale = tuple(
        found for found in measure_scale(images) if found[0] not in [kind for kind, *_ in known]
    )
    for kind, black, white in scale:
        notify(
            f"the model has seen no {kind} images of more than eight bits. Going by these, "
            f"{black:g} is taken for black and {white:g} for white."
        )
    return scale


def read_model(folder: Path) -> tuple[Document, bytes]:
    """The record and the weights."""
    with blame(str(folder)):
        try:
            record = upgrades.record(load_document((folder / RECORD).read_bytes()))
            if (folder / MEASURES_FILE).exists():
                measures = load_document((folder / MEASURES_FILE).read_bytes())
                record = with_measures(record, upgrades.measures(measures, lambda: record))
            for name in [NEXT_WEIGHTS] * (folder / NEXT_WEIGHTS).exists() + [WEIGHTS]:
                if (
                    load_arrays(weights := (folder / name).read_bytes())[1].get("run_id")
                    == record["run_id"]
                ):
                    break
        except OSError as error:
            raise InputError(
                f"cannot read {Path(error.filename).name}: {error.strerror}. A model is the --out "
                "of a `cnicgan fit` that has finished, or runs/<id> in a results folder."
            ) from None
        except DamagedFileError as error:
            raise InputError(f"the model is damaged: {error}.") from None
    return record, weights

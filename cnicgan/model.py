"""A trained classifier and generator. On disk it is a run's folder: JSON and safetensors."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from .config import GanSettings
from .data.pictures import as_square, read_square, with_channels
from .errors import DamagedFileError, InputError, blame, choose
from .names import class_names
from .nn.classifiers import Classifier, LinearClassifier
from .nn.encoder import Encoder
from .nn.gan_networks import Generator
from .nn.inputs import from_bytes, to_bytes
from .randomness import stream
from .storage.atomic import write_atomically
from .storage.folder import RECORD_FILES, WEIGHTS
from .storage.formats import Document, dump_document, load_arrays, load_document

BATCH_SIZE = 64
RECORD = RECORD_FILES["done"]

Picture = str | Path | Image.Image | np.ndarray


class Model:
    """Get one from `load_model` or `train`."""

    classes: list[str]
    """The positive classes, and last `other`."""
    settings: dict[str, object]
    metrics: dict[str, float]

    def __init__(self, record: Document, weights: bytes) -> None:
        arrays, notes = load_arrays(weights)
        if notes["run_id"] != record["run_id"]:
            raise InputError(f"{WEIGHTS} belongs to another run than {RECORD}.")
        self._record, self._weights = record, weights
        self.classes, self.settings = class_names(record), dict(record["settings"])
        self.metrics = dict(record["metrics"])
        self._side, self._channels = record["data"]["side"], record["data"]["channels"]
        self._networks = _networks(record, {name: a.shape for name, a in arrays.items()})
        self._networks.load_state_dict({name: torch.tensor(a) for name, a in arrays.items()})
        if "encoder" in record:
            self._seen_side, self._seen_channels = record["encoder"]["side"], 3
        else:
            self._seen_side, self._seen_channels = self._side, self._channels

    def predict_proba(self, images: Iterable[Picture]) -> np.ndarray:
        """A row for each image and a column for each of `classes`.

        An image is a file, a Pillow image, or a uint8 array of (height, width) or (height, width, 3).
        """
        if isinstance(images, str | Path | Image.Image):
            images = [images]
        squares, found = map(self._square, images), [np.empty((0, len(self.classes)))]
        while batch := list(itertools.islice(squares, BATCH_SIZE)):
            found.append(self._probabilities(np.stack(batch)))
        return np.concatenate(found)

    def predict(self, images: Iterable[Picture]) -> list[str]:
        """The most likely of `classes` for each image."""
        return [self.classes[index] for index in self.predict_proba(images).argmax(1)]

    def sample(self, class_name: str, count: int = 1, seed: int = 0) -> np.ndarray:
        """Generated images of one class: uint8, (count, height, width, channels)."""
        none = np.empty((0, self._side, self._side, self._channels), np.uint8)
        return np.concatenate([none, *self._sample_batches(class_name, count, seed)])

    def save(self, folder: str | Path) -> None:
        """Refuses to replace another model."""
        folder = Path(folder).expanduser()
        holds(folder, self._record["run_id"])
        write_atomically(folder / WEIGHTS, self._weights)
        write_atomically(folder / RECORD, dump_document(self._record))

    def __reduce__(self) -> tuple[type, tuple[Document, bytes]]:
        return Model, (self._record, self._weights)

    @property
    def _generated_classes(self) -> list[str]:
        self._require("generator")
        return self.classes[: len(self._record["confusion"])]

    def _square(self, image: Picture) -> np.ndarray:
        if isinstance(image, str | Path):
            return read_square(Path(image), self._seen_side)
        if isinstance(image, np.ndarray):
            if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
                raise InputError(
                    f"an image is {image.dtype} of shape {image.shape}. Give a sequence of uint8 "
                    "arrays of (height, width) or (height, width, 3)."
                )
            image = Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image)
        return as_square(image, self._seen_side)

    def _require(self, network: str) -> None:
        if network not in self._networks:
            raise InputError(f"this model has no {network}: {self.settings['method']} trains none.")

    @torch.no_grad()
    def _probabilities(self, squares: np.ndarray) -> np.ndarray:
        self._require("classifier")
        batch = from_bytes(torch.tensor(with_channels(squares, self._seen_channels)))
        if "encoder" in self._networks:
            batch = self._networks["encoder"](batch)
        return self._networks["classifier"](batch).double().softmax(1).numpy()

    def _sample_batches(self, class_name: str, count: int, seed: int) -> Iterator[np.ndarray]:
        classes = self._generated_classes
        label = classes.index(choose(str(class_name), classes, "class"))
        if count < 0 or seed < 0:
            raise InputError("the count and the seed cannot be negative.")
        random = stream(seed, "sample latents", label)
        latent_size = self._record["settings"]["gan.latent_size"]
        for start in range(0, count, BATCH_SIZE):
            size = min(BATCH_SIZE, count - start)
            latents = torch.from_numpy(random.standard_normal((size, latent_size), np.float32))
            with torch.no_grad():
                images = self._networks["generator"](latents, torch.full((size,), label))
            yield to_bytes(images)


def load_model(folder: str | Path) -> Model:
    """From the --out of `cnicgan fit`, or any run's folder. Nothing in it is run as code."""
    folder = Path(folder).expanduser()
    with blame(str(folder)):
        try:
            return Model(
                load_document((folder / RECORD).read_bytes()), (folder / WEIGHTS).read_bytes()
            )
        except OSError as error:
            raise InputError(
                f"cannot read {Path(error.filename).name}: {error.strerror}. A model is the --out "
                "of a `cnicgan fit` that has finished, or runs/<id> in a results folder."
            ) from None
        except DamagedFileError as error:
            raise InputError(f"the model is damaged: {error}.") from None


def holds(folder: Path, run_id: str) -> bool:
    """Whether the folder has this very model. It is an error if it has another."""
    if not (folder / RECORD).exists():
        return False
    if load_model(folder)._record["run_id"] != run_id:
        raise InputError(
            f"{folder} holds a model from other images or settings. Choose another folder, or "
            "delete that one."
        )
    return True


def _networks(record: Document, shapes: dict[str, tuple[int, ...]]) -> nn.ModuleDict:
    settings, data, networks = record["settings"], record["data"], nn.ModuleDict()
    if "encoder" in record:
        networks["encoder"] = Encoder(record["encoder"])
        networks["classifier"] = LinearClassifier(*reversed(shapes["classifier.head.weight"]))
    elif "classifier.widths" in settings:
        shape = settings["classifier.widths"], settings["classifier.strides"]
        networks["classifier"] = Classifier(data["channels"], len(class_names(record)), *shape)
    if "confusion" in record:
        gan = GanSettings(**{n[4:]: value for n, value in settings.items() if n.startswith("gan.")})
        networks["generator"] = Generator(
            data["channels"], data["side"], len(record["confusion"]), gan
        )
    return networks.eval()

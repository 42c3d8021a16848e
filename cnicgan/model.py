"""A trained classifier and generator. Pickles name this module, so it stays where it is."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from .errors import InputError, blame, notify
from .execution.stored_run import LATER, Picture, StoredRun, read_model
from .names import expanded
from .parts.plugins import load_plugins
from .parts.registry import revise
from .storage.formats import Document


class Model:
    """Get one from `load_model` or `train`."""

    classes: list[str]
    """The positive classes, and last `other`."""
    settings: dict[str, object]
    metrics: dict[str, float]
    _folder: Path | None = None

    def __init__(self, record: Document, weights: bytes, just_trained: bool = False) -> None:
        if not just_trained:  # Training may itself change a value that a network refers to.
            revise()
        self._run = StoredRun(record, weights)
        self.classes, self.settings = list(self._run.classes), dict(record["settings"])
        self.metrics = dict(record["metrics"])

    def predict_proba(self, images: Iterable[Picture]) -> np.ndarray:
        """A row for each image and a column for each of `classes`.

        An image is a file, a Pillow image, or a uint8 array of (height, width) or (height, width, 3).
        """
        shape = (
            images.shape if isinstance(images, np.ndarray) and images.dtype.kind in "iuf" else ()
        )
        if (
            isinstance(images, str | Path | Image.Image)
            or len(shape) == 2
            or shape[2:] in ((1,), (3,), (4,))
        ):
            images = [images]  # type: ignore[list-item]
        found = [np.empty((0, len(self.classes)))]
        for batch in self._run.squares(images):
            for error in (square for square in batch if isinstance(square, InputError)):
                raise error
            found.append(self._run.probabilities([s for s in batch if isinstance(s, np.ndarray)]))
        return np.concatenate(found)

    def predict(self, images: Iterable[Picture]) -> list[str]:
        """The most likely of `classes` for each image."""
        return [self.classes[index] for index in self.predict_proba(images).argmax(1)]

    def sample(self, class_name: str, count: int = 1, seed: int = 0) -> np.ndarray:
        """Generated images of one class: uint8, (count, height, width, channels)."""
        if LATER in self._run.record:
            from .api.generator_later import with_generator

            notify("the generator is trained now, which takes a few minutes.")
            self._run = with_generator(self._run, self._folder)
        data, images = self._run.data, list(self._run.samples(class_name, count, seed))
        return np.array(images, np.uint8).reshape(-1, data.side, data.side, data.channels)

    def save(self, folder: str | Path) -> None:
        """Refuses to replace another model."""
        self._run.save(expanded(folder))

    def __reduce__(self) -> tuple[type, tuple[Document, bytes]]:
        return Model, (self._run.record, self._run.weights)


def load_model(folder: str | Path, *, plugins: Iterable[str | Path] = ()) -> Model:
    """From the --out of `cnicgan fit`, or any run's folder. Nothing in it is run as code.

    So a model with a network of your own needs the file that defines it among `plugins`.
    """
    load_plugins(plugins)
    record, weights = read_model(expanded(folder))
    with blame(str(folder)):
        model = Model(record, weights)
    model._folder = expanded(folder)  # noqa: SLF001
    return model

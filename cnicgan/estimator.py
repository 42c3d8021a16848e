"""CNI-CGAN as a scikit-learn classifier."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .api.fit import own_job
from .api.train import finished
from .data.arrays import NO_LABEL
from .data.loading import Dataset, describe_arrays, working_side
from .data.pictures import as_square, with_channels
from .errors import InputError
from .execution.runner import MemoryStore, Runner
from .names import NEGATIVE, UNLABELED
from .planning import recipes
from .planning.settings import parse


class PUClassifier(ClassifierMixin, BaseEstimator):
    """Learns from a few labelled images and many with the label -1, and generates more.

    `X` is (n, height, width) or (n, height, width, channels), or flattened, in any range of values.
    In predictions, -1 is an image that belongs to none of the labelled classes.

    Parameters
    ----------
    prior
        The share of the unlabeled images that belong to a labelled class. None estimates it.
    settings
        Any of a run's settings, such as `{"method": "no-gan", "steps": 500}`.
    image_shape
        Of one image, if `X` is flattened and its images are neither square and grey nor square RGB.
    random_state
        The seed.

    Attributes
    ----------
    classes_
        -1, and then the labels. The columns of `predict_proba` are in this order.
    prior_
        The prior that was used.
    """

    def __init__(
        self,
        prior: float | None = None,
        settings: dict[str, Any] | None = None,
        image_shape: tuple[int, ...] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.prior = prior
        self.settings = settings
        self.image_shape = image_shape
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, allow_nd=True)
        # Numpy turns the -1 in a list of names into text.
        unlabeled = np.array([label in (NO_LABEL, str(NO_LABEL)) for label in labels.tolist()])
        if unlabeled.all() or not unlabeled.any():
            raise InputError("y needs both labelled images and unlabeled ones, which have -1.")
        known, numbers = np.unique(labels[~unlabeled], return_inverse=True)
        targets = np.full(len(labels), len(known))
        targets[~unlabeled] = numbers
        self.classes_ = np.array(
            [NO_LABEL, *known.tolist()], None if known.dtype.kind in "iuf" else object
        )
        self._given_shape, self._shape = values.shape[1:], self._shape_of_one(values)
        self._range = float(values.min()), float(values.max())

        given: dict[str, float] = {"seed": _seed(self.random_state)}
        if self.prior is not None:
            given["prior"] = self.prior
        settings = recipes.FIT | {"holdout": 0.0} | parse(given) | parse(self.settings or {})
        side = int(settings.get("image_size") or working_side(min(self._shape[:2])))
        squares = np.stack([as_square(image, side) for image in self._pictures(values)])
        images = with_channels(squares, self._shape[2])
        dataset = Dataset(images, targets, images[:0], targets[:0])
        info = describe_arrays("X", (*map(str, range(len(known))), UNLABELED), dataset)
        self._model = finished(own_job(info, settings), lambda: dataset, Runner(MemoryStore()))
        self.prior_ = self._model.metrics.get("learner_prior")
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "prior_")
        values = validate_data(self, X, allow_nd=True, reset=False)
        if values.shape[1:] != self._given_shape:
            raise InputError(
                f"X has images of {values.shape[1:]}, and had {self._given_shape} in fit."
            )
        return np.roll(self._model.predict_proba(self._pictures(values)), 1, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]

    def sample(
        self, n_samples: int = 1, label: Any = None, random_state: int | None = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Generated `X` and `y`, in the shape and range of `fit`'s. Without a label, all take turns."""
        check_is_fitted(self, "prior_")
        classes, seed = self.classes_.tolist(), _seed(random_state)
        if label is not None and label not in classes:
            raise InputError(f"unknown label {label!r}. Choose from {classes}.")
        wanted = np.resize(
            range(len(classes)) if label is None else classes.index(label), n_samples
        )
        (height, width, channels), (low, high) = self._shape, self._range
        images = np.empty((n_samples, height, width, channels))
        for index in np.unique(wanted):
            places = np.flatnonzero(wanted == index)
            drawn = self._model.sample(str(index - 1) if index else NEGATIVE, len(places), seed)
            for place, image in zip(places, drawn, strict=True):
                resized = Image.fromarray(image.squeeze()).resize((width, height))
                images[place] = np.atleast_3d(np.asarray(resized))
        values = low + images / 255 * (high - low)
        return values.reshape(-1, *self._given_shape), self.classes_[wanted]

    def _shape_of_one(self, values: np.ndarray) -> tuple[int, int, int]:
        shape, size = tuple(self.image_shape or values.shape[1:]), values[0].size
        if len(shape) == 1:
            channels = 1 if math.isqrt(size) ** 2 == size else 3
            shape = (math.isqrt(size // channels),) * 2 + (channels,)
        height, width, *rest = shape
        if math.prod(shape) != size or rest not in ([], [1], [3]) or min(height, width) < 4:
            raise InputError(
                f"a row of X has the shape {values.shape[1:]}, which is no (height, width) or "
                "(height, width, 3) of at least 4×4. For flattened images, give image_shape."
            )
        return height, width, size // (height * width)

    def _pictures(self, values: np.ndarray) -> list[Image.Image]:
        low, high = self._range
        scale = 255 / ((high - low) or 1)
        rows = (((row - low) * scale).round().clip(0, 255).astype(np.uint8) for row in values)
        return [Image.fromarray(row.reshape(self._shape).squeeze()) for row in rows]


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int):
        return random_state
    return int(check_random_state(random_state).randint(2**31))

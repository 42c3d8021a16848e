"""CNI-CGAN as a scikit-learn classifier. Pickles name this module, so it stays where it is."""

from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from .api.arrays import ImageShape, as_images, as_pictures, check_range, image_shape_of, value_range
from .api.choices import chosen_job, plain_job
from .api.rows import RowClassifier
from .api.train import finished
from .config import Settings
from .data.classes import MARKED, MISSING, NO_LABEL, class_name, matched, names_of, refuse_markers
from .data.loading import Dataset, describe_arrays, working_side
from .data.pictures import as_square, with_channels
from .data.sides import in_two_classes
from .encoded.copies import THUMBNAIL_SIDE, same_pictures
from .encoded.encoder import load_encoder
from .encoded.features import features_of
from .encoded.inputs import Encoded
from .errors import InputError, choose, notify
from .execution.runner import MemoryStore, Runner
from .model import Model
from .names import UNLABELED
from .parts.dependencies import nothing_stored
from .planning.settings import flatten, parse
from .storage import upgrades

FEATURES = "features"


class PUClassifier(ClassifierMixin, BaseEstimator):
    """Learns from a few labelled images and many unlabeled ones, and generates more.

    `X` is (n, height, width) or (n, height, width, channels), or flattened, in any range of values.
    Rows that are no images are taken as features, and get a classifier but no generator.

    Parameters
    ----------
    prior
        The share of the unlabeled images that belong to a labelled class. None estimates it.
    settings
        Any of a run's settings, such as `{"method": "no-gan", "steps": 500}`. In a parameter grid
        they are `settings__steps` and `settings__gan__aux_weight`.
    image_shape
        Of one image, with its channels first or last, if `X` is flattened; or "features". By
        default square rows that look like images are taken as such.
    random_state
        The seed.
    unlabeled
        The label that marks an unlabeled image in `y`, as a missing value does too, and an image
        of no class in predictions.
    encoder
        A pretrained network, as for `cnicgan fit`: a timm name, or its folder.
    device
        Where to train: "auto", "cpu" or "cuda".

    Attributes
    ----------
    classes_
        The labels, with `unlabeled` among them. The columns of `predict_proba` are in this order.
    prior_
        The prior that was used.
    """

    def __init__(
        self,
        prior: float | None = None,
        settings: dict[str, Any] | None = None,
        image_shape: tuple[int, ...] | str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        unlabeled: int | str = NO_LABEL,
        encoder: str | None = None,
        device: str = "auto",
    ) -> None:
        self.prior = prior
        self.settings = settings
        self.image_shape = image_shape
        self.random_state = random_state
        self.unlabeled = unlabeled
        self.encoder = encoder
        self.device = device

    def set_params(self, **params: Any) -> Self:
        nested = {n: params.pop(n) for n in list(params) if n.startswith("settings__")}
        super().set_params(**params)
        if nested:
            changed = {
                n.removeprefix("settings__").replace("__", "."): v for n, v in nested.items()
            }
            self.settings = dict(flatten(self.settings or {})) | changed
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrades.estimator(state))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if y is None:
            validate_data(self, X, y)  # It says so in scikit-learn's words.
        values, labels = self._validated(X, ensure_min_samples=2), _labels(y)
        check_consistent_length(values, labels)
        unlabeled = self._is_marker(labels)
        check_classification_targets(np.array(labels[~unlabeled].tolist()))
        if unlabeled.all() or not unlabeled.any():
            raise InputError(
                f"y needs both labelled images and unlabeled ones, which have {self.unlabeled!r}. It has "
                "only one class of the two. The parameter `unlabeled` sets another marker."
            )
        known, numbers = np.unique(np.array(labels[~unlabeled].tolist()), return_inverse=True)
        if self.unlabeled == NO_LABEL:
            refuse_markers(Counter(map(class_name, known[numbers].tolist())))
        targets = np.full(len(labels), len(known))
        targets[~unlabeled] = numbers
        self._set_classes(known, self._marker_among(known))
        self._given_shape, self._labelled_share = values.shape[1:], float(np.mean(~unlabeled))

        given: dict[str, float] = {"seed": _seed(self.random_state)}
        if self.prior is not None:
            given["prior"] = self.prior
        settings = parse(given) | parse(self.settings or {})
        self._shape, self._is_planar = self._shape_of(values)
        self._model: Model | RowClassifier
        if self._shape:
            self._range = value_range(values)
            self._model = self._fit_images(
                as_pictures(as_images(values, self._shape, self._is_planar), self._range),
                targets,
                settings,
            )
            self.prior_ = self._model.metrics.get("learner_prior")
        else:
            self._model = _fit_rows(values, targets, settings, self.image_shape == FEATURES)
            self.prior_ = self._model.prior
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "prior_")
        values = self._validated(X, reset=False)
        if values.shape[1:] != self._given_shape:
            raise InputError(
                f"X has images of {values.shape[1:]}, and had {self._given_shape} in fit."
            )
        if isinstance(self._model, RowClassifier):
            return self._model.predict_proba(values)[:, self._columns]
        assert self._shape
        check_range(values, self._range)
        pictures = as_pictures(as_images(values, self._shape, self._is_planar), self._range)
        return self._model.predict_proba(pictures)[:, self._columns]

    def predict(self, X: ArrayLike) -> np.ndarray:
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy if `y` is fully labelled, and otherwise a criterion that needs no negative.

        That is the mean over the classes of recall² / the share predicted (Lee and Liu 2003). It
        grows with precision times recall, is about 1 for guessing, and does not depend on π. `y`
        counts as fully labelled if its share of labels is nearer to that of all positives than to
        the share that `fit` was given.
        """
        labels, predicted = _labels(y), self.predict_proba(X).argmax(1)
        weights = (
            np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float)
        )
        given, marked = self._places_of(labels), self._is_marker(labels)
        labelled = self._labelled_share
        positive = labelled + (1 - labelled) * (self.prior_ or 0)
        has_negatives = (given[~marked] == self._marker).any()
        if has_negatives or marked.all() or np.mean(~marked) > (labelled * positive) ** 0.5:
            return float(np.average(predicted == given, weights=weights))
        merits = [
            np.average(predicted[given == c] == c, weights=weights[given == c]) ** 2
            / max(np.average(predicted == c, weights=weights), 1 / len(labels))
            for c in np.unique(given[~marked])
        ]
        return float(np.mean(merits))

    def sample(
        self, n_samples: int = 1, label: Any = None, random_state: int | None = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Generated `X` and `y`, in the shape and range of `fit`'s. Without a label, all take turns."""
        check_is_fitted(self, "prior_")
        if isinstance(self._model, RowClassifier) or not self._shape:
            raise InputError(
                "X was taken as rows of features, which get no generator. Give image_shape."
            )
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
            drawn = self._model.sample(self._model.classes[self._columns[index]], len(places), seed)
            for place, image in zip(places, drawn, strict=True):
                resized = Image.fromarray(image.squeeze()).resize((width, height))
                images[place] = np.atleast_3d(np.asarray(resized))
        values = low + images / 255 * (high - low)
        values = values.transpose(0, 3, 1, 2) if self._is_planar else values
        return values.reshape(-1, *self._given_shape), self.classes_[wanted]

    @property
    def _columns(self) -> np.ndarray:
        """For each of `classes_`, its place among the model's, which has the negative class last."""
        last = len(self.classes_) - 1
        return np.insert(np.arange(last), self._marker, last)

    def _validated(self, X: ArrayLike, **checks: Any) -> np.ndarray:
        """An image may have pixels without data. A row of features may not."""
        dimensions = getattr(X, "ndim", 2)
        are_images = dimensions > 2 or isinstance(self.image_shape, tuple | list)
        finite = "allow-nan" if are_images else True
        return validate_data(self, X, allow_nd=True, ensure_all_finite=finite, **checks)

    def _is_marker(self, labels: np.ndarray) -> np.ndarray:
        meant = names_of(set(values := labels.tolist()), self.unlabeled)
        return np.array([label != label or meant[label] in (MISSING, MARKED) for label in values])

    def _marker_among(self, known: np.ndarray) -> Any:
        """Numpy turns the -1 in a list of names into text."""
        return str(self.unlabeled) if known.dtype.kind == "U" else self.unlabeled

    def _places_of(self, labels: np.ndarray) -> np.ndarray:
        """Among `classes_`, however they are spelled. Any other label is a negative's."""
        places = {class_name(label): place for place, label in enumerate(self.classes_.tolist())}
        texts, marked = list(map(class_name, labels.tolist())), self._is_marker(labels)
        spelled = {text: matched(text, places) for text in set(texts)}
        given = np.array([places.get(spelled[text] or "", self._marker) for text in texts])
        given[marked] = self._marker
        if not marked.all() and (given == self._marker).all():
            raise InputError(
                f"y has none of the labels of fit, which are {self.classes_.tolist()}."
            )
        return given

    def _set_classes(self, known: np.ndarray, marker: Any) -> None:
        """Sorted, as scikit-learn expects. The marker -1 comes first, and stays a number."""
        if self.unlabeled == NO_LABEL or self.unlabeled is False:
            kind = None if known.dtype.kind in "iuf" else object
            self._marker, self.classes_ = 0, np.array([NO_LABEL, *known.tolist()], kind)
        else:
            self._marker = sum(
                isinstance(k, str) == isinstance(marker, str) and k < marker for k in known
            )
            self.classes_ = np.insert(
                known.astype(np.result_type(known, np.array(marker))), self._marker, marker
            )

    def _shape_of(self, values: np.ndarray) -> tuple[ImageShape | None, bool]:
        if isinstance(self.image_shape, str):
            choose(self.image_shape, [FEATURES], "image_shape")
            shape, is_planar = None, False
        else:
            shape, is_planar = image_shape_of(values, self.image_shape)
        if not shape and (self.encoder or values.ndim != 2):
            raise InputError(
                "an encoder takes images, and features are a flat row each. Give image_shape."
            )
        return shape, is_planar

    @nothing_stored()
    def _fit_images(
        self, pictures: list[Image.Image], targets: np.ndarray, given: Settings
    ) -> Model:
        assert self._shape
        pictures, targets = _without_contradictions(pictures, targets)
        side = int(given.get("image_size") or working_side(min(self._shape[:2])))
        fit = given.get("image_fit", "squash")
        images = with_channels(
            np.stack([as_square(one, side, fit=fit) for one in pictures]), self._shape[2]
        )
        dataset = Dataset(images, targets, images[:0], targets[:0])
        info = describe_arrays("X", (*map(str, range(targets.max())), UNLABELED), dataset)
        runner, given = Runner(MemoryStore(), self.device), {"holdout": 0.0} | given
        if not self.encoder:
            return finished(plain_job(info, given, None), lambda: dataset, runner)
        encoder = load_encoder(self.encoder, given.get("encoder_size"))
        job, features = (
            chosen_job(info, given, encoder),
            features_of(encoder, pictures, fit, self.device),
        )
        labelled, numbers = np.flatnonzero(targets < targets.max()), np.zeros(len(targets), int)
        thumbnails = np.stack([as_square(pictures[row], THUMBNAIL_SIDE) for row in labelled])
        numbers[labelled] = same_pictures(thumbnails, targets[labelled])
        encoded = Encoded(encoder, features, features[:0], numbers)
        return finished(job, lambda: replace(dataset, encoded=encoded), runner)


def _without_contradictions(
    pictures: list[Image.Image], targets: np.ndarray
) -> tuple[list[Image.Image], np.ndarray]:
    """The greatest of the `targets` marks the unlabeled images."""
    labelled = np.flatnonzero(targets < targets.max()).tolist()
    groups = in_two_classes({row: (pictures[row].tobytes(), targets[row]) for row in labelled})
    kept = np.delete(np.arange(len(targets)), [row for rows in groups for row in rows])
    if groups:
        what = f"the rows {groups[0]} of X are one image in two classes"
        if set(targets[kept]) != set(targets):
            raise InputError(f"{what}, and one class has no other images.")
        notify(f"{what}. {len(targets) - len(kept):,} such rows are left out.")
    return [pictures[row] for row in kept], targets[kept]


def _labels(y: ArrayLike) -> np.ndarray:
    """With None for pandas' own missing value, which cannot be compared."""
    if hasattr(y, "isna") and np.asarray(y.isna()).any():
        y = y.to_numpy(object, na_value=None)  # type: ignore[union-attr]
    return column_or_1d(y, warn=True)


def _fit_rows(
    rows: np.ndarray, targets: np.ndarray, settings: Settings, on_purpose: bool
) -> RowClassifier:
    if unused := settings.keys() - {"seed", "prior", "prior_shares"}:
        how = "Remove them" if on_purpose else "If they are images, give image_shape"
        raise InputError(
            f"the rows of X are taken as features, which cannot use {', '.join(sorted(unused))}. {how}."
        )
    prior, shares = settings.get("prior"), settings.get("prior_shares", "estimate")
    weights = {"estimate": None, "labelled": np.bincount(targets)[:-1]}.get(
        shares, np.array(shares)
    )
    if weights is not None and weights.shape != (targets.max(),):
        raise InputError(
            f"prior_shares: give {targets.max()} numbers, one for each positive class."
        )
    return RowClassifier(
        rows, targets, settings["seed"], prior if isinstance(prior, float) else None, weights
    )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int):
        return random_state
    return int(check_random_state(random_state).randint(2**31))

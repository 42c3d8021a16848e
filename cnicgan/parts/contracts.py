"""The kinds of part that a run is built from, and what each must provide."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ..config import Group, RunConfig, fields_of
from ..data.arrays import open_arrays
from ..data.sources import Opened
from ..errors import InputError, blame

if TYPE_CHECKING:
    from torch import Tensor, nn

    from ..evaluation.trained import TrainedRun
    from ..training.losses import Risk
    from ..training.objectives import Batch
    from .label_noise import LabelNoise


class Shape(NamedTuple):
    """What a network is built for. Images are square."""

    channels: int
    side: int
    classes: int


class Problem(NamedTuple):
    """What an objective is built for."""

    classes: int
    """K + 1. The negative class is the last."""
    features: int
    """The length of the classifier's feature vector."""
    images: int
    """The size of the training set, which a batch's `indices` point into."""
    positives: np.ndarray
    """The places of P's images in it."""
    class_shares: np.ndarray
    """The expected share of each class in U."""


class Part:
    kind: ClassVar[str]
    hooks: ClassVar[tuple[str, ...]] = ()
    """The methods that a part of this kind has to define."""

    name: str
    revision: int | str = 1
    """Raise it with any change of code that alters results. A user's part has its code's hash."""
    group: str = ""
    """The name under which sweep files give `Settings`."""
    Settings: type[Group] = Group
    files: Sequence[str] = ()
    """The files and folders that it reads, by their path from the file that defines it."""
    uses: Sequence[str] = ()
    """The settings that it reads from `config`, where its runs would otherwise not have them."""
    fits_weights_of: Sequence[str] = ()
    """Other revisions, whose networks compute what its own do."""

    def check(self, config: RunConfig) -> None:
        """Raise InputError for settings that this part cannot work with."""

    def reads(self, settings: Mapping[str, Any], method: "Method") -> set[str]:
        """The settings that its jobs get to see. They enter those jobs' ids."""
        return {*fields_of(self.Settings, f"{self.group}."), *self.uses}

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        """Those of its own that another of them has switched off."""
        return set()

    def settings_in(self, config: RunConfig) -> Any:
        return config.groups.get(self.group) or getattr(config, self.group, Group())


class Method(Part):
    """A choice of the steps of Algorithm 1, and of C. Its `Settings` reach it as `config.own`."""

    kind = "method"

    has_classifier: bool = True
    """Without one, the generator sees P alone, and knows only the K positive classes."""
    has_gan: bool = True
    """Whether it trains its `generative_model`."""
    generative_model: str = "gan"
    has_auxiliary_loss: bool = False
    retrains: bool = True
    """Phase 3."""

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import LabelNoise

        return LabelNoise(classes)


class Objective(Part):
    """The classifier's loss on real images, chosen by `classifier.estimator`."""

    kind, hooks = "objective", ("build",)

    views: int = 0
    """How many further copies of each image, under the `strong` augmentation, a batch has."""
    sees_hidden_labels: bool = False
    """Then it is no PU loss, but a ceiling for them, and its runs are marked as such."""

    def build(self, problem: Problem, settings: Any) -> Callable[["Batch"], "Tensor | Risk"]:
        """A function from a batch to its loss, or a module, whose state is trained and saved."""
        raise NotImplementedError

    def reads(self, settings: Mapping[str, Any], method: Method) -> set[str]:
        strong = {name for name in settings if self.views and name.startswith("strong.")}
        return super().reads(settings, method) | strong


class ClassifierNetwork(Part):
    """The classifier below its linear head, chosen by `classifier.architecture`."""

    kind, hooks = "classifier", ("backbone",)

    closed_form: bool = False
    """For the built-in `kernel` alone: it is not trained by descent, and estimates π itself."""

    def backbone(self, shape: Shape, settings: Any) -> "nn.Module":
        """From images in [-1, 1], shaped (n, channels, side, side), to features (n, any)."""
        raise NotImplementedError


class GanNetworks(Part):
    """A generator and a discriminator, chosen by `gan.architecture`."""

    kind, hooks = "GAN architecture", ("generator", "discriminator")

    def generator(self, shape: Shape, latent_size: int, settings: Any) -> "nn.Module":
        """From latents (n, latent_size) and labels (n) to images in [-1, 1]."""
        raise NotImplementedError

    def discriminator(self, shape: Shape, settings: Any) -> "nn.Module":
        """From images and labels (n, m) to the score of each image under each of its m labels."""
        raise NotImplementedError


class GenerativeModel(Part):
    """What phase 2 trains, chosen by a method's `generative_model`."""

    kind, hooks = "generative model", ("generator", "loss")

    def generator(self, shape: Shape, latent_size: int, settings: Any) -> "nn.Module":
        """From latents (n, latent_size) and labels (n) to images in [-1, 1]. It is exported."""
        raise NotImplementedError

    def loss(self, shape: Shape, latent_size: int, settings: Any) -> "nn.Module":
        """From the generator, real images and their labels to the loss that trains both modules."""
        raise NotImplementedError

    def new_generator(self, config: RunConfig, shape: Shape) -> "nn.Module":
        return self.generator(shape, config.gan.latent_size, self.settings_in(config))


class DataSource(Part):
    """A labelled data set, chosen by `dataset`. Runs depend on its images, not on its code."""

    kind, hooks = "data source", ("load",)

    class_names: Sequence[str] = ()
    """By default, the classes' numbers."""
    defaults: Mapping[str, Any] = {}
    """Settings that suit it, such as `positive_classes`."""

    def load(self, folder: Path, settings: Any) -> tuple[np.ndarray, ...]:
        """Training images and labels, then test images and labels. `folder` is for downloads."""
        raise NotImplementedError

    def open(self, name: str, side: int | None, fit: str, folder: Path, settings: Any) -> Opened:
        try:
            arrays = self.load(folder, settings)
        except (Exception, SystemExit) as error:
            raise InputError(f"{name} raised {type(error).__name__}: {error}") from error
        with blame(name):
            return open_arrays(name, arrays, self.class_names, side, fit)


class Metric(Part):
    """Numbers about a finished run, which become columns of `results.csv`."""

    kind, hooks = "metric", ("measure",)

    needs: tuple[str, ...] = ("classifier",)
    """Any of `classifier`, `generator` and `oracle`. A run without the first two is skipped."""
    by_default: bool = True
    """Otherwise it is measured only where it is named."""
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    """Its columns, by their direction. Nothing is ranked by one that is in neither list."""

    def measure(self, run: "TrainedRun", settings: Any) -> Mapping[str, float]:
        raise NotImplementedError


KINDS = (Method, Objective, ClassifierNetwork, GanNetworks, GenerativeModel, DataSource, Metric)

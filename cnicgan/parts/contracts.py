"""The kinds of part that a run is built from, and what each must provide."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..config import Group, RunConfig
from ..data.arrays import open_arrays
from ..data.listing import Said
from ..data.sources import Opened
from ..errors import InputError, blame
from ..randomness import globals_restored, seed_globals
from .part import Part

if TYPE_CHECKING:
    from torch import nn

    from ..evaluation.trained import TrainedRun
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


class Method(Part):
    """What planning knows of a method. Methods extend its subclass in `training/algorithm.py`."""

    kind = "method"

    has_classifier: bool = True
    """Without one, the generator sees P alone, and knows only the K positive classes."""
    has_gan: bool = True
    """Whether it trains its `generative_model`."""
    generative_model: str = "gan"
    has_auxiliary_loss: bool = False
    retrains: bool = True
    """Whether it has phase 3."""

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        """C, over the generator's labels."""
        from .label_noise import LabelNoise

        return LabelNoise(classes)

    def settings_groups(self) -> dict[str, type[Group]]:
        """A subclass with a new group keeps those of the methods that it extends."""
        methods = [base for base in reversed(type(self).__mro__) if issubclass(base, Method)]
        return {method.group: method.Settings for method in methods} | super().settings_groups()


class Objective(Part):
    """The classifier's loss on real images, chosen by `classifier.estimator`."""

    kind, hooks = "objective", ("build",)

    views: int = 0
    """How many further copies of each image, under the `strong` augmentation, a batch has."""

    def build(self, problem: Problem, settings: Any) -> Callable[..., Any]:
        """A function from a `Batch` to its loss, or a module, whose state is trained and saved."""
        raise NotImplementedError

    def default_settings(self, settings: Mapping[str, Any], method: Method) -> dict[str, Any]:
        """Values that suit it better than the recipe's. What the user gives still wins."""
        return {}

    def stage(self, progress: float) -> Hashable:
        """Becomes `batch.stage`: the one value that a replayed step may branch on."""
        return None

    def draw(self, random: np.random.Generator, size: int, settings: Any) -> Mapping[str, Any]:
        """Arrays that become the tensors of `batch.drawn`. The batch has `size` images."""
        return {}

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

    takes_confusion: bool = False
    """Whether its loss gets the method's C. If not, a method that has a C cannot use it."""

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

    def open(
        self, name: str, side: int | None, fit: str, said: Said, folder: Path, settings: Any
    ) -> Opened:
        try:
            with globals_restored():
                seed_globals(0)
                arrays = self.load(folder, settings)
        except (Exception, SystemExit) as error:
            raise InputError(f"{name} raised {type(error).__name__}: {error}") from error
        with blame(name):
            return open_arrays(name, arrays, self.class_names, side, fit, said)


class Metric(Part):
    """Numbers about a finished run, which become columns of `results.csv`."""

    kind, hooks = "metric", ("measure",)

    needs: tuple[str, ...] = ("classifier",)
    """Any of `classifier`, `generator` and `oracle`. A run without the first two is skipped."""
    by_default: bool = True
    """Whether every run gets it. If not, it is measured only where it is named."""
    reads_test_set: bool = True
    """If false, it is not given the test set, and may be a search's objective."""
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    """Its columns, by their direction. Nothing is ranked by one that is in neither list."""

    def measure(self, run: "TrainedRun", settings: Any) -> Mapping[str, float]:
        raise NotImplementedError


KINDS = (Method, Objective, ClassifierNetwork, GanNetworks, GenerativeModel, DataSource, Metric)

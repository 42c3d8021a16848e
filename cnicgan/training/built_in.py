"""The built-in methods, objectives and generative model. Planning reads this, so it loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import isfunction
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ..config import (
    AdversarialSettings,
    BelowOne,
    Count,
    DistPUSettings,
    Group,
    Positive,
    RunConfig,
    Share,
    VpuSettings,
    reaches,
)
from ..errors import InputError
from ..parts.contracts import GanNetworks, GenerativeModel, Method, Objective, Problem, Shape
from ..parts.registry import find

if TYPE_CHECKING:
    from torch import nn

    from ..parts.label_noise import LabelNoise


@dataclass(eq=False)
class PlainMethod(Method):
    """One whose C is the identity."""

    name: str
    has_classifier: bool = True
    has_gan: bool = True
    retrains: bool = True


class RcganSettings(Group):
    learning_rate: Positive = 2e-3
    """Adam's learning rate for C."""


class RcganU(Method):
    """Thekumparampil et al. 2018. The auxiliary loss is its regulariser against permutations."""

    name = "rcgan-u"
    has_auxiliary_loss = True
    group, Settings = "rcgan", RcganSettings

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import LearnedNoise

        return LearnedNoise(classes, config.own.learning_rate)


class ConfusionSettings(Group):
    momentum: BelowOne = 0.99
    """λ in Eq. 6."""
    start: Share = 0.2
    """Share of `steps` for which C stays the identity. 1 keeps it so."""
    from_round_step: Count = 1
    """L0: the first step of each round that updates C."""


class CniCgan(Method):
    name = "cni-cgan"
    has_auxiliary_loss = True
    group, Settings = "confusion", ConfusionSettings

    def check(self, config: RunConfig) -> None:
        if config.retrain.every < config.own.from_round_step:
            raise InputError(
                f"retrain.every (L = {config.retrain.every}) is below confusion.from_round_step "
                f"(L0 = {config.own.from_round_step}), so C would never be updated. "
                "Raise the first or lower the second."
            )

    def reads(self, settings: Mapping[str, Any], method: Method) -> set[str]:
        return super().reads(settings, method) | {"retrain.every"}

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        if not reaches(settings, "confusion.start"):
            return {"confusion.momentum", "confusion.from_round_step", "retrain.every"}
        return {"retrain.every"} if settings["confusion.from_round_step"] == 1 else set()

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import EstimatedNoise

        own: ConfusionSettings = config.own
        return EstimatedNoise(
            classes,
            momentum=own.momentum,
            first_step=config.step_at(own.start),
            round_steps=config.retrain.every,
            from_round_step=own.from_round_step,
        )


class ConditionalGan(GenerativeModel):
    """It has two updates, and owns C and the auxiliary loss."""

    name = "gan"
    group, Settings = "gan", AdversarialSettings

    def reads(self, settings: Mapping[str, Any], method: Method) -> set[str]:
        read = super().reads(settings, method)
        if settings["gan.loss"] != "wgan-gp":
            read -= {"gan.penalty_weight", "gan.penalty_covers"}
        if not method.has_classifier:
            read -= {"gan.feature_layers"}
        if not method.has_auxiliary_loss:
            read -= {"gan.aux_weight"}
        if not (method.has_auxiliary_loss and settings["gan.aux_weight"]):
            read -= {"gan.aux_threshold", "gan.aux_start"}
        return read

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        idle = set() if settings["gan.penalty_weight"] else {"gan.penalty_covers"}
        if settings["gan.aux_weight"] and not reaches(settings, "gan.aux_start"):
            idle |= {"gan.aux_weight", "gan.aux_threshold"}
        return idle

    def check(self, config: RunConfig) -> None:
        depth, classifier = config.gan.feature_layers, config.classifier
        if not (depth and find(Method, config.method).has_classifier):
            return
        if config.gan.loss != "hinge":
            cause = "it takes gan.loss: hinge"
        elif classifier.architecture != "convolutional":
            cause = f"it takes the convolutional classifier, and not {classifier.architecture}"
        elif depth > len(classifier.widths):
            cause = f"the classifier has only {len(classifier.widths)} layers"
        else:
            return
        raise InputError(f"gan.feature_layers is {depth}, but {cause}. 0 turns it off.")

    def new_generator(self, config: RunConfig, shape: Shape) -> "nn.Module":
        networks = find(GanNetworks, config.gan.architecture)
        return networks.generator(shape, config.gan.latent_size, networks.settings_in(config))


@dataclass(eq=False)
class Loss(Objective):
    name: str
    code: str
    """A function of the batch and of the settings, or a module that is built for the problem."""
    Settings: type[Group] = Group
    sees_hidden_labels: bool = False

    def __post_init__(self) -> None:
        self.group = "classifier" if self.Settings.model_fields else ""

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        return set() if settings["classifier.mixup_weight"] else {"classifier.mixup_alpha"}

    def build(self, problem: Problem, settings: Any) -> Callable:
        code = resolve_name(f"{__package__}.{self.code}")
        own = {name: getattr(settings, name) for name in self.Settings.model_fields}
        return partial(code, **own) if isfunction(code) else code(problem, **own)


PARTS = [
    PlainMethod("pu", has_gan=False, retrains=False),
    # The control: phase 3's updates and augmentation, on real images only.
    PlainMethod("no-gan", has_gan=False),
    PlainMethod("cgan-p", has_classifier=False, retrains=False),
    PlainMethod("cgan-a"),
    RcganU(),
    CniCgan(),
    ConditionalGan(),
    Loss("nnpu", "objectives:non_negative"),
    Loss("upu", "objectives:unbiased"),
    Loss("dist-pu", "objectives:dist_pu", DistPUSettings),
    Loss("vpu", "objectives:variational", VpuSettings),
    Loss("cvir", "cvir:Cvir"),
    Loss("naive", "objectives:naive"),
    Loss("supervised", "objectives:supervised", sees_hidden_labels=True),
]

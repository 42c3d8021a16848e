"""The built-in methods, objectives and generative model. Planning reads this, so it loads no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import isfunction
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np

from ..config import AdversarialSettings, DistPUSettings, Group, RunConfig, VpuSettings
from ..errors import InputError
from ..parts.contracts import GanNetworks, GenerativeModel, Method, Objective, Problem, Shape
from ..parts.registry import find
from .methods import CganA, CganP, CniCgan, NoGan, OriginalPu, OriginalRcganU, RcganU, RealC, TrueC

if TYPE_CHECKING:
    from torch import nn

# Shares of pretraining. CVIR drops nothing before the first, and Dist-PU mixes from the second.
WARM_START, MIXUP_START = 0.2, 0.5


class ConditionalGan(GenerativeModel):
    """Its losses are those of Algorithm 1, so it has no `loss`."""

    name = "gan"
    group, Settings = "gan", AdversarialSettings
    takes_confusion = True

    def reads(self, settings: Mapping[str, Any], method: Method) -> set[str]:
        read = super().reads(settings, method)
        if settings["gan.loss"] != "wgan-gp":
            read -= {"gan.penalty_weight", "gan.penalty_covers"}
        return read if method.has_classifier else read - {"gan.feature_layers"}

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        return set() if settings["gan.penalty_weight"] else {"gan.penalty_covers"}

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
    revision: int = 1
    second_stage: float = 0.0
    mixup_alpha: float = 0.0
    """Unless its settings have one."""

    def __post_init__(self) -> None:
        self.group = "classifier" if self.Settings.model_fields else ""

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        return set() if settings.get("classifier.mixup_weight") else {"classifier.mixup_alpha"}

    def stage(self, progress: float) -> bool:
        return progress >= self.second_stage

    def draw(self, random: np.random.Generator, size: int, settings: Any) -> Mapping[str, Any]:
        is_setting = "mixup_alpha" in self.Settings.model_fields
        if not (alpha := settings.mixup_alpha if is_setting else self.mixup_alpha):
            return {}
        return {
            "share": np.float32(random.beta(alpha, alpha)),
            "partners": random.permutation(size),
        }

    def build(self, problem: Problem, settings: Any) -> Callable:
        code = resolve_name(f"{__package__}.{self.code}")
        arguments = {name: getattr(settings, name) for name in self.Settings.model_fields}
        return partial(code, **arguments) if isfunction(code) else code(problem, **arguments)


class ValidatedLoss(Loss):
    """It has no bound that keeps the network from learning P by heart."""

    def default_settings(self, settings: Mapping[str, Any], method: Method) -> dict[str, Any]:
        # Beside a GAN, phase 3 would show P's few images unchanged, where pretraining varied them.
        shows_plain = method.has_gan and settings["retrain.augment"] == "generated"
        return {"retrain.augment": "all"} if shows_plain and settings["pretrain.augment"] else {}


PARTS = [
    OriginalPu(),
    NoGan(),
    CganP(),
    CganA(),
    RcganU(),
    OriginalRcganU(),
    CniCgan(),
    RealC(),
    TrueC(),
    ConditionalGan(),
    Loss("nnpu", "objectives:non_negative"),
    Loss("upu", "objectives:unbiased"),
    Loss("dist-pu", "objectives:dist_pu", DistPUSettings),
    Loss(
        "dist-pu-mixup",
        "objectives:dist_pu_with_mixup",
        DistPUSettings,
        second_stage=MIXUP_START,
        mixup_alpha=6.0,
    ),
    ValidatedLoss("vpu", "held_out:Variational", VpuSettings, revision=2),
    Loss("cvir", "objectives:cvir", revision=2, second_stage=WARM_START),
    Loss("ted-n", "ted_n:TedN", second_stage=WARM_START),
    ValidatedLoss("naive", "held_out:Naive", revision=2),
    Loss("supervised", "objectives:supervised", sees_hidden_labels=True),
]

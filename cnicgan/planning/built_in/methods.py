"""The methods compared. Each says which parts of Algorithm 1 it uses, and with which matrix C."""

from typing import TYPE_CHECKING

from ...config import BelowOne, Count, Group, Positive, RunConfig, Share
from ...errors import InputError
from ..parts import Method
from ..registry import register

if TYPE_CHECKING:
    from ...training.label_noise import LabelNoise


@register
class OriginalPU(Method):
    name = "pu"
    has_gan = False
    retrains = False


@register
class NoGan(Method):
    """The control: phase 3's updates and augmentation, on real images only."""

    name = "no-gan"
    has_gan = False


@register
class CganP(Method):
    name = "cgan-p"
    has_classifier = False
    retrains = False


@register
class CganA(Method):
    name = "cgan-a"


class RcganSettings(Group):
    learning_rate: Positive = 2e-3
    """Adam's learning rate for C."""


@register
class RcganU(Method):
    """Thekumparampil et al. 2018. The auxiliary loss is its regulariser against permutations."""

    name = "rcgan-u"
    has_auxiliary_loss = True
    group, Settings = "rcgan", RcganSettings

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from ...training.label_noise import LearnedNoise

        return LearnedNoise(classes, config.own.learning_rate)


class ConfusionSettings(Group):
    momentum: BelowOne = 0.99
    """λ in Eq. 6."""
    start: Share = 0.2
    """Share of `steps` for which C stays the identity. 1 keeps it so."""
    from_round_step: Count = 1
    """L0: the first step of each round that updates C."""


@register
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

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from ...training.label_noise import EstimatedNoise

        own: ConfusionSettings = config.own
        return EstimatedNoise(
            classes,
            momentum=own.momentum,
            first_step=config.step_at(own.start),
            round_steps=config.retrain.every,
            from_round_step=own.from_round_step,
        )

"""The built-in methods. Planning reads this, so torch is loaded only once a run starts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..config import Group, RunConfig, reaches
from ..errors import InputError
from ..parts import contracts
from ..values import BelowOne, Count, Positive, Share, Weight
from .algorithm import Generated, Method, Real

if TYPE_CHECKING:
    from torch import Tensor

    from ..parts.label_noise import LabelNoise


class ConfusionSettings(Group):
    momentum: BelowOne = 0.99
    """λ in Eq. 6."""
    start: Share = 0.2
    """Share of `steps` for which C stays the identity. 1 keeps it so."""
    from_round_step: Count = 1
    """L0: the first step of each round that updates C."""


class CniCgan(Method):
    """Algorithm 1, as `Method.update` has it, with the auxiliary loss and with C estimated."""

    name = "cni-cgan"
    has_auxiliary_loss = True
    group, Settings = "confusion", ConfusionSettings

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import EstimatedNoise

        estimate: ConfusionSettings = config.groups["confusion"]
        return EstimatedNoise(
            classes,
            momentum=estimate.momentum,
            first_step=config.step_at(estimate.start),
            round_steps=config.retrain.every,
            from_round_step=estimate.from_round_step,
        )

    def check(self, config: RunConfig) -> None:
        if config.retrain.every < (first := config.groups["confusion"].from_round_step):
            raise InputError(
                f"retrain.every (L = {config.retrain.every}) is below confusion.from_round_step "
                f"(L0 = {first}), so C would never be updated. Raise the first or lower the second."
            )

    def reads(self, settings: Mapping[str, Any], method: contracts.Method) -> set[str]:
        return super().reads(settings, method) | {"retrain.every"}

    def idle(self, settings: Mapping[str, Any]) -> set[str]:
        if not reaches(settings, "confusion.start"):
            return {"confusion.momentum", "confusion.from_round_step", "retrain.every"}
        return {"retrain.every"} if settings["confusion.from_round_step"] == 1 else set()


class RealC(CniCgan):
    """CNI-CGAN with C estimated on real images. It is not in the paper."""

    name = "real-c"

    def set_up(self) -> None:
        from .probe import Probe

        self.probe = Probe(self.run)

    def update_confusion(self, fake: Generated) -> None:
        self.probe.update(self.run)

    def reads(self, settings: Mapping[str, Any], method: contracts.Method) -> set[str]:
        return super().reads(settings, method) | {n for n in settings if n.startswith("augment.")}


class OriginalPu(Method):
    name = "pu"
    has_gan = retrains = False


class NoGan(Method):
    """The control: phase 3's updates and augmentation, on real images only."""

    name = "no-gan"
    has_gan = False


class CganP(Method):
    name = "cgan-p"
    has_classifier = retrains = False


class CganA(Method):
    name = "cgan-a"


class RcganSettings(Group):
    learning_rate: Positive = 2e-3
    """Adam's learning rate for C."""


class RcganU(Method):
    """Thekumparampil et al. 2018, with CNI-CGAN's auxiliary loss against permuted classes."""

    name = "rcgan-u"
    has_auxiliary_loss = True
    group, Settings = "rcgan", RcganSettings

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import LearnedNoise, near_identity

        return LearnedNoise(near_identity(classes), config.groups["rcgan"].learning_rate)


class OriginalRcganSettings(Group):
    rate_factor: Positive = 10.0
    """C's learning rate, as a multiple of the GAN's."""
    weight: Weight = 10.0
    """The weight of the linear classifier's loss on generated images."""


class OriginalRcganU(Method):
    """As its authors have it: C starts at random, and a linear classifier holds the labels in place."""

    name = "rcgan-u-original"
    group, Settings = "rcgan_original", OriginalRcganSettings

    def set_up(self) -> None:
        from .label_noise import PermutationRegulariser

        self.regulariser = PermutationRegulariser(self.run.shape)

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import LearnedNoise, at_random

        rate = config.gan.learning_rate * config.groups["rcgan_original"].rate_factor
        return LearnedNoise(at_random(classes), rate)

    def discriminator_loss(self, real: Real, fake: Generated) -> "Tensor":
        return super().discriminator_loss(real, fake) + self.regulariser.to_learn(real)

    def generator_loss(self, real: Real, fake: Generated) -> "Tensor":
        weight = self.run.config.groups["rcgan_original"].weight
        return super().generator_loss(real, fake) + weight * self.regulariser.to_guide(fake)


class TrueC(Method):
    """The ceiling for any estimate of C: CNI-CGAN with the labeller's true confusion on U."""

    name = "true-c"
    has_auxiliary_loss = sees_hidden_labels = True

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        from .label_noise import CountedNoise

        return CountedNoise(classes)

    def train_generator(self, real: Real) -> None:
        assert real.hidden_labels is not None
        self.run.label_noise.update(real.labels, real.hidden_labels)
        super().train_generator(real)

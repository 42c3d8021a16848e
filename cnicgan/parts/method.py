"""Phases 2 and 3 of Algorithm 1. Each line is a method that a subclass can replace.

Planning reads this, so it loads no torch.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..config import Group, RunConfig
from .part import Part

if TYPE_CHECKING:
    from torch import Tensor

    from ..training.alternation import Alternation
    from ..training.generative import Generated, Real
    from ..training.phase import Term
    from .label_noise import LabelNoise


class Method(Part):
    """With nothing replaced it is CGAN-A. Each run has its own copy of the object."""

    kind = "method"

    has_classifier: bool = True
    """Without one, the generator sees P alone, and knows only the K positive classes."""
    has_gan: bool = True
    """Whether it trains its `generative_model`."""
    generative_model: str = "gan"
    has_auxiliary_loss: bool = False
    retrains: bool = True
    """Phase 3."""

    run: "Alternation"
    settings: Any
    """The values of its `Settings`."""

    def set_up(self) -> None:
        """After pretraining. The tensors and modules that it stores on `self` are checkpointed."""

    def update(self) -> None:
        """One step."""
        if self.has_gan:
            self.train_generator(self.run.real_batch())  # Phase 2
        if self.run.now.retrains:
            self.train_classifier(self.run.generate("classifier") if self.has_gan else None)

    def train_generator(self, real: "Real") -> None:
        run = self.run
        if self.generative_model == "gan":
            run.train_discriminator(self.discriminator_loss, real, run.generate("discriminator"))
        fake = run.generate("generator")
        run.train_generator(self.generator_loss(real, fake))
        if run.now.estimates:
            self.update_confusion(fake)

    def train_classifier(self, fake: "Generated | None") -> None:
        """Phase 3."""
        self.run.train_classifier(self.classifier_terms(fake))

    def label(self, images: "Tensor", logits: "Tensor") -> "Tensor":
        """The noisy labels: one for each image (n), or a weight for each of its labels (n, labels)."""
        return logits.argmax(1)

    def discriminator_loss(self, real: "Real", fake: "Generated") -> "Tensor":
        """Eq. 7: real images have their noisy labels, and generated ones have row y of C."""
        return self.run.discriminator_loss(real, fake)

    def generator_loss(self, real: "Real", fake: "Generated") -> "Tensor":
        """Eq. 8. A learned C descends it too."""
        return self.run.auxiliary_loss(fake) + self.run.generator_loss(real, fake)

    def update_confusion(self, fake: "Generated") -> None:
        """Eq. 5 and Eq. 6: C is how generated images are labelled."""
        labels = self.label(fake.images.detach(), fake.logits.detach())
        self.run.label_noise.update(labels if labels.ndim == 1 else labels.argmax(1), fake.labels)

    def classifier_terms(self, fake: "Generated | None") -> list["Term"]:
        """Cross-entropy on the generated batch, and the PU risk on a real one."""
        generated = [self.run.generated_term(fake, self.weigh(fake))] if fake else []
        return generated + self.run.risk_terms()

    def weigh(self, fake: "Generated") -> "Tensor | None":
        """How much each generated image counts in phase 3. None is 1 for all."""
        if least := self.run.config.retrain.confidence:
            chances = self.run.classify(fake.images).softmax(1)
            return chances.gather(1, fake.classes[:, None])[:, 0] >= least
        return None

    def label_noise(self, config: RunConfig, classes: int) -> "LabelNoise":
        """C, over the generator's labels."""
        from .label_noise import LabelNoise

        return LabelNoise(classes)

    def label_shares(self, shares: Sequence[float]) -> Sequence[Sequence[float]]:
        """For each class, the shares of the generator's labels that stand for it."""
        return [[share] for share in shares]

    def settings_groups(self) -> dict[str, type[Group]]:
        """A subclass with a group of its own keeps those of the methods that it extends."""
        ancestors = (own for own in reversed(type(self).__mro__) if issubclass(own, Method))
        return {own.group: own.Settings for own in ancestors} | super().settings_groups()

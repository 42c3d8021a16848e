"""The conditional GAN's two losses, Eq. 7 and Eq. 8."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..nn.feature_discriminator import TwoDiscriminators
from ..nn.gan_networks import LABEL_LENGTH, score_under_code
from ..nn.layers import one_hot
from ..nn.learner import Learner
from ..nn.steps import Drawn
from ..parts.contracts import GanNetworks
from ..parts.registry import find
from .generative import Context, Generated, GeneratorTraining, Real
from .losses import MEASURES, gradient_penalty


class GanDraws(NamedTuple):
    """Uniform numbers, where the settings need them."""

    for_discriminator: Drawn
    """They choose the label that each image is shown with."""
    for_penalty: Drawn
    for_generator: Drawn


class Gan(GeneratorTraining):
    def __init__(self, generator: nn.Module, context: Context) -> None:
        super().__init__(generator, context)
        discriminator = context.initialise(self.new_discriminator, "discriminator weights")
        self.discriminator = Learner(
            discriminator, self.settings.learning_rate, self.settings.betas
        )

    def new_discriminator(self) -> nn.Module:
        config, features = self.context.config, self.context.features
        networks = find(GanNetworks, config.gan.architecture)
        on_pixels = networks.discriminator(self.context.shape, networks.settings_in(config))
        return (
            on_pixels if features is None else TwoDiscriminators(on_pixels, features, self.labels)
        )

    def draw(self, random: Callable[[str], np.random.Generator]) -> GanDraws:
        size, sampled = self.settings.batch_size, self.settings.noisy_label == "sampled"
        penalised = self.settings.loss == "wgan-gp"
        if not (sampled or penalised):
            return GanDraws(None, None, None)
        first, second = random("discriminator step"), random("generator step")
        return GanDraws(
            first.random((2 * size, 1), np.float32) if sampled else None,
            first.random(size, np.float32) if penalised else None,
            second.random((size, 1), np.float32) if sampled else None,
        )

    def train_discriminator(self, loss: Callable[[], Tensor]) -> None:
        self.discriminator.network.train().requires_grad_(True)
        self.discriminator.descend(loss())
        # In eval mode spectral norm keeps its vectors: one power iteration a step is enough.
        self.discriminator.network.eval().requires_grad_(False)

    def scores(self, images: Tensor, labels: Tensor) -> Tensor:
        """Two discriminators stack theirs in front, so that each has a loss of its own."""
        with self.hardware.autocast():
            return self.discriminator.network(images, labels)

    def discriminator_loss(self, real: Real, fake: Generated, draws: GanDraws) -> Tensor:
        size, noisy = len(real.images), self.confusion().detach()[fake.labels]
        if draws.for_discriminator is None:
            labels, chances = self._shown(torch.cat([real.weights, noisy]), None)
        else:
            mass = real.weights.sum(1, keepdim=True)
            both = torch.cat([real.weights / mass.clamp(min=1e-12), noisy])
            labels, chances = self._shown(both, draws.for_discriminator)
            chances[:size] = mass
        scores = self.scores(torch.cat([real.images, fake.images]), labels).float()
        on_real, on_fake = scores.chunk(2, dim=-2)
        losses = MEASURES[self.settings.loss](torch.cat([on_real, -on_fake], dim=-2))
        loss = (chances * losses).sum() / size
        if self.settings.loss != "wgan-gp":
            return loss
        codes = one_hot(labels.flatten(), self.labels).view(*labels.shape, -1)
        shown = (chances[..., None] * codes).sum(1)[size:]
        return loss + self.settings.penalty_weight * self._penalty(
            real, fake.images, shown, draws.for_penalty
        )

    def generator_loss(self, real: Real, fake: Generated, draws: GanDraws) -> Tensor:
        labels, chances = self._shown(self.confusion()[fake.labels], draws.for_generator)
        return -(chances * self.scores(fake.images, labels)).sum() / len(labels)

    def _penalty(self, real: Real, fake: Tensor, fake_codes: Tensor, share: Tensor) -> Tensor:
        """Outside autocast, because it diverges in bfloat16."""
        critic = self.discriminator.network
        between = torch.lerp(fake, real.images, share.view(-1, *[1] * (fake.ndim - 1)))
        between.requires_grad_()
        if self.settings.penalty_covers == "image":
            return gradient_penalty(critic(between, real.labels.unsqueeze(1)), between)
        # Otherwise D gains without limit from any difference between the batches' label shares.
        codes = torch.lerp(fake_codes, one_hot(real.labels, self.labels), share.view(-1, 1))
        stretched = (LABEL_LENGTH * codes).requires_grad_()
        scores = score_under_code(critic, between, stretched / LABEL_LENGTH)
        return gradient_penalty(scores, between, stretched)

    def _shown(self, chances: Tensor, draws: Tensor | None) -> tuple[Tensor, Tensor]:
        """The labels that each image is scored under, and the weight of each of those scores."""
        # A drawn label has no gradient, so a C that is being learned needs the expectation.
        if draws is None or chances.requires_grad:
            return torch.arange(self.labels, device=chances.device).expand_as(chances), chances
        return (chances.cumsum(1)[:, :-1] <= draws).sum(1, keepdim=True), torch.ones_like(draws)

"""The conditional GAN and its two updates, Eq. 7 and Eq. 8."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ..nn.feature_discriminator import TwoDiscriminators
from ..nn.gan_networks import LABEL_LENGTH, score_under_code
from ..nn.layers import one_hot
from ..nn.learner import Learner, Losses
from ..nn.optimisers import Adam
from ..parts.contracts import GanNetworks
from ..parts.label_noise import LabelNoise
from ..parts.registry import find
from ..randomness import stream
from .generative import Context, GeneratorTraining, LabelledBatch
from .losses import MEASURES, auxiliary_loss, gradient_penalty


class Gan(GeneratorTraining):
    def __init__(self, generator: nn.Module, context: Context) -> None:
        super().__init__(generator, context)
        discriminator = context.initialise(self.new_discriminator, "discriminator weights")
        build = partial(context.method.label_noise, context.config, self.classes)
        label_noise: LabelNoise = context.initialise(build, "label noise")
        self.discriminator = Learner(
            discriminator, self.settings.learning_rate, self.settings.betas
        )
        self.label_noise = label_noise
        self.noise_optimiser = Adam(label_noise.parameters(), label_noise.learning_rate)
        self.random = partial(stream, context.config.seed)

    def new_discriminator(self) -> nn.Module:
        config, features = self.context.config, self.context.features
        networks = find(GanNetworks, config.gan.architecture)
        on_pixels = networks.discriminator(self.context.shape, networks.settings_in(config))
        return (
            on_pixels if features is None else TwoDiscriminators(on_pixels, features, self.classes)
        )

    def update(
        self, step: int, real: Tensor, predicted: Tensor
    ) -> tuple[Losses, LabelledBatch | None]:
        """Algorithm 1, lines 8 to 12."""
        losses, fresh = Losses(), self.settings.fresh_samples
        with torch.set_grad_enabled(not fresh):
            fake, intended = self.generate(self.random("latents", step))
        losses["discriminator_loss"] = self.update_discriminator(  # Eq. 7
            real, predicted, fake.detach(), intended, self.random("discriminator step", step)
        )

        if fresh:
            fake, intended = self.generate(self.random("generator latents", step))
        guided, estimating = self.guided_at(step), self.label_noise.updates_at(step)
        if guided or estimating:
            logits = self.context.classify(fake if guided else fake.detach())
        auxiliary: Tensor | float = 0.0
        if guided:
            auxiliary = auxiliary_loss(logits, intended, self.settings.aux_threshold)
            losses["auxiliary_loss"] = auxiliary.detach()
            # Looking at the value is free on a CPU, and mostly saves a backward pass.
            is_zero = auxiliary.is_cpu and auxiliary == 0
            auxiliary = 0.0 if is_zero else self.settings.aux_weight * auxiliary
        losses["generator_loss"] = self.update_generator(  # Eq. 8
            fake, intended, auxiliary, self.random("generator step", step)
        )

        if estimating:
            self.label_noise.update(logits.argmax(1), intended)  # Eq. 6
        return losses, None if fresh else (fake.detach(), intended)

    def guided_at(self, step: int) -> bool:
        has_weight = self.context.method.has_auxiliary_loss and self.settings.aux_weight > 0
        return has_weight and step >= self.context.config.step_at(self.settings.aux_start)

    def confusion(self) -> Tensor:
        return self.label_noise.matrix().detach()

    def update_discriminator(
        self,
        real: Tensor,
        predicted: Tensor,
        fake: Tensor,
        intended: Tensor,
        random: np.random.Generator,
    ) -> Tensor:
        """Eq. 7: real images have the classifier's labels, and generated ones have row y of C."""
        discriminator = self.discriminator.network.train().requires_grad_(True)
        noisy = self.label_noise.matrix().detach()[intended]
        labels, chances = self._shown(torch.cat([one_hot(predicted, self.classes), noisy]), random)
        with self.hardware.autocast():
            scores = discriminator(torch.cat([real, fake]), labels).float()
        # Two discriminators stack their scores in front, so that each has a loss of its own.
        on_real, on_fake = scores.chunk(2, dim=-2)
        losses = MEASURES[self.settings.loss](torch.cat([on_real, -on_fake], dim=-2))
        loss = (chances * losses).sum() / len(real)
        if self.settings.loss == "wgan-gp":
            shown = (
                chances[..., None] * one_hot(labels.flatten(), self.classes).view(*labels.shape, -1)
            ).sum(1)
            loss = loss + self.settings.penalty_weight * self._penalty(
                real, predicted, fake, shown[len(real) :], random
            )
        self.discriminator.descend(loss)
        return loss.detach()

    def update_generator(
        self, fake: Tensor, intended: Tensor, auxiliary: Tensor | float, random: np.random.Generator
    ) -> Tensor:
        """Eq. 8. A learned C descends the same loss."""
        # In eval mode spectral norm keeps its vectors: one power iteration a step is enough.
        discriminator = self.discriminator.network.eval().requires_grad_(False)
        labels, chances = self._shown(self.label_noise.matrix()[intended], random)
        with self.hardware.autocast():
            loss = -(chances * discriminator(fake, labels)).sum() / len(fake)
        self.generator.descend(loss + auxiliary)
        self.noise_optimiser.step()
        return loss.detach()

    def _penalty(
        self,
        real: Tensor,
        predicted: Tensor,
        fake: Tensor,
        fake_codes: Tensor,
        random: np.random.Generator,
    ) -> Tensor:
        """Outside autocast, because it diverges in bfloat16."""
        critic = self.discriminator.network
        share = self.hardware.put(random.random((len(real),) + (1,) * (real.ndim - 1), np.float32))
        between = torch.lerp(fake, real, share).requires_grad_()
        if self.settings.penalty_covers == "image":
            return gradient_penalty(critic(between, predicted.unsqueeze(1)), between)
        # Otherwise D gains without limit from any difference between the batches' label shares.
        codes = torch.lerp(fake_codes, one_hot(predicted, self.classes), share.view(-1, 1))
        stretched = (LABEL_LENGTH * codes).requires_grad_()
        scores = score_under_code(critic, between, stretched / LABEL_LENGTH)
        return gradient_penalty(scores, between, stretched)

    def _shown(self, chances: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The labels that each image is scored under, and the weight of each of those scores."""
        # A drawn label has no gradient, so a C that is being learned needs the expectation.
        if self.settings.noisy_label == "expected" or chances.requires_grad:
            return torch.arange(self.classes, device=chances.device).expand_as(chances), chances
        draws = self.hardware.put(random.random((len(chances), 1), np.float32))
        return (chances.cumsum(1)[:, :-1] <= draws).sum(1, keepdim=True), torch.ones_like(draws)

"""The conditional GAN and its two updates, Eq. 7 and Eq. 8."""

import numpy as np
import torch
from torch import Tensor, nn

from ..config import GanSettings
from ..nn.hardware import Hardware
from ..nn.layers import one_hot
from ..nn.learner import Learner
from ..nn.optimisers import Adam
from .label_noise import LabelNoise
from .losses import MEASURES, gradient_penalty


class Gan(nn.Module):
    def __init__(
        self,
        generator: nn.Module,
        discriminator: nn.Module,
        label_noise: LabelNoise,
        class_shares: np.ndarray,
        settings: GanSettings,
        hardware: Hardware,
    ) -> None:
        super().__init__()
        rate, betas = settings.learning_rate, settings.betas
        self.generator = Learner(generator, rate, betas, settings.average)
        self.discriminator = Learner(discriminator, rate, betas)
        self.label_noise = label_noise.to(hardware.device)
        self.noise_optimiser = Adam(
            label_noise.parameters(), label_noise.learning_rate, (0.9, 0.999)
        )
        self.class_shares, self.classes = class_shares, len(class_shares)
        self.settings, self.hardware = settings, hardware

    def generate(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A batch of images, and the labels that they were generated for."""
        size, put = self.settings.batch_size, self.hardware.put
        latents = put(random.standard_normal((size, self.settings.latent_size), np.float32))
        intended = put(random.choice(self.classes, size, p=self.class_shares))
        with self.hardware.autocast():
            return self.generator.network(latents, intended), intended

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
            on_real, on_fake = discriminator(torch.cat([real, fake]), labels).chunk(2)
        losses = MEASURES[self.settings.loss](torch.cat([on_real, -on_fake]))
        loss = (chances * losses).sum() / len(real)
        if self.settings.loss == "wgan-gp":
            share = self.hardware.put(
                random.random((len(real),) + (1,) * (real.ndim - 1), np.float32)
            )
            between = torch.lerp(fake, real, share).requires_grad_()
            # Outside autocast: the penalty diverges in bfloat16.
            scores = discriminator(between, predicted.unsqueeze(1))
            loss = loss + self.settings.penalty_weight * gradient_penalty(scores, between)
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
        self.generator.descend(loss + self.settings.aux_weight * auxiliary)
        if self.noise_optimiser.weights:
            self.noise_optimiser.step()
        return loss.detach()

    def _shown(self, chances: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The labels that each image is scored under, and the weight of each of those scores."""
        # A drawn label has no gradient, so a C that is being learned needs the expectation.
        if self.settings.noisy_label == "expected" or chances.requires_grad:
            return torch.arange(self.classes, device=chances.device).expand_as(chances), chances
        draws = self.hardware.put(random.random((len(chances), 1), np.float32))
        return (chances.cumsum(1)[:, :-1] <= draws).sum(1, keepdim=True), torch.ones_like(draws)

"""What the alternation asks of a generative model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..config import RunConfig
from ..nn.feature_discriminator import FrozenFeatures
from ..nn.hardware import Hardware
from ..nn.learner import Learner, Network, initialise
from ..nn.optimisers import Adam
from ..nn.steps import Drawn
from ..parts.contracts import GenerativeModel, Method, Shape
from ..parts.label_noise import LabelNoise
from ..parts.registry import find


class Real(NamedTuple):
    """Images of U with their noisy labels. Without a classifier, images of P with their own."""

    images: Tensor
    weights: Tensor
    """Of each label for each image. An image's sum is 1 on average."""
    labels: Tensor
    """The heaviest."""
    hidden_labels: Tensor | None
    """For a method that `sees_hidden_labels`."""


@dataclass
class Generated:
    """Its images are made when they are first used."""

    labels: Tensor
    """What the generator is asked for."""
    classes: Tensor
    """The classes that those stand for."""
    _make: Callable[[], Tensor]
    _classify: Callable[[Tensor], Tensor]

    @cached_property
    def images(self) -> Tensor:
        return self._make()

    @cached_property
    def logits(self) -> Tensor:
        """The classifier's."""
        return self._classify(self.images)


@dataclass(frozen=True)
class Context:
    config: RunConfig
    method: Method
    shape: Shape
    """With the generator's labels for classes."""
    hardware: Hardware
    features: FrozenFeatures | None = None
    """What the pretrained classifier's first `gan.feature_layers` layers see in images."""

    def initialise(self, build: Callable[[], Network], name: str) -> Network:
        return initialise(build, self.config.seed, name, self.hardware)


class GeneratorTraining(nn.Module):
    label_noise: LabelNoise | None

    def __init__(self, generator: nn.Module, context: Context) -> None:
        super().__init__()
        self.context, self.hardware, self.labels = context, context.hardware, context.shape.classes
        self.settings = settings = context.config.gan
        self.generator = Learner(
            generator, settings.learning_rate, settings.betas, settings.average
        )
        self.model = find(GenerativeModel, context.method.generative_model)
        build = partial(context.method.label_noise, context.config, self.labels)
        if self.model.takes_confusion:
            self.label_noise = noise = context.initialise(build, "label noise")
            self.noise_optimiser = Adam(noise.parameters(), noise.learning_rate)
        else:
            self.label_noise = None

    def draw(self, random: Callable[[str], np.random.Generator]) -> Drawn:
        """What its losses get as `draws`, from the step's streams by name."""
        return None

    def generator_loss(self, real: Real, fake: Generated, draws: Drawn) -> Tensor:
        raise NotImplementedError

    def descend(self, loss: Tensor) -> None:
        self.generator.descend(loss)
        if self.label_noise:
            self.noise_optimiser.step()

    def confusion(self) -> Tensor:
        """The label noise that it assumes."""
        if self.label_noise:
            return self.label_noise.matrix()
        return torch.eye(self.labels, device=self.hardware.device)


class SingleLossTraining(GeneratorTraining):
    """For a model such as a VAE, whose networks all descend one loss."""

    def __init__(self, generator: nn.Module, context: Context) -> None:
        super().__init__(generator, context)
        config, model = context.config, self.model
        build = partial(
            model.loss, context.shape, config.gan.latent_size, model.settings_in(config)
        )
        self.loss = loss = context.initialise(build, "generative loss")
        self.optimiser = Adam(loss.parameters(), self.settings.learning_rate, self.settings.betas)

    def generator_loss(self, real: Real, fake: Generated, draws: None) -> Tensor:
        confusion = [self.confusion()] if self.label_noise else []
        with self.hardware.autocast():
            return self.loss(self.generator.network, real.images, real.labels, *confusion)

    def descend(self, loss: Tensor) -> None:
        super().descend(loss)
        self.optimiser.step()

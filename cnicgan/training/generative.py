"""What the alternation asks of a generative model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ..config import RunConfig
from ..nn.feature_discriminator import FrozenFeatures
from ..nn.hardware import Hardware
from ..nn.learner import Learner, Losses, Network, initialise
from ..nn.optimisers import Adam
from ..parts.contracts import GenerativeModel, Method, Shape
from ..parts.registry import find

LabelledBatch = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Context:
    config: RunConfig
    method: Method
    shape: Shape
    class_shares: np.ndarray
    """The distribution of y."""
    classify: Callable[[Tensor], Tensor]
    """The classifier's logits for generated images."""
    hardware: Hardware
    features: FrozenFeatures | None = None
    """What the pretrained classifier's first `gan.feature_layers` layers see in images."""

    def initialise(self, build: Callable[[], Network], name: str) -> Network:
        return initialise(build, self.config.seed, name, self.hardware)


class GeneratorTraining(nn.Module):
    def __init__(self, generator: nn.Module, context: Context) -> None:
        super().__init__()
        self.context, self.hardware, self.classes = context, context.hardware, context.shape.classes
        self.settings = settings = context.config.gan
        self.generator = Learner(
            generator, settings.learning_rate, settings.betas, settings.average
        )

    def generate(self, random: np.random.Generator) -> LabelledBatch:
        """A batch of images, and the labels that they were generated for."""
        size, put = self.settings.batch_size, self.hardware.put
        latents = put(random.standard_normal((size, self.settings.latent_size), np.float32))
        intended = put(random.choice(self.classes, size, p=self.context.class_shares))
        with self.hardware.autocast():
            return self.generator.network(latents, intended).float(), intended

    def update(
        self, step: int, real: Tensor, predicted: Tensor
    ) -> tuple[Losses, LabelledBatch | None]:
        """One step. It may hand back a generated batch, which saves phase 3 a pass."""
        raise NotImplementedError

    def confusion(self) -> Tensor:
        """The label noise that it assumes."""
        return torch.eye(self.classes)


class SingleLossTraining(GeneratorTraining):
    """For a model such as a VAE, whose networks all descend one loss."""

    def __init__(self, generator: nn.Module, context: Context) -> None:
        super().__init__(generator, context)
        config, model = context.config, find(GenerativeModel, context.method.generative_model)
        build = partial(
            model.loss, context.shape, config.gan.latent_size, model.settings_in(config)
        )
        self.loss = loss = context.initialise(build, "generative loss")
        self.optimiser = Adam(loss.parameters(), self.settings.learning_rate, self.settings.betas)

    def update(self, step: int, real: Tensor, predicted: Tensor) -> tuple[Losses, None]:
        with self.hardware.autocast():
            loss = self.loss(self.generator.network, real, predicted)
        self.generator.descend(loss)
        self.optimiser.step()
        return {"generator_loss": loss.detach()}, None

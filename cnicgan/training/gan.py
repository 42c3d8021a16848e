"""The networks and optimisers of phase 2. Their losses are in `algorithm.py`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from ..config import RunConfig
from ..nn.feature_discriminator import FrozenFeatures, TwoDiscriminators
from ..nn.hardware import Hardware
from ..nn.learner import Learner, Network, initialise
from ..nn.optimisers import Adam
from ..parts.contracts import GanNetworks, GenerativeModel, Method, Shape
from ..parts.label_noise import LabelNoise
from ..parts.registry import find


class Gan(nn.Module):
    """A generator, C, and a discriminator. Another generative model has a loss in place of the last."""

    label_noise: LabelNoise | None

    def __init__(
        self,
        config: RunConfig,
        method: Method,
        shape: Shape,
        hardware: Hardware,
        features: FrozenFeatures | None = None,
    ) -> None:
        """`shape` counts the generator's labels. With `features`, a second D judges those."""
        super().__init__()
        self.hardware, self.labels = hardware, shape.classes
        self.is_adversarial = method.generative_model == "gan"
        model, settings = find(GenerativeModel, method.generative_model), config.gan
        rates = settings.learning_rate, settings.betas

        def built(name: str, build: Callable[..., Network], *arguments: object) -> Network:
            return initialise(partial(build, *arguments), config.seed, name, hardware)

        generator = built("generator weights", model.new_generator, config, shape)
        self.generator = Learner(generator, *rates, settings.average)
        self.label_noise = None
        if model.takes_confusion:
            self.label_noise = noise = built("label noise", method.label_noise, config, self.labels)
            self.noise_optimiser = Adam(noise.parameters(), noise.learning_rate)
        if self.is_adversarial:
            discriminator = built("discriminator weights", _discriminator, config, shape, features)
            self.discriminator = Learner(discriminator, *rates)
        else:
            given = shape, settings.latent_size, model.settings_in(config)
            self.loss = built("generative loss", model.loss, *given)
            self.optimiser = Adam(self.loss.parameters(), *rates)

    def confusion(self) -> Tensor:
        """C."""
        if self.label_noise:
            return self.label_noise.matrix()
        return torch.eye(self.labels, device=self.hardware.device)

    def scores(self, images: Tensor, labels: Tensor) -> Tensor:
        """D's, for each image under each of its labels (n, m). Two discriminators give (2, n, m)."""
        with self.hardware.autocast():
            return self.discriminator.network(images, labels)

    def model_loss(self, images: Tensor, labels: Tensor) -> Tensor:
        """The loss of a generative model that is no GAN."""
        confusion = [self.confusion()] if self.label_noise else []
        with self.hardware.autocast():
            return self.loss(self.generator.network, images, labels, *confusion)

    @contextmanager
    def discriminator_unfrozen(self) -> Iterator[None]:
        self.discriminator.network.train().requires_grad_(True)
        yield
        # In eval mode spectral norm keeps its vectors: one power iteration a step is enough.
        self.discriminator.network.eval().requires_grad_(False)

    def descend(self, loss: Tensor) -> None:
        """A step of the generator, and of all else that descends its loss."""
        self.generator.descend(loss)
        if self.label_noise:
            self.noise_optimiser.step()
        if not self.is_adversarial:
            self.optimiser.step()


def _discriminator(config: RunConfig, shape: Shape, features: FrozenFeatures | None) -> nn.Module:
    networks = find(GanNetworks, config.gan.architecture)
    on_pixels = networks.discriminator(shape, networks.settings_in(config))
    return on_pixels if features is None else TwoDiscriminators(on_pixels, features, shape.classes)

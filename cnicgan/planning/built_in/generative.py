"""The conditional GAN, as a generative model."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from ...config import AdversarialSettings, RunConfig
from ...errors import InputError
from ..parts import GanNetworks, GenerativeModel, Method, Shape
from ..registry import find, register

if TYPE_CHECKING:
    from torch import nn

    from ...training.generative import Context, GeneratorTraining


@register
class ConditionalGan(GenerativeModel):
    """It has two updates, and owns C and the auxiliary loss."""

    name = "gan"
    group, Settings = "gan", AdversarialSettings

    def reads(self, settings: Mapping[str, Any], method: Method) -> set[str]:
        read = super().reads(settings, method)
        if settings["gan.loss"] != "wgan-gp":
            read -= {"gan.penalty_weight", "gan.penalty_covers"}
        if not method.has_classifier:
            read -= {"gan.feature_layers"}
        if not method.has_auxiliary_loss:
            read -= {"gan.aux_weight"}
        if not (method.has_auxiliary_loss and settings["gan.aux_weight"]):
            read -= {"gan.aux_threshold", "gan.aux_start"}
        return read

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

    def new_training(self, generator: "nn.Module", context: "Context") -> "GeneratorTraining":
        from ...nn.feature_discriminator import TwoDiscriminators
        from ...training.gan import Gan

        config, shape = context.config, context.shape
        networks = find(GanNetworks, config.gan.architecture)

        def discriminator() -> "nn.Module":
            on_pixels = networks.discriminator(shape, networks.settings_in(config))
            if context.features is None:
                return on_pixels
            return TwoDiscriminators(on_pixels, context.features, shape.classes)

        label_noise = partial(context.method.label_noise, config, shape.classes)
        return Gan(
            generator,
            context.initialise(discriminator, "discriminator weights"),
            context.initialise(label_noise, "label noise"),
            context,
        )

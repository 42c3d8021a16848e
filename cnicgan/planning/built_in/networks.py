"""The classifiers and the GANs' networks."""

from typing import TYPE_CHECKING, Any

from ...config import ConvolutionalSettings, GanNetworkSettings, RunConfig
from ...errors import InputError
from ..parts import ClassifierNetwork, GanNetworks, Shape
from ..registry import register

if TYPE_CHECKING:
    from torch import nn


@register
class Convolutional(ClassifierNetwork):
    name = "convolutional"
    group, Settings = "classifier", ConvolutionalSettings

    def check(self, config: RunConfig) -> None:
        check_layers("classifier", config.classifier.widths, config.classifier.strides)

    def backbone(self, shape: Shape, settings: ConvolutionalSettings) -> "nn.Module":
        from ...nn.classifiers import Convolutions

        return Convolutions(shape.channels, settings.widths, settings.strides, settings.residual)


@register
class Kernel(ClassifierNetwork):
    name = "kernel"
    closed_form = True

    def backbone(self, shape: Shape, settings: Any) -> "nn.Module":
        """Here the `channels` are an encoder's features."""
        from ...nn.kernel import KernelFeatures

        return KernelFeatures(shape.channels)


@register
class Projection(GanNetworks):
    """A projection head and spectral norm in D, and batch norm in G."""

    name = "projection"
    group, Settings = "gan", GanNetworkSettings

    def generator(
        self, shape: Shape, latent_size: int, settings: GanNetworkSettings
    ) -> "nn.Module":
        from torch import nn

        from ...nn.gan_networks import Generator

        return Generator(*shape, latent_size, settings.generator_widths, nn.BatchNorm2d)

    def discriminator(self, shape: Shape, settings: GanNetworkSettings) -> "nn.Module":
        from ...nn.gan_networks import ProjectionDiscriminator

        return ProjectionDiscriminator(*shape, settings.discriminator_widths)


@register
class Concat(GanNetworks):
    """A concatenated label, and instance norm."""

    name = "concat"
    group, Settings = "gan", GanNetworkSettings

    def generator(
        self, shape: Shape, latent_size: int, settings: GanNetworkSettings
    ) -> "nn.Module":
        from ...nn.gan_networks import Generator, instance_norm

        return Generator(*shape, latent_size, settings.generator_widths, instance_norm)

    def discriminator(self, shape: Shape, settings: GanNetworkSettings) -> "nn.Module":
        from ...nn.gan_networks import ConcatDiscriminator

        return ConcatDiscriminator(*shape, settings.discriminator_widths)


@register
class Dense(Concat):
    """`concat`'s generator, with a fully connected D as in the GAN that the paper names."""

    name = "dense"

    def discriminator(self, shape: Shape, settings: GanNetworkSettings) -> "nn.Module":
        from ...nn.gan_networks import DenseDiscriminator

        return DenseDiscriminator(*shape, settings.discriminator_widths)


def check_layers(group: str, widths: tuple[int, ...], strides: tuple[int, ...]) -> None:
    if len(widths) != len(strides):
        raise InputError(
            f"{group}.widths has {len(widths)} layers and {group}.strides has {len(strides)}. "
            "Give one stride for each width."
        )

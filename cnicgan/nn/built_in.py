"""The built-in classifiers and GAN networks. Planning reads this, so it loads no torch."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ..config import ConvolutionalSettings, GanNetworkSettings, RunConfig, check_layers
from ..parts.contracts import ClassifierNetwork, GanNetworks, Shape

if TYPE_CHECKING:
    from torch import nn


class Convolutional(ClassifierNetwork):
    name = "convolutional"
    group, Settings = "classifier", ConvolutionalSettings

    def check(self, config: RunConfig) -> None:
        check_layers("classifier", config.classifier.widths, config.classifier.strides)

    def backbone(self, shape: Shape, settings: ConvolutionalSettings) -> "nn.Module":
        from .classifiers import Convolutions

        return Convolutions(shape.channels, settings.widths, settings.strides, settings.residual)


@dataclass(eq=False)
class Pair(GanNetworks):
    name: str
    generator_norm: str
    discriminator_class: str

    group, Settings = "gan", GanNetworkSettings

    def generator(self, shape: Shape, latent_size: int, settings: Any) -> "nn.Module":
        from .gan_networks import Generator

        norm = resolve_name(f"{__package__}.gan_networks:{self.generator_norm}")
        return Generator(*shape, latent_size, settings.generator_widths, norm)

    def discriminator(self, shape: Shape, settings: Any) -> "nn.Module":
        build = resolve_name(f"{__package__}.gan_networks:{self.discriminator_class}")
        return build(*shape, settings.discriminator_widths)


PARTS = [
    Convolutional(),
    Pair("projection", "nn.BatchNorm2d", "ProjectionDiscriminator"),
    Pair("concat", "InstanceNorm", "ConcatDiscriminator"),
    # A fully connected D, as in the GAN that the paper names.
    Pair("dense", "InstanceNorm", "DenseDiscriminator"),
]

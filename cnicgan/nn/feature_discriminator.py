"""A second discriminator, on the classifier's features, as in Projected GAN (Sauer et al. 2021)."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .gan_networks import ProjectionDiscriminator

HEAD_WIDTHS = (64,)


class FrozenFeatures:
    """A copy of some layers, standardised on a sample. It is no module, so nothing trains or saves it."""

    def __init__(self, layers: Sequence[nn.Module], sample: Tensor) -> None:
        self.layers = copy.deepcopy(nn.Sequential(*layers)).eval().requires_grad_(False)
        features = self.layers(sample)
        _, self.channels, self.side, _ = features.shape
        deviation, self.mean = torch.std_mean(features, (0, 2, 3), keepdim=True)
        self.scale = 1 / deviation.clamp(min=1e-4)

    def __call__(self, images: Tensor) -> Tensor:
        return (self.layers(images) - self.mean) * self.scale


class TwoDiscriminators(nn.Module):
    def __init__(self, on_pixels: nn.Module, features: FrozenFeatures, classes: int) -> None:
        super().__init__()
        self.on_pixels, self.features = on_pixels, features
        # A kernel of 3 halves an odd side too.
        self.on_features = ProjectionDiscriminator(
            features.channels, features.side, classes, HEAD_WIDTHS, first_kernel=3
        )

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        """Shaped (2, images, labels)."""
        return torch.stack(
            [self.on_pixels(images, labels), self.on_features(self.features(images), labels)]
        )

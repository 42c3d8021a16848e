"""The generator and the discriminators."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from .layers import SLOPE, Convolution, one_hot, pixels_last

LABEL_EMBEDDING = 32
HIDDEN_FEATURES = 128
# Beside an image, a label's code is as long as this in the image's units.
LABEL_LENGTH = 4.0


class Generator(nn.Module):
    def __init__(
        self,
        channels: int,
        side: int,
        classes: int,
        latent_size: int,
        widths: Sequence[int],
        norm: Callable[[int], nn.Module],
    ) -> None:
        super().__init__()
        coarse, fine = widths
        self.coarse_shape = (side // 4, side // 4, coarse)
        self.embedding = nn.Embedding(classes, LABEL_EMBEDDING)
        self.project = nn.Linear(latent_size + LABEL_EMBEDDING, (side // 4) ** 2 * coarse)
        self.layers = nn.Sequential(
            norm(coarse),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(coarse, fine, 4, 2, 1, bias=False),
            norm(fine),
            nn.ReLU(inplace=True),
            nn.Conv2d(fine, 4 * channels, 3, 1, 1),
            nn.PixelShuffle(2),
        )

    def forward(self, latents: Tensor, labels: Tensor) -> Tensor:
        coarse = self.project(torch.cat([latents, self.embedding(labels)], 1))
        return self.layers(coarse.view(-1, *self.coarse_shape).permute(0, 3, 1, 2)).float().tanh()


class ProjectionDiscriminator(nn.Module):
    """Miyato and Koyama 2018: one pass over an image scores it under every label."""

    def __init__(
        self, channels: int, side: int, classes: int, widths: Sequence[int], first_kernel: int = 4
    ) -> None:
        super().__init__()
        convolutions, features = _downsampling(channels, side, widths, first_kernel)
        self.layers = nn.Sequential()
        for convolution in convolutions:
            self.layers.extend([spectral_norm(convolution), nn.LeakyReLU(SLOPE, inplace=True)])
        self.hidden = spectral_norm(nn.Linear(features, HIDDEN_FEATURES))
        self.realness = spectral_norm(nn.Linear(HIDDEN_FEATURES, 1))
        self.projection = spectral_norm(nn.Linear(HIDDEN_FEATURES, classes, bias=False))

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        """The score of each image under each label in its row of `labels`."""
        hidden = F.leaky_relu(self.hidden(pixels_last(self.layers(images)).flatten(1)), SLOPE)
        scores = (self.realness(hidden) + self.projection(hidden)).float()
        # Not `gather`: in older torch its deterministic gradient cannot be captured in a CUDA graph.
        is_asked = labels[:, :, None] == torch.arange(scores.shape[1], device=labels.device)
        return torch.where(is_asked, scores[:, None], 0).sum(2)


class JoinedDiscriminator(nn.Module):
    """Mirza and Osindero 2014: the label's code joins the image."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        images = images.unsqueeze(1).expand(-1, labels.shape[1], -1, -1, -1).flatten(0, 1)
        return self.score(images, one_hot(labels.flatten(), self.classes)).view(labels.shape)

    def score(self, images: Tensor, code: Tensor) -> Tensor:
        """Under a code that may be a mixture of labels."""
        raise NotImplementedError


class DenseDiscriminator(JoinedDiscriminator):
    def __init__(self, channels: int, side: int, classes: int, widths: Sequence[int]) -> None:
        super().__init__(classes)
        first = nn.Linear(channels * side * side + classes, widths[0])
        self.layers = nn.Sequential(first, nn.LeakyReLU(SLOPE))
        # Layer norm is what instance norm comes to in a layer without pixels.
        for inputs, outputs in pairwise(widths):
            self.layers.extend(
                [nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.LeakyReLU(SLOPE)]
            )
        self.realness = nn.Linear(widths[-1], 1)

    def score(self, images: Tensor, code: Tensor) -> Tensor:
        joined = torch.cat([pixels_last(images).flatten(1), LABEL_LENGTH * code], 1)
        return self.realness(self.layers(joined)).float()


class ConcatDiscriminator(JoinedDiscriminator):
    """Convolutional, with the code as one-hot planes."""

    def __init__(self, channels: int, side: int, classes: int, widths: Sequence[int]) -> None:
        super().__init__(classes)
        (first, *others), features = _downsampling(channels + classes, side, widths)
        # No norm on the first layer: it would subtract the label's constant planes away.
        self.layers = nn.Sequential(first, nn.LeakyReLU(SLOPE))
        for layer in others:
            self.layers.extend([layer, InstanceNorm(layer.out_channels), nn.LeakyReLU(SLOPE)])
        self.hidden = nn.Linear(features + classes, HIDDEN_FEATURES)
        self.realness = nn.Linear(HIDDEN_FEATURES, 1)

    def score(self, images: Tensor, code: Tensor) -> Tensor:
        planes = code[:, :, None, None].expand(-1, -1, *images.shape[2:])
        features = self.layers(torch.cat([images, planes], 1)).flatten(1)
        hidden = F.leaky_relu(self.hidden(torch.cat([features, code], 1)), SLOPE)
        return self.realness(hidden).float()


def score_under_code(discriminator: nn.Module, images: Tensor, code: Tensor) -> Tensor:
    """A discriminator that takes whole labels only scores a mixture by mixing their scores."""
    if isinstance(discriminator, JoinedDiscriminator):
        return discriminator.score(images, code)
    labels = torch.arange(code.shape[1], device=code.device).expand_as(code)
    return (code * discriminator(images, labels)).sum(1)


def _downsampling(
    channels: int, side: int, widths: Sequence[int], first_kernel: int = 4
) -> tuple[list[Convolution], int]:
    """Convolutions that each halve the side, and the number of values that they leave."""
    layers: list[Convolution] = []
    for inputs, outputs in zip((channels, *widths), widths, strict=False):
        layers.append(Convolution(inputs, outputs, 3 if layers else first_kernel, stride=2))
        side = (side + 1) // 2
    return layers, side * side * widths[-1]


class InstanceNorm(nn.GroupNorm):
    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels)

    def forward(self, input: Tensor) -> Tensor:
        # With one channel in each group, the CPU's channels-last kernel is several times slower.
        return super().forward(input.contiguous()).contiguous(memory_format=torch.channels_last)

"""What the networks have in common. All take channels-last tensors."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SLOPE = 0.2


def convolve(images: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    """A convolution with a padding of 1, in the form that oneDNN runs fastest."""
    _, channels, height, width = images.shape
    if images.requires_grad and stride == 2 and channels < 8 and height % 2 == width % 2 == 0:
        # The gradient on an input with few channels is several times faster after
        # space-to-depth, which makes this a 2×2 convolution on four times the channels.
        missing = 4 - weight.shape[-1]
        weight = F.pixel_unshuffle(F.pad(weight, (0, missing, 0, missing)), 2)
        images = F.pixel_unshuffle(F.pad(images, (1, 1, 1, 1)), 2)
        return F.conv2d(images.to(memory_format=torch.channels_last), weight, bias)
    return F.conv2d(images.to(memory_format=torch.channels_last), weight, bias, stride, 1)


class Convolution(nn.Conv2d):
    def forward(self, images: Tensor) -> Tensor:
        return convolve(images, self.weight, self.bias, self.stride[0])


def one_hot(labels: Tensor, classes: int) -> Tensor:
    return (labels.unsqueeze(1) == torch.arange(classes, device=labels.device)).float()


def pixels_last(features: Tensor) -> Tensor:
    """The order that the values have in memory: reducing or flattening it copies nothing."""
    return features.permute(0, 2, 3, 1)

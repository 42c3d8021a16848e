"""Classifiers of images, and of an encoder's features."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import SLOPE, Convolution, convolve, pixels_last


class ClassifierLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.convolution = Convolution(inputs, outputs, 3, stride, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, images: Tensor) -> Tensor:
        if self.training:
            return F.leaky_relu_(self.norm(self.convolution(images)), SLOPE)
        # With fixed statistics the norm is linear, and folds into the convolution.
        mean, variance = self.norm.running_mean, self.norm.running_var
        assert mean is not None and variance is not None
        scale = self.norm.weight * torch.rsqrt(variance + self.norm.eps)
        weight = self.convolution.weight * scale.view(-1, 1, 1, 1)
        bias = self.norm.bias - mean * scale
        return F.leaky_relu_(convolve(images, weight, bias, self.convolution.stride[0]), SLOPE)


class Classifier(nn.Module):
    def __init__(
        self, channels: int, classes: int, widths: Sequence[int], strides: Sequence[int]
    ) -> None:
        super().__init__()
        self.layers = nn.Sequential(*map(ClassifierLayer, (channels, *widths), widths, strides))
        self.head = nn.Linear(widths[-1], classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(pixels_last(self.layers(images)).mean((1, 2))).float()


class LinearClassifier(nn.Module):
    """On an encoder's features."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.BatchNorm1d(features, affine=False)
        self.head = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.layers(features)).float()

"""The classifier, and its built-in backbone."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import SLOPE, Convolution, convolve, pixels_last


class Outputs(NamedTuple):
    logits: Tensor
    features: Tensor

    def split(self, sizes: list[int] | int) -> list["Outputs"]:
        return list(map(Outputs, self.logits.split(sizes), self.features.split(sizes)))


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


class ResidualLayer(ClassifierLayer):
    def forward(self, images: Tensor) -> Tensor:
        return images + super().forward(images)


class Convolutions(nn.Sequential):
    def __init__(
        self, channels: int, widths: Sequence[int], strides: Sequence[int], residual: bool = False
    ) -> None:
        def layer(inputs: int, outputs: int, stride: int) -> ClassifierLayer:
            adds = residual and inputs == outputs and stride == 1
            return (ResidualLayer if adds else ClassifierLayer)(inputs, outputs, stride)

        super().__init__(*map(layer, (channels, *widths), widths, strides))

    def forward(self, images: Tensor) -> Tensor:
        return pixels_last(super().forward(images)).mean((1, 2))


class Classifier(nn.Module):
    """Any backbone, with a linear head."""

    def __init__(self, backbone: nn.Module, input_shape: Sequence[int], classes: int) -> None:
        super().__init__()
        with torch.no_grad():
            features = backbone.eval()(torch.zeros(2, *input_shape))
        if features.ndim != 2:
            raise ValueError(f"a backbone gives (n, features), not {tuple(features.shape)}")
        self.layers, self.head = backbone.train(), nn.Linear(features.shape[1], classes)

    def outputs(self, inputs: Tensor) -> Outputs:
        features = self.layers(inputs)
        return Outputs(self._logits(features), features.float())

    def forward(self, inputs: Tensor) -> Tensor:
        return self._logits(self.layers(inputs))

    def _logits(self, features: Tensor) -> Tensor:
        if not getattr(self.layers, "needs_float32", False):
            return self.head(features).float()
        with torch.autocast(features.device.type, enabled=False):
            return self.head(features).float()

"""An encoder's features, where training expects images."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ..config import AugmentSettings
from ..nn.hardware import Hardware
from .encoder import Encoder

KEPT_FEATURES = 0.5


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    features: np.ndarray
    """Of the training images, computed once."""
    test_features: np.ndarray
    pictures: np.ndarray | None = None
    """A number for each training image. A labelled one shares it with its turns and mirrors."""

    def inputs(self, hardware: Hardware, of_test: bool = False) -> "Features":
        return Features(self.encoder, self.test_features if of_test else self.features, hardware)


class Features:
    """Stands in for `Images` before the classifier."""

    def __init__(self, encoder: Encoder, features: np.ndarray, hardware: Hardware) -> None:
        self.encoder, self.hardware = encoder.to(hardware.device), hardware
        self.stored = hardware.put(features)
        self.size, self.mean = self.stored.shape[1], self.stored.mean(0)

    def __getitem__(self, indices: np.ndarray | Tensor) -> Tensor:
        return self.stored.index_select(0, self.hardware.put(indices))

    def of(self, generated: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.encoder(generated)

    def draw_augmentation(
        self, count: int, limits: AugmentSettings, random: np.random.Generator
    ) -> np.ndarray:
        """Dropout, because the pixels are out of reach."""
        return random.random((count, self.size)) < KEPT_FEATURES

    def augment(self, batch: Tensor, kept: Tensor) -> Tensor:
        return self.mean + kept * (batch - self.mean) / KEPT_FEATURES

"""A backbone for an encoder's features that is fitted to them without labels, and not trained."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

COMPONENTS = 128
# Each component is divided by this power of its variance: halfway to whitening.
WHITENING = 0.25
REMEMBERED, NEIGHBOURS, PULL = 2000, 10, 0.7
LANDMARKS, SHARPNESS = 700, 2.0
SAME_IMAGE = 0.9999
# Rows with fewer columns are taken for a table, whose units differ and whose lengths matter.
LEAST_EMBEDDING = 100


class KernelFeatures(nn.Module):
    """Normalises a vector, pulls it towards its nearest neighbours among the training images, and
    gives its Gaussian similarity to each of some landmarks."""

    needs_float32 = True
    """A head on it has large weights that cancel, which bfloat16 would turn into noise."""
    mean: Tensor
    scale: Tensor
    projection: Tensor
    remembered: Tensor
    landmarks: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.is_table = size < LEAST_EMBEDDING
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))
        self.register_buffer("projection", torch.zeros(size + 1, COMPONENTS))
        # Rows that a small training set leaves empty stay zero, and have no effect.
        self.register_buffer("remembered", torch.zeros(REMEMBERED, COMPONENTS))
        self.register_buffer("landmarks", torch.zeros(LANDMARKS, COMPONENTS))

    def fit(self, every: Tensor) -> None:
        """P and U in one random order. Were P favoured here, it would score unlike its class in U."""
        self.mean.copy_(every.mean(0))
        if self.is_table:
            deviation = every.std(0)
            self.scale.copy_(torch.where(deviation > 0, deviation, 1))
        unit = self._on_sphere(every).double()
        variances, axes = (
            found.flip(-1)[..., :COMPONENTS] for found in torch.linalg.eigh(unit.T @ unit)
        )
        weights = torch.where(variances > 1e-9 * variances[0], variances**-WHITENING, 0)
        self.projection[:, : len(weights)] = axes * weights
        remembered = self._projected(every[:REMEMBERED])
        self.remembered[: len(remembered)] = remembered
        landmarks = self._smoothed(every[:LANDMARKS])
        self.landmarks[: len(landmarks)] = landmarks

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return gaussian_kernel(self._smoothed(features.to(self.mean.dtype)), self.landmarks)

    def _on_sphere(self, features: Tensor) -> Tensor:
        # With one more coordinate that is constant, the direction still tells the length.
        height = self.is_table * 2 * len(self.mean) ** 0.5
        return F.normalize(F.pad((features - self.mean) / self.scale, (0, 1), value=height))

    def _projected(self, features: Tensor) -> Tensor:
        return F.normalize(self._on_sphere(features) @ self.projection)

    def _smoothed(self, features: Tensor) -> Tensor:
        points = self._projected(features)
        similarity = points @ self.remembered.T
        # A training image is not its own neighbour, so that it is treated as a new one is.
        nearest = similarity.masked_fill(similarity > SAME_IMAGE, -1).topk(NEIGHBOURS).indices
        return F.normalize(points + PULL * self.remembered[nearest].mean(1))


def gaussian_kernel(points: Tensor, landmarks: Tensor) -> Tensor:
    """Between unit vectors."""
    return torch.exp(SHARPNESS * (points @ landmarks.T - 1)) * landmarks.any(1)

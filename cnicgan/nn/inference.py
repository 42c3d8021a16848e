"""Trained networks applied to many images, a batch at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from .hardware import Hardware
from .inputs import Inputs

# Small enough for a layer's activations to stay in a CPU's cache.
BATCH_SIZE = 128


@torch.no_grad()
def logits_of(network: nn.Module, inputs: Inputs, indices: np.ndarray) -> Tensor:
    starts = range(0, len(indices), BATCH_SIZE)
    return torch.cat([network(inputs[indices[i : i + BATCH_SIZE]]) for i in starts])


@torch.no_grad()
def sample_batches(
    generator: nn.Module,
    latent_size: int,
    label: int,
    count: int,
    random: np.random.Generator,
    hardware: Hardware,
) -> Iterator[Tensor]:
    """`count` images of one class. A smaller count gives the first of them."""
    for start in range(0, count, BATCH_SIZE):
        size = min(BATCH_SIZE, count - start)
        latents = random.standard_normal((size, latent_size), np.float32)
        with hardware.autocast():
            images = generator(hardware.put(latents), hardware.put(np.full(size, label)))
        yield images.float()

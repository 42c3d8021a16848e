"""A generator with several labels for a class, as one that is asked for classes."""

import torch
from torch import Tensor, nn


class ByClass(nn.Module):
    shares: Tensor
    """Of each label within each class."""

    def __init__(self, generator: nn.Module, shares: Tensor) -> None:
        super().__init__()
        self.generator = generator
        self.register_buffer("shares", shares)

    def forward(self, latents: Tensor, classes: Tensor) -> Tensor:
        # The late digits of a latent are uniform, and the generator cannot tell them.
        draws = torch.remainder(latents[:, :1].float() * 1024, 1)
        below = self.shares.cumsum(1)[classes]
        labels = (below <= draws * below[:, -1:]).sum(1)
        return self.generator(latents, labels.clamp(max=self.shares.shape[1] - 1))

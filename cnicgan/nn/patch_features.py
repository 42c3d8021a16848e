"""Features that take no labels and no training: where an image resembles patches of other images.

The method is that of Coates et al. 2011 and Thiry et al. 2021.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .inference import BATCH_SIZE

# Images of any size are scaled to this side, so that a patch covers the same share of each.
SIDE, PATCH_SIDE, PATCHES, STRIDE, CELL_SIDE = 32, 7, 96, 2, 3
IMAGES_FOR_PATCHES, COMPONENTS = 1000, 128
# Whitening leaves out variation that is fainter than this variance, which is mostly noise.
NOISE, LEAST_RESEMBLANCE = 0.5, 0.1


class PatchFeatures(nn.Module):
    """Gives unit vectors. It is fitted to `sample`, with draws from torch's global generator."""

    filters: Tensor
    offsets: Tensor
    mean: Tensor
    components: Tensor

    def __init__(self, sample: Tensor, upright: bool) -> None:
        super().__init__()
        self.upright = upright
        filters, offsets = _whitened_patches(self._scaled(sample[:IMAGES_FOR_PATCHES]))
        self.register_buffer("filters", filters)
        self.register_buffer("offsets", offsets)
        pooled = torch.cat([self._pooled(images) for images in sample.split(BATCH_SIZE)])
        self.register_buffer("mean", pooled.mean(0))
        rank = min(COMPONENTS, len(sample))
        _, lengths, directions = torch.svd_lowrank(pooled.sub_(self.mean).cpu(), rank, niter=3)
        # Halfway to whitening, so that the first few directions do not decide everything.
        components = directions / lengths.clamp(min=1e-3).sqrt()
        self.register_buffer("components", components.to(sample.device))

    def forward(self, images: Tensor) -> Tensor:
        return F.normalize((self._pooled(images) - self.mean) @ self.components)

    def _scaled(self, images: Tensor) -> Tensor:
        images = F.interpolate(images, SIDE, mode="bilinear", antialias=images.shape[-1] > SIDE)
        return stood_upright(images) if self.upright else images

    def _pooled(self, images: Tensor) -> Tensor:
        images = self._scaled(images).contiguous(memory_format=torch.channels_last)
        filters = self.filters.contiguous(memory_format=torch.channels_last)
        resemblance = F.conv2d(images, filters, self.offsets, STRIDE, PATCH_SIDE // 2).relu_()
        return F.avg_pool2d(resemblance, CELL_SIDE, STRIDE).sqrt_().permute(0, 2, 3, 1).flatten(1)


def stood_upright(images: Tensor) -> Tensor:
    """Moves each image's centre of brightness to the middle, and shears its slant away."""
    side = images.shape[-1]
    across = (2 * torch.arange(side, device=images.device) + 1) / side - 1
    down, ink = across[:, None], images.mean(1) + 1
    ink = F.normalize(ink.flatten(1), p=1).view_as(ink)

    def mean(values: Tensor) -> Tensor:
        return (ink * values).sum((1, 2), keepdim=True)

    x, y = mean(across), mean(down)
    slant = mean((across - x) * (down - y)) / mean((down - y).square()).clamp(min=1e-6)
    grid = torch.stack(torch.broadcast_tensors(x + across + slant * down, y + down), -1)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _whitened_patches(images: Tensor) -> tuple[Tensor, Tensor]:
    """A convolution that whitens each patch, and takes its product with some of the images' own."""
    patches = F.unfold(images, PATCH_SIDE, stride=2 * STRIDE).transpose(1, 2).flatten(0, 1)
    patches = patches - patches.mean(1, keepdim=True)
    mean, (variances, axes) = patches.mean(0), torch.linalg.eigh(patches.T.cov())
    whitening = axes / (variances + NOISE).sqrt() @ axes.T
    whitened = (patches - mean) @ whitening
    contrast = whitened.norm(dim=1)
    lively = whitened[contrast >= contrast.mean().clamp(max=contrast.max())]  # Not the background.
    filters = F.normalize(lively[torch.randint(len(lively), (PATCHES,))]) @ whitening
    offsets = -(filters @ mean) - LEAST_RESEMBLANCE
    filters = filters - filters.mean(1, keepdim=True)
    return filters.view(PATCHES, -1, PATCH_SIDE, PATCH_SIDE), offsets

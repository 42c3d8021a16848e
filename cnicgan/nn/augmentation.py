"""Random changes to a whole batch of images at once, on its device."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..config import AugmentSettings


def augment(images: Tensor, limits: AugmentSettings, random: np.random.Generator) -> Tensor:
    images = _warp(images, limits, random)
    if limits.colour:
        images = _recolour(images, limits.colour, random)
    if (limits.hue or limits.grey) and images.shape[1] == 3:
        images = _change_hue(images, limits, random)
    if limits.cutout:
        images = _cut_out(images, limits.cutout, random)
    return images


def _warp(images: Tensor, limits: AugmentSettings, random: np.random.Generator) -> Tensor:
    """A random affine map for each image."""
    turn, zoom, right, down, side = random.uniform(-1, 1, (5, len(images)))
    angle, scale = np.radians(turn * limits.rotation_degrees), 1 + zoom * limits.zoom
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    mirror = np.where(limits.mirror & (side < 0), -1, 1)
    shift = 2 * limits.shift  # An image spans [-1, 1].
    rows = [[mirror * cos, -sin, right * shift], [mirror * sin, cos, down * shift]]
    maps = torch.from_numpy(np.array(rows, np.float32).transpose(2, 0, 1))
    maps = maps.to(images.device, non_blocking=True)
    # This is `affine_grid`, but as one matrix product for the whole batch.
    grid = maps.flatten(0, 1) @ _pixel_centres(images.shape[-1], images.device)
    grid = grid.view(len(images), 2, *images.shape[2:]).permute(0, 2, 3, 1)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _recolour(images: Tensor, limit: float, random: np.random.Generator) -> Tensor:
    brightness, contrast, saturation = _draws(3, images, random) * limit
    images = torch.lerp(images.mean(1, keepdim=True), images, 1 + saturation)
    images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, 1 + contrast)
    return (images + brightness).clamp(-1, 1)


def _change_hue(images: Tensor, limits: AugmentSettings, random: np.random.Generator) -> Tensor:
    """Turn each image's colours about the grey axis, or drop them onto it."""
    angle = np.pi * limits.hue * random.uniform(-1, 1, (len(images), 1, 1))
    coloured = random.random((len(images), 1, 1)) >= limits.grey
    grey, quarter_turn = np.full((3, 3), 1 / 3), np.cross(np.eye(3), np.full(3, 3**-0.5))
    maps = grey + coloured * (np.cos(angle) * (np.eye(3) - grey) + np.sin(angle) * quarter_turn)
    mixing = torch.from_numpy(maps.astype(np.float32)).to(images.device, non_blocking=True)
    return (mixing @ images.flatten(2)).view(images.shape).clamp(-1, 1)


def _cut_out(images: Tensor, side: float, random: np.random.Generator) -> Tensor:
    """DeVries and Taylor 2017."""
    right, down = _draws(2, images, random)
    centres = _pixel_centres(images.shape[-1], images.device)[0, : images.shape[-1]]
    outside = ((centres - right).abs() > side) | ((centres[:, None] - down).abs() > side)
    return images * outside


def _draws(count: int, images: Tensor, random: np.random.Generator) -> Tensor:
    """`count` numbers in [-1, 1] for each image, shaped to broadcast over it."""
    draws = random.uniform(-1, 1, (count, len(images), 1, 1, 1)).astype(np.float32)
    return torch.from_numpy(draws).to(images.device, non_blocking=True)


@cache
def _pixel_centres(side: int, device: torch.device) -> Tensor:
    """A column (x, y, 1) for each pixel."""
    centres = (2 * torch.arange(side) + 1) / side - 1
    y, x = torch.cartesian_prod(centres, centres).T
    return torch.stack([x, y, torch.ones_like(x)]).to(device)

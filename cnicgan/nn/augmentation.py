"""Random changes to a whole batch of images at once, on its device."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..config import AugmentSettings
from .steps import Drawn


class Augmentation(NamedTuple):
    """For each image of a batch. What is None stays as it is."""

    maps: Drawn
    colour: Drawn
    hue: Drawn
    hole: tuple[Drawn, float] | None


def draw_augmentation(
    count: int, channels: int, limits: AugmentSettings, random: np.random.Generator
) -> Augmentation:
    def signed(numbers: int) -> np.ndarray:
        """In [-1, 1], shaped to broadcast over an image."""
        return random.uniform(-1, 1, (numbers, count, 1, 1, 1)).astype(np.float32)

    return Augmentation(
        _affine_maps(count, limits, random),
        signed(3) * np.float32(limits.colour) if limits.colour else None,
        _hue_maps(count, limits, random) if (limits.hue or limits.grey) and channels == 3 else None,
        (signed(2), limits.cutout) if limits.cutout else None,
    )


def augment(images: Tensor, drawn: Augmentation) -> Tensor:
    images = _warp(images, drawn.maps)
    if drawn.colour is not None:
        images = _recolour(images, *drawn.colour)
    if drawn.hue is not None:
        images = (drawn.hue @ images.flatten(2)).view(images.shape).clamp(-1, 1)
    return _cut_out(images, *drawn.hole) if drawn.hole else images


def _affine_maps(count: int, limits: AugmentSettings, random: np.random.Generator) -> np.ndarray:
    turn, zoom, right, down, side = random.uniform(-1, 1, (5, count))
    angle, scale = np.radians(turn * limits.rotation_degrees), 1 + zoom * limits.zoom
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    mirror = np.where(limits.mirror & (side < 0), -1, 1)
    shift = 2 * limits.shift  # An image spans [-1, 1].
    rows = [[mirror * cos, -sin, right * shift], [mirror * sin, cos, down * shift]]
    return np.array(rows, np.float32).transpose(2, 0, 1).copy()


def _hue_maps(count: int, limits: AugmentSettings, random: np.random.Generator) -> np.ndarray:
    """Turn each image's colours about the grey axis, or drop them onto it."""
    angle = np.pi * limits.hue * random.uniform(-1, 1, (count, 1, 1))
    coloured = random.random((count, 1, 1)) >= limits.grey
    grey, quarter_turn = np.full((3, 3), 1 / 3), np.cross(np.eye(3), np.full(3, 3**-0.5))
    maps = grey + coloured * (np.cos(angle) * (np.eye(3) - grey) + np.sin(angle) * quarter_turn)
    return maps.astype(np.float32)


def _warp(images: Tensor, maps: Tensor) -> Tensor:
    # This is `affine_grid`, but as one matrix product for the whole batch.
    grid = maps.flatten(0, 1) @ _pixel_centres(images.shape[-1], images.device)
    grid = grid.view(len(images), 2, *images.shape[2:]).permute(0, 2, 3, 1)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _recolour(images: Tensor, brightness: Tensor, contrast: Tensor, saturation: Tensor) -> Tensor:
    images = torch.lerp(images.mean(1, keepdim=True), images, 1 + saturation)
    images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, 1 + contrast)
    return (images + brightness).clamp(-1, 1)


def _cut_out(images: Tensor, centre: Tensor, side: float) -> Tensor:
    """DeVries and Taylor 2017."""
    right, down = centre
    centres = _pixel_centres(images.shape[-1], images.device)[0, : images.shape[-1]]
    outside = ((centres - right).abs() > side) | ((centres[:, None] - down).abs() > side)
    return images * outside


@cache
def _pixel_centres(side: int, device: torch.device) -> Tensor:
    """A column (x, y, 1) for each pixel."""
    centres = (2 * torch.arange(side) + 1) / side - 1
    y, x = torch.cartesian_prod(centres, centres).T
    return torch.stack([x, y, torch.ones_like(x)]).to(device)

"""Batches of images, from stored bytes to what the networks take, and back."""

import io
import warnings
import weakref
from typing import Any, Protocol

import numpy as np
import torch
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from torch import Tensor

from ..config import AugmentSettings
from .augmentation import augment, draw_augmentation
from .hardware import Hardware
from .steps import Drawn

# The runs that share a card share its copy of their images.
_ON_A_CARD: weakref.WeakValueDictionary[Any, Tensor] = weakref.WeakValueDictionary()


class Inputs(Protocol):
    """What the classifier sees of a set of images: those, or an encoder's features of them."""

    def __getitem__(self, indices: np.ndarray | Tensor) -> Tensor: ...
    def of(self, generated: Tensor) -> Tensor: ...
    def draw_augmentation(
        self, count: int, limits: AugmentSettings, random: np.random.Generator
    ) -> Drawn: ...
    def augment(self, batch: Tensor, drawn: Drawn, /) -> Tensor: ...


def inputs_of(
    images: np.ndarray, encoded: Any, hardware: Hardware, of_test: bool = False
) -> Inputs:
    return encoded.inputs(hardware, of_test) if encoded else Images(images, hardware)


class Images:
    """A set of images on the device, as bytes. On a CPU it shares the array's memory."""

    def __init__(self, array: np.ndarray, hardware: Hardware) -> None:
        with warnings.catch_warnings():
            # Ray's shared arrays are read-only, and they are only read.
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            key = array.ctypes.data, array.shape, hardware.device
            held = _ON_A_CARD.get(key)
            self.bytes = hardware.put(array) if held is None else held
        if self.bytes.is_cuda and held is None:
            torch.cuda.current_stream().synchronize()  # Other runs read it on other streams.
            _ON_A_CARD[key] = self.bytes
        self.array = array  # While it lives, no other array has its address.
        self.hardware = hardware
        _, self.side, _, self.channels = array.shape

    def __getitem__(self, indices: np.ndarray | Tensor) -> Tensor:
        """Floats in [-1, 1], shaped (batch, channels, height, width)."""
        return from_bytes(self.bytes.index_select(0, self.hardware.put(indices)))

    def of(self, generated: Tensor) -> Tensor:
        """What the classifier sees of generated images."""
        return generated

    def draw_augmentation(
        self, count: int, limits: AugmentSettings, random: np.random.Generator
    ) -> Drawn:
        return draw_augmentation(count, self.channels, limits, random)

    def augment(self, batch: Tensor, drawn: Drawn) -> Tensor:
        return augment(batch, drawn)


def from_bytes(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def to_bytes(images: Tensor) -> np.ndarray:
    return ((images + 1) * 127.5).round().byte().permute(0, 2, 3, 1).cpu().numpy()


def as_png(picture: np.ndarray, software: str = "") -> bytes:
    file, notes = io.BytesIO(), PngInfo()
    if software:
        notes.add_text("Software", software)
    Image.fromarray(picture.squeeze()).save(file, "PNG", optimize=True, pnginfo=notes)
    return file.getvalue()


def tile(images: np.ndarray, columns: int) -> np.ndarray:
    """Images as one picture, row by row."""
    return np.vstack(
        [np.hstack(list(row)) for row in images.reshape(-1, columns, *images.shape[1:])]
    )

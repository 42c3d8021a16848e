"""A frozen pretrained network from timm, whose features the classifier sees in place of pixels."""

import re
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..config import AugmentSettings
from ..errors import InputError
from ..names import expanded
from ..storage.formats import Document
from .hardware import Hardware

# For networks that take any size: a third of the cost of their usual 224.
SIDE = 128
KEPT_FEATURES = 0.5


class Encoder(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, description: Document) -> None:
        """With random weights. `description` may come from a file, so it can only name a network."""
        super().__init__()
        architecture, self.side = description["architecture"], description["side"]
        if not (re.fullmatch(r"\w+", architecture) and _timm().is_model(architecture)):
            raise InputError(f"this timm has no network named {architecture!r}. Upgrade timm.")
        self.description = description
        self.network = _timm().create_model(architecture, pretrained=False, num_classes=0)
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.tensor(description[name]).view(1, -1, 1, 1))
        self.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """Features of images in [-1, 1], grey or colour and of any size."""
        images = F.interpolate(images, (self.side, self.side), mode="bilinear")
        return self.network(((images + 1) / 2 - self.mean) / self.deviation).float()


def load_encoder(name: str) -> Encoder:
    """`name` is timm's, or a folder with timm's config.json and model.safetensors."""
    folder = expanded(name)
    source = f"local-dir:{folder}" if folder.is_dir() else name
    timm = _timm()
    try:
        network = timm.create_model(source, pretrained=True, num_classes=0)
        known = network.pretrained_cfg
        encoder = Encoder(
            {
                "architecture": known["architecture"],
                "side": known["input_size"][-1] if known.get("fixed_input_size") else SIDE,
                "mean": list(known["mean"]),
                "deviation": list(known["std"]),
            }
        )
        encoder.network.load_state_dict(network.state_dict())
    except Exception as error:  # An unknown name, no network, or a folder that lacks a file.
        raise InputError(
            f"cannot load the encoder {name} ({' '.join(str(error).split())[:200]}). Give a timm "
            "name such as resnet18.a1_in1k, or a folder with config.json and model.safetensors."
        ) from None
    return encoder


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    features: np.ndarray
    """Of the training images, computed once."""


class Features:
    """Stands in for `Images` before the classifier."""

    def __init__(self, encoded: Encoded, hardware: Hardware) -> None:
        self.encoder, self.hardware = encoded.encoder.to(hardware.device), hardware
        self.stored = hardware.put(encoded.features)
        self.size, self.mean = self.stored.shape[1], self.stored.mean(0)

    def __getitem__(self, indices: np.ndarray) -> Tensor:
        return self.stored.index_select(0, self.hardware.put(indices))

    def of(self, generated: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.encoder(generated)

    def augment(
        self, batch: Tensor, limits: AugmentSettings, random: np.random.Generator
    ) -> Tensor:
        """Dropout, because the pixels are out of reach."""
        kept = self.hardware.put(random.random(batch.shape) < KEPT_FEATURES)
        return self.mean + kept * (batch - self.mean) / KEPT_FEATURES


def _timm() -> ModuleType:
    try:
        import timm
    except ImportError:
        raise InputError(
            "an encoder needs timm. Install cnicgan with its `encoder` extra."
        ) from None
    return timm

"""A frozen pretrained network from timm, whose features the classifier sees in place of pixels."""

import hashlib
import importlib
import json
import os
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..errors import InputError
from ..names import expanded
from ..storage.formats import Document

# For networks that take any size: a third of the cost of their usual 224.
SIDE = 128
LARGEST_NATIVE_SIDE, PATCHES_ALONG_A_SIDE = 448, 8
# With one of these, timm would read or download what a stored model tells it to.
NAMES_A_FILE = "pretrained|checkpoint|cache_dir|path|file"


DEFAULT_ENCODER = "vit_small_patch14_dinov2.lvd142m"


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
        arguments = description.get("arguments", {})
        for name in (name for name in arguments if re.search(NAMES_A_FILE, name)):
            raise InputError(f"an encoder cannot take the argument {name!r}.")
        self.network = _timm().create_model(architecture, **arguments | {"num_classes": 0})
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.tensor(description[name]).view(1, -1, 1, 1))
        self.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """Features of images in [-1, 1], grey or colour and of any size."""
        images = F.interpolate(images, (self.side, self.side), mode="bilinear")
        return self.network(((images + 1) / 2 - self.mean) / self.deviation).float()


def checksum_of(encoder: Encoder) -> str:
    """Of all that its features depend on."""
    checksum = hashlib.sha256()
    for tensor in encoder.state_dict().values():
        checksum.update(tensor.cpu().numpy().tobytes())
    # Stored models have the checksum of the weights alone, which holds at the usual side.
    usual = encoder.side == SIDE or encoder.network.pretrained_cfg.get("fixed_input_size")
    if "arguments" in encoder.description or not usual:
        checksum.update(json.dumps(encoder.description, sort_keys=True).encode())
    return checksum.hexdigest()


def load_encoder(name: str, side: int | None = None) -> Encoder:
    """`name` is timm's, or a folder with timm's config.json and model.safetensors."""
    timm = _timm()
    source = f"local-dir:{expanded(name)}" if os.path.isdir(expanded(name)) else name  # noqa: PTH112
    try:
        arguments = _model_arguments(source)
        network = timm.create_model(source, pretrained=True, num_classes=0)
        known = network.pretrained_cfg
        native_side = int(np.max(arguments.get("img_size", known["input_size"][-1])))
        if not known.get("fixed_input_size") and "img_size" not in arguments:
            side = max(side or SIDE, known.get("min_input_size", [0])[-1])
        elif (side := side or _side_for(network, native_side)) != native_side:
            # Timm resamples the position embeddings as it loads them.
            arguments |= {"img_size": side}
            network = timm.create_model(source, pretrained=True, num_classes=0, img_size=side)
        description = {
            "architecture": known["architecture"],
            "side": side,
            "mean": list(known["mean"]),
            "deviation": list(known["std"]),
        }
        with torch.random.fork_rng([]):
            encoder = Encoder(description | ({"arguments": arguments} if arguments else {}))
        encoder.network.load_state_dict(network.state_dict())
        # A stored model has only the description, so that must give the very same network.
        probe = torch.linspace(-1, 1, 3 * side * side).view(1, 3, side, side)
        with torch.no_grad():
            torch.testing.assert_close(
                encoder.network(probe), network.eval()(probe), atol=1e-3, rtol=1e-3
            )
    except Exception as error:  # An unknown name, no network, or a folder that lacks a file.
        cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")
        raise InputError(
            f"cannot load the encoder {name} ({cause}). Give a timm "
            "name such as resnet18.a1_in1k, or a folder with config.json and model.safetensors."
        ) from None
    return encoder


def _model_arguments(source: str) -> dict[str, Any]:
    """What a folder or a repository on the hub adds to its architecture's name."""
    kind, _, place = source.partition(":")
    if kind == "local-dir":
        return json.loads(Path(place, "config.json").read_bytes()).get("model_args", {})
    return (
        _timm().models.load_model_config_from_hf(place)[2] if kind in ("hf-hub", "hf_hub") else {}
    )


def _side_for(network: nn.Module, native_side: int) -> int:
    """A transformer made for large images, as DINOv2 is, does well on far fewer patches."""
    patch = getattr(getattr(network, "patch_embed", None), "patch_size", None)
    return (
        PATCHES_ALONG_A_SIDE * patch[0]
        if patch and native_side > LARGEST_NATIVE_SIDE
        else native_side
    )


def _timm() -> ModuleType:
    """It takes seconds to import, and most commands never need it."""
    return importlib.import_module("timm")

"""An encoder's features of a user's files, kept by the files' content so that none is encoded twice."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from ..data.pictures import as_square, read_square
from ..data.scale import Scale
from ..errors import DamagedFileError
from ..nn.hardware import Hardware, usable_device
from ..nn.inputs import from_bytes
from ..planning.jobs import digest
from ..storage.formats import dump_arrays, load_arrays
from .encoder import Encoder, checksum_of

FEATURES_FILE = "features.safetensors"
IMAGES_AT_ONCE, SAVED_TOGETHER = 64, 512


class FeatureCache:
    def __init__(self, encoder: Encoder, scale: Scale, fit: str) -> None:
        self.encoder = encoder
        self.read = partial(read_square, side=encoder.side, scale=scale, fit=fit)
        self.key = digest([checksum_of(encoder), scale, fit])
        self.known: dict[bytes, np.ndarray] = {}

    def load(self, files: Iterable[Path]) -> None:
        """Those of another encoder are passed over, and so are damaged ones."""
        for file in files:
            with suppress(OSError, DamagedFileError):
                arrays, notes = load_arrays(file.read_bytes())
                if notes.get("encoder") == self.key:
                    self.known |= zip(
                        map(bytes, arrays["contents"]), arrays["features"], strict=True
                    )

    def dump(self, contents: Sequence[bytes]) -> bytes:
        arrays = {
            "contents": np.array(list(map(list, contents)), np.uint8),
            "features": np.stack([self.known[content] for content in contents]),
        }
        return dump_arrays(arrays, {"encoder": self.key})

    def encode(
        self,
        files: dict[bytes, Path],
        hardware: Hardware,
        report: Callable[[int, int], object],
        keep: Callable[[bytes], None],
    ) -> None:
        """Those that are new, from the files themselves, which have more detail than the working size.

        `keep` gets a part of the cache now and then, so that an interruption loses little.
        """
        new, unsaved = [content for content in files if content not in self.known], list[bytes]()
        self.encoder.to(hardware.device)
        try:
            for first in range(0, len(new), IMAGES_AT_ONCE):
                report(first, len(new))
                batch = new[first : first + IMAGES_AT_ONCE]
                with ThreadPoolExecutor() as pool:
                    squares = np.stack(list(pool.map(self.read, map(files.__getitem__, batch))))
                self.known |= zip(batch, encoded(self.encoder, squares, hardware), strict=True)
                if len(unsaved := unsaved + batch) >= SAVED_TOGETHER:
                    keep(self.dump(unsaved))
                    unsaved = []
        finally:
            if unsaved:
                keep(self.dump(unsaved))


@torch.no_grad()
def encoded(encoder: Encoder, squares: np.ndarray, hardware: Hardware) -> np.ndarray:
    return encoder(from_bytes(hardware.put(squares))).cpu().numpy()


def features_of(
    encoder: Encoder, pictures: Sequence[Image.Image], fit: str, device: str
) -> np.ndarray:
    """Of images that are in memory."""
    hardware, found = Hardware(torch.device(usable_device(device))), []
    encoder.to(hardware.device)
    for first in range(0, len(pictures), IMAGES_AT_ONCE):
        squares = [
            as_square(one, encoder.side, fit=fit)
            for one in pictures[first : first + IMAGES_AT_ONCE]
        ]
        found.append(encoded(encoder, np.stack(squares), hardware))
    return np.concatenate(found)


def content_of(file: Path) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()[:16]

"""Reads a data set into arrays of bytes, downloading it if need be."""

import gzip
import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import InputError
from .catalog import DatasetInfo, jpeg_files
from .listing import Layout
from .pictures import squares_of

SMALLEST_SIDE, LARGEST_SIDE = 8, 64
MOST_FOLDERS_NAMED = 12

Labelled = tuple[np.ndarray, np.ndarray]

# Torchvision's class for each data set, and where it keeps the files.
TORCHVISION = {
    "mnist": ("MNIST", "MNIST/raw"),
    "fashion-mnist": ("FashionMNIST", "FashionMNIST/raw"),
    "cifar10": ("CIFAR10", "cifar-10-batches-py"),
    "kmnist": ("KMNIST", "KMNIST/raw"),
    "svhn": ("SVHN", ""),
    "cifar100": ("CIFAR100", "cifar-100-python"),
    "stl10": ("STL10", "stl10_binary"),
}
# These take the name of a split, and have their channels first.
BY_SPLIT = ("svhn", "stl10")


@dataclass(frozen=True)
class Dataset:
    """Images are uint8, (count, height, width, channels). Labels are the data set's own."""

    train_images: np.ndarray
    train_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray
    known_negatives: tuple[int, ...] = ()
    """In a partly labelled set, the training images that are known to be in no class."""
    encoded: Any = None
    """An encoder with its features, which the classifier sees in place of the training images."""

    def checksum(self) -> str:
        checksum = hashlib.sha256()
        for array in (self.train_images, self.train_labels, self.test_images, self.test_labels):
            checksum.update(np.ascontiguousarray(array, np.uint8).data)
        return checksum.hexdigest()[:16]


def working_side(side: int) -> int:
    """The generator doubles its side twice, so this is a multiple of four."""
    return min(max(-(-side // 4) * 4, SMALLEST_SIDE), LARGEST_SIDE)


def describe_arrays(name: str, class_names: tuple[str, ...], dataset: Dataset) -> DatasetInfo:
    _, side, _, channels = dataset.train_images.shape
    counts = tuple(np.bincount(dataset.train_labels).tolist())
    known = [dataset.known_negatives] if dataset.known_negatives else []
    content = json.dumps([dataset.checksum(), class_names, counts, side, *known])
    fingerprint = hashlib.sha256(content.encode()).hexdigest()[:16]
    negatives = len(dataset.known_negatives)
    return DatasetInfo(
        name, class_names, counts, fingerprint, side, channels, known_negatives=negatives
    )


def with_summary(info: DatasetInfo, dataset: Dataset, layout: Layout) -> DatasetInfo:
    tested = np.bincount(dataset.test_labels, minlength=len(info.class_names))
    named, rest = layout.merged[:MOST_FOLDERS_NAMED], layout.merged[MOST_FOLDERS_NAMED:]
    merged = [*named, *[f"and {len(rest):,} more"] * bool(rest)]
    return replace(
        info,
        test_counts=tuple(tested.tolist()),
        test_split=layout.test_split * any(entry.in_test for entry in layout.entries),
        unused=tuple(one.title.encode(errors="replace").decode() for one in layout.unused),
        merged=tuple(name.encode(errors="replace").decode() for name in merged),
    )


def load_built_in(info: DatasetInfo, folder: Path) -> Dataset:
    if info.name == "digits":
        return _digits()
    read = _read_jpegs if info.encoding == "jpeg" else _read_torchvision
    dataset = Dataset(*read(info, folder, "train"), *read(info, folder, "test"))
    intact = tuple(np.bincount(dataset.train_labels)) == info.class_counts
    if not intact or (
        info.name in ("mnist", "fashion-mnist") and dataset.checksum() != info.fingerprint
    ):
        raise InputError(
            f"{folder / TORCHVISION[info.name][1]} does not hold the official {info.name}. "
            "Delete that folder to download it again, or name another with --data-dir."
        )
    return dataset


def _digits() -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.round(digits.images[..., None] * 255 / 16).astype(np.uint8)
    # Fifty evenly spaced images of each class are the test set, whatever the seed.
    test = np.zeros(len(images), bool)
    for digit in range(10):
        members = np.flatnonzero(digits.target == digit)
        test[members[np.arange(50) * len(members) // 50]] = True
    return Dataset(images[~test], digits.target[~test], images[test], digits.target[test])


def _read_torchvision(info: DatasetInfo, folder: Path, part: str) -> Labelled:
    import torchvision

    class_name, place = TORCHVISION[info.name]
    try:
        which = part if info.name in BY_SPLIT else part == "train"
        data = getattr(torchvision.datasets, class_name)(folder, which, download=True)
    except Exception as error:  # A failed download or a torn file: torchvision raises many kinds.
        raise InputError(
            f"{info.name} is missing or unreadable, and could not be downloaded "
            f"({' '.join(str(error).split())[:200]}). Put its unpacked official files in "
            f"{folder / place}, or run `cnicgan prepare` on a machine with the internet and "
            "copy its data folder here. --data-dir names another folder."
        ) from None
    if info.name == "kmnist":
        _check_archives(Path(data.raw_folder), data.resources)
    if info.name in BY_SPLIT:
        return squares_of(data.data.transpose(0, 2, 3, 1), info.side), data.labels.astype(np.int64)
    images = np.asarray(data.data)
    images = np.ascontiguousarray(images.reshape(*images.shape[:3], -1))
    return images, np.asarray(data.targets, np.int64)


def _check_archives(folder: Path, archives: list[tuple[str, str]]) -> None:
    """Torchvision checks these MD5s as it downloads, but takes any unpacked files that it finds."""
    for name, md5 in archives:
        packed = (folder / name).read_bytes() if (folder / name).is_file() else b""
        is_official = hashlib.md5(packed, usedforsecurity=False).hexdigest() == md5
        if not (
            is_official and gzip.decompress(packed) == (folder / name).with_suffix("").read_bytes()
        ):
            raise InputError(
                f"{folder} lacks the official {name}, or has other data unpacked beside it. Put that "
                "file there, or delete the folder to download it again."
            )


def _read_jpegs(info: DatasetInfo, folder: Path, part: str) -> Labelled:
    classes = jpeg_files(info, folder, part)
    labels = np.repeat(np.arange(len(classes)), [len(files) for files in classes])
    images = np.empty((len(labels), 32, 32, 3), np.uint8)
    for index, file in enumerate(file for files in classes for file in files):
        try:
            with Image.open(file) as image:
                images[index] = np.asarray(image.convert("RGB"))
        except (OSError, ValueError) as error:
            raise InputError(f"{file} is no 32×32 image ({error}). Replace it.") from None
    return images, labels

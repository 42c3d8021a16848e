"""What each data set holds: enough to check a sweep and name its runs without loading an image."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from ..errors import InputError, choose
from ..names import UNLABELED, expanded
from .scale import Scale


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    """A built-in's, or a folder's path."""
    class_names: tuple[str, ...]
    class_counts: tuple[int, ...]
    """Of the training set."""
    fingerprint: str
    side: int = 28
    channels: int = 1
    encoding: str = "original"
    """`jpeg` for a lossy copy, whose results are marked as such."""
    scale: Scale = ()
    """What images of more than eight bits were read by."""

    @property
    def contents(self) -> str:
        return ", ".join(map("{} {:,}".format, self.class_names, self.class_counts))

    @property
    def size(self) -> int:
        return sum(self.class_counts)

    @property
    def partly_labelled(self) -> bool:
        """Its last class is U itself, whose labels nobody knows."""
        return self.class_names[-1] == UNLABELED


DIGITS = tuple("0123456789")
CLOTHES = "t-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot"
OBJECTS = "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck"

# A fingerprint is `Dataset.checksum`, which loading verifies. CIFAR-10's is instead the MD5 of
# the official archive, whose files torchvision verifies.
CATALOG = {
    info.name: info
    for info in (
        DatasetInfo(
            "digits",
            DIGITS,
            (128, 132, 127, 133, 131, 132, 131, 129, 124, 130),
            "ef687094a3d337bd",
            side=8,
        ),
        DatasetInfo(
            "mnist",
            DIGITS,
            (5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949),
            "06b0d1f124c4e5fa",
        ),
        DatasetInfo("fashion-mnist", tuple(CLOTHES.split(",")), (6000,) * 10, "ca3ab2a37f845e1b"),
        DatasetInfo(
            "cifar10",
            tuple(OBJECTS.split(",")),
            (5000,) * 10,
            "c58f30108f718f92721af3b95e74349a",
            side=32,
            channels=3,
        ),
    )
}


def data_folder(given: str | Path | None = None) -> Path:
    chosen = given or os.environ.get("CNICGAN_DATA_DIR") or platformdirs.user_cache_dir("cnicgan")
    return expanded(chosen).absolute()


def describe_built_in(name: str, folder: Path) -> DatasetInfo:
    """The official data set, unless `folder` has only a JPEG copy of CIFAR-10."""
    info = CATALOG[name]
    copy_only = (folder / name / "train").is_dir() and not (folder / "cifar-10-batches-py").is_dir()
    if name != "cifar10" or not copy_only:
        return info
    train, test = (jpeg_files(info, folder, part) for part in ("train", "test"))
    checksum = hashlib.sha256()
    for files in train + test:
        checksum.update(len(files).to_bytes(8))
        for file in files:
            checksum.update(file.read_bytes())
    return replace(
        info,
        class_counts=tuple(map(len, train)),
        fingerprint=checksum.hexdigest()[:16],
        encoding="jpeg",
    )


def jpeg_files(info: DatasetInfo, folder: Path, part: str) -> list[list[Path]]:
    """The files of each class, in `<folder>/<data set>/<part>/<class>/`."""
    classes = []
    for class_name in info.class_names:
        place = folder / info.name / part / class_name
        files = sorted(place.glob("[!.]*.[jJ][pP][gG]"), key=lambda file: file.name)
        if not files:
            raise InputError(f"{place} has no .jpg files. Put that class's images there.")
        classes.append(files)
    return classes


def class_numbers(classes: tuple[int | str, ...], dataset: DatasetInfo) -> tuple[int, ...]:
    """A number is a class's name if there is one like it, and otherwise its place from 0."""
    names, numbers = dataset.class_names, set()
    digits = {str(given) for given in classes if str(given).removeprefix("-").isdecimal()}
    numbered = {int(name): place for place, name in enumerate(names) if name.isdecimal()}
    by_name = len(numbered) >= len(names) - dataset.partly_labelled or bool(digits & set(names))
    for given in map(str, classes):
        if given in names or given not in digits:
            numbers.add(names.index(choose(given, names, f"class of {dataset.name}")))
        elif by_name and int(given) in numbered:
            numbers.add(numbered[int(given)])
        elif not by_name and 0 <= int(given) < len(names):
            numbers.add(int(given))
        else:
            low, high = (min(numbered), max(numbered)) if by_name else (0, len(names) - 1)
            raise InputError(f"{dataset.name} has classes {low} to {high}, and no {given}.")
    if dataset.partly_labelled and len(names) - 1 in numbers:
        raise InputError(f"{names[-1]} is U, and cannot be a positive class.")
    if not 0 < len(numbers) < len(names):
        raise InputError(
            f"choose from 1 to {len(names) - 1} of the {len(names)} classes of {dataset.name}, "
            "so that there are both positives and negatives."
        )
    return tuple(sorted(numbers))

"""What each data set holds: enough to check a sweep and name its runs without loading an image."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import InputError, choose
from ..names import NEGATIVE, UNLABELED, expanded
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
    encoded: bool = False
    """The classifier sees an encoder's features of them."""
    known_negatives: int = 0
    reshaped: bool = False
    """Some images were not square, so the fingerprint shows how they were made so."""
    numbers: tuple[int, ...] = ()
    """The source's numbers for its classes, where those are not their places."""
    # The rest is only for the summary, and earlier records lack it.
    test_counts: tuple[int, ...] = field(default=(), compare=False)
    test_split: str = field(default="", compare=False)
    """Where the test set comes from. Without one, it is a fifth of each class."""
    unused: tuple[str, ...] = field(default=(), compare=False)
    merged: tuple[str, ...] = field(default=(), compare=False)

    @property
    def contents(self) -> str:
        return self.summary()

    def summary(self, runs: Iterable[Mapping[str, Any]] = ()) -> str:
        """What was taken for what, as `plan`, `train` and `fit` print it. `runs` are settings."""
        *labelled, last = self.class_counts
        found = _counted(self.class_names, (*labelled, last - self.known_negatives))
        found += f", {NEGATIVE} {self.known_negatives:,}" * bool(self.known_negatives)
        colour = "colour" if self.channels == 3 else "grey"
        lines = [f"{found}. Working at {self.side}×{self.side}, in {colour}."]
        lines.append(self._drawn(list(runs)))
        if any(self.test_counts):
            names = [NEGATIVE if name == UNLABELED else name for name in self.class_names]
            lines.append(
                f"Test set: {sum(self.test_counts):,} images, from "
                f"{self.test_split or 'a fifth of each class'} ({_counted(names, self.test_counts)})."
            )
        else:
            lines.append("Test set: none.")
        lines += [f"Merged for training: {', '.join(self.merged)}."] * bool(self.merged)
        lines += [f"Not used: {'; '.join(self.unused)}."] * bool(self.unused)
        return "\n  ".join(lines)

    def _drawn(self, runs: list[Mapping[str, Any]]) -> str:
        *labelled, last = self.class_counts
        if not (runs or self.partly_labelled):
            return f"P and U are drawn from these {self.size:,} images."
        whole = {
            "positive_classes": range(len(labelled)),
            "positive_count": sum(labelled),
            "unlabeled_size": last,
        }

        def sizes(name: str) -> str:
            found = sorted({run.get(name, 0) for run in runs or [whole]})
            return f"{found[0]:,}" + f" to {found[-1]:,}" * (len(found) > 1)

        choices = dict.fromkeys(
            ", ".join(self.class_names[place] for place in run["positive_classes"])
            for run in runs or [whole]
        )
        return (
            f"P: {sizes('positive_count')} images of {' or of '.join(choices)}. "
            f"U: {sizes('unlabeled_size')} images."
        )

    @property
    def size(self) -> int:
        return sum(self.class_counts)

    @property
    def partly_labelled(self) -> bool:
        """Its last class is U itself, whose labels nobody knows."""
        return self.class_names[-1] == UNLABELED


def _counted(names: Sequence[str], counts: Sequence[int]) -> str:
    return ", ".join(map("{} {:,}".format, names, counts))


DIGITS = tuple("0123456789")
CLOTHES = "t-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot"
OBJECTS = "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck"
KANA = "o ki su tsu na ha ma ya re wo"
STL_OBJECTS = "airplane bird car cat deer dog horse monkey ship truck"
HUNDRED_THINGS = """
apple aquarium_fish baby bear beaver bed bee beetle bicycle bottle bowl boy bridge bus butterfly
camel can castle caterpillar cattle chair chimpanzee clock cloud cockroach couch crab crocodile cup
dinosaur dolphin elephant flatfish forest fox girl hamster house kangaroo keyboard lamp lawn_mower
leopard lion lizard lobster man maple_tree motorcycle mountain mouse mushroom oak_tree orange orchid
otter palm_tree pear pickup_truck pine_tree plain plate poppy porcupine possum rabbit raccoon ray
road rocket rose sea seal shark shrew skunk skyscraper snail snake spider squirrel streetcar
sunflower sweet_pepper table tank telephone television tiger tractor train trout tulip turtle
wardrobe whale willow_tree wolf woman worm
"""

# A fingerprint is `Dataset.checksum`, which loading verifies; or the MD5 of the official download
# of the training set, which torchvision verifies.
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
        DatasetInfo(
            "kmnist", tuple(KANA.split()), (6000,) * 10, "bdb82020997e1d708af4cf47b453dcf7"
        ),
        DatasetInfo(
            "svhn",
            DIGITS,
            (4948, 13861, 10585, 8497, 7458, 6882, 5727, 5595, 5045, 4659),
            "e26dedcc434d2e4c54c9b2d4a06d8373",
            side=32,
            channels=3,
        ),
        DatasetInfo(
            "cifar100",
            tuple(HUNDRED_THINGS.split()),
            (500,) * 100,
            "eb9058c3a382ffc7106e4002c42a8d85",
            side=32,
            channels=3,
        ),
        # Its labelled images, scaled from 96 pixels to the largest working size.
        DatasetInfo(
            "stl10",
            tuple(STL_OBJECTS.split()),
            (500,) * 10,
            "91f7769df0f17e558f3565bffb0c7dfb",
            side=64,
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


def _whole_number(text: str) -> int | None:
    """Pandas writes 1 as 1.0 in a column that has gaps."""
    found = re.fullmatch(r"([+-]?\d{1,30})(\.0)?", text)
    return int(found[1]) if found else None


def class_numbers(classes: tuple[int | str, ...], dataset: DatasetInfo) -> tuple[int, ...]:
    """The exact name comes first. Next, a number is a class's name if any class has a whole
    number for its name, and otherwise its place."""
    names, numbers = dataset.class_names, set()
    numbered = {p: n for p, name in enumerate(names) if (n := _whole_number(name)) is not None}
    numbered = numbered or dict(enumerate(dataset.numbers or range(len(names))))
    for given in map(str, classes):
        if given in names or "." in given or (number := _whole_number(given)) is None:
            numbers.add(names.index(choose(given, names, f"class of {dataset.name}")))
            continue
        places = [place for place in numbered if numbered[place] == number]
        if not places:
            least, most = min(numbered.values()), max(numbered.values())
            raise InputError(f"{dataset.name} has classes {least} to {most}, and no {given}.")
        if places[1:]:
            alike = " or ".join(names[place] for place in places)
            raise InputError(f"{given} could be the class {alike}. Spell it exactly.")
        numbers.add(places[0])
    if dataset.partly_labelled and len(names) - 1 in numbers:
        raise InputError(f"{names[-1]} is U, and cannot be a positive class.")
    if not 0 < len(numbers) < len(names):
        raise InputError(
            f"choose from 1 to {len(names) - 1} of the {len(names)} classes of {dataset.name}, "
            "so that there are both positives and negatives."
        )
    return tuple(sorted(numbers))

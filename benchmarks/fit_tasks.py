"""Tasks like those that users of `cnicgan fit` have: a few rare, unequal and varied classes.

The clip art is Debian's `openclipart-png`, whose folders serve as labels.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from cnicgan.data.catalog import data_folder, describe_built_in
from cnicgan.data.loading import load_built_in

CLIP_ART = Path("/usr/share/openclipart/png")
UNLABELED_IMAGES = 1500
# Tasks draw from small pools, so that each image is encoded once for all of them.
POOL_OF_A_CLASS, POOL_OF_A_CLIP_ART_FOLDER, LARGEST_CLIP_ART = 330, 400, 4_000_000
TURNS = [Image.Transpose[n] for n in ("ROTATE_90", "ROTATE_180", "ROTATE_270", "FLIP_LEFT_RIGHT")]


class FitTask(NamedTuple):
    source: str
    shares: dict
    """Of each class in U. The clip art has them as they come, which None stands for."""
    labels: int
    """For each class."""

    @property
    def title(self):
        shares = self.shares.items()
        classes = (Path(name).name + (f" {share:.0%}" if share else "") for name, share in shares)
        return f"{self.source}: {', '.join(classes)}; {self.labels} labels"

    def draw(self, pool, seed):
        """The labelled files of each class, and the unlabeled ones with their classes' numbers."""
        random = np.random.default_rng([seed, zlib.crc32(self.title.encode())])
        files = [pool[index] for index in random.permutation(len(pool))]
        members = [[f for f in files if f"/{name}/" in str(f)] for name in self.shares]
        number = {file: label for label, some in enumerate(members) for file in some}
        labelled = [some[: self.labels] for some in members]
        if self.source == "clip art":
            taken = {file for some in labelled for file in some}
            unlabeled = [file for file in files if file not in taken]
        else:
            counts = (round(share * UNLABELED_IMAGES) for share in self.shares.values())
            unlabeled = [f for some, n in zip(members, counts, strict=True) for f in some[::-1][:n]]
            unlabeled += [file for file in files if file not in number]
        return labelled, {f: number.get(f, len(members)) for f in unlabeled[:UNLABELED_IMAGES]}


def clip_art(*folders, labels):
    return FitTask("clip art", dict.fromkeys(folders), labels)


TASKS = {
    "tuning": [
        FitTask("cifar10", {"horse": 0.12, "ship": 0.04}, 40),
        FitTask("cifar10", {"deer": 0.05, "truck": 0.01}, 60),
        FitTask("cifar10", {"cat": 0.08}, 100),
        FitTask("cifar10", {"airplane": 0.03, "bird": 0.06, "frog": 0.1}, 15),
        FitTask("fashion-mnist", {"sandal": 0.1, "coat": 0.03}, 30),
        FitTask("fashion-mnist", {"shirt": 0.06, "bag": 0.02}, 80),
        clip_art("flags", "food", labels=60),
        clip_art("people", "tools", labels=25),
    ],
    "reported": [
        FitTask("cifar10", {"dog": 0.1, "automobile": 0.03}, 50),
        FitTask("cifar10", {"ship": 0.02}, 20),
        FitTask("cifar10", {"bird": 0.03, "horse": 0.05, "truck": 0.15}, 100),
        FitTask("fashion-mnist", {"dress": 0.08, "sneaker": 0.02}, 15),
        FitTask("fashion-mnist", {"pullover": 0.12, "trouser": 0.01, "ankle boot": 0.05}, 50),
        clip_art("animals", "transportation", labels=60),
        clip_art("icons", "office", labels=20),
        clip_art("games", labels=40),
    ],
}


def burst_of(file, scratch):
    """Two more shots of the same: moved a little, lighter or darker, and compressed anew."""
    (place := scratch / "bursts").mkdir(exist_ok=True)
    shots = [place / f"{zlib.crc32(file.read_bytes())}-{number}.webp" for number in (0, 1)]
    for shot, light, corner in zip(shots, (0.92, 1.08), (0, 0.04), strict=True):
        if not shot.exists():
            with Image.open(file) as image:
                box = np.array([corner, corner, corner + 0.96, corner + 0.96]) * (image.size * 2)
                moved = image.convert("RGBA").resize(image.size, box=tuple(box))
            ImageEnhance.Brightness(moved).enhance(light).save(shot, quality=95)
    return shots


def turns_of(file, scratch):
    """Its three quarter turns and its mirror image, compressed anew."""
    (place := scratch / "turns").mkdir(exist_ok=True)
    copies = [place / f"{zlib.crc32(file.read_bytes())}-{turn.name}.webp" for turn in TURNS]
    for copy, turn in zip(copies, TURNS, strict=True):
        if not copy.exists():
            with Image.open(file) as image:
                image.convert("RGBA").transpose(turn).save(copy, quality=95)
    return copies


def pool_of(source, scratch):
    """Files whose paths have their class in them. Those of a built-in set are written to `scratch`."""
    if source == "clip art":
        return [file for folder in sorted(CLIP_ART.iterdir()) for file in _some_clip_art(folder)]
    info = describe_built_in(source, data_folder())
    if not (place := scratch / source).exists():
        dataset = load_built_in(info, data_folder())
        for label, name in enumerate(info.class_names):
            (place / name).mkdir(parents=True)
            images = dataset.train_images[dataset.train_labels == label][:POOL_OF_A_CLASS]
            for number, image in enumerate(images):
                Image.fromarray(image.squeeze()).save(place / name / f"{number:03}.png")
    return sorted(place.glob("*/*.png"))


def _some_clip_art(folder):
    """Without the links, by which one drawing is in several folders."""
    files = sorted(file for file in folder.rglob("*.png") if not file.is_symlink())
    files = [files[index] for index in np.random.default_rng(0).permutation(len(files))]
    return [file for file in files if _is_small(file)][:POOL_OF_A_CLIP_ART_FOLDER]


def _is_small(file):
    try:
        with Image.open(file) as image:
            return image.width * image.height <= LARGEST_CLIP_ART
    except Image.DecompressionBombError:
        return False

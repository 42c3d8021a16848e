"""The data sets that have a name, with the settings that suit them under any recipe.

Those without any get the defaults of a user's own data.
"""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from ...data.catalog import CATALOG, describe_built_in
from ...data.loading import load_built_in
from ...data.sources import Opened
from ...errors import InputError
from ..parts import DataSource
from ..registry import register


class Catalogued(DataSource):
    def open(self, name: str, side: int | None, folder: Path, settings: Any) -> Opened:
        if side not in (None, CATALOG[name].side):
            raise InputError(f"image_size is for your own data. {name} keeps its size.")
        info = describe_built_in(name, folder)
        return Opened(info, partial(load_built_in, info, folder))


@register
class Digits(Catalogued):
    name = "digits"
    defaults: ClassVar = {
        "positive_classes": (0, 1, 2, 3, 4),
        "positive_rate": 0.02,
        "classifier.widths": (16, 32, 32),
        "classifier.strides": (1, 2, 1),
        "pretrain.steps": 200,
        "gan.generator_widths": (32, 16),
        "gan.discriminator_widths": (16, 32),
        "oracle.widths": (16, 32, 32),
        "oracle.strides": (1, 2, 1),
        "oracle.steps": 400,
        "evaluation.samples": 5000,
    }


@register
class Mnist(Catalogued):
    name = "mnist"
    defaults: ClassVar = {"positive_classes": (0, 1, 2, 3, 4)}


@register
class FashionMnist(Catalogued):
    name = "fashion-mnist"
    defaults: ClassVar = {"positive_classes": (1, 5, 7, 8, 9), "oracle.steps": 3500}


@register
class Cifar10(Catalogued):
    name = "cifar10"
    defaults: ClassVar = {
        "positive_classes": (0, 1, 8, 9),
        "merge_positives": True,
        "augment.mirror": True,
        "oracle.widths": (24, 24, 48, 48, 96, 96),
        "oracle.steps": 2500,
        "oracle.mirror": True,
    }


@register
class Kmnist(Catalogued):
    name = "kmnist"


@register
class Svhn(Catalogued):
    name = "svhn"


@register
class Cifar100(Catalogued):
    name = "cifar100"


@register
class Stl10(Catalogued):
    name = "stl10"

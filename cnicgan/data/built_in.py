"""The data sets that have a name, with the settings that suit them under any recipe.

Those without any get the defaults of a user's own data.
"""

from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..parts.contracts import DataSource
from .catalog import CATALOG, describe_built_in
from .listing import NOTHING_SAID, Said
from .loading import load_built_in
from .sources import Opened

DEFAULTS: dict[str, dict[str, Any]] = {
    "digits": {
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
    },
    "mnist": {"positive_classes": (0, 1, 2, 3, 4)},
    "fashion-mnist": {"positive_classes": (1, 5, 7, 8, 9), "oracle.steps": 3500},
    "cifar10": {
        "positive_classes": (0, 1, 8, 9),
        "merge_positives": True,
        "augment.mirror": True,
        "oracle.widths": (24, 24, 48, 48, 96, 96),
        "oracle.steps": 2500,
        "oracle.mirror": True,
    },
}


class Catalogued(DataSource):
    def __init__(self, name: str) -> None:
        self.name, self.defaults = name, DEFAULTS.get(name, {})

    def open(
        self, name: str, side: int | None, fit: str, said: Said, folder: Path, settings: Any
    ) -> Opened:
        if side not in (None, CATALOG[name].side):
            raise InputError(f"image_size is for your own data. {name} keeps its size.")
        if said != NOTHING_SAID:
            raise InputError(f"unlabeled and splits are for your own data, and not for {name}.")
        info = describe_built_in(name, folder)
        return Opened(info, partial(load_built_in, info, folder))


PARTS = [Catalogued(name) for name in CATALOG]

"""From the `dataset` setting to its source: a registered one, or a user's files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..data.catalog import DatasetInfo
from ..data.folders import read_folder, read_images
from ..data.listing import NOTHING_SAID, Said
from ..data.loading import Dataset
from ..data.npz import open_npz
from ..data.parquet import list_parquet, parquet_files
from ..data.sources import Opened
from ..errors import InputError
from ..parts.contracts import DataSource
from ..parts.registry import find, of_kind
from .settings import group_of


class Datasets:
    """Opens each data set once, however many runs name it."""

    def __init__(self, folder: Path) -> None:
        """`folder` is where downloads are kept."""
        self.folder = folder
        self.opened: dict[tuple[Any, ...], Opened] = {}

    def describe(self, settings: Mapping[str, Any]) -> DatasetInfo:
        if (key := data_key(settings)) not in self.opened:
            name, side, fit, said, _ = key
            if source := of_kind(DataSource).get(name):
                group = group_of(source, settings)
                self.opened[key] = source.open(name, side, fit, said, self.folder, group)
            else:
                self.opened[key] = open_path(Path(name), side, fit, said)
        return self.opened[key].info

    def load(self, info: DatasetInfo) -> Dataset:
        return next(found for found in self.opened.values() if found.info == info).load()

    @property
    def warnings(self) -> list[str]:
        return [warning for found in self.opened.values() for warning in found.warnings]


def data_key(settings: Mapping[str, Any]) -> tuple[Any, ...]:
    """The values of the settings that decide what the data is."""
    source = of_kind(DataSource).get(settings["dataset"])
    brought = group_of(source, settings).model_dump_json() if source and source.group else ""
    side, fit = settings.get("image_size"), settings.get("image_fit", "squash")
    return settings["dataset"], side, fit, said_in(settings), brought


def said_in(settings: Mapping[str, Any]) -> Said:
    return Said(*map(settings.get, Said._fields))


def open_path(path: Path, side: int | None, fit: str, said: Said = NOTHING_SAID) -> Opened:
    if not path.is_absolute():  # Paths have been resolved, so this is a name from a record.
        find(DataSource, str(path))
    if path.suffix.casefold() == ".npz" and not path.is_dir():
        return open_npz(path, side, fit, said)
    if parquet_files(path):
        found = read_images(list_parquet(path, said), side, fit)
    elif path.is_file():
        raise InputError(f"{path} is no folder of images, no .npz and no .parquet.")
    else:
        found = read_folder(path, side, fit, said)
    return Opened(found.info, lambda: found.dataset, found.warnings)

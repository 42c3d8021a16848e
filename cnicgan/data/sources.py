"""What any source of data gives: a description at once, and the images when they are needed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .catalog import DatasetInfo
from .loading import Dataset


class Opened(NamedTuple):
    info: DatasetInfo
    load: Callable[[], Dataset]
    warnings: Sequence[str] = ()

"""Puts images into a folder for each class, and leaves the originals where they are."""

import filecmp
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..data.pictures import walk
from ..errors import InputError
from ..names import file_names
from ..storage.atomic import replacing

UNSURE = "unsure"


def sort_files(
    placed: Mapping[Path, str], classes: Sequence[str], source: Path, into: Path
) -> None:
    """Each keeps its path below `source`. An empty class is that of the images that got none."""
    folders = dict(zip([*classes, ""], file_names([*classes, UNSURE]), strict=True))
    targets = {
        into / folders[name] / file.relative_to(source): file for file, name in placed.items()
    }
    # What an earlier sorting left in another class's folder would pass for part of this one.
    for there in walk(into) if os.path.lexists(into) else ():
        if not (there in targets and filecmp.cmp(there, targets[there], shallow=False)):
            raise InputError(f"{there} is no part of this sorting. Give --sort-into a new folder.")
    for target, file in targets.items():
        if not target.exists():
            with replacing(target) as partial:
                shutil.copy2(file, partial)

"""How reading a folder with a table of labels grows with the number of files. They hold noise."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import cost_of, start
from PIL import Image


def read(place):
    from cnicgan.data.folders import layout_of, read_images
    from cnicgan.data.listing import NOTHING_SAID

    read_images(layout_of(place / "images", place / "labels.csv", NOTHING_SAID))


def cost(count):
    random, rows = np.random.default_rng(0), ["path,label"]
    with tempfile.TemporaryDirectory() as place:
        for number in range(count):
            (folder := Path(place, "images", str(number // 100))).mkdir(parents=True, exist_ok=True)
            # Names repeat from folder to folder, as a camera's do.
            file = folder / f"{number % 100}.bmp"
            Image.fromarray(random.integers(256, size=(16, 16), dtype=np.uint8)).save(file)
            rows += [f"{folder.name}/{file.name},{'ab'[number % 2]}"] * (number % 10 < 4)
        Path(place, "labels.csv").write_text("\n".join(rows))
        return cost_of(*start(__file__, place, program=Path(sys.executable).name))


if __name__ == "__main__":
    if sys.argv[1:]:
        read(Path(sys.argv[1]))
    else:
        small, large = cost(20_000), cost(200_000)
        print(
            f"20,000 files: {small}; 200,000: {large}; {large.seconds / small.seconds:.1f}× the time"
        )

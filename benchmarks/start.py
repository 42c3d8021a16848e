"""What a sweep costs before and after its training: the time of one that hardly trains."""

import statistics
import tempfile
from pathlib import Path

from commands import as_options, measure

NEXT_TO_NOTHING = [
    "seed=0",
    "steps=2",
    "pretrain.steps=2",
    "oracle.steps=2",
    "evaluation.samples=100",
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        runs = (["run", "demo", "--out", Path(scratch, str(number))] for number in range(3))
        seconds = [measure(*run, *as_options(NEXT_TO_NOTHING)).seconds for run in runs]
    print(f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})")

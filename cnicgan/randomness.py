"""Named streams of randomness.

A stream depends only on the seed, its name and the step. So no generator's state is ever saved,
a resumed run draws what an undisturbed one would, and a new stream moves no old result.
"""

import zlib

import numpy as np


def stream(seed: int, name: str, step: int = 0) -> np.random.Generator:
    key = (zlib.crc32(name.encode()), step)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))

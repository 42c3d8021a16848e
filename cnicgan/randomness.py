"""Named streams of randomness.

A stream depends only on the seed, its name and the step. So no generator's state is ever saved,
a resumed run draws what an undisturbed one would, and a new stream moves no old result.
"""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def stream(seed: int, name: str, step: int = 0) -> np.random.Generator:
    key = (zlib.crc32(name.encode()), step)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def seed_globals(seed: int) -> None:
    """For users' parts that draw from `np.random` or `random`."""
    random.seed(seed)
    np.random.seed(divmod(seed, 2**32))  # It takes words of 32 bits.


@contextmanager
def globals_restored() -> Iterator[None]:
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)

"""How the search for neighbours grows from MNIST's U to ten times as many images, or to TIMES as many.

    python benchmarks/neighbours.py [TIMES]

The larger U is GENERATED: MNIST with randomly turned, scaled and shifted copies of each image.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

from cnicgan.config import AugmentSettings, NeighbourSettings
from cnicgan.data.catalog import CATALOG, data_folder
from cnicgan.data.loading import load_built_in
from cnicgan.nn import hardware
from cnicgan.nn.inputs import Images, to_bytes
from cnicgan.nn.similarity import most_similar
from cnicgan.training.neighbours import NeighbourSearch
from cnicgan.training.spreading import graph_of, sharpened, spread

SETTINGS = NeighbourSettings(count=10, upright=True, hops=10)
CHECKED_ROWS = 2000


class Found(NamedTuple):
    seconds: float
    megabytes: float
    recall: float


def with_copies(images, times, device):
    random, plain = np.random.default_rng(0), Images(images, device)
    grown = np.tile(images, (times, 1, 1, 1))
    for start in range(len(images), len(grown), 1000):
        drawn = plain.draw_augmentation(1000, AugmentSettings(), random)
        batch = plain[np.arange(start, start + 1000) % len(images)]
        grown[start : start + 1000] = to_bytes(
            plain.augment(batch, drawn._replace(maps=device.put(drawn.maps)))
        )
    return grown


def measure(times):
    device = hardware.set_up("cpu", "float32", threads=1)
    mnist = load_built_in(CATALOG["mnist"], data_folder())
    images = with_copies(mnist.train_images, times, device)
    chances = np.eye(10, dtype=np.float32)[np.tile(mnist.train_labels, times)]

    started = time.process_time()
    search = NeighbourSearch(SETTINGS, images, np.arange(len(images)), device)
    for step in range(search.steps):
        search.step(step)
    graph = graph_of(search.nearest.numpy(), search.distances.numpy())
    sharpened(spread(chances, graph, SETTINGS), np.full(10, 0.1))
    seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    rows = np.random.default_rng(0).choice(len(images), CHECKED_ROWS, replace=False)
    exact = most_similar(search.features[rows], search.features, SETTINGS.count + 1)[1][:, 1:]
    recall = (exact[:, :, None] == search.nearest[rows, None]).any(2).float().mean()
    return Found(seconds, megabytes, float(recall))


if __name__ == "__main__":
    sizes, costs = (1, int(sys.argv[1]) if sys.argv[1:] else 10), []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for times, found in zip(sizes, fresh.map(measure, sizes), strict=True):
            costs.append(found)
            print(
                f"{times}× MNIST: {found.seconds:.0f} s, {found.megabytes:.0f} MB, "
                f"{found.recall:.1%} of the true neighbours",
                flush=True,
            )
    usual, large = costs
    print(
        f"{sizes[1]}× the images take {large.seconds / usual.seconds:.1f}× the time "
        f"and {large.megabytes / usual.megabytes:.1f}× the memory"
    )

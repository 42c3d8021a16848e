"""Does the generator help a classifier that stands on a frozen encoder?

`cnicgan fit --encoder` on a folder of CIFAR-10's training images: 100 labelled vehicles and 3,000
unlabeled images. The accuracy is on 1,500 more of them.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from cnicgan.api.fit import Fit
from cnicgan.data.catalog import data_folder, describe_built_in
from cnicgan.data.loading import load_built_in
from cnicgan.data.pictures import as_square
from cnicgan.execution.runner import Runner
from cnicgan.execution.stored_run import StoredRun, read_model
from cnicgan.nn.inputs import from_bytes
from cnicgan.planning.built_in.sources import Cifar10
from cnicgan.storage.lock import own

ENCODER = "resnet18.a1_in1k"
LABELLED, UNLABELED, SCORED = 100, 3000, 1500
# Phase 3 on every fourth step, as each generated image has to pass through the encoder.
RETRAINING = {"steps": 1000, "retrain.start": 0.6, "retrain.every": 4, "retrain.average": 0.9}
VARIANTS = {
    "pretraining alone": {"method": "pu"},
    "phase 3, real images": {"method": "no-gan", **RETRAINING},
    "phase 3, generated too": {"method": "cgan-a", **RETRAINING},
}


def compare(dataset, seed, scratch):
    images = dataset.train_images
    vehicle = np.isin(dataset.train_labels, Cifar10.defaults["positive_classes"])
    order = np.random.default_rng(seed).permutation(len(images))
    unlabeled, scored, rest = np.split(order, [UNLABELED, UNLABELED + SCORED])
    for name, members in {
        "unlabeled": unlabeled,
        "vehicle": rest[vehicle[rest]][:LABELLED],
    }.items():
        (folder := scratch / "images" / name).mkdir(parents=True)
        for index in members:
            Image.fromarray(images[index]).save(folder / f"{index}.png")

    features = None
    with own(scratch / "results", "benchmark") as results:
        for name, variant in VARIANTS.items():
            settings = {"seed": seed, "prior": 0.4, "holdout": 0.0} | variant
            fit, started = Fit.of(scratch / "images", settings, ENCODER), time.process_time()
            fit.train(results, Runner(results, checkpoint_seconds=3600))
            seconds = time.process_time() - started
            networks = StoredRun(*read_model(results.place("run", fit.job.id))).networks
            if features is None:
                features = encode(networks["encoder"], images[scored])
            called = networks["classifier"](features).argmax(1).numpy() == 0
            print(f"seed {seed}, {name}: {np.mean(called == vehicle[scored]):.1%}, {seconds:.0f} s")


def encode(encoder, images):
    squares = np.stack([as_square(Image.fromarray(image), encoder.side) for image in images])
    return torch.cat([encoder(from_bytes(batch)) for batch in torch.tensor(squares).split(64)])


if __name__ == "__main__":
    folder = data_folder()
    cifar = load_built_in(describe_built_in("cifar10", folder), folder)
    for seed in map(int, sys.argv[1:] or (100, 101, 102)):
        with tempfile.TemporaryDirectory() as scratch:
            compare(cifar, seed, Path(scratch))

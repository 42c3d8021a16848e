"""Writes what a release stores into a folder, for later releases to open.

Run it with that release installed: `python make.py format-1`. It uses public names only.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file
from sklearn.datasets import load_digits

import cnicgan

SMALL = {
    "precision": "float32",
    "steps": 8,
    "classifier.widths": [4, 8],
    "classifier.strides": [2, 1],
    "gan.latent_size": 4,
    "gan.batch_size": 8,
    "gan.generator_widths": [4, 4],
    "gan.discriminator_widths": [4, 4],
    "pretrain.steps": 40,
    "pretrain.learning_rate": 0.02,
    "oracle.steps": 5,
    "oracle.widths": [4],
    "oracle.strides": [2],
    "evaluation.samples": 100,
    "evaluation.curve_points": 2,
}
METHODS = ["pu", "no-gan", "cgan-p", "cgan-a", "rcgan-u", "cni-cgan"]
SHORT = SMALL | {"pretrain.steps": 4, "pretrain.learning_rate": 0.001}
CURVES = [
    *(SHORT | {"method": m, "recipe": r} for m in METHODS for r in ("compact", "best")),
    *(SHORT | {"classifier.estimator": name} for name in ("upu", "dist-pu")),
    SHORT | {"gan.architecture": "concat", "gan.loss": "wgan-gp", "gan.noisy_label": "sampled"},
    SHORT | {"gan.fresh_samples": True, "retrain.every": 2, "retrain.risk_weight": 0},
    SHORT | {"prior": "estimate", "estimate.steps": 2, "positive_count": 50},
    SHORT | {"recipe": "best", "consistency.slack": 0, "pretrain.balanced": 0.5},
]


def losses(settings):
    """A run's loss curve, and for each job the sum of its weights, which every step moves."""
    with tempfile.TemporaryDirectory() as scratch:
        model = cnicgan.train(settings, out=scratch)
        (record,) = (json.loads(f.read_text()) for f in Path(scratch).glob("runs/*/record.json"))
        sizes = {
            file.parent.name: sum(
                float(np.abs(array).sum())
                for array in load_file(file).values()
                if array.dtype == np.float32
            )
            for file in sorted(Path(scratch).glob("*/*/weights.safetensors"))
        }
    curve = [value for point in record["curves"] for n, value in point.items() if "loss" in n]
    return {"curve": curve, "sizes": sizes, "prior": model.metrics.get("learner_prior")}


def command(*words, settings):
    options = [f"--set={name}={value}" for name, value in settings.items()]
    program = [sys.executable, "-P", "-m", "cnicgan_sweeps", *words, *options]
    return subprocess.Popen(program, env=os.environ | {"CNICGAN_CHECKPOINT_SECONDS": "0"})


def main():
    X, digit = load_digits(return_X_y=True)
    images = (X.reshape(-1, 8, 8) * 15).astype(np.uint8)
    expected = {"curves": [{"settings": given, **losses(given)} for given in CURVES]}

    command("train", settings=SMALL).wait()
    expected["finished"], expected["interrupted"] = SMALL, SMALL | {"steps": 30}
    process = command("train", settings=expected["interrupted"])
    while not list(Path().glob("results/runs/*/checkpoint.safetensors")):
        time.sleep(0.001)
    process.terminate()
    process.wait()
    expected["resumed"] = losses(expected["interrupted"])["curve"]

    y = np.where((digit < 2) & (np.arange(len(X)) < 100), digit, -1)
    for number in range(300):
        place = Path("images", ["zero", "one", "unlabeled"][y[number]])
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[number]).save(place / f"{number}.png")
    command("fit", "images", "--out=model", "--prior=0.2", settings=SMALL).wait()
    shutil.rmtree("images")
    model = cnicgan.load_model("model")
    expected["model"] = model.predict_proba(images[:3]).tolist()
    expected["sample"] = model.sample("one").flatten().tolist()

    estimator = cnicgan.PUClassifier(prior=0.2, settings=SMALL).fit(X, y)
    Path("estimator.pickle").write_bytes(pickle.dumps(estimator))
    expected["estimator"] = estimator.predict_proba(X[:3]).tolist()
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    main()

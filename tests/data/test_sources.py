"""Data by name and in files, and which of its images a run is given."""

import gzip
import hashlib
import json
import pickle
import struct
from dataclasses import replace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import scipy.io
import torchvision
from helpers import TINY, digits, job_for, new_task, records
from PIL import Image
from sklearn.linear_model import LogisticRegression

from cnicgan import InputError
from cnicgan.data.catalog import CATALOG
from cnicgan.data.loading import load_built_in
from cnicgan.data.split import split
from cnicgan.nn.inputs import as_png
from cnicgan.planning.datasets import open_path
from cnicgan.planning.settings import as_config

RANDOM = np.random.default_rng(0)
LABELS = np.arange(20) % 10


def md5(file):
    return hashlib.md5(file.read_bytes()).hexdigest()


def write_kmnist(folder, monkeypatch):
    images = RANDOM.integers(256, size=(20, 28, 28, 1), dtype=np.uint8)
    (raw := folder / "KMNIST/raw").mkdir(parents=True)
    for part in ("train", "t10k"):
        (raw / f"{part}-images-idx3-ubyte").write_bytes(
            struct.pack(">4I", 0x803, 20, 28, 28) + images.tobytes()
        )
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(
            struct.pack(">2I", 0x801, 20) + bytes(LABELS.tolist())
        )
    archives = [file.with_name(f"{file.name}.gz") for file in raw.iterdir()]
    for archive in archives:
        archive.write_bytes(gzip.compress(archive.with_suffix("").read_bytes()))
    monkeypatch.setattr(
        torchvision.datasets.KMNIST, "resources", [(a.name, md5(a)) for a in archives]
    )
    return images


def test_other_files_in_kmnists_place_are_refused(tmp_path, monkeypatch):
    known = dict(torchvision.datasets.KMNIST.resources)
    assert CATALOG["kmnist"].fingerprint == known["train-images-idx3-ubyte.gz"]
    write_kmnist(tmp_path, monkeypatch)
    file = tmp_path / "KMNIST/raw/train-images-idx3-ubyte"
    file.write_bytes(file.read_bytes()[:-2] + b"no")
    with pytest.raises(InputError, match="other data unpacked"):
        load_built_in(replace(CATALOG["kmnist"], class_counts=(2,) * 10), tmp_path)


def write_svhn(folder, monkeypatch):
    images = RANDOM.integers(256, size=(20, 32, 32, 3), dtype=np.uint8)
    for part in ("train", "test"):
        content = {"X": images.transpose(1, 2, 3, 0), "y": np.where(LABELS, LABELS, 10)[:, None]}
        scipy.io.savemat(file := folder / f"{part}_32x32.mat", content)
        monkeypatch.setitem(torchvision.datasets.SVHN.split_list, part, ["", file.name, md5(file)])
    return images


def write_cifar100(folder, monkeypatch):
    images, reader = (
        RANDOM.integers(256, size=(20, 32, 32, 3), dtype=np.uint8),
        torchvision.datasets.CIFAR100,
    )
    (place := folder / "cifar-100-python").mkdir()
    rows = images.transpose(0, 3, 1, 2).reshape(20, -1)
    for part in ("train", "test"):
        (place / part).write_bytes(pickle.dumps({"data": rows, "fine_labels": LABELS.tolist()}))
        monkeypatch.setattr(reader, f"{part}_list", [[part, md5(place / part)]])
    (place / "meta").write_bytes(pickle.dumps({"fine_label_names": list("0123456789")}))
    monkeypatch.setitem(reader.meta, "md5", md5(place / "meta"))
    return images


def write_stl10(folder, monkeypatch):
    images = RANDOM.integers(256, size=(20, 96, 96, 3), dtype=np.uint8)
    (place := folder / "stl10_binary").mkdir()
    for part in ("train", "test"):
        (place / f"{part}_X.bin").write_bytes(images.transpose(0, 3, 2, 1).tobytes())  # By columns.
        (place / f"{part}_y.bin").write_bytes(bytes((LABELS + 1).tolist()))
        files = [[file.name, md5(file)] for file in sorted(place.glob(f"{part}_*"))]
        monkeypatch.setattr(torchvision.datasets.STL10, f"{part}_list", files)
    return np.stack([Image.fromarray(image).resize((64, 64)) for image in images])


@pytest.mark.parametrize("write", [write_kmnist, write_svhn, write_cifar100, write_stl10])
def test_a_reader_gives_what_a_small_file_in_its_format_holds(tmp_path, monkeypatch, write):
    name, images = write.__name__.removeprefix("write_"), write(tmp_path, monkeypatch)
    dataset = load_built_in(replace(CATALOG[name], class_counts=(2,) * 10), tmp_path)
    assert np.array_equal(dataset.test_images, images) and np.array_equal(
        dataset.train_labels, LABELS
    )
    assert images.shape[2:] == (CATALOG[name].side, CATALOG[name].channels)
    assert (
        len(job_for(dataset=name).settings["positive_classes"])
        == len(CATALOG[name].class_names) // 2
    )
    with pytest.raises(InputError, match="does not hold the official"):
        load_built_in(CATALOG[name], tmp_path)


def as_medmnist(data):
    labels = {"train_labels": data.train_labels[:, None], "test_labels": data.test_labels[:, None]}
    return {
        "train_images": data.train_images[..., 0],
        "test_images": data.test_images[..., 0],
        **labels,
    }


def as_floats_with_channels_first(data):
    train, test = (
        np.float32(i.transpose(0, 3, 1, 2) / 255) for i in (data.train_images, data.test_images)
    )
    return {
        "X_train": train,
        "y_train": data.train_labels * 1.0,
        "X_test": test,
        "y_test": data.test_labels,
    }


@pytest.mark.parametrize("arrays", [as_medmnist, as_floats_with_channels_first])
def test_an_npz_is_the_data_that_was_put_in(tmp_path, arrays):
    np.savez_compressed(tmp_path / "data.npz", **arrays(digits()))
    assert open_path(tmp_path / "data.npz", None, "squash").load().checksum() == digits().checksum()


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was run",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"train_labels": np.array([Trap()])}, "Pickles are never read"),
        ({"train_labels": np.zeros((1297, 14))}, "one class for each"),
        ({"test_labels": np.full(500, 11)}, "which no training image has"),
        ({"test_images": np.zeros((500, 8, 8, 8))}, "3 channels"),
        ({"test_images": None}, "no images for those labels"),
    ],
)
def test_an_npz_that_will_not_do_is_refused_with_the_cause(cli, tmp_path, change, cause):
    arrays = {n: a for n, a in (as_medmnist(digits()) | change).items() if a is not None}
    np.savez(tmp_path / "data.npz", **arrays)
    status, output = cli("train", "--set", "dataset=data.npz")
    assert status == 2 and cause in output


def write_parquet(file, images, labels, names):
    rows = [{"bytes": as_png(image), "path": None} for image in images]
    features = {"img": {"_type": "Image"}, "label": {"names": names, "_type": "ClassLabel"}}
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    file.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.table({"img": rows, "label": labels}, metadata=notes), file)


def test_parquet_as_hugging_face_stores_it_trains(cli, tmp_path):
    data, names = digits(), list("zyxwvutsrq")
    for number, half in enumerate((slice(600), slice(600, None))):
        file = tmp_path / f"hub/data/train-0000{number}-of-00002.parquet"
        write_parquet(file, data.train_images[half], data.train_labels[half], names)
    write_parquet(
        file.with_name("test-00000-of-00001.parquet"), data.test_images, data.test_labels, names
    )
    status, output = cli("train", "--set", "dataset=hub", "--set", "method=pu")
    (record,) = records(tmp_path / "results").values()
    assert status == 0 and "z 128, y 132" in output and record["metrics"]["pu_accuracy"] > 0.7
    alone = open_path(file, None, "squash").load()
    assert len(alone.train_labels) + len(alone.test_labels) == 697 and len(alone.test_labels) > 130
    file.write_bytes(file.read_bytes()[:-20])
    assert "cannot read" in cli("train", "--set", "dataset=hub")[1]


def test_a_bias_labels_the_images_that_a_classifier_finds_easy_or_hard():
    data = digits()
    pixels, labels = data.train_images.reshape(-1, 64) / 255, data.train_labels.clip(max=5)
    sureness = (
        LogisticRegression(C=0.5)
        .fit(pixels, labels)
        .predict_proba(pixels)[range(len(labels)), labels]
    )
    found = []
    for bias in (-5, 0, 5):
        config = as_config(job_for(positive_bias=bias, positive_count=100).settings)
        found.append(sureness[split(data.train_images, labels, config)[0].positives].mean())
    assert found[0] + 0.04 < found[1] < found[2] - 0.04


def test_u_and_the_test_set_have_the_negatives_that_they_are_given():
    given = {
        "method": "pu",
        "negative_classes": [5, 6],
        "test_negative_classes": [6, 7, 8],
        "holdout": 0.2,
    }
    task = new_task(job_for(**TINY | given))
    evaluator = task.classifier_evaluator
    for indices in (task.data.unlabeled, evaluator.held.everything):
        assert set(digits().train_labels[indices]) == set(range(7))
    assert task.data.prior == pytest.approx(5 / 7, abs=0.03)
    assert np.bincount(evaluator.test_labels).tolist() == [50] * 5 + [150]
    assert job_for(negative_classes=[5, 6, 7, 8, 9]).id == job_for().id
    with pytest.raises(InputError, match="4 is a positive class"):
        job_for(negative_classes=[4, 5])

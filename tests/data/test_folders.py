"""Folders as people really have them."""

import shutil
import unicodedata

import numpy as np
import pytest
from helpers import TINY, as_options, records, write_sweep
from pictures import labelled, partly_labelled, save, sorted_digits
from PIL import Image

from cnicgan import InputError
from cnicgan.data import folders
from cnicgan.data.folders import read_folder


def turned(image, file):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    save(np.rot90(image), file.with_suffix(".png"), exif=exif)


WAYS_TO_SAVE = [
    turned,
    lambda image, file: save(image, file.with_suffix(".BMP")),
    lambda image, file: save(image.astype(np.uint16) * 257, file.with_suffix(".PNG")),
    lambda image, file: save(Image.fromarray(image).convert("P"), file.with_suffix(".gif")),
    lambda image, file: save(Image.fromarray(image).convert("CMYK"), file.with_suffix(".tif")),
    lambda image, file: save(Image.fromarray(image).convert("RGBA"), file.with_suffix(".png")),
    lambda image, file: save(image, file.with_suffix(".webp"), lossless=True),
    lambda image, file: save(image, file, format="PNG"),
]


def test_a_messy_folder_is_the_same_data_as_a_clean_one(tmp_path):
    clean, messy = partly_labelled(tmp_path / "clean"), tmp_path / "my photos"
    for number, (name, image) in enumerate(sorted_digits()):
        place = messy / unicodedata.normalize("NFD", name).replace("unlabeled", "Unlabelled")
        file = place / ("été 2020/day" * (number % 2)) / f"IMG {999 - number}"
        WAYS_TO_SAVE[number % len(WAYS_TO_SAVE)](image, file)
    for junk in (".DS_Store", "zero/Thumbs.db", "zero/._IMG 1.png", "__MACOSX/zero/a.png"):
        (messy / junk).parent.mkdir(parents=True, exist_ok=True)
        (messy / junk).write_bytes(b"\0\5")
    (messy / "zero/notes.txt").write_text("not an image")
    (messy / "zero/torn.png").write_bytes(next(clean.glob("zero/*")).read_bytes()[:60])
    (messy / "zero/again").symlink_to(messy / "zero")

    found, expected = read_folder(messy), read_folder(clean)
    assert found.info.fingerprint == expected.info.fingerprint
    assert found.info.class_names == ("zero", "één", "unlabeled")
    assert (found.info.class_counts, found.info.side, found.info.channels) == ((30, 30, 120), 8, 1)
    assert len(found.warnings) == 2
    assert "notes.txt" in found.warnings[0] and "torn.png" in found.warnings[1]


def test_large_images_are_scaled_down_and_what_is_transparent_is_white(tmp_path):
    for name, size in {"a": (300, 200), "unlabeled": (100, 500)}.items():
        save(Image.new("RGBA", size, (200, 0, 0, 255 * (name == "a"))), tmp_path / name / "1.png")
    dataset = read_folder(tmp_path).dataset
    assert dataset.train_images.shape == (2, 64, 64, 3)
    by_label = dataset.train_images[dataset.train_labels.argsort()]
    assert by_label[:, 5, 5].tolist() == [[200, 0, 0], [255, 255, 255]]


def test_a_changed_file_is_other_data(tmp_path):
    before = read_folder(partly_labelled(tmp_path)).info.fingerprint
    save(np.zeros((8, 8), np.uint8), tmp_path / "zero/0.png")
    assert read_folder(tmp_path).info.fingerprint != before


def test_what_is_past_a_limit_is_refused(tmp_path, monkeypatch):
    huge = save(Image.new("1", (9000, 9000)), partly_labelled(tmp_path / "large") / "zero/a.png")
    shutil.copy(huge, tmp_path / "large/unlabeled/b.png")
    with pytest.raises(
        InputError, match=r"(?s)b.png is over the limit of 80,000,000 pixels.*a.png"
    ):
        read_folder(tmp_path / "large")
    monkeypatch.setattr(folders, "MAX_FILES", 100)
    with pytest.raises(InputError, match="over the limit of 100 files"):
        read_folder(partly_labelled(tmp_path / "many"))


def test_a_labelled_folder_is_a_data_set_wherever_it_lies(cli, tmp_path):
    labelled(tmp_path / "study/images", ["3", "1", "<b>$x_1$", "=2"])
    given = {"dataset": "images", "positive_classes": [3, "<b>$x_1$"], "positive_count": 10}
    write_sweep(tmp_path / "study/own.yaml", given)
    shutil.copytree(tmp_path / "study/images", tmp_path / "moved")
    assert cli("train", *as_options(TINY | given | {"dataset": "moved"}))[0] == 0

    (record,) = records(tmp_path / "results").values()
    assert record["data"]["class_counts"] == [32] * 4
    assert record["settings"]["positive_classes"] == [1, 2]  # A name comes before a number.
    assert {"pu_accuracy", "generator_label_accuracy"} <= record["metrics"].keys()
    assert "1 runs, 1 done" in cli("plan", "study/own.yaml")[1]
    assert cli("report", "results")[0] == 0
    assert "<b>" not in (tmp_path / "results/report/index.html").read_text()


def test_without_hidden_labels_proxy_accuracy_stands_in(cli, tmp_path):
    partly_labelled(tmp_path / "images")
    assert cli("train", *as_options(TINY | {"dataset": "images", "prior": 0.5}))[0] == 0
    (record,) = records(tmp_path / "results").values()
    assert record["metrics"].keys() == {"proxy_accuracy", "proxy_accuracy_error", "learner_prior"}
    assert cli("report", "results")[0] == 0
    assert "proxy_accuracy" in (tmp_path / "results/report/table1.csv").read_text()
    status, output = cli("train", "--set", "dataset=images", "--set", "unlabeled_type=type1")
    assert status == 2 and "every image is labelled" in output

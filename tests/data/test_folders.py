"""Folders as people really have them."""

import itertools
import shutil
import struct
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, as_options, digits, job_for, records, write_sweep
from pictures import labelled, partly_labelled, save, sorted_digits
from PIL import Image

from cnicgan import InputError, load_model, train
from cnicgan.data.folders import read_folder
from cnicgan.data.pictures import as_square, read_square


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
    monkeypatch.setattr("cnicgan.data.listing.MAX_FILES", 100)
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
    assert record["metrics"].keys() == {
        "proxy_accuracy",
        "proxy_accuracy_error",
        "proxy_auc",
        "learner_prior",
        "generator_diversity",
    }
    assert cli("report", "results")[0] == 0
    assert "proxy_accuracy" in (tmp_path / "results/report/table1.csv").read_text()
    status, output = cli("train", "--set", "dataset=images", "--set", "unlabeled_type=type1")
    assert status == 2 and "every image is labelled" in output


def write_sixteen_bit_colour(values, file):
    """Pillow cannot write it."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in values)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *values.shape[::-1], 16, 2, 0, 0, 0))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )


DEEP = {
    **{
        f"{bits} of 16 bits": lambda image, file, bits=bits: save(
            np.round(image / 255 * (2**bits - 1)).astype(np.uint16), file.with_suffix(".png")
        )
        for bits in (8, 10, 12, 16)
    },
    "floats to 1": lambda image, file: save(np.float32(image / 255), file),
    "floats to 255": lambda image, file: save(np.float32(image), file),
    "floats to 4095": lambda image, file: save(np.float32(image / 255 * 4095), file),
    "floats about 0": lambda image, file: save(np.float32(image / 127.5 - 1), file),
    "int32": lambda image, file: save(np.int32(image), file),
    "int32 to 2²⁴": lambda image, file: save(np.int32(image) << 16, file),
    "12 bits in colour": lambda image, file: write_sixteen_bit_colour(np.uint16(image) << 4, file),
}


def deep_folder(folder, way):
    for number, (name, image) in enumerate(sorted_digits()):
        DEEP[way](image, folder / name / f"{number}.tif")
    return folder


@pytest.mark.parametrize("way", DEEP)
def test_deep_images_are_the_same_data_as_bytes(tmp_path, way):
    found = read_folder(deep_folder(tmp_path / "deep", way))
    assert (
        found.info.fingerprint == read_folder(partly_labelled(tmp_path / "bytes")).info.fingerprint
    )


def test_one_hot_pixel_does_not_set_the_scale(tmp_path):
    save(np.uint16([[65535, 0], [0, 0]]), deep_folder(tmp_path, "10 of 16 bits") / "zero/hot.png")
    assert read_folder(tmp_path).info.scale == (("integer", 0, 1024),)


def test_a_model_keeps_its_scale_and_a_released_one_its_sixteen_bits(cli, tmp_path):
    deep_folder(tmp_path / "deep", "10 of 16 bits")
    assert cli("fit", "deep", "--out", "model", "--prior", 0.5, *as_options(TINY))[0] == 0
    dim = digits().test_images[0, ..., 0] // 8  # By itself, it would look like eight bits.
    released = Path(__file__).parents[1] / "released/format-1/model"
    for place, shift in ((tmp_path / "model", 2), (released, 8)):
        model, file = load_model(place), save(np.uint16(dim) << shift, tmp_path / "dim.png")
        assert np.array_equal(model.predict_proba([file]), model.predict_proba([dim]))

    model, images = load_model(tmp_path / "model"), digits().test_images[:70, ..., 0]
    with pytest.warns(UserWarning, match="1 for white"):
        floats = model.predict_proba(Image.fromarray(np.float32(image / 255)) for image in images)
    assert np.array_equal(floats, model.predict_proba(images))


def test_blank_images_stacks_copies_and_torn_files_are_named(tmp_path):
    partly_labelled(tmp_path)
    icon = np.dstack([np.full((8, 8, 3), 255), 255 * np.eye(8)]).astype(np.uint8)
    save(icon, tmp_path / "zero/icon.png")
    pages = [Image.fromarray(image[..., 0]) for image in digits().test_images[:2]]
    save(pages[0], tmp_path / "zero/stack.tif", save_all=True, append_images=pages[1:])
    (tmp_path / "zero/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    shutil.copy(tmp_path / "zero/0.png", tmp_path / "één/copy.png")
    said = "\n".join(read_folder(tmp_path).warnings)
    assert "phone.HEIC: it is no image" in said and "copy.png are one image in two classes" in said
    assert "stack.tif: only the first page" in said and "icon.png: all of one colour" in said


def test_a_jpeg_is_turned_even_if_another_of_its_tags_is_wrong(tmp_path):
    tags = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    upright = np.uint8([[0] * 16] * 8 + [[255] * 16] * 8)
    file = save(np.rot90(upright), tmp_path / "a.jpg", exif=exif)
    assert read_square(file, 16)[..., 0] == pytest.approx(upright, abs=3)


def split_into(folder, splits, names=("a", "b")):
    """Each split gets images of its own: ten of each class in the first, and then fewer."""
    images = iter(digits().train_images[..., 0])
    for place, split in enumerate(splits):
        for name, number in itertools.product(names, range(10 - place)):
            save(next(images), folder / split / name / f"{number}.png")
    return folder


@pytest.mark.parametrize(
    ("splits", "tested", "skipped"),
    [
        (["train", "val", "test"], 16, ["the folder val"]),
        (["train", "val"], 18, []),
        (["Training", "Validation"], 18, []),
    ],
)
def test_splits_are_no_classes(tmp_path, splits, tested, skipped):
    found = read_folder(split_into(tmp_path, splits))
    assert (found.info.class_counts, len(found.dataset.test_labels)) == ((10, 10), tested)
    assert list(found.info.unused) == skipped


def test_a_users_own_p_and_u_are_scored_on_a_test_set_that_is_kept_out(cli, tmp_path):
    partly_labelled(tmp_path / "images/train")
    images, labels = digits().test_images[..., 0], digits().test_labels
    for number in np.flatnonzero(labels < 4):
        name = ["zero", "één", "other", "unlabeled"][labels[number]]
        save(images[number], tmp_path / f"images/test/{name}/{number}.png")
    given = {"dataset": "images", "prior": 0.5, "method": "pu"}
    status, output = cli("train", *as_options(given))
    assert status == 0 and "zero 30, één 30, unlabeled 120" in output
    assert "test/unlabeled: a test needs labels" in output
    (row,) = pd.read_csv(tmp_path / "results/results.csv").to_dict("records")
    assert row["pu_accuracy"] > 0.7 and row["recall_other"] > 0.5
    assert np.isnan(row["validation_accuracy"])  # The labels of U are still unknown.


@pytest.mark.parametrize("copy_place", ["train/{}/copies", "test/{}"])
def test_copies_stay_on_one_side(tmp_path, copy_place):
    split_into(tmp_path, ["train"])
    for name in "ab":
        copies = shutil.ignore_patterns("[0-4].png") if "test" in copy_place else None
        shutil.copytree(
            tmp_path / "train" / name, tmp_path / copy_place.format(name), ignore=copies
        )
    dataset = read_folder(tmp_path).dataset
    train, test = (
        {image.tobytes() for image in s} for s in (dataset.train_images, dataset.test_images)
    )
    assert test and len(train | test) == 20 and not train & test


def test_numbered_folders_sort_as_numbers_and_are_chosen_by_name(tmp_path):
    names = tuple(map(str, range(1, 13)))
    folder = str(split_into(tmp_path, ["train"], names))
    job = job_for(dataset=folder, positive_classes=[1, 2, 10])
    assert job.dataset.class_names == names and job.settings["positive_classes"] == (0, 1, 9)
    with pytest.raises(InputError, match="has classes 1 to 12, and no 0"):
        job_for(dataset=folder, positive_classes=[0, 1, 2])


@pytest.mark.parametrize("target", ["..", "../.."])
def test_a_link_upwards_labels_nothing(tmp_path, target):
    save(np.zeros((8, 8), np.uint8), tmp_path / "elsewhere.png")
    (partly_labelled(tmp_path / "images") / "zero/up").symlink_to(target)
    assert read_folder(tmp_path / "images").info.class_counts == (30, 30, 120)


def test_no_two_columns_or_files_share_a_name(cli, tmp_path):
    labelled(tmp_path / "images", ["A*", "A+", "class", "other", "z"])
    given = TINY | {"dataset": str(tmp_path / "images"), "positive_classes": [0, 1, 2, 3]}
    train(given).save(tmp_path / "model")
    assert cli("predict", "model", "images/z", "--out", "t.csv")[0] == 0
    header = (tmp_path / "t.csv").read_text().splitlines()[0]
    assert header == "path,class,A*,A+,class (probability),other,other (negative)"
    assert "25 images" in cli("sample", "model", "--count", 5, "--out", "drawn")[1]
    assert len(list((tmp_path / "drawn").iterdir())) == 25


@pytest.mark.parametrize(("fit", "stripes"), [("squash", [0, 255, 0]), ("crop", [255] * 3)])
def test_a_long_image_is_squashed_or_cropped(fit, stripes):
    long = Image.fromarray(np.uint8([0, 255, 0]).repeat(30)[None].repeat(20, 0))
    assert as_square(long, 9, fit=fit)[4, 1::3, 0] == pytest.approx(stripes, abs=25)


def test_a_long_image_is_padded_in_the_colour_of_its_corner():
    long = np.full((30, 90), 200, np.uint8)
    long[:2, :2] = 7
    assert as_square(Image.fromarray(long), 9, fit="pad")[1::3, 4, 0].tolist() == [7, 200, 7]

"""Test images are not trained on, wherever they lie, and ordinary data stays usable."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import TINY
from pictures import labelled, save
from pyarrow.parquet import write_table
from test_forms import as_folders, as_parquet, as_table, contents, image
from test_unused import (
    IMAGES,
    LABELS,
    TESTED,
    advice,
    beside_class_folders,
    in_a_table,
    in_arrays,
    in_parquet,
    opened,
)

from cnicgan import InputError, train
from cnicgan.data.folders import layout_of, read_images
from cnicgan.data.listing import Said
from cnicgan.encoded.encoder import load_encoder
from cnicgan.names import file_names
from cnicgan.planning.settings import parse

TRAINING, TEST = LABELS[:12], LABELS[12:]


def by_table(folder, splits=None):
    """As `fit --labels` reads it: the numbers of the training and the test images, and the summary."""
    found = read_images(layout_of(folder, folder / "metadata.csv", Said(splits=splits)))
    numbers, cut = [int(file.stem) for file in found.files], len(found.dataset.train_labels)
    return sorted(numbers[:cut]), sorted(numbers[cut:]), found.info.contents


def with_column(folder, **columns):
    table = folder / "metadata.csv"
    pd.read_csv(table).assign(**columns).to_csv(table, index=False)
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ("images/train", "images/test"),
        ("training_data/train/x", "training_data/val/x"),
        ("a/b", "a/test"),
    ],
)
def test_a_tables_splits_are_found_at_any_depth(tmp_path, names):
    as_table(tmp_path, dict(zip(names, (TRAINING, TEST), strict=True)))
    assert by_table(tmp_path)[:2] == by_table(tmp_path, names)[:2] == (list(range(12)), TESTED)


@pytest.mark.parametrize("second", ["holdout", "test_images", "2024"])
@pytest.mark.parametrize("wrapper", ["", "all/"])
def test_a_tables_folders_with_the_same_classes_are_merged_only_on_request(
    tmp_path, wrapper, second
):
    as_table(tmp_path, {f"{wrapper}photos": TRAINING, wrapper + second: TEST})
    with pytest.raises(InputError, match=rf"splits=\[\.,{wrapper}{second}\].*splits=false"):
        by_table(tmp_path)
    for first in (".", "photos"):
        assert by_table(tmp_path, (first, wrapper + second))[1] == TESTED
    merged = by_table(tmp_path, False)[2].partition("Merged")[2]
    assert "photos" in merged and second in merged
    assert opened(tmp_path, "false").info.class_names == ("a", "b")


def test_beside_train_and_test_a_tables_folder_joins_only_if_it_has_no_labels(tmp_path):
    as_table(tmp_path / "a", {"train": TRAINING, "test": TEST, "holdout": TEST})
    with pytest.raises(InputError, match="holdout, which would not be used"):
        by_table(tmp_path / "a")
    assert by_table(tmp_path / "a", ("train", "test"))[:2] == (list(range(12)), TESTED)
    as_table(tmp_path / "b", {"train": TRAINING, "test": TEST, "pool": [None] * 2})
    trained, _, summary = by_table(tmp_path / "b")
    assert trained == [*range(12), 16, 17] and "for training: pool, train." in summary


def test_a_column_does_not_hide_a_test_folder(tmp_path):
    as_table(tmp_path, {"train": TRAINING, "test": TEST})
    with_column(tmp_path, split=["train"] * 8 + ["val"] * 4 + [""] * 4)
    assert by_table(tmp_path)[:2] == (list(range(8)), TESTED)
    with pytest.raises(InputError, match="folder test, which would be trained on"):
        by_table(with_column(tmp_path, split=["val"] * 4 + ["train"] * 12))


def test_one_refusal_has_all_that_its_dismissal_would_end(tmp_path):
    as_table(tmp_path, {"2023": TRAINING, "2024": TEST})
    with_column(tmp_path, sex=list("ffmm") * 4, is_valid=[False] * 12 + [True] * 4)
    with pytest.raises(InputError, match=r"sex=m\] or .*is_valid=True\] or splits=\[\.,2024\]"):
        by_table(tmp_path)


def test_folders_that_a_table_names_as_classes_are_no_splits(tmp_path):
    heaps = {"unlabeled/test": ["bus", None], "unlabeled/camera": ["bus", None]}
    as_table(tmp_path, {name: [name] * 2 for name in ("bus", "train", "test_tube")} | heaps)
    assert by_table(tmp_path)[:2] == (list(range(10)), [])


def test_a_file_in_two_splits_is_refused(tmp_path):
    table = in_a_table(tmp_path, {"split": ["train"] * 12 + ["test"] * 4}) / "metadata.csv"
    table.write_text(table.read_text() + "15.png,b,train\n")
    with pytest.raises(InputError, match=r"line 18: 15\.png is in both the splits test and train"):
        opened(tmp_path)


@pytest.mark.parametrize("form", [in_a_table, in_parquet, in_arrays])
def test_rows_without_a_split_are_trained_on_beside_those_that_say_test(tmp_path, form):
    found = contents(opened(form(tmp_path, {"split": [""] * 12 + ["test"] * 4})))
    assert [sorted(side) for side in found] == [list(range(12)), TESTED]


@pytest.mark.parametrize("form", [in_a_table, in_parquet, in_arrays])
@pytest.mark.parametrize(
    "values", [("train", "val", "extra", "test"), ("k1", "k2", "k3", "my_test")]
)
def test_a_column_of_many_values_that_has_a_test_is_not_ignored(tmp_path, form, values):
    path = form(tmp_path, {"subset": np.repeat(values, 4).tolist()})
    assert TESTED in [
        sorted(contents(opened(path, one))[1]) for one in advice(path)[:2] if one != "false"
    ]


@pytest.mark.parametrize(("name", "values"), [("split", ("train", "test")), ("is_valid", (0, 1))])
def test_a_table_without_labels_can_split_class_folders(tmp_path, name, values):
    columns = {name: [values[0]] * 12 + [values[1]] * 4, "caption": [f"no. {n}" for n in range(16)]}
    table = beside_class_folders(tmp_path, columns) / "metadata.csv"
    pd.read_csv(table).drop(columns="label").to_csv(table, index=False)
    as_split, dismissal = advice(tmp_path)
    assert contents(opened(tmp_path, as_split))[1] == dict(zip(TESTED, TEST, strict=True))
    assert f"the column {name}" in opened(tmp_path, dismissal).info.unused


@pytest.mark.parametrize(
    "place",
    [
        "test_images",
        "TestData/foxes",
        "holdout/other",
        "fox/2023/test",
        "fox/fox_test",
        "test_tube",
    ],
)
def test_a_folder_that_hints_at_a_test_is_trained_on_only_on_request(tmp_path, place):
    as_folders(tmp_path, {"": ["fox", "unlabeled", place] * 4})
    assert advice(tmp_path)[-1] == "false" and len(contents(opened(tmp_path, "false"))[0]) == 12


def test_ordinary_classes_need_no_setting_and_merged_folders_are_named(tmp_path):
    as_folders(tmp_path / "a", {"": ["contest/2023", "contest/2024", "train", "unlabeled"] * 2})
    assert "for training: contest/2023, contest/2024." in opened(tmp_path / "a").info.contents
    as_folders(tmp_path / "many", {"": [f"fox/{day}" for day in range(20)] + ["unlabeled"]})
    assert opened(tmp_path / "many").info.merged[12:] == ("and 8 more",)
    for folder, top in (("b", ""), ("c", "train")):
        names = ["bus", "train", "test_tube", "car"]
        as_folders(tmp_path / folder, {top: names * 3, "test": names})
        assert contents(opened(tmp_path / folder))[1] == dict(zip(TESTED, names, strict=True))


@pytest.mark.parametrize("extra", ["other", "copy/train/fox", "pred/pred"])
def test_no_test_set_is_offered_or_taken_that_cannot_be_one(tmp_path, extra):
    as_folders(tmp_path, {"train": ["fox", "unlabeled"], "test": ["fox", "other"], "": [extra]})
    assert advice(tmp_path) == ["[train,test]"]
    save(image(9), tmp_path / "loose/9.png")
    with pytest.raises(InputError, match="loose cannot be the test set"):
        opened(tmp_path, "[train,loose]")


def test_parquet_files_by_year_are_no_shards(tmp_path):
    for folder, names in {"years": (2023, 2024), "shards": (1, 2)}.items():
        as_parquet(tmp_path / folder, dict(zip(names, (TRAINING, TEST), strict=True)))
        for name in names:
            next((tmp_path / folder).glob(f"{name}-*")).rename(
                tmp_path / folder / f"{name}.parquet"
            )
        assert sorted(contents(opened(tmp_path / folder, str(list(names))))[1]) == TESTED
    with pytest.raises(InputError, match="has the splits 2023, 2024"):
        opened(tmp_path / "years")
    assert opened(tmp_path / "shards").info == opened(tmp_path / "shards", "false").info


def test_a_parquet_file_without_images_is_named(tmp_path):
    as_parquet(tmp_path, {"train": LABELS})
    write_table(pa.table({"image": ["0.png"], "label": ["a"]}), tmp_path / "test.parquet")
    assert "test.parquet" in opened(tmp_path, *advice(tmp_path)).info.unused[0]


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_a_npzs_arrays_decides_nothing(tmp_path, step):
    arrays = {"images": IMAGES, "labels": LABELS, "x": np.arange(16), "y": np.arange(16) % 3}
    np.savez(path := tmp_path / "d.npz", **dict(list(arrays.items())[::step]))
    found = opened(path, advice(path)[-1]).info
    assert found.class_names == ("a", "b") and set(found.unused) == {"the array x", "the array y"}
    np.savez(path, x_train=IMAGES, X_train=IMAGES, y_train=LABELS)
    with pytest.raises(InputError, match="x_train and X_train could each be"):
        opened(path)


def test_a_npz_is_named_once_and_its_bytes_are_text(tmp_path):
    path = in_arrays(tmp_path, {"split": [b"train"] * 8 + [b"extra"] * 4 + [b"test"] * 4})
    with pytest.raises(InputError, match="the split extra,") as refusal:
        opened(path)
    assert str(refusal.value).count("all.npz") == 1


def test_three_splits_are_refused_in_plain_words():
    with pytest.raises(InputError, match="the split to train on and then the test set"):
        parse({"splits": ["a", "b", "c"]})


def test_train_passes_on_the_readers_warnings(tmp_path):
    (labelled(tmp_path, ["a", "b"]) / "a/torn.png").write_bytes(b"xx")
    with pytest.warns(UserWarning, match="skipped .*torn.png"):
        train(TINY | {"dataset": str(tmp_path), "method": "pu"})


def test_a_class_keeps_its_name_as_a_folder_and_never_takes_anothers():
    kept = ["1.1", "1_1", "St. Bernard", "a_b", "A+", "é" * 60]
    assert file_names(["a/b", *kept]) == ["a_b_", *kept]
    assert file_names(["..", "nul", "Cat", "cat", "cat_"]) == ["__", "_nul", "Cat", "cat__", "cat_"]


def test_the_cause_of_a_failed_download_is_a_whole_sentence(monkeypatch):
    def fail(*arguments, **options):
        raise OSError("The hub cannot be reached. " + "Please check your connection. " * 20)

    monkeypatch.setattr("timm.create_model", fail)
    with pytest.raises(InputError, match=r"\(The hub cannot be reached\)\. Give"):
        load_encoder("resnet18.a1_in1k", None)

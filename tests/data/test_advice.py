"""Each value of `splits` that a refusal offers works, and does what the refusal says."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table
from test_forms import as_folders, as_table, contents, image, png
from test_hidden_splits import TEST, TRAINING, by_table, with_column
from test_unused import IMAGES, LABELS, TESTED, advice, beside_class_folders, in_a_table, opened

from cnicgan import InputError
from cnicgan.api.fit import read_users_images
from cnicgan.reading import read_yaml

TRAINED = list(range(12))


def offered(read, *arguments):
    with pytest.raises(InputError) as refusal:
        read(*arguments)
    return re.findall(r"splits=(\[.*?\]|false)", str(refusal.value))


def held_out(path, splits):
    return sorted(contents(opened(path, splits))[1])


def parquet(file, numbers, labels, **columns):
    images = [{"bytes": png(number)} for number in numbers]
    write_table(pa.table({"image": images, "label": labels} | columns), file)


@pytest.mark.parametrize("name", ["test", "val", "test/day1"])
def test_the_only_subfolder_can_be_the_test_set(tmp_path, name):
    as_table(tmp_path, {".": TRAINING, name: TEST})
    assert by_table(tmp_path)[:2] == (TRAINED, TESTED)


def test_a_note_beside_the_only_folder_makes_no_split_of_it(tmp_path):
    as_table(tmp_path, {"test_shots": [*LABELS[:15], None]})
    (tmp_path / "README").write_text("Photographs.")
    assert by_table(tmp_path)[:2] == (list(range(16)), [])


@pytest.mark.parametrize(
    "names",
    [(".", "holdout"), ("images", "images/holdout"), ("a/photos", "a/holdout"), (".", "x/y")],
)
def test_folders_that_share_a_class_are_refused_however_they_are_nested(tmp_path, names):
    as_table(tmp_path, dict(zip(names, (TRAINING, TEST), strict=True)) | {"z": ["c", None]})
    as_split, dismissal = offered(by_table, tmp_path)
    assert by_table(tmp_path, tuple(read_yaml(as_split)))[1] == TESTED
    assert dismissal == "false" and names[1] in by_table(tmp_path, False)[2]


def test_a_folder_that_begins_like_a_training_set_is_not_offered_for_the_test(tmp_path):
    as_table(tmp_path, {"traindata": TEST, "testdata": TRAINING})
    assert offered(by_table, tmp_path) == ["[.,testdata]", "false"]


@pytest.mark.parametrize("label", [[], ["label"]])
@pytest.mark.parametrize("mark", [{"split": "test"}, {"held": 1}])
def test_a_table_may_list_only_the_test_images_of_class_folders(tmp_path, label, mark):
    table = beside_class_folders(tmp_path, mark) / "metadata.csv"
    pd.read_csv(table)[12:][["path", *label, *mark]].to_csv(table, index=False)
    as_split, dismissal = offered(opened, tmp_path)
    trained, test = contents(opened(tmp_path, as_split))
    assert (trained, test) == (dict(enumerate(TRAINING)), dict(zip(TESTED, TEST, strict=True)))
    assert opened(tmp_path, dismissal).info.class_names == ("a", "b")


def test_a_flag_beside_class_folders_is_never_taken_for_the_classes(tmp_path):
    table = beside_class_folders(tmp_path, {"is_valid": np.arange(16) > 11}) / "metadata.csv"
    pd.read_csv(table).drop(columns="label").to_csv(table, index=False)
    as_split, dismissal = offered(opened, tmp_path)
    assert held_out(tmp_path, as_split) == TESTED
    assert opened(tmp_path, dismissal).info.class_names == ("a", "b")


def test_a_column_that_numbers_the_class_folders_is_no_split(tmp_path):
    table = beside_class_folders(tmp_path, {"target": [0, 1] * 8}) / "metadata.csv"
    pd.read_csv(table).drop(columns="label").to_csv(table, index=False)
    assert opened(tmp_path).info.class_names == ("a", "b")


def test_a_column_that_could_have_been_the_labels_can_be_the_split(tmp_path):
    in_a_table(tmp_path, {"category": ["old"] * 12 + ["new"] * 4})
    assert held_out(tmp_path, advice(tmp_path)[0]) == TESTED


def test_a_dismissal_keeps_the_unlabeled_folder(tmp_path):
    as_table(tmp_path, {"train": TRAINING, "test": TEST, "pool": [None] * 2})
    expected = by_table(tmp_path)[:2]
    with_column(tmp_path, sex=list("ffm") * 6)
    (dismissal,) = offered(by_table, tmp_path)
    assert by_table(tmp_path, tuple(read_yaml(dismissal)))[:2] == expected
    assert expected == ([*TRAINED, 16, 17], TESTED)


def test_fit_names_the_folder_that_could_be_u(tmp_path):
    as_table(tmp_path, {"train_images": LABELS, "test_images": [None] * 4})
    table = tmp_path / "metadata.csv"
    pd.read_csv(table)[:16].to_csv(table, index=False)
    with pytest.raises(InputError, match=r"does not use test_images\. .* rename it unlabeled"):
        read_users_images(tmp_path, table, {})
    (tmp_path / "test_images").rename(tmp_path / "unlabeled")
    assert "unlabeled 4" in read_users_images(tmp_path, table, {}).info.contents


@pytest.mark.parametrize("second", ["unlabeled", "test"])
@pytest.mark.parametrize("form", ["parquet", "npz"])
def test_a_column_can_be_named_beside_other_images(tmp_path, form, second):
    split, path = ["train"] * 12 + ["val"] * 4, tmp_path
    if form == "npz":
        more = {f"x_{second}": np.stack([image(16), image(17)])}
        np.savez(path := tmp_path / "d.npz", x=IMAGES, y=LABELS, split=split, **more)
    else:
        parquet(path / "train.parquet", range(16), LABELS, split=split)
        parquet(path / f"{second}.parquet", [16, 17], ["unlabeled"] * 2)
    for typed in (advice(path)[0], "[train,val]"):
        trained, test = map(sorted, contents(found := opened(path, typed)))
        assert (trained, test) == (TRAINED + [16, 17] * (second == "unlabeled"), TESTED)
        assert len(found.info.unused) == (second == "test")


def test_a_test_folder_in_a_class_makes_no_split_of_the_class(tmp_path):
    as_folders(tmp_path, {"": ["fox", "fox/test", "unlabeled"] * 4, "test": ["fox", "other"] * 2})
    assert advice(tmp_path) == ["[.,test]"] and held_out(tmp_path, "[.,test]") == TESTED


def test_no_value_is_offered_that_would_be_refused(tmp_path):
    path = tmp_path / "d.npz"
    np.savez(path, x=IMAGES, y=LABELS, train_idx=np.arange(12), test_idx=TESTED)
    assert offered(opened, path, "[train_idx,test_idx]") == []
    np.savez(path, x_train1=IMAGES, y_train1=LABELS, x_train2=IMAGES, y_train2=LABELS)
    assert "false" not in offered(opened, path)
    # The test set would have only a class that is never trained on.
    np.savez(path, x=IMAGES, y=[*LABELS[:10], *"cccccc"], k=[0] * 10 + [1] * 6)
    assert advice(path) == ["false"]


def test_a_fault_that_no_value_gets_past_is_named(tmp_path):
    np.savez(path := tmp_path / "d.npz", x=IMAGES, y=["a"] * 16, y_test=LABELS)
    with pytest.raises(InputError, match=r"no images for those labels\. Also, .* has only a\."):
        opened(path)


def test_the_summary_names_the_parquet_files_that_are_merged(tmp_path):
    parquet(tmp_path / "fold_1.parquet", range(12), TRAINING)
    parquet(tmp_path / "fold_2.parquet", TESTED, TEST)
    assert "Merged for training: fold_1.parquet, fold_2.parquet." in opened(tmp_path).info.contents


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_unreadable_table_beside_class_folders_is_refused_with_its_fault(tmp_path, encoding):
    notes = {"split": ["train"] * 12 + ["test"] * 4, "note": "é"}
    table = beside_class_folders(tmp_path, notes) / "metadata.csv"
    table.write_text(table.read_text("utf-8"), encoding)
    with pytest.raises(InputError, match=r"not UTF-8.*splits=false"):
        opened(tmp_path)
    assert sum(map(len, contents(opened(tmp_path, "false")))) == 16


def test_a_row_for_a_deleted_image_does_not_hide_the_corrections_of_a_table(tmp_path):
    table = beside_class_folders(tmp_path, {}) / "metadata.csv"
    rows = pd.read_csv(table, dtype=str)[["path", "label"]]
    rows.loc[0, "label"] = next(label for label in rows["label"] if label != rows["label"][0])
    rows.loc[len(rows)] = "gone.png", rows["label"][0]
    rows.to_csv(table, index=False)
    with pytest.raises(InputError, match="other classes than"):
        opened(tmp_path)


def test_labels_that_fill_the_place_make_no_class_of_unlabeled_images(tmp_path):
    heap = np.array([image(number) for number in range(16, 24)])
    np.savez(tmp_path / "all.npz", x=IMAGES, y=LABELS, x_unlabeled=heap, y_unlabeled=np.zeros(8))
    parquet(tmp_path / "train.parquet", range(16), LABELS)
    parquet(tmp_path / "unlabeled.parquet", range(16, 24), [LABELS[0]] * 8)
    for path in (tmp_path / "all.npz", tmp_path):
        with pytest.raises(InputError, match="gives classes to the images of its split unlabeled"):
            opened(path)


def test_test_images_beside_parquet_files_are_noticed_at_any_depth(tmp_path):
    (tmp_path / "data/test/a").mkdir(parents=True)
    parquet(tmp_path / "data/train.parquet", TRAINED, LABELS[:12])
    parquet(tmp_path / "data/test.PARQUET", TESTED, LABELS[12:])
    assert held_out(tmp_path, None) == TESTED
    (tmp_path / "data/test/a/1.png").write_bytes(png(20))
    with pytest.raises(InputError, match="the folder data/test, which would not be used"):
        opened(tmp_path)

"""What is there and is not used gets named, and what could be a split is refused until it is."""

import re
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import TINY, as_options, job_for
from pictures import partly_labelled, save
from pyarrow.parquet import write_table
from test_forms import as_folders, as_npz, as_table, contents, every_form, image, png, read

from cnicgan import InputError
from cnicgan.data.folders import layout_of
from cnicgan.data.listing import Said
from cnicgan.planning.datasets import open_path, said_in
from cnicgan.planning.settings import parse
from cnicgan.reading import read_yaml

LABELS, TESTED = ["a", "b"] * 8, [12, 13, 14, 15]
IMAGES = np.stack(list(map(image, range(16))))


def opened(path, splits=None):
    """With `splits` as it is typed."""
    said = said_in(parse({"splits": read_yaml(splits)}) if splits else {})
    return open_path(path, None, "squash", said)


def advice(path):
    """The values of `splits` that the refusal offers."""
    with pytest.raises(InputError, match=r"could (hold|be) a split") as refusal:
        opened(path)
    return re.findall(r"splits=(\[.*?\]|false)", str(refusal.value))


def in_a_table(place, columns, folder=lambda label: ""):
    names = [f"./{folder(label)}/{number}.png" for number, label in enumerate(LABELS)]
    for number, name in enumerate(names):
        save(image(number), place / name)
    pd.DataFrame({"path": names, "label": LABELS} | columns).to_csv(
        place / "metadata.csv", index=False
    )
    return place


def beside_class_folders(place, columns):
    return in_a_table(place, columns, str)


def in_parquet(place, columns):
    rows = {"image": [{"bytes": png(n)} for n in range(16)], "label": LABELS}
    write_table(pa.table(rows | columns), place / "all.parquet")
    return place / "all.parquet"


def in_arrays(place, columns):
    np.savez(place / "all.npz", x=IMAGES, y=LABELS, **columns)
    return place / "all.npz"


with_columns = pytest.mark.parametrize(
    "form", [in_a_table, beside_class_folders, in_parquet, in_arrays]
)


@with_columns
@pytest.mark.parametrize(
    ("name", "values"), [("is_valid", (False, True)), ("set", ("trainval", "test")), ("k", (1, 0))]
)
def test_a_column_of_two_values_is_refused_until_it_is_named(tmp_path, form, name, values):
    path = form(tmp_path, {name: [values[0]] * 12 + [values[1]] * 4})
    as_split, dismissal = advice(path)
    for typed in (as_split, f"[{values[0]}, {values[1]}]"):
        assert sorted(contents(found := opened(path, typed))[1]) == TESTED
        assert "Not used" not in found.info.contents
    assert dismissal == "false"
    assert re.search(
        f"a fifth of each class.*Not used: .*{name}", opened(path, "false").info.contents, re.S
    )


@with_columns
def test_two_columns_with_the_same_values_are_told_apart(tmp_path, form):
    path = form(tmp_path, {"dark": [True, False] * 8, "is_valid": [False] * 12 + [True] * 4})
    with pytest.raises(InputError, match="columns dark and is_valid"):
        opened(path, "[False, True]")
    found = opened(path, "[is_valid=false, is_valid=true]")
    assert sorted(contents(found)[1]) == TESTED and found.info.unused[0].endswith(" dark")


@pytest.mark.parametrize("form", [in_a_table, in_parquet])
def test_a_mark_in_some_rows_could_be_a_split_and_many_values_are_only_listed(tmp_path, form):
    path = form(tmp_path, {"held": [None] * 12 + ["x"] * 4, "id": list(range(16))})
    found = opened(path, advice(path)[0])
    assert sorted(contents(found)[1]) == TESTED and found.info.unused == ("the column id",)


@pytest.mark.parametrize("form", [in_a_table, in_parquet, in_arrays])
def test_dismissing_a_column_keeps_the_splits_that_are_evident(tmp_path, form):
    path = form(tmp_path, {"part": ["train"] * 12 + ["test"] * 4, "camera": list("pqqp") * 4})
    assert sorted(contents(opened(path, advice(path)[1]))[1]) == TESTED


def test_dismissing_a_column_keeps_a_tables_test_folder(tmp_path):
    as_table(tmp_path, {"images": LABELS[:12], "test": LABELS[12:]})
    rows = pd.read_csv(tmp_path / "metadata.csv").assign(camera=list("pqqp") * 4)
    rows.to_csv(table := tmp_path / "labels.csv", index=False)
    with pytest.raises(InputError, match=r"If not, give the setting splits=\[train,test\]"):
        layout_of(tmp_path, table, Said())
    entries = layout_of(tmp_path, table, Said(splits=("train", "test"))).entries
    assert sorted(int(entry.file.stem) for entry in entries if entry.in_test) == TESTED


def test_a_tables_folder_beside_train_could_be_the_test_set(tmp_path):
    table = as_table(tmp_path, {"train": LABELS[:12], "holdout": LABELS[12:]}) / "metadata.csv"
    with pytest.raises(InputError, match="holdout, which would be trained on"):
        layout_of(tmp_path, table, Said())


@pytest.mark.parametrize(
    "keys", [("xtest", "ytest"), ("testX", "testY"), ("TestImages", "TestLabels"), ("A", "b")]
)
def test_other_arrays_are_the_test_set_or_are_refused(tmp_path, keys):
    tested = dict(zip(keys, (IMAGES[12:], LABELS[12:]), strict=True))
    np.savez(path := tmp_path / "d.npz", x_train=IMAGES[:12], y_train=LABELS[:12], **tested)
    splits = advice(path)[0] if keys == ("A", "b") else None
    assert sorted(contents(opened(path, splits))[1]) == TESTED
    assert sorted(contents(opened(path, f"[train, {keys[0]}]"))[1]) == TESTED
    if splits:
        assert opened(path, "false").info.unused == ("the array A", "the array b")


@pytest.mark.parametrize("name", ["test", "Validation", "holdout"])
def test_a_test_folder_beside_the_classes_is_no_class(tmp_path, name):
    as_folders(tmp_path, {"": ["fox"] * 4 + ["unlabeled"] * 8, name: ["fox", "other"] * 2})
    found = opened(tmp_path, advice(tmp_path)[0] if name == "holdout" else None)
    assert found.info.class_names == ("fox", "unlabeled") and sorted(contents(found)[1]) == TESTED
    assert f"Test set: 4 images, from {name} (fox 2, other 2)." in found.info.contents


@pytest.mark.parametrize("place", ["test", "test/wolf", "fox/val"])
def test_a_folder_that_is_called_like_a_test_set_is_not_trained_on(tmp_path, place):
    as_folders(tmp_path, {"": ["fox", "unlabeled", place] * 4})
    assert len(contents(opened(tmp_path, *advice(tmp_path)))[0]) == 12


@every_form
@pytest.mark.parametrize("second", ["b", "other"])
def test_an_image_in_two_classes_is_in_neither(tmp_path, form, second, monkeypatch):
    labels = ["a", "b", "unlabeled"] * 2
    expected = read(form(tmp_path / "clean", {"train": labels}))
    monkeypatch.setattr("test_forms.image", lambda number, image=image: image(min(number, 6)))
    found = opened(form(tmp_path / "both", {"train": [*labels, "a", second]}))
    assert contents(found) == expected and "one image in two classes" in found.warnings[0]


def test_labels_that_could_be_one_class_are_never_joined_in_silence(tmp_path):
    assert (
        "CAT is taken as cat"
        in opened(as_table(tmp_path / "a", {"x": ["cat", "CAT", "dog"] * 5})).warnings[0]
    )
    with pytest.raises(InputError, match=r"1 and 1\.0 could be one class or two"):
        opened(as_table(tmp_path / "b", {"x": ["1", "1.0", "2"] * 5}))


def test_a_marker_and_a_test_label_match_by_their_text(tmp_path):
    path = as_npz(tmp_path, {"train": ["1.1", "1.10", "0_1", "1"] * 2})
    for marker in ("1.1", "1.10", "0_1", "1"):
        assert list(read(path, unlabeled=marker)[0].values()).count("unlabeled") == 2
    with pytest.raises(InputError, match="Spell the labels alike"):
        read(as_npz(tmp_path, {"train": ["1.1", "2"], "test": ["1.10", "2"]}))


def test_plan_train_and_fit_print_one_summary(cli, tmp_path):
    images = partly_labelled(tmp_path / "images")
    for split, number in (("test/zero", 0), ("test/other", 1), ("val/zero", 2)):
        save(image(number), images / split / "0.png")
    (images / "other").mkdir()
    shutil.move(images / "unlabeled/60.png", images / "other")
    options = as_options(TINY | {"method": "pu", "prior": 0.5})
    (tmp_path / "sweep.yaml").write_text("base: {dataset: images}")
    summary = (
        f"{images}: zero 30, één 30, unlabeled 119, other 1. Working at 8×8, in grey. "
        "P: 60 images of zero, één. U: 120 images. "
        "Test set: 2 images, from test (zero 1, één 0, other 1). Not used: the folder val."
    )
    for command in ("plan sweep.yaml", "train --set dataset=images", "fit images --out model"):
        status, output = cli(*command.split(), *options)
        assert status == 0 and summary in " ".join(output.split()), output


def test_the_summary_says_what_the_runs_draw_from_labelled_data(tmp_path):
    path = str(as_folders(tmp_path, {"": ["1.1", "1.10", "x"] * 10}))
    jobs = [job_for(dataset=path, positive_classes=["1.10"], positive_count=n) for n in (2, 5)]
    summary = jobs[0].dataset.summary(job.settings for job in jobs)
    assert "P: 2 to 5 images of 1.10. U: 24 images." in summary
    assert "Test set: 6 images, from a fifth of each class (1.1 2, 1.10 2, x 2)." in summary

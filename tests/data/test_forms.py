"""One data set in every form gives the same images, labels and splits, or a refusal with its cause."""

import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import job_for
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import save
from PIL import Image
from pyarrow.parquet import read_table, write_table

from cnicgan import InputError, PUClassifier, load_model
from cnicgan.data.arrays import open_arrays
from cnicgan.data.catalog import class_numbers
from cnicgan.data.folders import layout_of, read_images
from cnicgan.data.listing import Said
from cnicgan.planning.datasets import open_path
from cnicgan.planning.settings import parse
from cnicgan.reading import read_yaml

RELEASED = Path(__file__).parents[1] / "released/format-1"


def image(number):
    """Its number is in its first two pixels."""
    pixels = np.random.default_rng(number).integers(256, size=(8, 8), dtype=np.uint8)
    pixels[0, :2] = divmod(number, 256)
    return pixels


def png(number):
    Image.fromarray(image(number)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def numbered(splits):
    """From the labels of each split to (split, number, label)."""
    pairs = [(split, label) for split, labels in splits.items() for label in labels]
    return [(split, number, label) for number, (split, label) in enumerate(pairs)]


def as_folders(place, splits):
    for split, number, label in numbered(splits):
        save(image(number), place / split / str(label) / f"{number}.png")
    return place


def as_table(place, splits):
    for split, number, _ in numbered(splits):
        save(image(number), place / split / f"{number}.png")
    rows = [(f"{split}/{number}.png", label) for split, number, label in numbered(splits)]
    pd.DataFrame(rows, columns=["file_name", "label"]).to_csv(place / "metadata.csv", index=False)
    return place


def as_npz(place, splits):
    arrays = {}
    for split, labels in splits.items():
        arrays[f"x_{split}"] = [image(n) for of, n, _ in numbered(splits) if of == split]
        arrays[f"y_{split}"] = labels
    place.mkdir(exist_ok=True)
    np.savez(place / "data.npz", **arrays)
    return place / "data.npz"


def as_parquet(place, splits, names=None):
    for split, labels in splits.items():
        images = [{"bytes": png(n)} for of, n, _ in numbered(splits) if of == split]
        notes = {"info": {"features": {"label": {"names": names}}}} if names else {}
        table = pa.table(
            {"image": images, "label": labels}, metadata={"huggingface": json.dumps(notes)}
        )
        (file := place / f"{split}-00000-of-00001.parquet").parent.mkdir(
            parents=True, exist_ok=True
        )
        write_table(table, file)
    return place


FORMS = [as_folders, as_table, as_npz, as_parquet]
every_form = pytest.mark.parametrize("form", FORMS)


def contents(opened):
    """The class of each image by its number, in the training set and in the test set."""
    data, names = opened.load(), opened.info.class_names
    sides = (data.train_images, data.train_labels), (data.test_images, data.test_labels)
    return [
        {int(x[0, 0, 0]) * 256 + int(x[0, 1, 0]): names[y] for x, y in zip(*side, strict=True)}
        for side in sides
    ]


def read(path, **said):
    return contents(open_path(path, None, "squash", Said(**said)))


def add_extra(path, name, values):
    """A column or an array with so many values; or a folder, of images if there are few values."""

    def cells(count):
        return [f"v{row % values}" for row in range(count)]

    if path.suffix == ".npz":
        arrays = dict(np.load(path))
        np.savez(path, **arrays, **{name: cells(len(next(iter(arrays.values()))))})
    elif (table := path / "metadata.csv").exists():
        rows = pd.read_csv(table, dtype=str, keep_default_na=False)
        rows.assign(**{name: cells(len(rows))}).to_csv(table, index=False)
    elif files := list(path.glob("*.parquet")):
        for file in files:
            rows = read_table(file)
            write_table(rows.append_column(name, [cells(len(rows))]), file)
    elif values <= 3:
        save(image(999), path / name / "999.png")
    else:
        (path / name).mkdir()
        (path / name / "notes.txt").write_text("no image")


NAMES = ["0", "2", "010", "cat", "Één", "a b", "train", "=x"]
LIKE_NUMBERS = [[], ["1.1", "1.10"], ["1_11", "11_1"], ["1", "01"], ["0_1", "1"], ["1e1", "10"]]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(NAMES), min_size=2, max_size=3, unique=True),
    st.sampled_from(LIKE_NUMBERS),
    st.sampled_from([None, "-1", "NA", "nan", "255", "-2", "unlabeled", "?"]),
    st.sampled_from(
        [
            ("train", "test"),
            ("seg_train", "seg_test"),
            ("Train2021", "val2021"),
            ("a", "b"),
            ("train",),
        ]
    ),
    st.none() | st.tuples(st.sampled_from(["fold", "Kamera", "is_ok"]), st.sampled_from([2, 3, 9])),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_every_form_gives_the_same_data_or_names_what_is_unclear(
    classes, like_numbers, marker, splits, extra, says, random
):
    classes = classes[len(like_numbers) :] + like_numbers
    labels = {split: random.sample(classes * 5, 5 * len(classes)) for split in splits}
    labels[splits[0]] += [marker] * 20 * bool(marker)
    said = {"unlabeled": marker, "splits": splits} if says else {}
    expected, found = [{}, {}], []
    for split, number, label in numbered(labels):
        expected[split != splits[0]][number] = "unlabeled" if label == marker else label
    for form in FORMS:
        with tempfile.TemporaryDirectory() as place:
            path = form(Path(place), labels)
            if extra:
                add_extra(path, *extra)
            try:
                opened = open_path(path, None, "squash", Said(**said))
            except InputError as error:
                assert not says and ("unlabeled=" in str(error) or "splits" in str(error))
                continue
            found.append(contents(opened))
            if extra:
                assert extra[0] in opened.info.contents.partition("Not used")[2]
                assert says or (extra[1] > 3 and form is not as_npz)
            for name in like_numbers:
                typed = parse(read_yaml(f"positive_classes: [{name}]"))["positive_classes"]
                assert opened.info.class_names[class_numbers(typed, opened.info)[0]] == name
    if says:
        x, y = (
            [
                np.array([pick(n, label) for of, n, label in numbered(labels) if of == split])
                for split in splits
            ]
            for pick in (lambda n, _: image(n), lambda _, label: label)
        )
        arrays = [array for pair in zip(x, y, strict=True) for array in pair]
        found.append(contents(open_arrays("X", arrays, (), None, said=Said(marker))))
    for train, test in found:
        assert [train, test] == found[0] and train | test == expected[0] | expected[1]
        assert test == expected[1] or (len(splits), len(test)) == (1, len(classes))


@pytest.mark.parametrize("marker", ["-1", "-1.0", "", "NA", "nan", "#N/A", "null"])
@pytest.mark.parametrize("form", FORMS[1:])
def test_a_missing_value_is_no_class(tmp_path, form, marker):
    train, test = read(form(tmp_path, {"train": ["a", "b", marker, marker]}))
    assert (list(train.values()).count("unlabeled"), len(set(train.values())), test) == (2, 3, {})


@every_form
@pytest.mark.parametrize("marker", [255, -2, 999])
def test_a_number_that_looks_like_a_marker_is_refused_until_it_is_named(tmp_path, form, marker):
    path = form(tmp_path, {"train": [0, 1, marker] * 5})
    with pytest.raises(InputError, match=f"unlabeled={marker}"):
        read(path)
    assert set(read(path, unlabeled=str(marker))[0].values()) == {"0", "1", "unlabeled"}
    assert set(read(path, unlabeled=False)[0].values()) == {"0", "1", str(marker)}
    with pytest.raises(InputError, match="has the label '7'"):
        read(path, unlabeled="7")


@every_form
def test_a_class_with_most_images_and_no_test_is_refused(tmp_path, form):
    with pytest.raises(InputError, match="'todo' looks like a marker"):
        read(form(tmp_path, {"train": ["a", "b", *["todo"] * 5], "test": ["a", "b"]}))


def test_labels_match_across_types_or_are_refused(tmp_path):
    for tested in (["0", "1", "-1"], [0.0, 1.0, 7.0], ["0.0", "01", "other"]):
        test = read(as_npz(tmp_path, {"train": [0, 1, -1], "test": tested}))[1]
        assert list(test.values()) == ["0", "1", "unlabeled"]
    with pytest.raises(InputError, match="Spell the labels alike"):
        read(as_npz(tmp_path, {"train": [0, 1, -1], "test": ["zero", "one"]}))


def test_the_estimator_takes_labels_as_the_readers_do():
    random = np.random.default_rng(0)
    truth = np.arange(300) % 3
    X, y = random.normal(size=(300, 4)) + 6 * np.eye(4)[truth], np.where(truth < 2, truth, -1)
    hidden = np.where(np.arange(300) < 60, y, -1)
    fitted = PUClassifier().fit(X, hidden)
    assert fitted.score(X, y.astype(str)) == fitted.score(X, truth) == fitted.score(X, y) > 0.9
    for missing in (
        np.where(hidden < 0, np.nan, hidden),
        pd.Series(hidden, dtype="Int64").mask(hidden < 0),
    ):
        assert (PUClassifier().fit(X, missing).predict(X) == fitted.predict(X)).all()
    with pytest.raises(InputError, match="unlabeled=255"):
        PUClassifier().fit(X, np.where(np.arange(300) > 200, 255, hidden))
    with pytest.raises(InputError, match="none of the labels"):
        fitted.score(X, np.array(["a", "b", "c"])[truth])


@pytest.mark.parametrize(
    "names",
    [
        ["001", "002", "003"],
        ["001", "002", "rest"],
        ["1.5", "true", "x"],
        ["1.1", "1.10", "x"],
        ["0_1", "0_2", "x"],
        ["true", "True", "x"],
    ],
)
def test_a_class_is_chosen_by_its_name_as_it_was_typed(tmp_path, names):
    path = as_folders(tmp_path, {"": names * 5})
    for place in (0, 1):
        job = job_for(
            dataset=str(path), positive_classes=read_yaml(f"[{names[place]}]"), unlabeled=False
        )
        assert [job.dataset.class_names[n] for n in job.settings["positive_classes"]] == [
            names[place]
        ]


def test_a_declared_class_without_images_keeps_the_others_numbers(tmp_path):
    path = as_parquet(tmp_path, {"train": [0, 2, 3] * 5}, ["ant", "bee", "cat", "dog"])
    job = job_for(dataset=str(path), positive_classes=[2])
    assert job.dataset.class_names[job.settings["positive_classes"][0]] == "cat"
    with pytest.raises(InputError, match="and no 1"):
        job_for(dataset=str(path), positive_classes=[1])


@pytest.fixture
def labelled_by(tmp_path):
    for number in range(6):
        save(image(number), tmp_path / f"images/{number}.png")

    def labelled_by(text):
        (tmp_path / "t.csv").write_text(text)
        entries = layout_of(tmp_path / "images", tmp_path / "t.csv", Said()).entries
        return {e.file.stem: e.class_name for e in entries if e.class_name != "unlabeled"}

    return labelled_by


def test_the_columns_of_a_table_are_told_by_what_they_hold(labelled_by):
    assert labelled_by("id,image_name,label\n0,4.png,a\n1,5.png,b") == {"4": "a", "5": "b"}
    assert labelled_by('path,note,label\n4.png,"two\nlines",a') == {"4": "a"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,name,label\n0,4,a\n1,5,b", "could name the images"),
        ("Bild,Notiz,Tier\n0.png,dunkel,\n1.png,,cat", "has the classes is not clear"),
        ("Bild,Notiz\n0.png,dunkel\n1.png,schief\n2.png,alt", "hardly repeats"),
        ('path,label\n0.png,"cat\n1.png,dog\n2.png,dog', "line 2: a quote"),
        ('path,label,note\n0.png,cat,"5 inch\n1.png,dog,\n2.png,dog,3"', "line 2: a quote"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused(labelled_by, text, cause):
    with pytest.raises(InputError, match=cause):
        labelled_by(text)


@every_form
def test_a_split_is_never_merged_into_the_training_set(tmp_path, form):
    splits = {"train": ["a", "b"], "validation": ["a", "b"], "test": ["a", "b"]}
    assert [sorted(side) for side in read(form(tmp_path / "a", splits))] == [[0, 1], [4, 5]]
    if form is not as_table:  # A table's other folders are its training set.
        path = form(tmp_path / "b", splits | {"extra": ["a", "b"]})
        with pytest.raises(InputError, match=r"extra.* could hold a split.*splits=\[train,test\]"):
            read(path)
        assert [sorted(side) for side in read(path, splits=("train", "test"))] == [[0, 1], [4, 5]]


@every_form
def test_a_test_split_without_labels_gives_way_to_a_labelled_one(tmp_path, form):
    path = form(tmp_path, {"train": [0, 1], "validation": [0, 1], "test": [-1, -1]})
    assert [sorted(side) for side in read(path)] == [[0, 1], [2, 3]]


def test_configurations_and_unknown_splits_of_parquet_are_refused(tmp_path):
    names = [f"{config}/{split}" for config in ("big", "small") for split in ("train", "test")]
    with pytest.raises(InputError, match="configurations big, small"):
        read(as_parquet(tmp_path / "a", {name: [0, 1] for name in names}))
    assert len(read(tmp_path / "a/big")[1]) == 2
    path = as_parquet(tmp_path / "b", {"data/train": [0, 1], "data/holdout": [0, 1]})
    with pytest.raises(InputError, match="split holdout, which may be its test set"):
        read(path)
    assert sorted(read(path, splits=("train", "holdout"))[1]) == [2, 3]


def test_classes_that_are_sorted_by_year_can_be_told_from_splits(tmp_path):
    path = as_folders(tmp_path, dict.fromkeys(["cats", "dogs"], [2019, 2020] * 3))
    with pytest.raises(InputError, match="splits=false"):
        read(path)
    assert set(read(path, splits=False)[0].values()) == {"cats", "dogs"}


def test_test_images_of_a_npz_are_left_out_of_its_training_set(tmp_path):
    x = np.stack(list(map(image, range(6))))
    np.savez(tmp_path / "d.npz", x_train=x, y_train=[0, 1] * 3, x_test=x[:2], y_test=[0, 1])
    opened = open_path(tmp_path / "d.npz", None, "squash")
    assert [sorted(side) for side in contents(opened)] == [[2, 3, 4, 5], [0, 1]]
    assert "also in the test set" in opened.warnings[0]


def test_a_metadata_file_beside_images_is_no_data_set(tmp_path):
    expected = read(as_folders(tmp_path / "a", {"": ["x", "y"] * 5}))
    rows = {"file_name": [f"{n}.png" for n in range(10)], "label": ["x", "y"] * 5}
    for number in range(10):
        save(image(number), tmp_path / f"b/{number}.png")
    for place in "ab":
        write_table(pa.table(rows), tmp_path / place / "metadata.parquet")
        assert read(tmp_path / place) == expected


@pytest.mark.parametrize("no_data", [None, -9999, np.nan, 0, 3e38])
@pytest.mark.parametrize(("kind", "low", "high"), [(np.float32, 290, 310), (np.float32, -5, 30)])
def test_floats_keep_their_contrast(tmp_path, kind, low, high, no_data):
    x = np.random.default_rng(0).uniform(low, high, (10, 8, 8)).astype(kind)
    truth = x[0, 2:].copy()
    if no_data is not None:
        x[:, :2] = no_data
    for number, pixels in enumerate(x):
        save(pixels, tmp_path / "ab"[number % 2] / f"{number}.tiff")
    folder = read_images(layout_of(tmp_path, None, Said()))
    every = np.concatenate([folder.dataset.train_images, folder.dataset.test_images])
    arrays = open_arrays("X", [x, [0, 1] * 5, x[:0], []], (), None).load()
    for images in (every, np.concatenate([arrays.train_images, arrays.test_images])):
        fits = [np.corrcoef(one[2:].ravel(), truth.ravel())[0, 1] for one in images]
        assert max(fits) > 0.999 and np.ptp(images[np.argmax(fits), 2:]) > 180


def test_rows_with_one_plane_after_the_other_are_not_scrambled():
    random = np.random.default_rng(0)
    small = random.integers(256, size=(40, 2, 2, 3), dtype=np.uint8)
    images = np.stack([np.asarray(Image.fromarray(one).resize((8, 8))) for one in small])
    planar, y = images.transpose(0, 3, 1, 2).reshape(40, -1), np.arange(40) % 2 - 1
    quick = {"prior": 0.5, "settings": {"method": "pu", "pretrain.steps": 2}}
    expected = PUClassifier(**quick).fit(images, y).predict_proba(images)
    for X, shape in [(planar, None), (planar, (3, 8, 8)), (images.reshape(40, -1), None)]:
        assert (
            PUClassifier(image_shape=shape, **quick).fit(X, y).predict_proba(X) == expected
        ).all()
    with pytest.raises(InputError, match=r"Give image_shape=\(3, 8, 8\)"):
        PUClassifier(image_shape=(8, 8, 3), **quick).fit(planar, y)


@pytest.mark.parametrize("shape", [(32, 32, 3), (32, 32, 1), (32, 32)])
def test_one_image_gets_one_answer(shape):
    model, one = load_model(RELEASED / "model"), np.zeros(shape, np.uint8)
    assert model.predict(one) == model.predict([one]) and len(model.predict(one)) == 1


def test_heic_is_read_upright(tmp_path):
    picture = np.zeros((64, 32, 3), np.uint8)
    picture[:32] = 255
    turned, exif = Image.fromarray(np.rot90(picture)), Image.Exif()
    exif[0x0112] = 6
    save(turned, tmp_path / "a/0.HEIC", format="HEIF", exif=exif.tobytes())
    save(picture[::-1], tmp_path / "unlabeled/0.png")
    data = read_images(layout_of(tmp_path, None, Said()), 8).dataset
    (found,) = data.train_images[data.train_labels == 0]
    assert found[:3].min() > 240 and found[5:].max() < 15

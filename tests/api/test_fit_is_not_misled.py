"""Copies, moved files and wrong shapes, each of which could give a wrong result in silence."""

import re
import shutil

import numpy as np
import pytest
import torch
from pictures import save
from PIL import Image
from test_after_fit import blobs, solved

from cnicgan import InputError, PUClassifier, load_model
from cnicgan.data.pictures import as_square
from cnicgan.encoded.copies import THUMBNAIL_SIDE, are_copies, same_pictures
from cnicgan.storage.formats import dump_document, load_document


def photo(number, red=False):
    """Smooth, not square, and unlike any other."""
    cells = np.random.default_rng(number).integers(128, size=(4, 5, 3), dtype=np.uint8)
    cells[..., 0] += np.uint8(127 * red)
    return Image.fromarray(cells).resize((60, 48), Image.Resampling.BICUBIC)


@pytest.fixture
def fit(cli, tmp_path, encoder_folder):
    for number in range(180):
        place = "red" if number < 20 else f"unlabeled/camera {number % 2}"
        save(
            photo(number, red=number < 70),
            tmp_path / f"images/{place}/IMG_{number}.png",
        )

    def fit(*options, status=0):
        given = f"--encoder={encoder_folder}", "--set=encoder_size=32", "--set=image_size=16"
        found, output = cli("fit", "images", "--out=model", *given, *options)
        assert found == status, output
        return " ".join(output.split())

    return fit


def record(tmp_path):
    return load_model(tmp_path / "model")._run.record


def test_turns_and_mirrors_are_found_within_a_class_also_when_saved_anew(tmp_path):
    copies = [photo(3).transpose(turn).resize((40, 40)) for turn in Image.Transpose]
    copies = [Image.open(save(one, tmp_path / f"{n}.jpg")) for n, one in enumerate(copies)]
    pictures = [*map(photo, range(30)), *copies, photo(4), photo(5).rotate(180)]
    thumbnails = np.stack([as_square(one, THUMBNAIL_SIDE) for one in pictures])
    labels = np.array([0] * 38 + [1])
    numbers = same_pictures(thumbnails, labels)
    assert numbers.tolist() == [*range(30), *[3] * 7, 30, 31]
    assert are_copies(thumbnails[25:], of=thumbnails[:25]).tolist() == [False] * 5 + [True] * 9


def test_turned_copies_leave_the_share_where_it_was():
    positives, labels, unlabeled, _ = blobs([0.1], labelled=[25], size=1000)
    random = np.random.default_rng(1)
    # A turn moves every image one way, and each a little in a way of its own.
    moves = random.normal(size=(3, 1, 128)) * 0.5 + random.normal(size=(3, 25, 128)) * 0.8
    turned = torch.cat([(positives + torch.tensor(moves)).flatten(0, 1).float(), positives])
    given = turned, np.tile(labels, 4), unlabeled
    plain, misled = solved(positives, labels, unlabeled)[0], solved(*given)[0]
    fitted = solved(*given, pictures=np.tile(np.arange(25), 4))[0]
    assert fitted.classes == plain.classes != misled.classes
    assert fitted.copies == 75 and fitted.spied.tolist() == plain.spied.tolist() * 4


@pytest.mark.parametrize("image_fit", ["squash", "pad"])
def test_fit_counts_turned_copies_once_and_knows_a_model_that_did_not(fit, tmp_path, image_fit):
    for number in range(20):
        for turn in (Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT):
            save(photo(number, True).transpose(turn), tmp_path / f"images/red/{number}-{turn}.jpg")
    fit(option := f"--set=image_fit={image_fit}")
    assert record(tmp_path)["copies"] >= 40
    earlier = load_document((file := tmp_path / "model/record.json").read_bytes())
    del earlier["test_copies"]
    file.write_bytes(dump_document(earlier))
    assert "counted copies of an image apart" in fit(option, status=2)


def test_the_estimator_counts_turned_copies_once(encoder_folder):
    X = np.stack([np.asarray(photo(n, n < 60).resize((32, 32))) for n in range(160)])
    y = np.where(np.arange(160) < 20, 1, -1)
    given = {"encoder": str(encoder_folder), "settings": {"method": "pu", "encoder_size": 32}}
    turned = np.concatenate([X, np.rot90(X[:20], 1, (1, 2)), X[:20, ::-1]])
    assert (
        PUClassifier(**given).fit(turned, np.append(y, [1] * 40))._model._run.record["copies"] >= 40
    )


def test_copies_of_training_images_are_not_scored(fit, tmp_path):
    for number in range(200, 220):
        name = ["other", "red"][number % 2]
        save(photo(number, number % 2), tmp_path / f"images/test/{name}/{number}.png")
    assert "test images are copies" not in fit()
    before = record(tmp_path)["metrics"]
    for number in range(5):
        save(photo(number, True).resize((45, 36)), tmp_path / f"images/test/red/{number}.jpg")
    save(photo(5, True).rotate(180), tmp_path / "images/test/red/turned.png")
    save(photo(100).resize((120, 96)), tmp_path / "images/test/other/larger.png")
    for number in range(101, 106):
        copy = photo(number).rotate(180 * (number % 2)).resize((30, 24))
        save(copy, tmp_path / f"images/test/{['red', 'other'][number > 102]}/of U {number}.jpg")
    assert "12 test images are copies of training images" in fit("--replace")
    assert record(tmp_path)["metrics"] == before


def test_no_accuracy_is_given_if_every_positive_test_image_is_a_copy(fit, tmp_path):
    for number in range(5):
        save(photo(number, True).resize((45, 36)), tmp_path / f"images/test/red/{number}.jpg")
        save(photo(200 + number), tmp_path / f"images/test/other/{number}.png")
    output = fit()
    assert "Accuracy: unknown, as all the positive" in output and "Accuracy on" not in output
    assert "pu_accuracy" not in record(tmp_path)["metrics"]


def test_the_page_gives_the_folder_for_wrong_finds_and_paths_that_exist(fit, tmp_path):
    images = tmp_path / "images"

    def page_and_paths():
        page = (tmp_path / "model/review.html").read_text()
        paths = re.findall("<small>(.*?)</small>", page)
        assert len(paths) > 40 and all((images / path).is_file() for path in paths)
        return " ".join(page.split()), paths

    fit("--prior=0.32")
    page, paths = page_and_paths()
    assert f"into the folder <code>{images / 'other'}</code>" in page
    found = int(re.search(r"red: (\d+) of", page)[1])
    assert f"shows 40 of these finds, and leaves off the {found - 40} in between" in page

    (images / "unlabeled/Other").mkdir()
    shutil.move(images / paths[0], images / "unlabeled/Other")
    output = fit("--prior=0.32", "--replace", status=2)
    assert "Nothing has changed" in output and "Wrong finds belong in images/other" in output
    assert page_and_paths()[1][0].startswith("unlabeled/Other/")
    shutil.move(images / "unlabeled/Other", images)
    assert "other 1" in fit("--prior=0.32", "--replace")
    assert f"<code>{images / 'Other'}</code>" in page_and_paths()[0]


def test_the_page_names_the_table_if_the_labels_are_in_one(fit, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(f"red/IMG_{n}.png,red" for n in range(20)))
    fit("--labels=t.csv")
    page = (tmp_path / "model/review.html").read_text()
    assert f"the label <code>other</code> in <code>{tmp_path / 't.csv'}</code>" in page


def test_a_numbered_class_gets_its_generator_later(fit, cli, tmp_path):
    (tmp_path / "images/red").rename(tmp_path / "images/7")
    fit("--set=steps=2")
    assert cli("sample", "model", "--class=7")[0] == 0


QUICK = {"prior": 0.5, "settings": {"method": "pu", "pretrain.steps": 2}}
IMAGES = np.stack([np.asarray(photo(number).resize((16, 16))) for number in range(30)])


@pytest.mark.parametrize(
    ("held", "said"),
    [((3, 16, 16), (16, 16, 3)), ((16, 16, 3), (3, 16, 16)), ((8, 32, 3), (32, 8, 3))],
)
def test_an_image_shape_that_contradicts_the_array_is_refused(held, said):
    with pytest.raises(InputError, match="but the images of X have the shape"):
        PUClassifier(image_shape=said, **QUICK).fit(
            IMAGES.reshape(-1, *held), np.arange(30) % 2 - 1
        )


def test_a_shape_that_agrees_and_an_image_in_two_classes_change_nothing():
    y = (np.arange(30) % 4 - 2).clip(-1)
    expected = PUClassifier(**QUICK).fit(IMAGES, y).predict_proba(IMAGES)
    joined = IMAGES.reshape(-1, 256, 3)
    fitted = PUClassifier(image_shape=(16, 16, 3), **QUICK).fit(joined, y)
    assert (fitted.predict_proba(joined) == expected).all()
    with pytest.warns(UserWarning, match="one image in two classes"):
        fitted = PUClassifier(**QUICK).fit([*IMAGES, *[IMAGES[0, ::-1]] * 2], [*y, 0, 1])
    assert np.allclose(fitted.predict_proba(IMAGES), expected, atol=1e-3)

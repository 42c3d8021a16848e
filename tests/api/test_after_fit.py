"""`fit` on an encoder, and what a user does after it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import digits
from pictures import partly_labelled, save

import cnicgan
from cnicgan import InputError, load_model
from cnicgan.api.fit import Fit, read_users_images
from cnicgan.data.folders import read_folder
from cnicgan.data.label_table import list_labelled
from cnicgan.encoded.features import encoded
from cnicgan.encoded.fitting import fit_kernel_classifier
from cnicgan.encoded.kernel import KernelFeatures
from cnicgan.errors import StorageError
from cnicgan.nn.classifiers import Classifier
from cnicgan.randomness import stream
from cnicgan.storage.atomic import write_atomically

RELEASED = Path(__file__).parents[1] / "released/format-1"


@pytest.fixture
def fit(cli, tmp_path, encoder_folder):
    partly_labelled(tmp_path / "images", unlabeled=200)

    def fit(*options, status=0):
        command = [
            "fit",
            "images",
            "--out",
            "model",
            "--encoder",
            encoder_folder,
            "--set",
            "method=pu",
        ]
        found, output = cli(*command, "--set", "encoder_size=32", *options)
        assert found == status, output
        return output

    return fit


def blobs(shares, labelled, seed=0, size=3000):
    """Labelled rows and their classes, and unlabeled rows and theirs. The negatives have six clusters."""
    random, classes = np.random.default_rng(seed), len(shares)
    centres = random.normal(size=(classes + 6, 128)) * 0.5
    truth = random.choice(classes + 6, size, p=[*shares, *[(1 - sum(shares)) / 6] * 6])
    labels = np.repeat(range(classes), labelled)
    rows = (
        torch.tensor(random.normal(centres[classes]), dtype=torch.float32)
        for classes in (labels, truth)
    )
    return next(rows), labels, next(rows), truth.clip(max=classes)


@torch.no_grad()
def solved(positives, labels, unlabeled, negatives=None, **known):
    classifier = Classifier(KernelFeatures(128), (128,), labels.max() + 2)
    negatives = unlabeled[:0] if negatives is None else negatives
    fitted = fit_kernel_classifier(
        classifier, positives, labels, unlabeled, negatives, stream(0, ""), **known
    )
    return fitted, classifier(unlabeled).softmax(1).numpy()


def test_each_class_gets_its_own_share_whatever_its_number_of_labels():
    positives, labels, unlabeled, truth = blobs([0.12, 0.02], labelled=[40, 120])
    fitted, chances = solved(positives, labels, unlabeled)
    for label, estimate in enumerate(fitted.classes):
        assert (
            estimate.share[1] < np.mean(truth == label) < estimate.share[2] < 3 * estimate.share[1]
        )
        assert (
            estimate.recall[1]
            <= np.mean(chances[truth == label].argmax(1) == label)
            <= estimate.recall[2]
        )
    assert np.mean(chances.argmax(1) == truth) > 0.95
    divided = [
        estimate.share[0]
        for estimate in solved(positives, labels, unlabeled, prior=0.14)[0].classes
    ]
    assert sum(divided) == pytest.approx(0.14, abs=1e-3) and divided[0] > 3 * divided[1]


def test_a_wrong_label_is_doubted_and_known_negatives_are_learned():
    positives, labels, unlabeled, truth = blobs([0.1], labelled=[40])
    positives[7] = unlabeled[truth == 1][0]
    fitted, before = solved(positives, labels, unlabeled, prior=0.1)
    assert fitted.doubted()[0] == 7
    mistaken = np.argsort(-before[:, 0] * (truth == 1))[:20]
    after = solved(positives, labels, unlabeled, unlabeled[mistaken], prior=0.1)[1]
    assert after[mistaken, 0].mean() < 0.8 * before[mistaken, 0].mean()


def test_fit_states_each_classs_quality_and_writes_a_page_to_review(fit, tmp_path):
    (tmp_path / "images/zero").rename(tmp_path / "images/<b>")
    output = fit()
    assert re.search(r"<b>: share \S+ \(\S+ to \S+\), precision \d+%.*, recall \d+%", output)
    page = (tmp_path / "model/review.html").read_text()
    assert (
        "&lt;b&gt;" in page
        and "<b>" not in page
        and "http" not in re.sub(r'base64,[^"]*', "", page)
    )
    assert page.count("<img") > 40 and "Labels that look wrong" in page
    model = load_model(tmp_path / "model")
    found, zeros = np.array(model.predict(digits().test_images)) == "<b>", digits().test_labels == 0
    assert found[zeros].mean() > 0.4 and found[~zeros].mean() < 0.1  # The encoder is a random one.


def test_prior_takes_a_share_for_each_class(fit):
    assert "zero: share 12.0%," in fit("--prior", "ÉÉN = 0.04, zero=12%")
    for typed, cause in {
        "zero=12%": "each of",
        "zero=.6,één=.5": "sum to",
        "two=1%,zero=1%": "class",
    }.items():
        assert cause in fit("--prior", typed, status=2)


def test_fitting_again_encodes_only_what_is_new_and_keeps_the_old_model_until_then(
    fit, tmp_path, monkeypatch
):
    fit()
    before, images, encoding = load_model(tmp_path / "model").metrics, tmp_path / "images", []
    (images / "other").mkdir()
    for file in sorted((images / "unlabeled").iterdir())[2:6]:
        file.rename(images / "other" / file.name)
    save(digits().test_images[0, ..., 0], images / "zero/new.png")
    assert "--replace" in fit(status=2)

    def counting(encoder, squares, hardware):
        encoding.append(len(squares))
        return encoded(encoder, squares, hardware)

    def failing(path, data):
        if path.name == "record.json":
            raise StorageError("the disk is full")
        write_atomically(path, data)

    monkeypatch.setattr("cnicgan.encoded.features.encoded", counting)
    with monkeypatch.context() as patch:
        patch.setattr("cnicgan.execution.stored_run.write_atomically", failing)
        fit("--replace", status=1)
    assert load_model(tmp_path / "model").metrics == before
    assert "zero 31, één 30, unlabeled 196, other 4" in fit("--replace")
    assert encoding == [1] and load_model(tmp_path / "model").settings["positive_count"] == 61
    names = sorted(file.name for file in (tmp_path / "model").glob("[!.]*.*"))
    assert names == ["features.safetensors", "record.json", "review.html", "weights.safetensors"]


def test_known_negatives_teach_a_network_from_scratch_too(tmp_path):
    images = partly_labelled(tmp_path / "images")
    twos = digits().train_images[digits().train_labels == 2][-20:]
    chances = []
    for _ in range(2):  # With a π this high, it takes some twos for positives.
        model = cnicgan.train({"dataset": str(images), "method": "pu", "prior": 0.75, "holdout": 0})
        chances.append(
            model.predict_proba(digits().test_images[digits().test_labels == 2])[:, -1].mean()
        )
        for number, image in enumerate(twos):
            save(image[..., 0], images / f"Other/{number}.png")
    assert chances[1] > chances[0] + 0.05


def test_what_fit_chooses_by_itself(tmp_path, monkeypatch, encoder_folder):
    grey = read_folder(partly_labelled(tmp_path / "images"))
    colour = replace(grey, info=replace(grey.info, channels=3, side=32))
    assert (
        Fit.of(grey, {}).job.settings.items()
        >= {"recipe": "compact", "prior_shares": "estimate"}.items()
    )
    plain = Fit.of(grey, {}, "none").job
    assert (plain.settings["recipe"], plain.settings["prior_shares"]) == ("compact", "labelled")
    assert Fit.of(grey, {}, None, lambda job: job.id == plain.id).job == plain

    monkeypatch.setattr("cnicgan.api.fit.DEFAULT_ENCODER", str(encoder_folder))
    chosen = Fit.of(colour, {})
    assert (
        chosen.job.settings["classifier.architecture"] == "kernel" and "Encoder:" in chosen.notes[0]
    )
    larger = replace(grey.info, side=28)
    assert Fit.of(replace(grey, info=larger), {}).encoder
    labelled_well = replace(grey, info=replace(larger, class_counts=(100, 100, 999)))
    assert Fit.of(labelled_well, {}).job.settings["recipe"] == "best"
    assert not Fit.of(colour, {"augment.mirror": True}).encoder
    shutil.rmtree(encoder_folder)
    with pytest.raises(InputError, match=r"give that folder as --encoder\. Or give --encoder none"):
        Fit.of(colour, {})


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/0.png,cat\nb/1.png,dog\n2.png,other\n3.png,\n",
        "\ufeffMy labels;;\r\n;;\r\nNotes;Class;File name\r\n"
        '"x;y"; cat ;A\\0.PNG\r\n;dog;1.png\r\n;Other;2.png\r\n;;\r\n',
        "images/a/0.png\tcat\n./b/1.png\tdog\n2\tother\na/0.png\tCat",
        "Bild,Tier\n0.png,cat\n1.png,dog\n2.png,other\n3.png,Unlabelled\n",
    ],
)
def test_a_table_of_labels_is_read_as_spreadsheets_save_it(tmp_path, text):
    for name in ("a/0.png", "b/1.png", "b/2.png", "3.png"):
        save(np.zeros((8, 8), np.uint8), tmp_path / "images" / name)
    (tmp_path / "images/labels.csv").write_text(text, newline="")
    layout = list_labelled(tmp_path / "images", [tmp_path / "images/labels.csv"])
    labels = {entry.file.name: entry.class_name.casefold() for entry in layout.entries}
    assert labels == {"0.png": "cat", "1.png": "dog", "2.png": "other", "3.png": "unlabeled"}
    assert layout.class_names == ("cat", "dog", "unlabeled")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"path,label\n\nmissing.png,cat", "line 3: 'missing.png' is not in"),
        (b"missing.png,cat\na/0.png,cat", "line 1"),
        (b"path,label\n0.png,cat", "names several images"),
        (b"a/0.png,cat\na/0.png,dog", "both cat and dog"),
        (b"a/0.png,caf\xe9", "CSV UTF-8"),
        (b"just,words", "Name them path and label"),
    ],
)
def test_a_mistake_in_a_table_of_labels_is_named(tmp_path, text, cause):
    for name in ("a/0.png", "b/0.png"):
        save(np.zeros((8, 8), np.uint8), tmp_path / "images" / name)
    (tmp_path / "labels.csv").write_bytes(text)
    with pytest.raises(InputError, match=cause):
        list_labelled(tmp_path / "images", [tmp_path / "labels.csv"])


def test_a_table_gives_the_data_that_folders_do(tmp_path):
    images = partly_labelled(tmp_path / "images")
    rows = [f"{file},{file.parent.name}" for file in images.glob("*/*")]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert read_users_images(images, tmp_path / "labels.csv", {}).info == read_folder(images).info


def test_predict_sorts_into_folders_moves_nothing_and_can_be_unsure(cli, tmp_path):
    originals = sorted(partly_labelled(tmp_path / "images").glob("*/*"))
    command = ["predict", RELEASED / "model", "images", "--sort-into", "sorted", "--out", "t.csv"]
    for _ in range(2):
        assert "unsure" in cli(*command, "--min-probability", 0.6)[1]
    table = pd.read_csv(tmp_path / "t.csv")
    assert table["class"].isna().equals(table.iloc[:, 2:].max(axis=1) < 0.6)
    expected = {
        f"{c}/{p.removeprefix('images/')}"
        for p, c in zip(table["path"], table["class"].fillna("unsure"), strict=True)
    }
    assert {
        str(f.relative_to(tmp_path / "sorted")) for f in tmp_path.glob("sorted/*/*/*")
    } == expected
    assert sorted(tmp_path.glob("images/*/*")) == originals
    status, output = cli(*command)
    assert status == 2 and "no part of this sorting" in output


@pytest.mark.parametrize("noise", [0, 0.15])
def test_copies_and_bursts_change_next_to_nothing(noise):
    positives, labels, unlabeled, truth = blobs([0.1], labelled=[30], size=1000)
    plain, chances = solved(positives, labels, unlabeled)
    random = np.random.default_rng(1)

    def copied(rows, times):
        return torch.tensor(random.normal(rows.repeat(times, 1), noise), dtype=torch.float32)

    heap = torch.cat([unlabeled, copied(positives, 1)])
    fitted, with_copies = solved(copied(positives, 3), np.tile(labels, 3), heap)
    assert (plain.copies, fitted.copies) == (0, 90) and len(fitted.spied) == 90
    assert np.mean(with_copies[:1000].argmax(1) == chances.argmax(1)) > 0.99
    _, low, high = fitted.classes[0].share
    assert low < (np.sum(truth == 0) + 30) / 1030 < high < 2 * low


def test_a_class_that_is_not_there_is_said_to_be_absent(fit, tmp_path):
    positives, labels, unlabeled, _ = blobs([0.1, 0], labelled=[40, 40])
    fitted, chances = solved(positives, labels, unlabeled)
    assert fitted.classes[1].share[0] == 0 < fitted.classes[0].share[0]
    assert set(chances.argmax(1)) == {0, 2}
    for number in range(20):
        noise = np.random.default_rng(number).integers(256, size=(8, 8), dtype=np.uint8)
        save(noise, tmp_path / f"images/noise/{number}.png")
    assert "noise: none was found" in fit()
    section = (tmp_path / "model/review.html").read_text().split("<h2>")[1]
    assert section.startswith("noise: none found") and "surest" not in section
    shown = [int(share) for share in re.findall(r"noise (\d+)%", section)]
    assert len(shown) == 50 and shown == sorted(shown, reverse=True)


def test_the_generator_waits_until_it_is_needed_and_predict_encodes_nothing_twice(
    cli, tmp_path, encoder_folder, monkeypatch
):
    partly_labelled(tmp_path / "images")
    fit = ["fit", "images", "--encoder", encoder_folder, "--set=encoder_size=32", "--set=steps=3"]
    assert "first needs it" in cli(*fit, "--out=model")[1]
    assert cli(*fit, "--out=whole", "--generator")[0] == 0
    for name in ("moved", "python", "asked"):
        shutil.copytree("model", name)
    before = load_model("model").predict_proba(digits().test_images[:5])
    with monkeypatch.context() as patch:
        patch.setattr("cnicgan.encoded.encoder.Encoder.forward", None)
        assert cli("predict", "model", "images", "--out=cached.csv")[0] == 0
    (tmp_path / "moved/features.safetensors").unlink()
    cli("predict", "moved", "images", "--out=fresh.csv")
    pd.testing.assert_frame_equal(pd.read_csv("cached.csv"), pd.read_csv("fresh.csv"), atol=1e-3)

    assert (
        "trained now" in cli("sample", "model")[1]
        and "trained now" not in cli("sample", "model")[1]
    )
    with pytest.warns(UserWarning, match="trained now"):
        load_model("python").sample("zero")
    assert cli(*fit, "--out=asked", "--generator")[0] == cli(*fit, "--out=model")[0] == 0
    whole = (tmp_path / "whole/weights.safetensors").read_bytes()
    for name in ("model", "python", "asked"):
        assert (tmp_path / name / "weights.safetensors").read_bytes() == whole
    assert (load_model("model").predict_proba(digits().test_images[:5]) == before).all()
    next(tmp_path.glob("images/zero/*")).unlink()
    status, output = cli("sample", "moved")
    assert status == 2 and "--generator" in output


def test_the_kernel_classifier_is_the_same_under_bfloat16():
    classifier = Classifier(KernelFeatures(128), (128,), 2).requires_grad_(False)
    classifier.layers.fit(rows := torch.randn(50, 128, generator=torch.Generator().manual_seed(0)))
    with torch.autocast("cpu", torch.bfloat16):
        under_autocast = classifier(rows)
    assert torch.equal(under_autocast, classifier(rows))

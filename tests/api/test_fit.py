"""`fit`, `predict` and `sample`."""

import copy
import json
import shutil
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY, Command, as_options, digits, records, resumed_from
from pictures import partly_labelled, save
from PIL import Image

from cnicgan import load_model, train
from cnicgan.api.fit import Fit
from cnicgan.api.summary import summary_of
from cnicgan.api.train import finished
from cnicgan.data.folders import read_folder
from cnicgan.encoded.encoder import Encoder, load_encoder
from cnicgan.encoded.inputs import Encoded
from cnicgan.errors import InputError
from cnicgan.execution.runner import MemoryStore, Runner
from cnicgan.storage.formats import load_document
from cnicgan.training.prior import best_bin_estimate

QUICK = as_options(
    TINY | {"prior": "estimate", "estimate.steps": 60, "pretrain.steps": 100, "steps": 200}
)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A folder with `images` and their `model`, and what `fit` said."""
    place = tmp_path_factory.mktemp("fitted")
    partly_labelled(place / "images", labelled=50, unlabeled=300)
    return place, Command(["fit", "images", "--out", "model", *QUICK], place).wait()


def test_fit_says_what_it_found_and_leaves_only_the_model(fitted):
    place, output = fitted
    assert "zero 50, één 50, unlabeled 300" in output and " left" in output
    assert "(estimated)" in output and "Accuracy: probably" in output
    assert load_model(place / "model").metrics["learner_prior"] == pytest.approx(0.5, abs=0.15)
    names = sorted(file.name for file in (place / "model").glob("[!.]*"))
    assert names == ["record.json", "review.html", "samples.png", "weights.safetensors"]


@pytest.mark.parametrize(
    "how", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_fit_resumes_after_a_kill_to_the_same_model(fitted, start, tmp_path, how):
    arguments = ["fit", fitted[0] / "images", "--out", "model", *QUICK]
    first = start(*arguments)
    first.until(lambda: list(tmp_path.glob("model/unfinished/runs/*/checkpoint.safetensors")))
    first.process.send_signal(how)
    first.wait(130 if how == signal.SIGINT else -how)
    start(*arguments).wait()
    assert resumed_from(load_document((tmp_path / "model/record.json").read_bytes()))[0] > 0
    ours, calm = (place / "model/weights.safetensors" for place in (tmp_path, fitted[0]))
    assert ours.read_bytes() == calm.read_bytes()


def test_fit_neither_trains_twice_nor_replaces_another_model(fitted, cli):
    arguments = ["fit", fitted[0] / "images", "--out", fitted[0] / "model", *QUICK]
    before = (fitted[0] / "model/record.json").read_bytes()
    assert cli(*arguments)[0] == 0
    status, output = cli(*arguments, "--prior", "40%")
    assert status == 2 and "holds a model from other images or settings" in output
    assert (fitted[0] / "model/record.json").read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "options", "cause"),
    [
        (lambda images: shutil.rmtree(images / "unlabeled"), [], "no folder named unlabeled"),
        (lambda images: (images / "two").mkdir(), [], "two has no readable image"),
        (lambda images: shutil.rmtree(images / "zero"), [], "It takes 50"),
        (lambda images: None, ["--prior", "1.5"], "less than 1"),
        (lambda images: None, ["--out", "images/model"], "Put it outside"),
        (lambda images: None, ["--encoder", "no-such-network"], "cannot load the encoder"),
    ],
)
def test_fit_refuses_with_the_cause(cli, tmp_path, damage, options, cause):
    damage(partly_labelled(tmp_path / "images"))
    status, output = cli("fit", "images", "--out", "model", *options)
    assert status == 2 and cause in output, output
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("shares", "warns"), [([0.01, 0.02, 0.97], True), ([0.1, 0.1, 0.8], False)]
)
def test_a_result_that_calls_everything_one_class_gets_a_warning(fitted, shares, warns):
    record = load_model(fitted[0] / "model")._run.record | {"called_shares": shares}
    assert any("nearly everything" in line for line in summary_of(record)) == warns


@pytest.mark.parametrize(
    ("counts", "prior", "warns"),
    [
        ([99, 500, 900], "estimate", True),
        ([100, 100, 50], "estimate", False),
        ([9, 9, 90], 0.3, False),
    ],
)
def test_an_estimate_from_few_positives_gets_a_warning(fitted, counts, prior, warns):
    record = copy.deepcopy(load_model(fitted[0] / "model")._run.record)
    record["data"]["class_counts"], record["settings"]["prior"] = counts, prior
    assert any("too high" in line for line in summary_of(record)) == warns


def test_predict_names_the_classes_of_unseen_images(fitted, cli, tmp_path):
    chosen = np.flatnonzero(digits().test_labels < 4)
    for number in chosen:
        save(digits().test_images[number, ..., 0], tmp_path / f'=new/"a", é/{number:03}.PNG')
    (tmp_path / "=new/broken.jpg").write_text("?")
    status, output = cli("predict", fitted[0] / "model", "=new", "--out", "out/table.csv")
    assert status == 0 and "skipped =new/broken.jpg" in output
    table = pd.read_csv(tmp_path / "out/table.csv")
    assert list(table) == ["path", "class", "zero", "één", "other"]
    assert table["path"][0] == f'\'=new/"a", é/{chosen[0]:03}.PNG'
    assert table.iloc[:, 2:].sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-9)
    truth = np.array(["zero", "één", "other", "other"])[digits().test_labels[chosen]]
    assert np.mean(table["class"] == truth) > 0.8


def test_a_failed_predict_leaves_the_earlier_table(fitted, cli, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "table.csv").write_text("earlier")
    assert cli("predict", fitted[0] / "model", "empty", "--out", "table.csv")[0] == 2
    assert (tmp_path / "table.csv").read_text() == "earlier"


def test_sample_gives_a_grid_or_any_number_of_one_class(fitted, cli, tmp_path):
    model = fitted[0] / "model"
    assert cli("sample", model, "--out", "grid.png")[0] == 0
    assert cli("sample", model, "--class", "ÉÉN", "--count", 70, "--out", "ones")[0] == 0
    grid = np.asarray(Image.open(tmp_path / "grid.png"))
    ones = [np.asarray(Image.open(file)) for file in sorted((tmp_path / "ones").iterdir())]
    assert grid.shape == (24, 80) and len(ones) == 70
    assert np.abs(np.hstack(ones[:10]).astype(int) - grid[8:16]).max() <= 1
    assert "Did you mean 'zero'" in cli("sample", model, "--class", "zer0")[1]


def test_a_runs_folder_is_a_model_with_the_accuracy_that_it_recorded(cli, tmp_path):
    cli("train", *as_options(TINY | {"method": "no-gan", "precision": "float32"}))
    ((run_id, record),) = records(tmp_path / "results").items()
    model = load_model(place := tmp_path / "results/runs" / run_id)
    predicted = model.predict_proba(digits().test_images).argmax(1)
    assert (
        np.mean(predicted == digits().test_labels.clip(max=5)) == record["metrics"]["pu_accuracy"]
    )
    assert "no generator" in cli("sample", place)[1]
    (place / "weights.safetensors").write_bytes(b"torn")
    assert "damaged" in cli("sample", place)[1]


def test_a_classifier_on_features_can_express_a_small_prior(encoder_folder, tmp_path):
    images = partly_labelled(tmp_path / "images", labelled=40, unlabeled=500)
    fit = Fit.of(
        read_folder(images),
        {"method": "pu", "prior": 0.1, "pretrain.steps": 1000, "prior_shares": "labelled"},
        str(encoder_folder),
    )
    hidden = fit.images.dataset.train_labels.copy()
    hidden[np.flatnonzero(hidden == 2)[:50]] = np.arange(50) % 2
    random = np.random.default_rng(0)
    features = random.normal(np.eye(3, 8)[hidden] * 3).astype(np.float32)
    dataset = replace(fit.images.dataset, encoded=Encoded(fit.encoder, features, features[:0]))
    called = finished(fit.job, lambda: dataset, Runner(MemoryStore()))._run.record["called_shares"]
    assert called == pytest.approx([0.05, 0.05, 0.9], abs=0.04)


def test_an_encoder_travels_inside_the_model(cli, encoder_folder, tmp_path):
    partly_labelled(tmp_path / "images")
    options = ["--encoder", "encoder", "--prior", 0.5, *as_options(TINY | {"pretrain.steps": 300})]
    status, output = cli("fit", "images", "--out", "model", *options)
    assert status == 0, output
    shutil.rmtree(encoder_folder)
    model = load_model(tmp_path / "model")
    called = model.predict_proba((tmp_path / "images/unlabeled").iterdir()).argmax(1)
    assert np.bincount(called) / 120 == pytest.approx(model._run.record["called_shares"], abs=0.03)
    assert model.predict((tmp_path / "images/zero").iterdir()).count("zero") > 20


@pytest.mark.parametrize("prior", [0.1, 0.5, 0.8])
def test_best_bin_estimation_finds_the_share_of_overlapping_scores(prior):
    random = np.random.default_rng(0)
    on_unlabeled = random.normal(3 * (random.random(20_000) < prior))
    estimate = best_bin_estimate(random.normal(3, size=2000), on_unlabeled)
    assert estimate == pytest.approx(prior, abs=0.03)


def test_the_estimate_holds_when_the_labelled_classes_are_not_in_the_proportions_of_u():
    settings = {"method": "pu", "positive_classes": [0, 1], "positive_count": 120}
    lopsided = {"unlabeled_shares": [9, 1, 10], "prior": "estimate", "estimate.steps": 100}
    model = train(TINY | settings | lopsided)
    assert model.metrics["learner_prior"] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("name", "arguments", "side"),
    [
        ("test_resnet", {"global_pool": "max", "act_layer": "gelu"}, 128),
        ("test_vit", {"img_size": 64, "global_pool": "token"}, 64),
    ],
)
def test_an_encoders_folder_gives_the_network_that_was_saved(tmp_path, name, arguments, side):
    import timm

    network = timm.create_model(name, **arguments).eval()
    timm.models._hub.save_for_hf(network, tmp_path, model_args=arguments, safe_serialization=True)
    encoder, images = load_encoder(str(tmp_path)), torch.randn(2, 3, side, side)
    rebuilt = Encoder(json.loads(json.dumps(encoder.description)))
    rebuilt.load_state_dict(encoder.state_dict())
    expected = network.forward_head(network.forward_features(images), pre_logits=True)
    assert encoder.side == side
    torch.testing.assert_close(rebuilt.network(images), expected, atol=1e-4, rtol=1e-4)


def test_an_encoder_gets_its_least_size_and_no_stored_argument_reads_a_file(encoder_folder):
    config = json.loads((file := encoder_folder / "config.json").read_text())
    config["pretrained_cfg"]["min_input_size"] = [3, 160, 160]
    file.write_text(json.dumps(config))
    encoder = load_encoder(str(encoder_folder))
    assert encoder.side == 160
    with pytest.raises(InputError, match="checkpoint_path"):
        Encoder(encoder.description | {"arguments": {"checkpoint_path": "any.pth"}})


def test_from_scratch_and_few_labels_fit_asks_for_the_prior(cli, fitted):
    status, output = cli("fit", fitted[0] / "images", "--out", "model")
    assert status == 2 and "only 50 labelled images" in output and "--prior" in output

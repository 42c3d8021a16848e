"""`fit` and `predict` beside an earlier model, and beside files of the user's."""

import errno
import json
import os

import numpy as np
import pytest
from helpers import as_options, records
from pictures import partly_labelled

from cnicgan import load_model, train
from cnicgan.api.model_folder import ModelFolder

QUICK = {"method": "pu", "pretrain.steps": 3}
FIT = ("fit", "images", "--prior=0.5", *as_options(QUICK), "--out")


@pytest.fixture(autouse=True)
def images(tmp_path):
    partly_labelled(tmp_path / "images", labelled=5, unlabeled=20)


def test_a_new_image_fit_replaces_the_old_although_the_images_are_square(cli, tmp_path):
    cli(*FIT, "model")
    long = np.tile(np.arange(32, dtype=np.uint8) * 8, (1, 8, 1))
    squashed = load_model("model").predict_proba(long)
    assert cli(*FIT, "model", "--replace", "--set=image_fit=crop")[0] == 0
    cropped = load_model("model").predict_proba(long)
    assert cropped == pytest.approx(load_model("model").predict_proba(long[:, :, 12:20]))
    assert cli("restore", "model")[0] == 0
    assert (load_model("model").predict_proba(long) == squashed).all() and (
        squashed != cropped
    ).any()


def test_a_results_folder_is_neither_a_workplace_nor_a_model(cli, tmp_path):
    train(QUICK, out="work/unfinished")
    before = records(tmp_path / "work/unfinished")
    assert cli(*FIT, "work")[0] == 2
    assert cli(*FIT, *tmp_path.glob("work/unfinished/runs/*"), "--replace")[0] == 2
    assert records(tmp_path / "work/unfinished") == before


def test_offline_a_model_on_an_encoder_is_not_replaced_by_one_from_scratch(
    cli, tmp_path, encoder_folder, monkeypatch
):
    fit = ("fit", "images", "--out=model", "--set=image_size=16", "--set=method=pu")
    assert cli(*fit, f"--encoder={encoder_folder}")[0] == 0
    monkeypatch.setattr("cnicgan.api.fit.DEFAULT_ENCODER", "no-such-network")
    status, output = cli(*fit, "--replace", "--prior=0.5")
    assert status == 2 and "two ways on" in output
    assert "encoder" in json.loads((tmp_path / "model/record.json").read_text())


def test_two_fits_cannot_share_a_model(cli, tmp_path):
    with ModelFolder(tmp_path / "model").held():
        status, output = cli(*FIT, "model")
    assert status == 2 and "in use by another `cnicgan fit`" in output


@pytest.mark.parametrize("name", ["record.json", "weights.safetensors"])
def test_a_damaged_model_can_be_replaced(cli, tmp_path, name):
    cli(*FIT, "model")
    file = tmp_path / "model" / name
    file.write_bytes(file.read_bytes()[:-20])
    assert "holds a damaged model" in cli(*FIT, "model")[1]
    assert cli(*FIT, "model", "--replace")[0] == 0 and load_model("model")


@pytest.mark.parametrize("writes", range(1, 8, 2))
def test_a_fit_that_met_a_full_disk_at_any_write_can_be_finished(cli, monkeypatch, writes):
    left, real = iter(range(writes)), os.fsync

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        status, output = cli(*FIT, "model")
    assert status and "No space left" in output
    assert cli(*FIT, "model")[0] == 0 and load_model("model")


def test_edited_predictions_and_sorted_copies_are_the_users(cli, tmp_path):
    cli(*FIT, "model")
    predict = ("predict", "model", "images/zero", "--out=p.csv")
    assert cli(*predict)[0] == cli(*predict, "--sort-into=sorted")[0] == 0
    with (tmp_path / "p.csv").open("a") as table:
        table.write("my note\n")
    assert cli(*predict)[0] == 2 and (tmp_path / "p.csv").read_text().endswith("my note\n")
    copy = next(tmp_path.glob("sorted/*/*.png"))
    copy.write_bytes(b"edited")
    assert (tmp_path / "images/zero" / copy.name).read_bytes().startswith(b"\x89PNG")

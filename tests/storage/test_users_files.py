"""No command replaces a file that it did not make."""

import os
import shutil
import threading
from pathlib import Path

import pytest
from helpers import TINY, as_options, digits, write_sweep
from pictures import save
from rich.console import Console

from cnicgan import InputError, load_model
from cnicgan_sweeps.driver import take_charge
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

RELEASED = Path(__file__).parents[1] / "released/format-1"
TRAIN = ["train", *as_options(TINY | {"method": "pu"})]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def refused(cli, tmp_path):
    """Runs a command that must name the file, and change nothing."""

    def refused(*command, naming):
        before = contents(tmp_path)
        status, output = cli(*command)
        assert status == 2 and naming in output, output
        assert contents(tmp_path) == before

    return refused


@pytest.fixture
def model(tmp_path):
    save(digits().test_images[0, ..., 0], tmp_path / "one.png")
    return shutil.copytree(RELEASED / "model", tmp_path / "model")


@pytest.mark.parametrize("out", ["model/weights.safetensors", "one.png", "labels.csv", "model"])
def test_predict_replaces_only_its_own_table(cli, refused, model, tmp_path, out):
    (tmp_path / "labels.csv").write_bytes(b"path,class\r\none.png,other\r\n")
    refused("predict", model, "one.png", "--out", out, naming=out)
    for _ in range(2):
        assert cli("predict", model, "one.png", "--out", "table.csv")[0] == 0


def test_sample_replaces_only_its_own_images(cli, refused, model, tmp_path):
    refused("sample", model, "--out", "one.png", naming="one.png")
    refused("sample", model, "--out", "model/samples.png", naming="samples.png")
    for out in ("grid.png", "drawn") * 2:
        assert cli("sample", model, "--out", out)[0] == 0
    shutil.copy(tmp_path / "one.png", tmp_path / "drawn/zero-0-000010.png")
    refused("sample", model, "--count", 20, "--out", "drawn", naming="zero-0-000010.png")


def test_saving_a_model_spares_other_weights(model, tmp_path):
    (tmp_path / "weights.safetensors").write_text("another network's")
    with pytest.raises(InputError, match="did not make it"):
        load_model(model).save(tmp_path)


def test_a_link_and_a_pipe_are_written_through(cli, model, tmp_path):
    (tmp_path / "link.csv").symlink_to("elsewhere/real.csv")
    assert cli("predict", model, "one.png", "--out", "link.csv")[0] == 0
    assert (tmp_path / "link.csv").is_symlink()
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    assert cli("predict", model, "one.png", "--out", pipe)[0] == 0
    reader.join(10)
    assert pipe.is_fifo() and received == [(tmp_path / "elsewhere/real.csv").read_bytes()]


@pytest.mark.parametrize("name", ["index.html", "results.csv", "table1.tex"])
def test_a_report_elsewhere_replaces_only_an_earlier_report(cli, refused, invent, tmp_path, name):
    invent("main", [0.9], method="pu")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / name).write_text("mine")
    refused("report", "results", "--to", "site", naming=name)
    (tmp_path / "site" / name).rename(tmp_path / "site/figure9.png")
    for _ in range(2):
        assert cli("report", "results", "--to", "site")[0] == 0
    assert (tmp_path / "site/figure9.png").read_text() == "mine"


@pytest.mark.parametrize(
    "name", ["results.csv", "live.json", "runs/exp1/record.json", "format.json"]
)
def test_an_unrelated_folder_does_not_become_a_results_folder(refused, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("{}")
    refused(*TRAIN, "--out", ".", naming=Path(name).parts[0])
    refused("report", ".", naming="not a results folder")


def test_what_a_user_adds_to_a_results_folder_stays(cli, tmp_path):
    assert cli(*TRAIN, "--out", ".")[0] == 0
    added = [
        tmp_path / name for name in ("runs/exp1/record.json", "sweeps/mine.json", "runs/.a.partial")
    ]
    for file in added:
        file.parent.mkdir(exist_ok=True)
        file.write_text("{}")
    assert cli(*TRAIN, "--out", ".")[0] == 0
    assert all(file.exists() for file in added)
    (tmp_path / "results.csv").write_text("mine")
    assert cli(*TRAIN, "--out", ".")[0] == cli("report", ".")[0] == 0
    assert (tmp_path / "results.edited.csv").read_text() == "mine"
    assert (tmp_path / "results.csv").read_text().startswith("run_id")


def test_the_working_directory_of_a_ray_job_is_refused(refused):
    place = "ray/session/runtime_resources/working_dir_files/_ray_pkg_0/results"
    refused(*TRAIN, "--out", place, naming="which Ray deletes")


def test_two_sweep_files_of_one_name_stay_two_sweeps(tmp_path):
    def name_of(file, method):
        file.parent.mkdir(exist_ok=True)
        plan = make_plan(load_sweep(str(write_sweep(file, {"method": method}))), tmp_path)
        with take_charge(plan, tmp_path / "results", "", Console(quiet=True)):
            return plan.sweep.name  # It names the winners' file and the Optuna study.

    first, second = tmp_path / "a/s.yaml", tmp_path / "b/s.yaml"
    assert [name_of(first, "pu"), name_of(second, "no-gan")] == ["s", "s (2)"]
    assert [name_of(second, "cgan-a"), name_of(first, "cgan-p")] == ["s (2)", "s"]

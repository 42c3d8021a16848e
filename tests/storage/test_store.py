"""What can happen to a results folder, on real files, through `cnicgan train`."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import TINY, as_options, checkpoints, job_for, numbers, records, resumed_from, wait_for

from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder

TRAIN = ["train", *as_options(TINY)]
LONG = ["train", *as_options(TINY | {"steps": 150})]


def snapshot(folder):
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns)
        for file in folder.rglob("*")
        if file.is_file()
    }


def tear(file):
    file.write_bytes(file.read_bytes()[:200])


def flip_a_digit(file):
    data = bytearray(file.read_bytes())
    data[data.index(b"0.", len(data) // 2) + 2 if file.suffix == ".json" else len(data) // 2] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize("harm", [tear, flip_a_digit])
def test_damaged_files_are_set_aside_and_that_run_alone_is_redone(cli, tmp_path, harm):
    folder = tmp_path / "results"
    cli(*TRAIN, "--set", "method=cgan-a")
    cli(*TRAIN)
    before, job = numbers(folder), job_for(**TINY)
    other = snapshot(folder / "runs" / job_for(**TINY, method="cgan-a").id)
    record = folder / "runs" / job.id / "record.json"
    checkpoint = shutil.copy(
        record.with_name("weights.safetensors"), record.with_name("checkpoint.safetensors")
    )
    harmed = [record, checkpoint, folder / "shared" / job.needs[1].id / "weights.safetensors"]
    for file in harmed:
        harm(file)

    assert f"{record} is damaged" in cli("status", "results")[1]
    assert record.exists()
    status, output = cli(*TRAIN)
    assert status == 0
    assert all(f"{file} is damaged" in output for file in harmed)
    assert len(list((folder / "damaged").iterdir())) == 3
    assert numbers(folder) == before
    assert other.items() <= snapshot(folder).items()


def test_a_record_survives_an_editor(cli, tmp_path):
    cli(*TRAIN, "--set", "method=pu")
    before = records(tmp_path / "results")
    (file,) = tmp_path.glob("results/runs/*/record.json")
    file.write_text(json.dumps(json.loads(file.read_text()), indent=4), "utf-8-sig", newline="\r\n")
    assert records(tmp_path / "results") == before


@pytest.mark.parametrize("pattern", ["format.json", "runs/*/record.json", "sweeps/*.json"])
def test_a_newer_format_is_refused_untouched(cli, tmp_path, pattern):
    cli(*TRAIN, "--set", "method=pu")
    (file,) = (tmp_path / "results").glob(pattern)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    before = snapshot(tmp_path)
    for command in (TRAIN, ["run", "demo"], ["status", "results"], ["report", "results"]):
        status, output = cli(*command)
        assert status == 2
        assert "format version 2" in output
    assert snapshot(tmp_path) == before


def test_folders_merge_by_copying_and_a_failure_never_wins(cli, tmp_path):
    cli(*TRAIN, "--set", "method=pu", "--out", "a")
    cli(*TRAIN, "--set", "method=no-gan", "--out", "b")
    failure = record_of(job_for(**TINY, method="pu"), "failed", {"error": "bad luck"})
    ResultsFolder(tmp_path / "b").save_record(failure)
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    assert [record["status"] for record in records(tmp_path / "a").values()] == ["done", "done"]
    assert cli("status", "a")[1].count("1 done, 0 running, 0 failed") == 2


@pytest.mark.slow
def test_train_saves_on_a_signal_and_keeps_a_second_driver_out(start, cli, tmp_path):
    first = start(*LONG)
    first.until(lambda: checkpoints(tmp_path / "results"))
    first.process.send_signal(signal.SIGSTOP)
    status, output = cli(*LONG)
    assert status == 2
    assert f"process {first.process.pid}" in output and "results/.lock" in output
    assert f"process {first.process.pid}" in cli("status", "results")[1]
    assert cli("report", "results")[0] == 0
    first.process.send_signal(signal.SIGINT)
    first.process.send_signal(signal.SIGCONT)
    assert "same command again" in first.wait(130, seconds=20)

    assert cli(*LONG)[0] == cli(*LONG, "--out", "calm")[0] == 0
    assert numbers(tmp_path / "results") == numbers(tmp_path / "calm")
    assert resumed_from(*records(tmp_path / "results").values())
    assert not checkpoints(tmp_path / "results")


def test_a_finished_run_whose_weights_were_cut_short_is_redone(cli, tmp_path):
    cli(*TRAIN, "--set", "method=no-gan")
    before = numbers(tmp_path / "results")
    (weights,) = tmp_path.glob("results/runs/*/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-100])
    status, output = cli(*TRAIN, "--set", "method=no-gan")
    assert status == 0 and f"{weights} is damaged" in output
    assert numbers(tmp_path / "results") == before


@pytest.mark.slow
def test_a_run_saves_and_finishes_after_its_reader_has_gone(tmp_path):
    def without_reader():
        reading, writing = os.pipe()
        os.close(reading)
        command = [sys.executable, "-m", "cnicgan_sweeps", *LONG, "--set", "method=no-gan"]
        often = os.environ | {"CNICGAN_CHECKPOINT_SECONDS": "0"}
        with open(writing, "wb") as pipe:  # noqa: PTH123
            return subprocess.Popen(command, cwd=tmp_path, env=often, stdout=pipe, stderr=pipe)

    process = without_reader()
    wait_for(lambda: checkpoints(tmp_path / "results") or process.poll())
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130 and checkpoints(tmp_path / "results")
    assert without_reader().wait(120) == 0
    assert resumed_from(*records(tmp_path / "results").values())


def test_train_needs_no_hang_up_signal(cli, monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP")  # As on Windows.
    assert cli(*TRAIN, "--set", "method=pu")[0] == 0

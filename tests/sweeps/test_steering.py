"""Cancelling, handing over and sharing a card, with real processes."""

import json
import shutil

import pytest
from helpers import checkpoints, numbers, records, resumed_from, titled, wait_for, write_sweep

RUN = ("run", "sweep.yaml")


@pytest.fixture
def folder(tmp_path, long_sweep):
    shutil.copy(long_sweep.file, tmp_path / "sweep.yaml")
    return tmp_path / "results"


def status(cli):
    return json.loads(cli("status", "results", "--json")[1])


def test_cancelling_needs_a_choice_and_a_running_sweep(cli, invent):
    invent("main", [0.5])
    assert "say which runs" in cli("cancel", "results")[1]
    assert cli("cancel", "results", "--where", "seed=0") == (
        2,
        "error: no sweep is running in results.\n",
    )


@pytest.mark.slow
def test_forty_runs_are_steered_and_killed_and_nothing_is_lost(
    start, cli, folder, long_sweep, tmp_path
):
    quick = {"method": "pu", "seed": list(range(2, 40))}
    grid = [{"seed": [0, 1], "steps": 300}, quick | {"pretrain.steps": 30}]
    write_sweep(tmp_path / "sweep.yaml", grid=grid)
    write_sweep(tmp_path / "urgent.yaml", {"method": "pu"}, grid={"seed": [77, 78]})
    first = start(*RUN, "--max-concurrent", "1")
    first.until(lambda: checkpoints(folder))
    assert "Cancel 1 runs?" in start("cancel", "results", "--where", "seed=0").wait(2)
    assert "Cancelled 1 runs" in cli("cancel", "results", "--where", "seed=0", "--yes")[1]
    first.until(lambda: "cancelled" in first.output)

    assert "2 runs done" in start("run", "urgent.yaml", "--first").wait()
    assert len(records(folder)) < 30
    first.until(lambda: (folder / "report/index.html").exists())
    assert "<body data-live>" in (folder / "report/index.html").read_text()
    assert any(0 < run["step"] < run["steps"] == 300 for run in status(cli)["interrupted"])

    write_sweep(tmp_path / "later.yaml", {"method": "pu"}, grid={"seed": [79]})
    third = start("run", "later.yaml")
    first.until(lambda: "Handed over: later" in first.output)
    first.process.kill()
    assert "goes on with its sweep" in third.wait()
    finished = records(folder)
    assert "40 of 40 runs done" in start(*RUN).wait()
    assert finished.items() <= records(folder).items() and len(records(folder)) == 43
    assert long_sweep.numbers.items() <= numbers(folder).items()
    assert any(map(resumed_from, records(folder).values()))


@pytest.mark.slow
def test_a_sweep_ends_without_its_cancelled_run_and_takes_one_whose_command_was_killed(
    start, folder, tmp_path
):
    write_sweep(tmp_path / "more.yaml", {"method": "pu", "seed": 9})
    first = start(*RUN, "--max-concurrent", "1")
    first.until(lambda: checkpoints(folder))
    second = start("run", "more.yaml")
    first.until(lambda: "Handed over" in first.output)
    second.process.kill()
    start("cancel", "results", "--where", "seed=1", "--yes").wait()
    assert "2 of 3 runs done, 1 cancelled" in first.wait()
    assert {record["settings"]["seed"] for record in records(folder).values()} == {0, 9}


@pytest.mark.slow
def test_runs_that_share_a_worker_keep_their_numbers_and_one_fails_alone(
    start, folder, long_sweep, tmp_path
):
    grid = [{"seed": [0, 1]}, {"seed": 0, "gan.learning_rate": 1e30}]
    write_sweep(tmp_path / "sweep.yaml", {"steps": 300}, grid=grid)
    command = start(*RUN, "--runs-per-card", "3", "--cpus-per-run", "2")
    command.until(lambda: len(checkpoints(folder)) >= 2)
    assert len(titled(command.processes(), "ray::Card")) == 1
    assert "2 of 3 runs done, 1 failed" in command.wait(1)
    assert numbers(folder) == long_sweep.numbers


@pytest.mark.slow
def test_the_runs_of_a_killed_card_resume(start, folder, long_sweep):
    command = start(*RUN, "--runs-per-card", "2", "--cpus-per-run", "2")
    command.until(lambda: len(checkpoints(folder)) == 2)
    titled(command.processes(), "ray::Card")[0].kill()
    command.wait()
    assert numbers(folder) == long_sweep.numbers
    wait_for(lambda: not command.processes(), seconds=10)

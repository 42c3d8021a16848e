"""Taking turns at a results folder, and cancelling runs."""

import os
import shutil
import signal
from contextlib import contextmanager

import pytest
from helpers import checkpoints, numbers, records, resumed_from, write_sweep
from invented import holding, run_invented
from rich.console import Console

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.lock import hold
from cnicgan_sweeps.driver import take_charge
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep
from cnicgan_sweeps.options import Options
from cnicgan_sweeps.scheduling.turns import Turn

RUN = ("run", "sweep.yaml")
TELLS_ITS_VERSION = """
from cnicgan import Metric, register

@register
class Version(Metric):
    name = "version"

    def measure(self, run, settings):
        import users_package

        return {"package_version": users_package.VERSION}
"""


@pytest.fixture
def folder(tmp_path, long_sweep):
    shutil.copy(long_sweep.file, tmp_path / "sweep.yaml")
    return tmp_path / "results"


def test_first_pauses_the_running_command_and_trains_with_its_imports(
    start, folder, long_sweep, tmp_path
):
    def with_package(version):
        (place := tmp_path / f"version{version}").mkdir()
        (place / "users_package.py").write_text(f"VERSION = {version}")
        return {"PYTHONPATH": str(place)}

    (tmp_path / "version.py").write_text(TELLS_ITS_VERSION)
    write_sweep(tmp_path / "urgent.yaml", {"method": "pu", "seed": 7}, plugins="version.py")
    running = start(*RUN, "--max-concurrent", "1", env=with_package(1))
    running.until(lambda: checkpoints(folder))
    urgent = start("run", "urgent.yaml", "--first", env=with_package(2))
    assert f"(process {running.process.pid} " in urgent.wait()
    assert "Pausing" in running.output and len(numbers(folder)) < 3
    (run_id,) = (i for i, record in records(folder).items() if record["settings"]["seed"] == 7)
    measures = ResultsFolder(folder).measures(run_id)
    assert {"package_version": 2} in [measure["values"] for measure in measures]
    assert run_id in (folder / "results.csv").read_text()

    assert "2 of 2 runs done" in running.wait()
    assert long_sweep.numbers.items() <= numbers(folder).items()
    assert not list(folder.glob("requests/*"))


def test_a_second_command_waits_says_so_and_ends_with_its_tables(start, cli, tmp_path):
    write_sweep(tmp_path / "sweep.yaml", {"method": "pu"})
    folder = tmp_path / "results"
    plan = make_plan(load_sweep("sweep.yaml"), tmp_path)
    with take_charge(plan, folder, "", Console(quiet=True)) as driver:
        driver.run_here(Options(), "cpu")
    with hold(folder, "another sweep"):
        impatient, patient = start(*RUN), start(*RUN)
        for command in (impatient, patient):
            command.until(lambda c=command: "Waiting for `another sweep`" in c.output)
        impatient.process.send_signal(signal.SIGINT)
        impatient.wait(130)
        assert not (folder / "report").exists() and len(list(folder.glob("requests/*"))) == 1
    assert patient.wait().count("Waiting for `") == 1
    assert (folder / "report/index.html").exists() and (folder / "results.csv").exists()


def test_commands_go_in_their_order_and_a_killed_one_loses_its_place(tmp_path):
    running, second, third = (Turn(tmp_path) for _ in range(3))
    for turn in (third, second):
        turn.stay_in_queue()
    assert second.is_next() and not third.is_next() and not running.must_give_way()

    urgent = Turn(tmp_path, first=True)
    urgent.stay_in_queue()
    assert running.must_give_way()
    running.stay_in_queue()
    assert [turn.is_next() for turn in (urgent, running, second)] == [True, False, False]
    assert not Turn(tmp_path, first=True).must_give_way()

    os.utime(urgent.ticket, (0, 0))
    assert running.is_next() and not running.must_give_way() and not second.is_next()


def test_cancelling_needs_a_choice_and_a_running_sweep(cli, invent):
    invent("main", [0.5])
    assert "say which runs" in cli("cancel", "results")[1]
    assert cli("cancel", "results", "--where", "seed=0") == (
        2,
        "error: no sweep is running in results.\n",
    )


def test_cancel_stops_a_run_which_keeps_its_checkpoint_and_the_command_exits_with_1(
    start, cli, tmp_path
):
    grid = [{"seed": 0, "steps": 10**6}, {"seed": 1}]
    write_sweep(tmp_path / "sweep.yaml", {"method": "no-gan"}, grid=grid)
    folder, command = tmp_path / "results", start(*RUN, "--max-concurrent", "1")
    command.until(lambda: checkpoints(folder))
    assert (folder / "report/index.html").as_uri() in command.output
    assert (folder / "report/index.html").exists()
    assert "Cancel 1 run?" in start("cancel", "results", "--where", "seed=0").wait(2)
    assert "Cancelled 1 run." in cli("cancel", "results", "--where", "seed=0", "--yes")[1]
    assert "1 of 2 runs done, 1 cancelled" in command.wait(1)
    assert [record["settings"]["seed"] for record in records(folder).values()] == [1]
    assert len(checkpoints(folder)) == 1


@pytest.fixture
def arms(tmp_path, cli):
    """Holds the folder as `cnicgan run` does. Its jobs end at once, with invented numbers."""
    space = {"pretrain.steps": [3, 4, 5]}
    write_sweep(
        tmp_path / "sweep.yaml",
        {"method": "pu"},
        grid={"seed": [0, 1]},
        arms={
            "a": {"space": space},
            "b": {"base": {"classifier.estimator": "upu"}, "space": space},
        },
        search={"trials": 3, "seeds": [100], "objective": "proxy_auc"},
    )
    names = ("seed", "classifier.estimator", "pretrain.steps")

    def outcome(job):
        return {"proxy_auc": job.settings["pretrain.steps"] / 10}

    @contextmanager
    def running():
        """Its function gives those settings of each run that was trained."""
        plan = make_plan(load_sweep("sweep.yaml"), tmp_path)
        with holding(plan, tmp_path / "results", "") as (driver, finish):
            yield driver, lambda: {tuple(map(job.settings.get, names)) for job in finish(outcome)}

    return running


TRIALS = {(100, name, steps) for name in ("nnpu", "upu") for steps in (3, 4, 5)}
WINNERS = {(seed, name, 5) for name in ("nnpu", "upu") for seed in (0, 1)}


@pytest.mark.parametrize(
    ("where", "left_out"),
    [
        (["seed=1"], {(1, "nnpu", 5), (1, "upu", 5)}),
        (["seed=1", "arm=b"], {(1, "upu", 5)}),
        (["arm=b"], {run for run in TRIALS | WINNERS if "upu" in run}),
        (["pretrain.steps=4"], {(100, "nnpu", 4), (100, "upu", 4)} | WINNERS),
        (["seed=100"], TRIALS | WINNERS),
    ],
)
def test_cancel_holds_for_runs_that_a_search_has_yet_to_make_but_not_for_the_next_command(
    arms, cli, where, left_out
):
    with arms() as (driver, finish):
        conditions = [word for condition in where for word in ("--where", condition)]
        assert "yet to make" in cli("cancel", "results", *conditions, "--yes")[1]
        assert finish() == (TRIALS | WINNERS) - left_out
        assert not driver.is_complete
    with arms() as (driver, finish):
        assert finish() == left_out
        assert driver.is_complete


@pytest.mark.parametrize("retried", [5, 3], ids=["it wins", "it loses"])
def test_final_runs_wait_for_a_failed_trials_next_try_and_can_be_cancelled_before_it(
    arms, cli, tmp_path, retried
):
    def outcome(job):
        steps, is_trial = job.settings["pretrain.steps"], job.settings["seed"] == 100
        return ("lost" if steps == retried else {"proxy_auc": steps / 10}) if is_trial else None

    run_invented(tmp_path / "sweep.yaml", outcome)
    with arms() as (driver, finish):
        assert "yet to make" in cli("cancel", "results", "--where", "seed=1", "--yes")[1]
        assert finish() == {
            *(trial for trial in TRIALS if trial[2] == retried),
            *(run for run in WINNERS if run[0] == 0),
        }
        assert driver.monitor.tally() == "8 of 10 runs done, 2 cancelled, 0 failed"


@pytest.mark.slow
def test_forty_runs_are_paused_cancelled_and_killed_and_nothing_is_lost(
    start, cli, folder, long_sweep, tmp_path
):
    quick = {"method": "pu", "seed": list(range(2, 40))}
    grid = [{"seed": [0, 1], "steps": 300}, quick | {"pretrain.steps": 30}]
    write_sweep(tmp_path / "sweep.yaml", grid=grid)
    write_sweep(tmp_path / "urgent.yaml", {"method": "pu"}, grid={"seed": [77, 78]})
    first = start(*RUN, "--max-concurrent", "1")
    first.until(lambda: checkpoints(folder))
    assert "Cancelled 1 run." in cli("cancel", "results", "--where", "seed=0", "--yes")[1]
    first.until(lambda: "cancelled" in first.output)

    urgent = start("run", "urgent.yaml", "--first")
    urgent.until(lambda: "Follow it" in urgent.output)
    assert "Cancelled 1 run." in cli("cancel", "results", "--where", "seed=2", "--yes")[1]
    assert "2 of 2 runs done" in urgent.wait()
    write_sweep(tmp_path / "later.yaml", {"method": "pu"}, grid={"seed": [79]})
    third = start("run", "later.yaml")
    first.until(lambda: "done     digits pu 2% seed 4" in first.output)
    assert not {0, 2, 79} & {record["settings"]["seed"] for record in records(folder).values()}

    first.process.kill()
    assert "Waiting for" in third.wait()
    finished = records(folder)
    assert "40 of 40 runs done" in start(*RUN).wait()
    assert finished.items() <= records(folder).items() and len(records(folder)) == 43
    assert long_sweep.numbers.items() <= numbers(folder).items()
    assert any(map(resumed_from, records(folder).values()))

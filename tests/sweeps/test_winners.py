"""An arm's winner through failed trials, reruns and pauses."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import write_sweep
from invented import holding, run_invented

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.manifests import current_manifests
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

RATE, STEPS = "pretrain.learning_rate", "pretrain.steps"
SURENESS = """
import cnicgan

@cnicgan.register
class Sureness(cnicgan.Metric):
    name, needs, higher_is_better, reads_test_set = "sure", ("classifier",), ("sure",), False

    def measure(self, run, settings):
        if (sure := run.predict_proba(run.train_images).max()) < 0.4:
            raise ValueError("it has learned nothing")
        return {"sure": sure}
"""


@pytest.fixture
def write(cli, tmp_path):
    def write(**sections):
        usual = {
            "grid": {"seed": [0, 1, 2]},
            "arms": {"a": {"space": {STEPS: [3, 4, 5]}}},
            "search": {"trials": 3, "seeds": [100]},
        }
        return write_sweep(tmp_path / "s.yaml", {"method": "pu"}, **usual | sections)

    return write


def planned(*overrides):
    return make_plan(load_sweep("s.yaml", overrides), Path())


def run(outcome, *overrides):
    """Returns the command's last line, and the runs that it trained."""
    command = " ".join(["cnicgan run s.yaml", *overrides])
    with holding(planned(*overrides), Path("results"), command) as (driver, finish):
        trained = finish(outcome)
        return driver.monitor.tally(), trained


def failing(*steps):
    """More steps score higher."""
    return lambda job: (
        "lost"
        if job.settings[STEPS] in steps
        else dict.fromkeys(["proxy_accuracy", "pu_accuracy"], job.settings[STEPS] / 10)
    )


def table(cli, name):
    cli("report", "results")
    return pd.read_csv(f"results/report/{name}.csv")


def with_a_failed_trial(tmp_path):
    """The trial with the higher rate has failed, and the other has won with a score of nothing."""
    sections = {"arms": {"a": {"space": {RATE: [1e-9, 3e-3]}}}, "grid": {"seed": [0, 1]}}
    file = write_sweep(tmp_path / "s.yaml", {"method": "pu"}, search={"trials": 2}, **sections)
    scores = {"proxy_accuracy": -1, "pu_accuracy": 0.25}
    run_invented(file, lambda job: "out of memory" if job.settings[RATE] > 1e-9 else scores)
    return file


def test_a_winner_stands_while_a_failed_trial_waits_for_its_next_try(cli, tmp_path):
    file = with_a_failed_trial(tmp_path)
    assert "3 done, 1 to do" in cli("plan", file)[1]
    plan = make_plan(load_sweep(str(file)), tmp_path)
    plan.add_stored_winners(folder := ResultsFolder(tmp_path / "results"))
    plan.write_manifests(folder, "cnicgan run s.yaml")  # As a command does before its first run.
    cli("report", "results")
    assert pd.read_csv("results/report/sweep-s.csv")["seeds_done"].tolist() == [2]


def test_a_failed_trial_that_wins_at_its_next_try_replaces_the_winner(start, tmp_path):
    with_a_failed_trial(tmp_path)
    output = start("run", "s.yaml").wait()
    assert f"the search chose {RATE}=0.003" in output and "4 of 4 runs done" in output
    assert output.count("done     a  digits pu") == 3, "the trial names its arm, as final runs do"
    final = pd.read_csv(tmp_path / "results/results.csv").dropna(subset="arm")
    assert final[[RATE, "seed"]].to_numpy().tolist() == [[3e-3, 0], [3e-3, 1]]


def test_a_winner_keeps_its_own_score_until_its_search_has_ended_again(cli, write):
    write()
    run(failing(4, 5))
    with holding(planned(), Path("results")) as (_, finish):
        cli("cancel", "results", "--where", f"{STEPS}=4", "--yes")
        finish(failing())
    assert table(cli, "sweep-s-chosen")[["Chosen", "Score"]].to_numpy().tolist() == [[3, 30]]
    assert "5 done, 1 to do" in cli("plan", "s.yaml")[1]
    assert "5 done, 0 running, 0 failed, 1 to do" in cli("status", "results")[1]


def test_a_winner_stands_although_a_trial_could_not_be_measured(start, cli, write, tmp_path):
    (tmp_path / "sure.py").write_text(SURENESS)
    search = {"trials": 2, "seeds": [100], "objective": "sure"}
    arms = {"a": {"space": {RATE: [1e-9, 0.05]}}}
    write(plugins=["sure.py"], search=search, arms=arms, grid={"seed": 0})
    assert "learned nothing" in start("run", "s.yaml").wait(1)
    assert "3 done, 0 to do" in cli("plan", "s.yaml")[1]
    chosen = pd.read_csv("results/report/sweep-s-chosen.csv")
    assert chosen[["Chosen", "Failed"]].to_numpy().tolist() == [[0.05, 1]]


def test_a_new_winner_starts_its_comparison_afresh(cli, write):
    def outcome(job):
        steps, seed = job.settings[STEPS], job.settings["seed"]
        accuracy = {1: 0.5 + 0.1 * (-1) ** seed, 2: 0.7 + 0.001 * seed}.get(steps, 0.5)
        return {"pu_accuracy": accuracy, "proxy_accuracy": steps}

    write(
        arms={"a": {}, "b": {"space": {STEPS: [1, 2]}}},
        decide={"by": "arm", "baseline": "a", "margin": "1%", "max_seeds": 6},
    )
    tally, _ = run(lambda job: "lost" if job.settings[STEPS] == 2 else outcome(job))
    assert tally == "13 of 14 runs done, 1 failed"
    assert run(outcome)[0] == "8 of 8 runs done, 0 failed"
    assert table(cli, "decisions")[["verdict", "seeds"]].to_numpy().tolist() == [["better", 3]]
    assert pd.read_csv("results/report/sweep-s.csv")["seeds_done"].tolist() == [3, 3]


def test_a_retried_seed_that_decides_earlier_takes_the_later_seeds_out(cli, write):
    decide = {"by": "arm", "baseline": "a", "margin": "1%", "max_seeds": 6}
    write(arms={"a": {"base": {STEPS: 2}}, "b": {"space": {STEPS: [3, 4, 5]}}}, decide=decide)
    run(lambda job: "lost" if job.settings["seed"] == 1 else failing()(job))
    assert table(cli, "sweep-s")["seeds_done"].tolist() == [5, 5]
    assert run(failing())[0] == "9 of 9 runs done, 0 failed"
    assert table(cli, "sweep-s")["seeds_done"].tolist() == [3, 3]


def test_an_arm_without_a_winner_waits_again_while_its_trials_are_retried(cli, write):
    write()
    run(failing(3, 4, 5))
    assert "no winner" in cli("status", "results")[1]
    with holding(planned(), Path("results")):
        assert "no winner" not in cli("status", "results")[1]


def test_the_page_calls_no_trial_the_winner_that_its_arm_has_not_trained(cli, write, tmp_path):
    file = write()
    run(failing(5))
    (other := tmp_path / "t.yaml").write_text(file.read_text())
    run_invented(other, failing())
    cli("report", "results")
    page = Path("results/report/index.html").read_text()
    assert "The best so far is" in page and "The winner is" in page, "one for each sweep"


def test_a_paused_command_reports_the_winner_that_another_has_found(cli, write):
    write()
    with holding(paused := planned(), Path("results")):
        pass
    run(failing(), "seed=[5]")
    with holding(paused, Path("results")) as (_, finish):
        assert {job.settings["seed"] for job in finish(failing())} == {0, 1, 2}
    assert table(cli, "sweep-s")["seeds_done"].tolist() == [4]


def test_a_paused_command_does_not_outdate_an_edit_that_ran_meanwhile(write):
    write()
    with holding(paused := planned(), Path("results")):
        pass
    write(grid={"seed": [7]})
    run_invented(Path("s.yaml").absolute(), failing())
    with holding(paused, Path("results")) as (driver, finish):
        finish(failing())
        driver.sweep.export()
        assert any("edited version" in warning for warning in driver.monitor.said)
    for file in ("results/sweeps/s.yaml", "results/winners/s-best.yaml"):
        assert [point["seed"] for point in load_sweep(file).points()] == [7]
    (manifest,) = current_manifests(ResultsFolder(Path("results")))
    assert [point["settings"]["seed"] for point in manifest["points"]] == [7]


def test_cancelling_an_arm_leaves_its_failed_trial_failed(cli, write):
    def outcome(job):
        if job.settings["seed"] == 0:
            cli("cancel", "results", "--where", "arm=a", "--yes")
        return failing(5)(job)

    write()
    assert run(outcome)[0] == "3 of 6 runs done, 2 cancelled, 1 failed"
    assert "1 failed, 2 to do (2 cancelled)" in cli("status", "results")[1]


def test_a_trial_that_two_arms_share_counts_once(cli, write):
    write(arms={"a": {"space": {STEPS: [3, 4]}}, "b": {"space": {STEPS: [3, 4, 5]}}})
    assert run(failing(3))[0] == "8 of 9 runs done, 1 failed"
    assert "9 runs, 8 done, 1 to do" in cli("plan", "s.yaml")[1]
    assert run(failing())[0] == "9 of 9 runs done, 0 failed"

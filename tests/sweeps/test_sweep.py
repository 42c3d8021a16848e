"""A real sweep through real Ray, ending in a report."""

import shutil
import subprocess

import optuna
import pandas as pd
import pytest
from browsing import chromium, visiting
from helpers import TINY, Command, as_options, numbers, records, write_sweep
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

METHODS = ["pu", "no-gan", "cgan-p", "cgan-a", "rcgan-u", "cni-cgan"]
PLUGIN = """
import torch

from cnicgan import Group
from cnicgan import LabelNoise
from cnicgan import Method, Metric, register

class Blur(Group):
    amount: float = 0.1

@register
class Smoothed(Method):
    name = "smoothed <b>&"
    group, Settings = "blur", Blur

    def label_noise(self, config, classes):
        noise = LabelNoise(classes)
        noise.confusion.lerp_(torch.full((classes, classes), 1 / classes), self.settings.amount)
        return noise

@register
class Raising(Method):
    name = "raising"

    def label_noise(self, config, classes):
        raise KeyError("no such thing")

@register
class Greedy(Method):
    name = "greedy"

    def label_noise(self, config, classes):
        torch.empty(2**60, dtype=torch.uint8)

@register
class Count(Metric):
    name = "count"

    def measure(self, run, settings):
        from beside import COLUMN

        return {COLUMN: len(run.test_labels)}
"""
OUT = "résultats 1"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Relative paths with spaces and accents, a long TMPDIR, a plugin, and three kinds of failure."""
    place = tmp_path_factory.mktemp("sweep")
    (place / "own.py").write_text(PLUGIN)
    (place / "beside.py").write_text("COLUMN = 'tested'")
    (long := place / ("t" * 120)).mkdir()
    grid = [
        {"method": [*METHODS, "smoothed <b>&", "raising", "greedy"]},
        {"method": "cni-cgan", "gan.learning_rate": 1e30},
    ]
    write_sweep(place / "mon étude.yaml", {"blur.amount": 0.6}, grid=grid, plugins="own.py")
    command = Command(["run", "mon étude.yaml", "--out", OUT], place, env={"TMPDIR": str(long)})
    try:
        output = command.wait(status=1)
        assert not command.processes()
    finally:
        command.kill_all()
    return place / OUT, output


def test_failures_are_recorded_and_the_others_go_on(sweep):
    folder, output = sweep
    table = pd.read_csv(folder / "results.csv")
    assert set(table.query("status == 'done'")["method"]) == {*METHODS, "smoothed <b>&"}
    errors = table.query("status == 'failed'").set_index("method")["error"]
    assert "not finite" in errors["cni-cgan"]
    assert errors["raising"] == "KeyError: 'no such thing'"
    assert errors["greedy"].startswith("out of memory")
    assert output.count("retrying") == 2
    assert "failed   digits cni-cgan 2% seed 0  gan.learning_rate=1e+30 [" in output
    assert "7 of 10 runs done, 3 failed" in output
    assert "PU accuracy (%)" in output.partition("7 of 10 runs done, 3 failed")[2]


def test_shared_work_is_done_once_and_ray_keeps_quiet(sweep):
    folder, output = sweep
    # Not the whole output: on a slow machine, lines of progress name these jobs too.
    done = "\n".join(line for line in output.splitlines() if line.startswith("done "))
    assert done.count("pretraining") == done.count("oracle") == 1
    assert "Trial" not in output and "\x1b" not in output
    assert (folder / "logs/ray.log").stat().st_size
    assert not list(folder.glob("shared/*/checkpoint*"))


def test_results_have_their_columns_and_leave_empty_what_does_not_apply(sweep):
    table = pd.read_csv(sweep[0] / "results.csv").query("status == 'done'").set_index("method")
    assert table["pu_accuracy"].isna().tolist() == (table.index == "cgan-p").tolist()
    assert set(table.index[table["inception_score"].isna()]) == {"pu", "no-gan"}
    assert table.loc["pu", "pu_accuracy"] == table.loc["cni-cgan", "pu_accuracy_initial"]
    assert table.loc["cni-cgan", ["steps", "unlabeled_size", "positive_rate"]].tolist() == [
        20,
        1297,
        0.02,
    ]
    assert "gan.learning_rate" in table
    assert table["tested"].dropna().tolist() == [500] * 6
    assert set(table.index[table["frechet_distance"].isna()]) == {"pu", "no-gan"}


def test_a_plugin_gets_its_settings_and_its_name_stays_text(sweep):
    folder = sweep[0]
    (record,) = (r for r in records(folder).values() if "smoothed" in r["settings"]["method"])
    assert record["confusion"][0][:2] == pytest.approx([0.5, 0.1])
    page = (folder / "report/index.html").read_text()
    assert "smoothed &lt;b&gt;&amp;" in page and "<b>" not in page
    assert (
        r"smoothed \textless{}b\textgreater{}\&"
        in (folder / "report/sweep-mon étude.tex").read_text()
    )


def test_the_report_is_whole_and_offline(sweep):
    report = sweep[0] / "report"
    for ending in ("-gan.learning_rate.png", "-gan.learning_rate.pdf", ".csv", ".md"):
        assert (report / f"sweep-mon étude{ending}").stat().st_size > 100
    run_id = next(i for i, record in records(sweep[0]).items() if record.get("confusion"))
    with chromium() as browser, visiting(browser, report) as visit:  # It notes every request.
        page = visit()
        page.wait_for_selector("text=KeyError: 'no such thing' (own.py, line 26)")
        page.click("nav >> text=Plot")
        page.wait_for_selector(".chart svg")
        page.click("nav >> text=Runs")
        page.click(f".runs >> text={run_id}")
        page.wait_for_selector("#curves svg")
        assert not page.locator("b").count()


def test_train_gives_the_numbers_of_ray_without_the_cache(sweep, cli, tmp_path):
    assert cli("train", *as_options(TINY))[0] == 0
    ((run_id, found),) = numbers(tmp_path / "results").items()
    assert found == numbers(sweep[0])[run_id]


def test_a_moved_folder_trains_nothing_twice(sweep, cli, tmp_path):
    shutil.copytree(sweep[0], tmp_path / "moved")
    write_sweep(tmp_path / "other.yaml", grid={"method": list(METHODS)})
    status, output = cli("run", "other.yaml", "--out", "moved")
    assert (status, records(tmp_path / "moved")) == (0, records(sweep[0]))
    assert "6 runs done, 0 to do" in output
    output = cli("status", "moved")[1]
    assert "mon étude: 10 runs: 7 done, 0 running, 3 failed, 0 to do" in output
    assert "to finish: cnicgan run 'mon étude.yaml' --out moved" in output


def test_the_study_is_written_again_only_if_it_has_changed_or_is_torn(
    sweep, cli, tmp_path, monkeypatch
):
    def exported(methods):
        write_sweep(tmp_path / "other.yaml", grid={"method": methods})
        assert cli("run", "other.yaml", "--out", "copy")[0] == 0
        study = optuna.load_study(study_name="other", storage=f"sqlite:///{file}")
        return len(study.trials), file.stat().st_mtime_ns

    shutil.copytree(sweep[0], tmp_path / "copy")
    file = tmp_path / "copy/optuna/other.db"
    monkeypatch.setattr("cnicgan_sweeps.cli.running._report", lambda *_: None)  # It takes seconds.
    first = exported(["pu", "no-gan"])
    assert first[0] == 2
    assert exported(["no-gan", "pu"]) == first
    assert exported(["pu"])[0] == 1
    file.write_bytes(file.read_bytes()[:5000])
    assert exported(["pu"])[0] == 1


def test_optuna_and_tensorboard_open_the_exports(sweep):
    folder = sweep[0]
    study = optuna.load_study(
        study_name="mon étude", storage=f"sqlite:///{folder}/optuna/mon étude.db"
    )
    assert sorted(trial.state.name for trial in study.trials) == ["COMPLETE"] * 7 + ["FAIL"] * 3
    (trial,) = (trial for trial in study.trials if trial.params["method"] == "rcgan-u")
    record = records(folder)[trial.user_attrs["run_id"]]
    assert trial.value == record["metrics"]["pu_accuracy"]
    (logs,) = folder.glob(f"tensorboard/*{record['run_id']}")
    curve = EventAccumulator(str(logs)).Reload().Scalars("pu_accuracy")
    assert [event.step for event in curve] == [0, 10, 20]
    assert [e.value for e in curve] == pytest.approx([p["pu_accuracy"] for p in record["curves"]])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_private_ray_touches_only_loopback(start, tmp_path):
    write_sweep(tmp_path / "sweep.yaml")
    trace = ["strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=connect,bind"]
    start("run", "sweep.yaml", prefix=trace).wait()
    calls = subprocess.check_output(["grep", "AF_INET", tmp_path / "calls"], text=True).splitlines()
    assert len(calls) > 10
    assert [call for call in calls if "127.0.0.1" not in call and '"::1"' not in call] == []

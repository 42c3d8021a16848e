"""What is told of a run while it trains, and what `plan` expects of one."""

import json
import re
import threading

import pytest
from helpers import TINY, as_options, records, wait_for, write_sweep
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cnicgan.evaluation.signs import warning_signs
from cnicgan_sweeps.progress import trackers
from cnicgan_sweeps.progress.tensorboard import EVENTS_FILE, export_curves

CURVES = [{"step": step, "pu_accuracy": step / 100} for step in (0, 10, 20)]
TRAIN = ("train", *as_options(TINY | {"method": "no-gan"}))
FALLING = {"method": "no-gan", "pretrain.steps": 60, "retrain.learning_rate": 5, "retrain.start": 0}


def test_tensorboards_file_grows_and_a_resumed_run_doubles_no_point(tmp_path):
    reader, seen = EventAccumulator(str(tmp_path)), []
    for count in (1, 2, 1, 2, 3):
        export_curves(tmp_path / EVENTS_FILE, CURVES[:count])
        seen.append([point.step for point in reader.Reload().Scalars("pu_accuracy")])
    assert seen == [[0], [0, 10], [0, 10], [0, 10], [0, 10, 20]]


def test_a_run_that_goes_wrong_is_flagged_before_it_ends(cli):
    output = cli("train", *as_options(TINY | FALLING | {"retrain.average": 0}))[1]
    assert output.index("Its accuracy fell") < output.index("done     digits no-gan")


def test_a_generator_with_one_image_for_each_class_is_flagged():
    record = {"status": "done", "data": {"side": 8, "channels": 1}}
    assert not warning_signs(record | {"metrics": {"generator_diversity": 0.8}})
    assert "collapsed" in warning_signs(record | {"metrics": {"generator_diversity": 0.01}})[0]


def test_a_tracker_that_fails_fails_no_run(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(trackers.KINDS, "json", lambda: json.loads("no server"))
    status, output = cli(*TRAIN, "--track", "json")
    assert status == 0 and "json has failed" in output and len(records(tmp_path / "results")) == 1


def test_a_run_that_a_tracker_refuses_slowly_holds_up_no_other_and_is_not_tried_at_each_point(
    monkeypatch,
):
    received, refuse = [], threading.Event()

    class Service:
        def send(self, run):
            received.append((run["run_id"], run.get("status")))
            if run["run_id"] == "deleted":
                refuse.wait()
                raise RuntimeError("this id was deleted")

    monkeypatch.setitem(trackers.KINDS, "json", Service)
    sending = trackers.Trackers(["json"])
    for run in ({"run_id": "deleted"}, {"run_id": "deleted"}, {"run_id": "b", "status": "done"}):
        sending.send(run)
    wait_for(lambda: ("b", "done") in received, seconds=10)
    refuse.set()
    sending.flush(10)
    sending.send({"run_id": "deleted"})
    sending.send({"run_id": "deleted", "status": "done"})
    sending.flush(10)
    assert [status for run_id, status in received if run_id == "deleted"] == [None, "done"]
    assert "this id was deleted" in sending.warnings[0]


def send_at_once(name, metrics):
    """Four runs, each with a point while it trains and then its end."""
    sending = trackers.Trackers([name])
    for ending in (
        {"curves": CURVES[:1]},
        {"curves": CURVES, "metrics": metrics, "status": "done"},
    ):
        for run_id in "abcd":
            sending.send({"run_id": run_id, "title": run_id, "settings": {"seed": 0}} | ending)
    sending.flush(120)
    assert list(sending.warnings) == []


@pytest.mark.slow
def test_mlflow_takes_runs_at_once_and_metrics_of_any_name(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    mlflow = pytest.importorskip("mlflow")
    names = [
        "a//b",
        "a/",
        "/a",
        "a/./b",
        "../a",
        "...",
        "a?",
        "a!",
        "a\n",
        "ü" * 300,
        "ü" * 301,
        "",
    ]
    send_at_once("mlflow", dict.fromkeys(names, 0.5))
    client = mlflow.MlflowClient()
    runs = client.search_runs([client.get_experiment_by_name("cnicgan").experiment_id])
    found = [(run.info.status, len(run.data.metrics)) for run in runs]
    assert found == [("FINISHED", len(names) + 1)] * 4


@pytest.mark.slow
def test_wandb_takes_runs_at_once(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.chdir(tmp_path)
    wandb = pytest.importorskip("wandb")
    send_at_once("wandb", {"macro_f1": 0.5})
    wandb.teardown()
    files = list(tmp_path.glob("wandb/offline-run-*/run-?.wandb"))
    assert [b"final/macro_f1" in file.read_bytes() for file in files] == [True] * 4


@pytest.mark.slow
def test_mlflow_gets_settings_curves_and_final_metrics(start, tmp_path):
    mlflow, place = pytest.importorskip("mlflow"), f"sqlite:///{tmp_path}/mlflow.db"
    offline = {"MLFLOW_TRACKING_URI": place, "MLFLOW_DISABLE_TELEMETRY": "true"}
    assert "has failed" not in start(*TRAIN, "--track", "mlflow", env=offline).wait()
    client, (record,) = mlflow.MlflowClient(place), records(tmp_path / "results").values()
    (run,) = client.search_runs([client.get_experiment_by_name("cnicgan").experiment_id])
    assert (run.info.status, run.data.params["method"]) == ("FINISHED", "no-gan")
    assert run.data.metrics["final/pu_accuracy"] == record["metrics"]["pu_accuracy"]
    assert "final/macro_f1" in run.data.metrics
    history = client.get_metric_history(run.info.run_id, "pu_accuracy")
    assert sorted(point.step for point in history) == [0, 10, 20]


@pytest.mark.slow
def test_wandb_gets_them_offline(start, tmp_path):
    pytest.importorskip("wandb")
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    assert "has failed" not in start(*TRAIN, "--track", "wandb", env=offline).wait()
    (run_id,) = records(tmp_path / "results")
    (file,) = tmp_path.glob(f"wandb/offline-run-*/run-{run_id}.wandb")
    assert all(
        word in file.read_bytes() for word in (b"no-gan", b"classifier_loss", b"final/macro_f1")
    )


def test_plan_estimates_from_the_folders_records_or_from_a_measurement(cli, tmp_path):
    write_sweep(tmp_path / "s.yaml", {"method": "no-gan", "steps": 200_000}, grid={"seed": [0]})
    assert "--measure finds out" in cli("plan", "s.yaml")[1]
    assert float(re.search(r"About (\S+) core-hours", cli("plan", "s.yaml", "--measure")[1])[1]) > 0
    cli(*TRAIN)
    (record,) = records(tmp_path / "results").values()
    hours = re.search(r"About (\S+) core-hours and .* of disk", cli("plan", "s.yaml")[1])[1]
    assert float(hours) == pytest.approx(record["cpu_seconds"] * 10_000 / 3600, rel=0.06)

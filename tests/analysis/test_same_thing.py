"""Whatever reads a run checks that it is the same thing."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import as_options, digits, records, write_sweep
from invented import run_invented

import cnicgan
from cnicgan import InputError
from cnicgan.errors import Notice
from cnicgan.execution.runner import Runner
from cnicgan.storage.lock import hold
from cnicgan_analysis import compare, load_results
from cnicgan_analysis.cells import cells_of
from cnicgan_analysis.coordinates import arranged
from cnicgan_analysis.drift import drift_of
from cnicgan_analysis.labels import changes
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

QUICK = {"method": "pu", "pretrain.steps": 5}
NETWORK = """
from torch import nn
from cnicgan import ClassifierNetwork, register

@register
class Flat(ClassifierNetwork):
    name = "flat"
    def backbone(self, shape, settings):
        return nn.Sequential(nn.Flatten(), nn.Linear(64, 8), nn.{}())
"""
METRIC = """
from cnicgan import Group, Metric, register

@register
class Mine(Metric):
    name = group = "mine"
    {declared}
    class Settings(Group):
        level: float = 1.0
    def measure(self, run, settings):
        return {{{column!r}: settings.level * float(run.probabilities[0, 0] + 1)}}
"""


@pytest.fixture
def train(cli):
    def train(*plugins, out="results", **given):
        options = [*as_options(QUICK | given), *(f"--plugin={file}" for file in plugins)]
        status, output = cli("train", "--out", out, *options)
        assert status == 0, output

    return train


def write_metric(place, column="mine", declared=""):
    (place / "metric.py").write_text(METRIC.format(column=column, declared=declared))


def write_data(file, first=0):
    data, chosen = digits(), slice(first, first + 600)
    train = {"x_train": data.train_images[chosen], "y_train": data.train_labels[chosen]}
    np.savez(file, x_test=data.test_images, y_test=data.test_labels, **train)


def test_old_weights_are_not_put_into_an_edited_network(cli, train, tmp_path):
    (tmp_path / "net.py").write_text(NETWORK.format("ReLU"))
    train("net.py", **{"classifier.architecture": "flat"})
    (tmp_path / "net.py").write_text(NETWORK.format("Tanh"))
    (run,) = tmp_path.glob("results/runs/*")
    with pytest.raises(InputError, match="has been edited since"):
        cnicgan.load_model(run, plugins=["net.py"])
    write_metric(tmp_path)
    status, output = cli("evaluate", "results", "--plugin=net.py", "--plugin=metric.py")
    assert status == 1 and "has been edited since" in output
    assert "mine" not in load_results("results")
    assert cnicgan.load_model(run, plugins=list(tmp_path.glob("results/sweeps/*/parts/*/net.py")))


def test_a_grid_over_a_metrics_setting_keeps_each_value_also_after_an_edit(cli, tmp_path):
    write_metric(tmp_path)
    file = write_sweep(
        tmp_path / "s.yaml", QUICK, plugins=["metric.py"], grid={"mine.level": [2, 4]}
    )
    plan = make_plan(load_sweep(str(file)), tmp_path)
    (run,) = (point.job for point in plan.runs.values())
    with hold(tmp_path / "results", "") as folder:
        plan.write_manifests(folder, "cnicgan run s.yaml")
        Runner(folder).carry_out(run, digits())
        for job in plan.measuring_of(folder, run):
            Runner(folder).carry_out(job, digits())
    first = load_results("results").set_index("mine.level")["mine"]
    assert first[4] == pytest.approx(2 * first[2])
    (tmp_path / "metric.py").write_text(
        (tmp_path / "metric.py").read_text().replace("float(", "3 * float(")
    )
    assert cli("evaluate", "results", "--plugin=metric.py")[0] == 0
    assert load_results("results").set_index("mine.level")["mine"].to_dict() == pytest.approx(
        (3 * first).to_dict()
    )


@pytest.mark.parametrize("column", ["macro_f1", "seed", "run_id", "recall_0"])
def test_a_plugins_column_cannot_replace_a_built_in_one(cli, train, tmp_path, column):
    train()
    before = load_results("results")[column].tolist()
    write_metric(tmp_path, column)
    status, output = cli("evaluate", "results", "--plugin=metric.py")
    assert status == 1 and column in output
    assert load_results("results")[column].tolist() == before


@pytest.mark.parametrize(
    ("column", "declared", "lower"),
    [
        ("blossom", 'higher_is_better = ["blossom"]', False),
        ("brier_score", 'lower_is_better = ["brier_score"]', True),
        ("value", "", None),
    ],
)
def test_a_metric_declares_its_direction(cli, train, tmp_path, column, declared, lower):
    write_metric(tmp_path, column, declared)
    for steps in (5, 6):
        train("metric.py", **{"pretrain.steps": steps})
    (row,) = compare(load_results("results"), "pretrain.steps", 5, column).to_dict("records")
    assert row["lower_is_better"] is lower
    assert (
        pd.isna(row["mean_rank"])
        if lower is None
        else row["mean_rank"] == 1 + ((row["mean"] > 0) == lower)
    )
    for metric in (column, "seed"):
        assert cli("compare", "results", "--by=pretrain.steps", f"--metric={metric}")[0] == 0


@pytest.mark.parametrize("what", ["data", "recipe", "code"])
def test_runs_are_not_paired_across_what_has_changed_under_one_name(train, tmp_path, what):
    def write(version):
        write_data(tmp_path / "data.npz", 100 * version * (what == "data"))
        rate = 0.01 * (1 + version * (what == "recipe"))
        (tmp_path / "r.yaml").write_text(f"base: {{pretrain.learning_rate: {rate}}}")
        (tmp_path / "net.py").write_text(
            NETWORK.format(["ReLU", "Tanh"][version * (what == "code")])
        )

    given = {"dataset": "data.npz", "recipe": "r.yaml", "classifier.architecture": "flat"}
    write(0)
    train("net.py", out="a", **given)
    write(1)
    train("net.py", out="b", **given | {"pretrain.steps": 9})
    for folders in ("ab", "ba"):
        with pytest.raises(InputError, match="differ between runs that go by the same names"):
            compare(list(map(load_results, folders)), "pretrain.steps", 5)
    train("net.py", out="c", **given)
    with pytest.warns(Notice, match="not paired"):
        (row,) = compare(list(map(load_results, "abc")), "pretrain.steps", 5).to_dict("records")
    ours, theirs = (load_results(name)["pu_accuracy"][0] for name in "bc")
    assert row["mean"] == pytest.approx(ours - theirs)


def test_runs_from_python_are_compared(tmp_path):
    models = [cnicgan.train(QUICK | {"pretrain.steps": n}, out=tmp_path) for n in (5, 20)]
    gain = models[1].metrics["pu_accuracy"] - models[0].metrics["pu_accuracy"]
    assert compare(load_results(tmp_path), "pretrain.steps", 5)["mean"].item() == pytest.approx(
        gain
    )


def test_macro_f1_leaves_out_a_class_that_the_test_set_lacks(tmp_path):
    data, tested = digits(), digits().test_labels != 1
    np.savez(
        tmp_path / "d.npz",
        **{"x_train": data.train_images, "y_train": data.train_labels},
        **{"x_test": data.test_images[tested], "y_test": data.test_labels[tested]},
    )
    given = {"dataset": str(tmp_path / "d.npz"), "positive_classes": [0, 1], "method": "pu"}
    found = cnicgan.train(
        given | {"classifier.estimator": "supervised", "pretrain.steps": 100}
    ).metrics
    assert found["macro_f1"] > 0.9 and found["balanced_accuracy"] > 0.9


def test_the_table_gives_the_sizes_that_were_trained_on(train):
    train(holdout=0.5, unlabeled_size=1000, positive_count=40)
    row = pd.read_csv("results/results.csv").iloc[0]
    assert row["positive_count"] == 20 and 450 < row["unlabeled_size"] < 550


def test_data_that_has_moved_can_be_named_again(cli, train, tmp_path):
    write_data(tmp_path / "data.npz")
    train(dataset="data.npz")
    (tmp_path / "data.npz").rename("moved.npz")
    write_data(tmp_path / "other.npz", 50)
    write_metric(tmp_path)
    evaluate = ("evaluate", "results", "--plugin=metric.py")
    assert "give --set dataset=PATH" in cli(*evaluate)[1]
    assert "is not the data" in cli(*evaluate, "--set=dataset=other.npz")[1]
    assert cli(*evaluate, "--set=dataset=moved.npz")[0] == 0
    assert "1 runs done, 0 to do" in cli("train", *as_options(QUICK | {"dataset": "moved.npz"}))[1]
    assert len(records(tmp_path / "results")) == 1


def test_a_setting_that_one_method_ignores_is_no_change_of_recipe(invent):
    frame = invent("main", [0.9, 0.8], recipe="best", method=["no-gan", "cni-cgan"]).frame
    assert compare(frame, "method")["differs"].tolist() == [""]
    assert not any(drift_of(cells_of(frame)))


def test_a_default_that_follows_from_the_objective_is_no_change_of_the_recipe(tmp_path):
    grid = {"classifier.estimator": ["nnpu", "vpu"], "method": ["cni-cgan", "no-gan"]}
    run_invented(write_sweep(tmp_path / "s.yaml", {"pretrain.augment": True}, grid=grid))
    cells = cells_of(load_results(tmp_path / "results"))
    assert {cell.settings["retrain.augment"] for cell in cells} == {"all", "generated"}
    assert not any(drift_of(cells))


def test_rows_say_which_version_of_a_recipe_they_are_however_much_has_changed(tmp_path):
    changed = ["gan.aux_weight", "gan.latent_size", "retrain.every", "retrain.risk_weight"]
    grid = {"method": ["pu", "cni-cgan"], "seed": 0}
    file = write_sweep(tmp_path / "s.yaml", {"recipe": "mine.yaml"}, grid=grid)
    for value, options in ((2, []), (3, ["seed=1"])):
        base = dict.fromkeys([*changed, "pretrain.positive_batch"], value)
        (tmp_path / "mine.yaml").write_text(json.dumps({"base": base}))
        run_invented(file, lambda job: job.settings["pretrain.positive_batch"] / 10, *options)
    frame = load_results(tmp_path / "results")
    with pytest.warns(Notice, match="not paired"):
        compared = compare(frame, "method", "pu")
    assert compared.groupby("problem")["baseline_score"].mean().tolist() == [0.2, 0.3]
    cells = arranged(cells_of(frame))
    ours = [cell for cell in cells if cell.method == "cni-cgan"]
    assert len({changes([cell], changed) for cell in ours}) == 2

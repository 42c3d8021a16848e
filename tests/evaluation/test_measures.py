"""The metrics of finished runs, and `cnicgan evaluate`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY, as_options, digits, job_for
from scipy.special import softmax
from sklearn.metrics import average_precision_score
from sklearn.neighbors import NearestNeighbors
from torchmetrics.functional.classification import multiclass_calibration_error
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

import cnicgan
from cnicgan.evaluation.measures import (
    frechet_distance,
    kernel_distance,
    of_classifier,
    share_within,
)
from cnicgan_analysis import load_results, plot, table
from cnicgan_analysis.cells import cells_of
from cnicgan_analysis.metrics import summary_metrics

ROOT = Path(__file__).parents[2]
OF_GENERATORS = ["frechet_distance", "kernel_distance", "generator_precision", "generator_recall"]
ONE, OTHER = np.random.default_rng(0).normal([[[0]], [[0.5]]], [[[1]], [[2]]], (2, 200, 3))


def test_the_classifiers_metrics_equal_values_worked_by_hand():
    chances = np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7], [0.05, 0.9, 0.05], [0.25, 0.25, 0.5]])
    assert of_classifier(np.array([0, 0, 1, 2]), chances, ["a", "b", "other"]) == pytest.approx(
        {
            "macro_f1": (2 / 3 + 1 + 2 / 3) / 3,
            "auc": 2 / 3,
            "calibration_error": (2 * 0.2 + 0.1 + 0.5) / 4,
            **{"recall_a": 0.5, "recall_b": 1, "recall_other": 1},
        }
    )


def test_the_distances_equal_those_of_torchmetrics():
    as_they_are = torch.nn.Identity()
    as_they_are.num_features = ONE.shape[1]
    frechet = FrechetInceptionDistance(as_they_are)
    with pytest.warns(UserWarning, match="will save all extracted features"):
        kernel = KernelInceptionDistance(as_they_are, subsets=1, subset_size=len(ONE))
    for distance in (frechet, kernel):
        distance.update(torch.from_numpy(ONE), real=True)
        distance.update(torch.from_numpy(OTHER), real=False)
    assert frechet_distance(ONE, OTHER) == pytest.approx(frechet.compute().item())
    assert kernel_distance(ONE, OTHER) == pytest.approx(kernel.compute()[0].item())


def test_the_calibration_error_equals_that_of_torchmetrics():
    chances, labels = softmax(3 * ONE, 1), (ONE + OTHER / 2).argmax(1)
    theirs = multiclass_calibration_error(torch.from_numpy(chances), torch.from_numpy(labels), 3)
    ours = of_classifier(labels, chances, ["a", "b", "other"])["calibration_error"]
    assert ours == pytest.approx(theirs.item(), abs=1e-6)


def test_precision_and_recall_agree_with_scikit_learns_neighbours():
    radii = NearestNeighbors(n_neighbors=3).fit(ONE).kneighbors()[0][:, -1]
    inside = NearestNeighbors().fit(OTHER)
    near = {
        i for x, r in zip(ONE, radii, strict=True) for i in inside.radius_neighbors([x], r)[1][0]
    }
    assert share_within(OTHER, ONE) == len(near) / 200
    assert (
        share_within(OTHER, ONE) < 0.8 < share_within(ONE, OTHER)
    )  # The wider set covers the other.


def test_a_new_run_gets_the_columns_that_apply_to_it(cli, tmp_path):
    for method in ("pu", "cgan-p"):
        assert cli("train", *as_options(TINY | {"method": method}))[0] == 0
    rows = pd.read_csv(tmp_path / "results/results.csv").set_index("method")
    of_classifiers = ["macro_f1", "auc", "calibration_error", "recall_3", "recall_other"]
    assert set(rows.loc["pu", of_classifiers + OF_GENERATORS].dropna().index) == set(of_classifiers)
    assert list(rows.loc["cgan-p", of_classifiers + OF_GENERATORS].dropna().index) == OF_GENERATORS
    assert rows.loc["cgan-p", "frechet_distance"] > 5 * rows.loc["cgan-p", "frechet_distance_floor"]


def test_evaluate_adds_metrics_to_a_released_folder_and_changes_nothing_else(cli, tmp_path):
    folder = shutil.copytree(ROOT / "tests/released/format-1/results", tmp_path / "results")
    cli("train", *as_options(TINY | {"method": "pu"}))
    weightless = job_for(**TINY | {"method": "pu"}).id
    (folder / "runs" / weightless / "weights.safetensors").unlink()
    shutil.rmtree(folder / "shared")
    before = {file: file.read_bytes() for file in folder.glob("runs/*/*")}

    command = ["evaluate", "results", "--plugin", ROOT / "docs/examples/own-metric.py"]
    status, output = cli(*command)
    assert status == 0 and f"no weights digits pu 2% seed 0 [{weightless}]" in output
    assert {file: file.read_bytes() for file in before} == before
    row = pd.read_csv(folder / "results.csv").set_index("method").loc["cni-cgan"]
    assert row[["macro_f1", "brier_score", *OF_GENERATORS]].notna().all()
    assert "0 runs measured, 1 had nothing to add" in cli(*command)[1]
    assert "1 runs measured" in cli(*command, "--set", "confidence.coverage=1")[1]
    row = pd.read_csv(folder / "results.csv").set_index("method").loc["cni-cgan"]
    assert row["selective_accuracy"] == pytest.approx(row["pu_accuracy"])
    assert "brier_score" in summary_metrics(cells_of(load_results(folder)))


@pytest.mark.parametrize("body", ["1 / 0", "{'pu_accuracy': 1.0}", "0.5"])
def test_a_metric_that_fails_costs_neither_the_run_nor_the_other_metrics(cli, tmp_path, body):
    (tmp_path / "bad.py").write_text(
        "from cnicgan import *\n@register\nclass Bad(Metric):\n    name = 'bad'\n"
        f"    def measure(self, run, settings): return {body}"
    )
    status, output = cli("train", "--plugin", "bad.py", *as_options(TINY | {"method": "pu"}))
    assert status == 1 and "bad raised" in output
    (row,) = pd.read_csv(tmp_path / "results/results.csv").to_dict("records")
    assert row["status"] == "done" and row["pu_accuracy"] < 1 and row["macro_f1"] > 0


def test_a_column_that_the_user_added_is_plotted_and_tabulated(invent, tmp_path):
    invent("main", [0.5, 0.8, 0.7, 0.9], seed=[0, 1], **{"gan.aux_weight": [1, 2]})
    results = load_results(tmp_path / "results")
    results["error_rate"] = 1 - results["pu_accuracy"]
    (axis,) = plot(results, "error_rate", "gan.aux_weight").axes
    assert axis.lines[0].get_ydata().tolist() == pytest.approx([0.4, 0.15])
    assert table(results, "error_rate")["mean"].tolist() == pytest.approx([0.4, 0.15])


@pytest.mark.parametrize(
    "given",
    [{}, {"merge_positives": True}, {"positive_classes": [7, 2], "test_negative_classes": [1, 3]}],
)
def test_binary_metrics_are_measured_and_follow_from_an_older_record(tmp_path, given):
    model = cnicgan.train(given | {"method": "pu", "pretrain.steps": 30}, out=tmp_path)
    data, positives = digits(), model.settings["positive_classes"]
    tested = np.isin(data.test_labels, [*positives, *given.get("test_negative_classes", range(10))])
    chances, positive = (
        model.predict_proba(data.test_images[tested]),
        np.isin(data.test_labels[tested], positives),
    )
    called = chances.argmax(1) != chances.shape[1] - 1
    found = (called & positive).sum()
    expected = {
        "binary_precision": found / called.sum(),
        "binary_recall": found / positive.sum(),
        "binary_f1": 2 * found / (called.sum() + positive.sum()),
    }
    measured = load_results(tmp_path).iloc[0]
    assert measured[list(expected)].to_dict() == pytest.approx(expected)
    average = average_precision_score(positive, -chances[:, -1])
    assert measured["binary_average_precision"] == pytest.approx(average, abs=1e-3)
    next(tmp_path.glob("runs/*/measures.json")).unlink()
    derived = load_results(tmp_path).iloc[0]
    assert derived[list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)
    assert np.isnan(derived["binary_average_precision"])

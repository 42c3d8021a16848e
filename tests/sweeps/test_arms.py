"""Each arm is tuned alike, and its winner is trained on the grid's seeds."""

import json

import pandas as pd
import pytest
from helpers import records, write_sweep

from cnicgan_analysis.tables import winners

RATE = "pretrain.learning_rate"
ARMS = {
    "nnPU": {"space": {RATE: [1e-9, 1e-7, 3e-3]}},
    "Our loss": {"base": {"classifier.estimator": "upu"}, "space": {RATE: [1e-9, 1e-7, 2e-3]}},
    "Plain": {"base": {"classifier.estimator": "dist-pu"}},
}
METRIC = """
import cnicgan

@cnicgan.register
class Misses(cnicgan.Metric):
    name, needs, lower_is_better, reads_test_set = "misses", ("classifier",), ("misses",), False

    def measure(self, run, settings):
        if not len(held := run.held_out.everything):
            return {}
        called = run.predict_proba(run.train_images[held]).argmax(1)
        return {"misses": (called != run.train_labels[held]).mean()}
"""


@pytest.mark.slow
def test_one_command_tunes_each_arm_and_trains_the_winners_on_fresh_seeds(start, cli, tmp_path):
    (tmp_path / "misses.py").write_text(METRIC)
    base = {"method": "pu", "pretrain.steps": 40, "pretrain.unlabeled_batch": 32}
    search = {"trials": 3, "seeds": [100], "objective": "misses"}
    sections = {"arms": ARMS, "search": search, "plugins": ["misses.py"]}
    write_sweep(tmp_path / "s.yaml", base, grid={"seed": [0, 1, 2]}, **sections)
    assert "15 of 15 runs done" in start("run", "s.yaml").wait()

    runs = pd.read_csv(tmp_path / "results/results.csv")
    final = runs.dropna(subset="arm")
    assert set(runs["sweep"]) == {"s"} and set(runs.drop(final.index)["seed"]) == {100}
    assert final.groupby("arm")[RATE].unique().map(list).to_dict() == {
        "nnPU": [3e-3],
        "Our loss": [2e-3],
        "Plain": [1e-3],
    }
    assert set(final["seed"]) == {0, 1, 2} and not final["holdout"].any()

    assert cli("compare", "results", "--by", "arm", "--baseline", "nnpu")[0] == 0
    compared = pd.read_csv(tmp_path / "results/report/compare.csv").set_index("arm")
    means = final.groupby("arm")["pu_accuracy"].mean()
    assert compared["mean"].to_dict() == pytest.approx(
        (means - means["nnPU"]).drop("nnPU").to_dict()
    )
    assert "at the upper end of its range" in (tmp_path / "results/report/index.html").read_text()

    before = records(tmp_path / "results")
    assert "0 to do" in cli("run", "s.yaml")[1] and records(tmp_path / "results") == before
    assert "15 done, 3 to do" in cli("plan", "s.yaml", "--set", "seed=[0,1,2,3]")[1]
    (sweep,) = json.loads(cli("status", "results", "--json", "--where", "arm=Plain")[1])["sweeps"]
    assert (sweep["runs"], sweep["done"]) == (3, 3)


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"arms": {"a": {"base": {"positive_rate": 0.1}}}}, "changes what is measured"),
        ({"arms": {"a": {"base": {"steps": 5}}}, "grid": {"steps": [1]}}, "also on the grid"),
        ({"arms": {"a": {}, "A": {}}}, "a name of its own"),
        ({"arms": {"a": {"bse": {}}}}, "base"),
        ({"arms": ARMS}, "search"),
        ({"arms": ARMS, "search": {"trials": 2, "seeds": [0]}, "grid": {"seed": [0]}}, "seed"),
        ({"arms": ARMS, "search": {"trials": 2, "objective": "macro_f1"}}, "test set"),
    ],
)
def test_an_unfair_or_mistyped_comparison_is_refused(cli, tmp_path, sections, cause):
    status, output = cli("plan", write_sweep(tmp_path / "s.yaml", **sections))
    assert status == 2 and cause in output


@pytest.mark.parametrize(("value", "edge"), [(1.05e-4, "lower"), (1e-3, "no"), (9e-3, "upper")])
def test_a_winner_at_the_edge_of_its_range_is_flagged(value, edge):
    settings = {"dataset": "mnist", "positive_rate": 0.01, "method": "pu"}
    search = {"winner": {RATE: value}, "departures": {}, "of_arm": [], "settings": settings}
    search |= {"arm": "a", "space": {RATE: {"low": 1e-4, "high": 1e-2, "log": True}}}
    chosen, warnings = winners([search])
    assert chosen["At the edge"].tolist() == [edge] and len(warnings) == (edge != "no")

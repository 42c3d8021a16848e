"""Each arm is tuned alike, and its winner is trained on the grid's seeds."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import records, write_sweep
from invented import run_invented

from cnicgan_analysis.searches import edge_of
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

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
    assert "9 done, 0 to do" in cli("plan", "results/winners/s-best.yaml")[1]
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
        ({"arms": {"a": {"points": [{"at": {"steps": 1}}]}}, "grid": {"steps": [2]}}, "no point"),
        (
            {
                "arms": {"a": {"space": {RATE: [1, 2]}}, "b": {"space": {RATE: [2, 1]}}},
                "search": {"trials": 2},
            },
            "same runs",
        ),
        (
            {"arms": {"a": {}, "b": {}}},
            "a and b come to the same runs: they have the same settings",
        ),
        (
            {
                "arms": {
                    "a": {"base": {"method": "pu"}},
                    "b": {"base": {"method": "pu", "steps": 3}},
                }
            },
            "do not read steps",
        ),
        (
            {"arms": {"a": {"base": {RATE: 1}, "space": {RATE: [1, 2]}}}},
            "both its `base` and its `space`",
        ),
        ({"arms": {"a": {"points": [{"at": {"steps": 1}}]}}}, "steps is no axis"),
        ({"arms": ARMS, "search": {"trials": 2}, "grid": {"holdout": [0.1, 0.2]}}, "holdout"),
        ({"arms": ARMS, "search": {"trials": 2, "seeds": [0]}, "grid": {"seed": [0]}}, "seed"),
        ({"arms": ARMS, "search": {"trials": 2, "objective": "macro_f1"}}, "test set"),
    ],
)
def test_an_unfair_or_mistyped_comparison_is_refused(cli, tmp_path, sections, cause):
    status, output = cli("plan", write_sweep(tmp_path / "s.yaml", **sections))
    assert status == 2 and cause in output


@pytest.mark.parametrize(("value", "edge"), [(1.05e-4, "lower"), (1e-3, ""), (9e-3, "upper")])
def test_a_winner_at_the_edge_of_its_range_is_flagged(value, edge):
    assert edge_of(value, {"low": 1e-4, "high": 1e-2, "log": True}) == edge


def test_arms_that_an_option_makes_the_same_are_refused(cli, tmp_path):
    file = write_sweep(tmp_path / "s.yaml", arms={"a": {}, "b": {"base": {RATE: 0.1}}})
    status, output = cli("plan", file, "--set", f"{RATE}=0.5")
    assert status == 2 and f"--set has replaced {RATE}" in output


def test_an_arms_name_is_the_text_that_was_typed(tmp_path):
    (file := tmp_path / "s.yaml").write_text("arms: {1.10: {}, 1.1: {base: {steps: 5}}}")
    run_invented(file)
    for sweep in (file, tmp_path / "results/sweeps/s.yaml"):
        assert [arm.name for arm in load_sweep(str(sweep)).arms] == ["1.10", "1.1"]


def by_rate(job):
    """A higher rate is better."""
    return {"pu_accuracy": 0.5, "proxy_accuracy": job.settings[RATE]}


def tuned(place, trials=3, high=0.1, base=None, grid=None, **arms):
    search = {"trials": trials, "space": {RATE: {"low": 0.01, "high": high}}}
    sections = {"arms": arms or {"a": {}}, "search": search, "grid": grid or {"seed": [0, 1]}}
    return write_sweep(place / "s.yaml", {"method": "pu"} | (base or {}), **sections)


def test_a_value_that_an_arm_fixes_holds_and_all_arms_get_the_same_data(tmp_path):
    file = tuned(tmp_path, base={"holdout": 0.3}, searched={}, fixed={"base": {RATE: 0.5}})
    plan = run_invented(file, by_rate)
    assert [search.point.arm for search in plan.searches] == ["searched"]
    assert {p.job.settings[RATE] for p in plan.points if p.arm == "fixed"} == {0.5}
    assert [point.job.settings["holdout"] for point in plan.points] == [0] * 4
    assert plan.searches[0].point.job.settings["holdout"] == 0.3


def test_a_winner_is_the_best_of_its_arms_first_trials_whatever_else_the_folder_has(cli, tmp_path):
    def winner(**options):
        plan = run_invented(tuned(tmp_path, **options), by_rate)
        (rate,) = {point.job.settings[RATE] for point in plan.points if point.arm == "a"}
        return rate

    first = winner(trials=2)
    assert winner(trials=12) > first
    assert winner(trials=2) == first
    rival = {"space": {RATE: {"low": 0.0999, "high": 0.1}}}
    assert winner(trials=2, a={}, rival=rival) == first
    assert winner(trials=2, high=1) > 0.1
    assert winner(trials=2) == first
    cli("report", "results")
    chosen = pd.read_csv(tmp_path / "results/report/sweep-s-chosen.csv")
    assert chosen[["Chosen", "Trials"]].iloc[0].tolist() == pytest.approx([first, 2], rel=1e-5)


def test_the_trials_that_the_last_release_sampled_are_kept(cli, tmp_path):
    shutil.copytree(
        Path(__file__).parents[1] / "released/arms-bdceb41", tmp_path, dirs_exist_ok=True
    )
    assert "8 done, 0 to do" in cli("plan", "s.yaml")[1]
    assert cli("compare", "results", "--by", "arm")[0] == 0


def test_the_winners_get_a_file_with_the_same_runs_and_a_sweep_is_kept_once(tmp_path):
    grid = {"positive_rate": [0.02, 0.05], "seed": [0, 1]}
    other = {"base": {"classifier.estimator": "upu"}}
    file = tuned(tmp_path, grid=grid, a={}, b=other, c={"base": {RATE: 0.5}})
    plan = run_invented(file, by_rate)
    fixed = make_plan(load_sweep(str(tmp_path / "results/winners/s-best.yaml")), tmp_path)
    assert not fixed.searches
    assert {(p.arm, p.job.id) for p in fixed.points} == {(p.arm, p.job.id) for p in plan.points}
    run_invented(file, by_rate)
    kept = sorted(file.suffix for file in tmp_path.glob("results/sweeps/s.*"))
    assert len(kept) == 3 and kept[-2:] == [".json", ".yaml"]
    assert load_sweep(str(tmp_path / "results/sweeps/s.yaml")).search.trials == 3


def test_files_are_read_once(tmp_path):
    (recipe := tmp_path / "r.yaml").write_text("base: {pretrain.steps: 7}")
    text = (file := tuned(tmp_path, base={"recipe": "r.yaml"})).read_text()

    def meddling(job):
        file.write_text("base: {}")
        recipe.unlink(missing_ok=True)
        return by_rate(job)

    plan = run_invented(file, meddling)
    (as_written,) = tmp_path.glob("results/sweeps/*/as-written.txt")
    assert as_written.read_text() == text
    assert (
        run_invented(as_written.with_name("s.yaml"), out=tmp_path / "results").runs.keys()
        == plan.runs.keys()
    )


def test_no_run_is_unneeded_while_a_rerun_is_still_tuning(cli, tmp_path):
    run_invented(tuned(tmp_path), by_rate)
    run_invented(tuned(tmp_path, trials=4), lambda job: None)
    assert "Nothing was removed" in cli("remove", "results", "--unneeded", "--yes")[1]


def test_the_winners_file_always_runs_and_is_never_an_earlier_searchs(cli, tmp_path):
    arms = {"fixed": {"base": {RATE: 0.5}}, "tuned": {"space": {RATE: [0.1, 0.5]}}}
    run_invented(tuned(tmp_path, **arms), by_rate)
    winners = tmp_path / "results/winners/s-best.yaml"
    assert "tuned has the runs of fixed" in winners.read_text()
    assert "2 done, 0 to do" in cli("plan", winners)[1]
    run_invented(tuned(tmp_path, high=0.2), lambda job: "diverged")
    assert not winners.exists()

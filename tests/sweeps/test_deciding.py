"""`decide:` adds seeds to a comparison until it has its answer."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import write_sweep
from invented import run_invented
from scipy import stats

from cnicgan_analysis import compare, load_results
from cnicgan_analysis.cells import cells_of
from cnicgan_analysis.decisions import decision_table, latest_decisions, sentences
from cnicgan_analysis.sequential import levels
from cnicgan_sweeps.files.sweep import load_sweep

GRID = {"method": ["pu", "no-gan"], "positive_rate": ["2%", "5%"], "seed": [0, 1, 2]}
ENTRY = {"by": "method", "baseline": "pu", "margin": "1%"}


def leading(by_rate):
    """No GAN leads by a mean and a noise for each rate. The noise has a mean of 0 in three seeds."""

    def outcome(job):
        seed, (lead, noise) = job.settings["seed"], by_rate[job.settings["positive_rate"]]
        return (
            0.5
            + 0.01 * seed
            + (job.settings["method"] == "no-gan") * (lead + noise * (seed % 3 - 1))
        )

    return outcome


@pytest.fixture
def decided(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("cnicgan_analysis.sections.FIGURES", {})

    def decided(outcome, grid=GRID, **entry):
        file = write_sweep(
            tmp_path / "s.yaml",
            grid=grid,
            decide=[
                ENTRY | entry
                if "contrast" not in entry or "by" in entry
                else {"margin": "1%"} | entry
            ],
        )
        plan = run_invented(file, outcome)
        assert load_sweep("results/sweeps/s.yaml").questions == plan.sweep.questions
        status, output = cli("report", "results")
        assert status == 0
        seeds = Counter(point.job.settings["positive_rate"] for point in plan.points)
        return pd.read_csv("results/report/decisions.csv"), seeds, output

    return decided


def test_only_open_comparisons_get_more_seeds(decided):
    table, runs, output = decided(leading({0.02: (0.05, 0.001), 0.05: (0.02, 0.01)}))
    assert table[["verdict", "seeds"]].to_numpy().tolist() == [["better", 3], ["better", 6]]
    assert runs == {0.02: 6, 0.05: 12}
    expected = stats.ttest_1samp([0.01, 0.02, 0.03] * 2, 0).confidence_interval(
        1 - levels((3, 6, 9, 12))[1]
    )
    assert table[["low", "high"]].iloc[1].tolist() == pytest.approx(expected)
    assert "no-gan against pu, positive_rate=5%: better" in output


@pytest.mark.parametrize(
    ("ask", "lead", "noise", "verdict", "seeds"),
    [
        ("which", 0, 0.001, "equal", 3),
        ("which", -0.05, 0.001, "worse", 3),
        ("which", 0, 0.1, "undecided", 7),
        ("gain", -0.03, 0.01, "no gain", 3),
        ("which", -0.03, 0.01, "worse", 6),
        ("gain", 0.05, 0.001, "a gain", 3),
        ("small", 0.005, 0.0001, "small", 3),
        ("small", 0.05, 0.001, "not small", 3),
    ],
)
def test_it_stops_as_soon_as_its_question_is_answered(decided, ask, lead, noise, verdict, seeds):
    outcome = leading({0.02: (lead, noise), 0.05: (0, 1e-4)})
    table, runs, _ = decided(outcome, ask=ask, max_seeds=7, where={"positive_rate": "2%"})
    assert table[["verdict", "seeds"]].to_numpy().tolist() == [[verdict, seeds]]
    assert runs == {0.02: 2 * seeds, 0.05: 6}


def test_pools_contrasts_and_slopes_weigh_each_seeds_differences(decided):
    outcome = leading({0.02: (0.06, 0.001), 0.05: (0.02, 0.002)})
    assert decided(outcome, pool=["positive_rate"])[0]["mean"].item() == pytest.approx(0.04)
    weights = {"positive_rate": {"2%": 1, "5%": -1}}
    assert decided(outcome, by="method", baseline="pu", contrast=weights)[0][
        "mean"
    ].item() == pytest.approx(0.04)
    slope = decided(outcome, contrast={"positive_rate": "slope"}, where={"method": "no-gan"})[0]
    assert slope["mean"].item() == pytest.approx(-0.04 / np.log10(2.5))


def test_less_is_better_where_the_metric_says_so(decided):
    outcome = leading({0.02: (0.05, 0.001), 0.05: (-0.05, 0.001)})
    table = decided(lambda job: {"calibration_error": outcome(job)}, metric="calibration_error")[0]
    assert table["verdict"].tolist() == ["worse", "better"]


def test_failed_and_flagged_runs_are_named(decided):
    def outcome(job):
        if job.settings["method"] == "no-gan" and job.settings["seed"] == 1:
            return "diverged"
        start = {"pu_accuracy_initial": 0.9} if job.settings["seed"] == 4 else {}
        return start | {"pu_accuracy": leading({0.02: (0.05, 0.001)})(job)}

    table, _, output = decided(outcome, GRID | {"positive_rate": "2%"})
    (row,) = table.to_dict("records")
    assert (row["verdict"], row["seeds"], len(row["flagged_runs"].split())) == ("better", 5, 2)
    assert "better, but 1 of 6 seeds failed" in output
    assert f"since they failed: {row['failed_runs']}" in output
    assert compare(load_results("results"), "method")["low"].item() == pytest.approx(row["low"])


def test_interruptions_and_seeds_from_elsewhere_change_no_verdict(decided, tmp_path):
    outcome, draw = leading({0.02: (0.012, 0.01), 0.05: (0.02, 0.01)}), random.Random(0)
    calm = decided(outcome)[0]
    (tmp_path / "results").rename(tmp_path / "calm")
    run_invented(write_sweep(tmp_path / "more.yaml", grid=GRID | {"seed": [4, 9, 10, 11]}), outcome)
    assert "waiting" in set(
        decided(lambda job: outcome(job) if draw.random() < 0.5 else None)[0]["verdict"]
    )
    pd.testing.assert_frame_equal(decided(outcome)[0], calm)


def test_arms_get_more_seeds_with_their_winners_and_plan_gives_both_costs(cli, tmp_path):
    arms = {"a": {}, "b": {"base": {"classifier.estimator": "upu"}}}
    search = {"trials": 2, "seeds": [9], "space": {"pretrain.steps": [1, 2]}}
    entry = {"by": "arm", "baseline": "a", "margin": "1%", "max_seeds": 5}
    file = write_sweep(
        tmp_path / "s.yaml",
        {"method": "pu"},
        grid={"seed": [0, 1, 2]},
        arms=arms,
        search=search,
        decide=entry,
    )
    output = cli("plan", file)[1]
    assert "10 to do" in output and "max_seeds: 14 to do" in output
    plan = run_invented(
        file,
        lambda job: {
            "pu_accuracy": random.Random(job.id).random(),
            "proxy_accuracy": job.settings["pretrain.steps"],
        },
    )
    finals = {(p.job.settings["seed"], p.job.settings["pretrain.steps"]) for p in plan.points}
    assert finals == {(seed, 2) for seed in range(5)}
    assert cli("plan", file)[1].endswith("14 done, 0 to do\n")
    assert len(list(tmp_path.glob("results/sweeps/*.json"))) == 1


def test_one_command_runs_until_it_has_decided(start, cli, tmp_path):
    entry = {"by": "pretrain.steps", "baseline": 1, "margin": 1e-9, "max_seeds": 4}
    grid = {"pretrain.steps": [1, 2], "seed": [0, 1]}
    write_sweep(
        tmp_path / "s.yaml",
        {"method": "pu"},
        grid=grid,
        decide=[entry | {"ask": "small", "margin": "99%", "max_seeds": 3}, entry],
    )
    output = start("run", "s.yaml").wait()
    assert (
        "8 of 8 runs done" in output
        and "against 1: small" in output
        and "against 1: undecided" in output
    )
    assert "8 runs done, 0 to do" in cli("run", "s.yaml")[1]


def test_each_command_has_its_verdict_and_a_later_winner_replaces_an_earlier(cli, tmp_path):
    arms = {"a": {"base": {"pretrain.learning_rate": 0.1}}, "b": {}}
    search = {"trials": 1, "space": {"pretrain.learning_rate": {"low": 0.01, "high": 0.9}}}
    sections = {
        "grid": {"seed": [0, 1, 2]},
        "decide": {"by": "arm", "baseline": "a", "margin": "1%"},
    }
    file = write_sweep(tmp_path / "s.yaml", {"method": "pu"}, arms=arms, search=search, **sections)

    def by_rate(job):
        rate = job.settings["pretrain.learning_rate"]
        return {"proxy_accuracy": rate, "pu_accuracy": rate / job.settings["pretrain.steps"]}

    commands = [[], ["search.trials=12"], ["search.trials=12", "pretrain.steps=2"]]
    plans = [run_invented(file, by_rate, *overrides) for overrides in commands]
    first, later, shorter = (
        plan.points[-1].job.settings["pretrain.learning_rate"] for plan in plans
    )
    cli("report", "results")
    assert first != later
    assert pd.read_csv("results/report/decisions.csv").set_index("comparison")[
        "mean"
    ].to_dict() == {
        "b against a, pretrain.steps=10": pytest.approx((later - 0.1) / 10),
        "b against a, pretrain.steps=2": pytest.approx((shorter - 0.1) / 2),
    }


def test_a_baseline_without_an_axis_meets_each_of_its_values(decided):
    seeds = {"seed": [0, 1, 2]}
    grid = [{"method": "pu"} | seeds, {"method": "cni-cgan", "gan.aux_weight": [1, 5]} | seeds]
    table = decided(lambda job: job.settings.get("gan.aux_weight", 0) / 10, grid)[0]
    assert table["mean"].tolist() == pytest.approx([0.1, 0.5])


def test_runs_without_the_metric_are_not_waited_for(decided):
    assert set(decided(lambda job: 0.5, metric="recall_other")[0]["verdict"]) == {"not measured"}


def test_a_slope_through_equal_scores_is_zero(decided):
    grid = {"method": ["no-gan"], "steps": [100, 300, 2000], "seed": [0, 1, 2]}
    table = decided(
        lambda job: 0.7 + 0.01 * job.settings["seed"], grid, contrast={"steps": "slope"}
    )[0]
    assert table[["verdict", "low", "high"]].to_numpy().tolist() == [["equal", 0, 0]]


def test_one_question_on_other_seeds_keeps_both_verdicts(decided, cli, tmp_path):
    def outcome(job):
        return leading({0.02: (0.05 if job.settings["seed"] < 3 else -0.05, 0.001)})(job)

    decided(outcome, GRID | {"positive_rate": "2%"})
    run_invented(tmp_path / "s.yaml", outcome, "seed=[3,4,5]")
    output = cli("report", "results")[1]
    assert "seeds 0 1 2, looks at 3 6 9 12: better" in output
    assert "seeds 3 4 5, looks at 3 6 9 12: worse" in output


def test_compare_allows_for_the_looks_that_chose_its_seeds(decided):
    outcome = leading({0.02: (0.012, 0.01), 0.05: (0.02, 0.01)})
    (decision,) = decided(outcome, where={"positive_rate": "2%"})[0].to_dict("records")
    chosen, fixed = compare(load_results("results"), "method").to_dict("records")
    assert chosen["seeds"] == decision["seeds"] > 3
    assert (chosen["low"], chosen["high"]) == pytest.approx((decision["low"], decision["high"]))
    assert fixed["high"] == pytest.approx(0.02 + stats.t.ppf(0.975, 2) * 0.01 / 3**0.5)
    assert "may differ by those alone" in Path("results/report/sweep-s.md").read_text()


def test_another_sweeps_looks_widen_no_interval(decided, tmp_path):
    outcome, grid = leading({0.02: (0.05, 0.001)}), GRID | {"positive_rate": "2%"}
    decided(outcome, grid)
    run_invented(write_sweep(tmp_path / "fixed.yaml", grid=grid), outcome)
    cells = cells_of(load_results("results"))
    assert {cell.design.sweep: cell.looks for cell in cells} == {"s": {3, 6, 9, 12}, "fixed": set()}


def test_a_verdict_says_if_its_pairs_began_from_different_weights(decided):
    decided(leading({0.02: (0.05, 0.001)}), GRID | {"positive_rate": "2%"})
    frame = load_results("results")
    for record in frame["record"]:
        start = f"pretraining {record['settings']['seed']}"
        record["shared_cpu_seconds"] = {start: 1}
        record["shared_checksums"] = {start: record["settings"]["method"]}
    (sentence,) = sentences(decision_table(latest_decisions(cells_of(frame))))
    assert "different copies of their pretrained classifier" in sentence


def test_a_waiting_comparison_counts_failures_among_the_seeds_of_its_next_look(decided):
    def outcome(job):
        return {3: "diverged", 5: None}.get(job.settings["seed"], leading({0.02: (0, 0.1)})(job))

    output = decided(outcome, GRID | {"positive_rate": "2%"})[2]
    assert "waiting, but 1 of 6 seeds failed" in output


def test_an_arm_whose_trials_all_fail_has_no_winner_and_no_failed_seeds(cli, tmp_path):
    file = write_sweep(
        tmp_path / "s.yaml",
        {"method": "pu"},
        grid={"seed": [0, 1, 2]},
        arms={"a": {}, "b": {"space": {"pretrain.steps": [1, 2]}}},
        search={"trials": 2, "seeds": [99]},
        decide={"by": "arm", "baseline": "a", "margin": "1%"},
    )
    run_invented(file, lambda job: "diverged" if job.settings["seed"] == 99 else 0.5)
    assert "b against a: no winner.\n" in cli("report", "results")[1]
    assert pd.read_csv("results/report/decisions.csv")["seeds_failed"].item() == 0
    assert "no winner" in cli("compare", "results", "--by", "arm")[1]
    assert "| no winner |" in Path("results/report/sweep-s.md").read_text()
    chosen = pd.read_csv("results/report/sweep-s-chosen.csv")
    assert chosen[["Arm", "Chosen", "Failed"]].to_numpy().tolist() == [["b", "no winner", 2]]
    assert not list(Path("results/report").glob("search-*")), "its figure would be empty"
    status = cli("status", "results")[1]
    assert status.count("(b, pu): diverged") == 2 and "no winner: arm=b\n" in status
    assert "no winner" not in cli("status", "results", "--where", "arm=a")[1]
    assert "(1 waiting)\n  no winner" in cli("status", "results", "--where", "seed=0")[1]


@pytest.mark.parametrize("command", [["report"], ["compare", "--by", "method"]])
def test_a_selection_without_runs_is_refused(decided, cli, command):
    decided(leading({0.02: (0.05, 0.001), 0.05: (0.05, 0.001)}))
    status, output = cli(*command, "results", "--where", "seed=[0,1]")
    assert status == 2 and "no run has seed=[0,1]" in output

"""Comparisons, and tables for a paper."""

import random

import numpy as np
import pandas as pd
import pytest
from helpers import write_sweep
from invented import run_invented
from scipy import stats

from cnicgan import InputError
from cnicgan_analysis import claims, compare, figure2, figure5, load_results, plot
from cnicgan_analysis.cells import cells_of
from cnicgan_analysis.findings import findings
from cnicgan_analysis.results import Results

# Seed by seed: pu, no-gan, cni-cgan.
THREE = [0.70, 0.71, 0.75, 0.80, 0.82, 0.86, 0.90, 0.90, 0.94]
METHODS_AND_SEEDS = {"method": ["pu", "no-gan", "cni-cgan"], "seed": [0, 1, 2]}


def test_differences_are_paired_by_seed_and_corrected_for_their_number(invent, cli, tmp_path):
    invent("main", THREE, **METHODS_AND_SEEDS)
    status, output = cli("compare", "results", "--by", "method")
    assert status == 0 and "CNI-CGAN" in output
    table = pd.read_csv(tmp_path / "results/report/compare.csv").set_index("method")
    assert table["mean_rank"].to_dict() == {"no-gan": 2, "cni-cgan": 1}
    expected = stats.ttest_rel(THREE[2::3], THREE[::3]).confidence_interval(1 - 0.05 / 2)
    assert table.loc["cni-cgan", ["mean", "low", "high"]].tolist() == pytest.approx(
        [0.05, *expected]
    )
    assert cli("report", "results")[0] == 0
    kinds = {file.suffix for file in tmp_path.glob("results/report/compare.*")}
    assert kinds == {".csv", ".md", ".tex", ".png", ".pdf"}


def test_ranks_weigh_data_sets_alike_and_know_an_error_from_a_score(invent):
    methods = {"method": ["pu", "no-gan"]}
    invent("one", [0.9, 0.8] * 3, positive_rate=[0.01, 0.02, 0.03], **methods)
    frame = invent("two", [0.1, 0.2], dataset="fashion-mnist", **methods).frame
    assert set(compare(frame, "method")["mean_rank"]) == {1.5}
    frame = frame[frame["dataset"] == "mnist"].assign(error_rate=1 - frame["pu_accuracy"])
    assert set(
        compare(frame, "method", metric="error_rate", lower_is_better=True)["mean_rank"]
    ) == {2}


def test_a_setting_that_all_problems_have_is_in_the_caption_and_not_in_their_names(invent, cli):
    # The second is MNIST's default, and so a departure on the other data set alone.
    given = {"evaluation.samples": 200, "classifier.cross_entropy": "positives"}
    grid = {"method": ["pu", "no-gan"], "dataset": ["mnist", "fashion-mnist"]}
    frame = invent("main", [0.5] * 8, **grid, **given, positive_bias=[0, 5]).frame
    assert list(compare(frame, "method")["problem"]) == [
        f"{name}, 0.2%{bias}"
        for name in ("MNIST", "Fashion-MNIST")
        for bias in ("", ", positive_bias=5.0")
    ]
    assert (
        "has classifier.cross_entropy=positives" in cli("compare", "results", "--by", "method")[1]
    )


def test_any_setting_is_compared_within_each_method_and_across_folders(invent, cli, tmp_path):
    invent("main", [0.5, 0.6], method=["pu", "no-gan"])
    (tmp_path / "results").rename(tmp_path / "first")
    invent("main", [0.7, 0.9], method=["pu", "no-gan"], **{"pretrain.learning_rate": 0.01})
    command = ["compare", "first", "results", "--by", "pretrain.learning_rate", "--to", "out"]
    for options, means in (([], [0.2, 0.3]), (["--baseline", "1e-2"], [-0.3, -0.2])):
        assert cli(*command, *options)[0] == 0
        table = pd.read_csv(tmp_path / "out/compare.csv")
        assert sorted(table["mean"]) == pytest.approx(means) and "pretrain.learning_rate" in table
    assert "0.001, 0.01" in cli(*command, "--baseline", "5")[1]


def test_a_tuned_method_is_compared_with_an_untuned_baseline(invent):
    invent("plain", [0.7], method="pu")
    frame = invent("tuned", [0.9], **{"gan.aux_weight": 2}).frame
    (row,) = compare(frame, "method").to_dict("records")
    assert (row["mean"], row["differs"]) == (pytest.approx(0.2), "gan.aux_weight=2.0")


def test_runs_on_different_problems_are_not_compared(invent):
    invent("one", [0.7], method="pu")
    with pytest.raises(InputError, match="shares its problem"):
        compare(invent("two", [0.9], unlabeled_type="type1").frame, "method")


def test_runs_that_began_from_different_weights_are_flagged(invent, cli, tmp_path):
    results = invent("main", [0.7, 0.8], method=["pu", "no-gan"])
    for checksums, flagged in (("aa", 0), ("ab", 1)):
        for record, checksum in zip(results.folder.records().values(), checksums, strict=True):
            shared = {"shared_cpu_seconds": {"p": 1}, "shared_checksums": {"p": checksum}}
            results.folder.save_record(record | shared)
        assert (
            compare(Results(tmp_path / "results").frame, "method")["unlike_starts"].item()
            == flagged
        )
    cli("report", "results")
    assert "began from different weights" in (tmp_path / "results/report/index.html").read_text()


def test_latex_is_lean_and_the_ceiling_is_marked_and_never_best(invent, cli, tmp_path):
    objectives = {"classifier.estimator": ["nnpu", "vpu", "supervised"], "seed": [0, 1, 2]}
    invent("main", THREE, method="pu", **objectives)
    cli("report", "results")
    latex = (tmp_path / "results/report/sweep-main.tex").read_text()
    caption, body = latex.split(r"\toprule")
    assert "MNIST" in caption and "Original PU" in caption and "Steps: 20" in caption
    assert r"vpu & \textbf{81.0 $\pm$ 9.5} \\" in body and body.count("textbf") == 1
    assert "supervised {[}hidden labels{]} & 85.0" in body and "MNIST" not in body
    invent("methods", THREE, **METHODS_AND_SEEDS)
    cli("report", "results")
    table = (tmp_path / "results/report/table1.tex").read_text()
    assert "3/3" not in table and "paper" not in table and "over 3 seeds" in table


def test_a_sweep_over_methods_alone_has_them_side_by_side(invent):
    (axis,) = figure2(invent("main", THREE, **METHODS_AND_SEEDS).frame).axes
    assert [t.get_text() for t in axis.get_xticklabels()] == ["Original PU", "No GAN", "CNI-CGAN"]


def test_the_panels_of_figure_5_share_a_range_in_which_noise_is_small(invent):
    axes = {"unlabeled_type": ["type1", "type2"], "unlabeled_size": [200, 5000]}
    first, second = figure5(invent("main", [0.95, 0.951, 0.96, 0.961], **axes).frame).axes
    assert first.get_ylim() == second.get_ylim() and np.ptp(first.get_ylim()) >= 10


def test_the_report_opens_with_contents_findings_and_a_figure(invent, cli, tmp_path):
    invent("main", THREE, **METHODS_AND_SEEDS)
    cli("report", "results")
    page = (tmp_path / "results/report/index.html").read_text()
    marks = [
        "<nav>",
        "CNI-CGAN 85.0%, No GAN 81.0%, Original PU 80.0%",
        'alt="Figure 2',
        "<table>",
    ]
    assert list(map(page.index, marks)) == sorted(map(page.index, marks))


def test_a_finding_goes_by_the_seeds_that_both_cells_have(cli, tmp_path):
    def outcome(job):
        seed = job.settings["seed"]
        return 0.9 - 0.1 * seed - (job.settings["method"] == "no-gan") * (0.02 + 1e-4 * seed)

    grid = [{"method": "pu", "seed": list(range(6))}, {"method": "no-gan", "seed": [0, 1, 2]}]
    run_invented(write_sweep(tmp_path / "s.yaml", grid=grid), outcome)
    cells = cells_of(load_results("results"))
    (found,) = findings(cells, claims(cells))
    assert "Original PU leads No GAN" in found.text


def test_runs_that_two_sweeps_share_are_one_comparison(tmp_path):
    def outcome(job):
        return random.Random(job.id).random()

    def reaches():
        table = compare(load_results(tmp_path / "results"), "pretrain.steps", 3)
        return (table["high"] - table["mean"]).tolist()

    base, seeds = {"method": "pu"}, {"seed": [0, 1, 2]}
    grid = seeds | {"pretrain.steps": [3, 4]}
    run_invented(write_sweep(tmp_path / "grid.yaml", base, grid=grid), outcome)
    (alone,) = reaches()
    arms = {"a": {"base": {"pretrain.steps": 3}}, "b": {"base": {"pretrain.steps": 4}}}
    run_invented(write_sweep(tmp_path / "arms.yaml", base, grid=seeds, arms=arms), outcome)
    assert len(reaches()) > 1 and set(reaches()) == {alone}


@pytest.mark.parametrize("baseline", ["a", "b"])
def test_an_arm_without_a_winner_on_one_problem_ranks_last_there(cli, tmp_path, baseline):
    def outcome(job):
        is_b = job.settings["pretrain.steps"] < 3
        if is_b and job.settings["positive_rate"] == 0.05:
            return "diverged"
        return dict.fromkeys(["pu_accuracy", "proxy_accuracy"], 0.5 + 0.1 * is_b)

    file = write_sweep(
        tmp_path / "s.yaml",
        {"method": "pu"},
        grid={"positive_rate": ["2%", "5%", "10%"], "seed": [0, 1, 2]},
        arms={"a": {}, "b": {"space": {"pretrain.steps": [1, 2]}}},
        search={"trials": 2, "seeds": [99]},
    )
    run_invented(file, outcome)
    status, output = cli("compare", "results", "--by=arm", f"--baseline={baseline}")
    assert status == 0 and "no winner" in output
    assert not any(words in output for words in ("failed", "unfinished seeds", "have too few"))
    (overall,) = pd.read_csv("results/report/compare-overall.csv").to_dict("records")
    assert (overall["problems"], overall["pairs_failed"]) == (3, 0)
    assert (overall["no_winner"], overall["baseline_no_winner"]) == (
        baseline == "a",
        baseline == "b",
    )
    assert overall["mean_rank"] == pytest.approx({"a": 4 / 3, "b": 5 / 3}[baseline])
    cells = [cell for cell in cells_of(load_results("results")) if cell.rate == 0.05]
    assert "a 50.0%, b (no winner)." in findings(cells, claims(cells))[0].text
    (legend,) = plot(load_results("results"), "pu_accuracy", "positive_rate", "arm").legends
    assert [text.get_text() for text in legend.texts] == ["a", "b (no winner in 1 of 3)"]

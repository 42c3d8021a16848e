"""The analysis, on made-up records whose right table is known."""

import pandas as pd
import pytest
from helpers import METHODS

from cnicgan_analysis import plot, text
from cnicgan_analysis.paper.tables import table1
from cnicgan_analysis.points import points_of


def test_a_cell_shows_finished_and_planned_seeds_beside_the_paper(invent, cli, tmp_path):
    invent("main", [0.95, 0.97, "=1+1 <script>"], seed=[0, 1, 2, 3])
    assert cli("report", "results")[0] == 0
    (cell,) = pd.read_csv(tmp_path / "results/report/table1.csv").to_dict("records")
    expected = {"mean": 0.96, "std": 0.01 * 2**0.5, "seeds_done": 2, "seeds_planned": 4}
    expected |= {"paper": 0.9633, "difference": -0.0033}
    assert {name: cell[name] for name in expected} == pytest.approx(expected)
    page = (tmp_path / "results/report/index.html").read_text()
    assert "96.00 ± 1.41 (2/4)" in page
    assert "main lacks 2 of its 4 runs" in page and "cnicgan run main.yaml --out results" in page
    assert "<script>" not in page
    assert "'=1+1" in (tmp_path / "results/results.csv").read_text()


def test_a_run_still_to_do_has_the_title_of_those_that_are_done(invent):
    frame = invent("main", [0.9], seed=[0, 1]).frame
    assert frame["status"].tolist() == ["done", "missing"]
    assert frame["data_encoding"].notna().all()


def test_an_ablation_stays_out_of_table_1(invent):
    before = table1(invent("main", [0.9, 0.8], seed=[0, 1]).frame)
    results = invent("ablation", [0.1, 0.2], **{"gan.aux_weight": [0, 1]})
    pd.testing.assert_frame_equal(table1(results.frame), before)
    assert sorted(results.runs["gan.aux_weight"]) == [0, 1, 5, 5]


def test_other_problems_are_never_averaged_or_set_beside_the_paper(invent):
    table = table1(invent("main", [0.9, 0.8], unlabeled_type=["type1", "type2"]).frame)
    assert table["mean"].tolist() == [0.9, 0.8]
    assert table["paper"].isna().all()


def test_a_run_in_two_sweeps_counts_once(invent):
    invent("one", [0.9], seed=[0])
    assert table1(invent("two", [0.9, 0.7], seed=[0, 1]).frame)["seeds_done"].tolist() == [2]


def test_an_edited_sweep_keeps_what_ended_and_drops_what_it_no_longer_plans(invent):
    invent("main", [0.9], seed=[0, 1])
    points = points_of(invent("main", [], seed=[5]).frame)
    assert dict(zip(points["seed"], points["status"], strict=True)) == {0: "done", 5: "missing"}


def test_runs_of_an_older_revision_are_not_averaged_with_the_new(invent, monkeypatch):
    invent("main", [0.5, 0.5], seed=[0, 1])
    monkeypatch.setattr(METHODS["cni-cgan"], "revision", -1)
    results = invent("main", [0.9], seed=[0])
    assert table1(results.frame)[["mean", "seeds_planned"]].to_numpy().tolist() == [[0.9, 1]]
    assert len(results.runs) == 3


def test_mixed_evaluators_are_flagged_and_to_leaves_the_folder_alone(invent, cli, tmp_path):
    invent("one", [0.9], seed=[0])
    invent("two", [0.9], evaluator="another", seed=[1])
    assert cli("report", "results", "--to", "elsewhere")[0] == 0
    assert "mix evaluators on mnist" in (tmp_path / "elsewhere/index.html").read_text()
    assert sorted(file.name for file in (tmp_path / "results").iterdir()) == [
        "format.json",
        "runs",
        "sweeps",
    ]


@pytest.mark.parametrize("endings", [[], ["broke"]])
def test_a_folder_with_nothing_finished_still_gives_a_report(invent, cli, endings):
    invent("main", endings, method=["pu", "cgan-p"])
    assert cli("report", "results")[0] == 0


def test_users_text_stays_text_in_markdown_and_latex():
    table = pd.DataFrame({"name": [r"a|b_$\input{x}%"]})
    assert text.as_markdown(table).splitlines()[-1] == r"| a\|b\_\$\\input{x}% |"
    assert r"a\textbar{}b\_\$\textbackslash{}input\{x\}\% \\" in text.as_latex(table)


def test_any_metric_is_drawn_against_any_setting_that_varies(invent, cli, tmp_path):
    results = invent("main", [0.5, 0.8, 0.7, 0.9], seed=[0, 1], **{"gan.aux_weight": [1, 2]})
    (axis,) = plot(results.frame, "pu_accuracy", "gan.aux_weight").axes
    assert axis.lines[0].get_ydata().tolist() == pytest.approx([60, 85])
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("gan.aux_weight", "PU accuracy (%)")
    assert cli("report", "results", "--plot", "pu_accuracy:seed")[0] == 0
    drawn = {file.name for file in (tmp_path / "results/report").glob("*.pdf")}
    assert {"sweep-main-gan.aux_weight.pdf", "plot-pu_accuracy-seed.pdf"} <= drawn
    status, output = cli("report", "results", "--plot", "pu_accuracy:steps2")
    assert status == 2 and "gan.aux_weight" in output


def test_a_share_is_drawn_in_proportion_up_to_its_end(invent):
    results = invent("main", [0.6, 0.9, 0.8, 0.5], negative_share=[0.05, 0.5, 0.8, 0.95])
    (axis,) = plot(results.frame, "pu_accuracy", "negative_share").axes
    assert axis.get_xticks().tolist() == pytest.approx([0, 1 / 2, 5 / 6, 1])

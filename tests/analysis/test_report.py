"""The analysis, on made-up records whose right table is known."""

import shutil

import pandas as pd
import pytest
from helpers import METHODS, TINY, as_options
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pictures import labelled

from cnicgan_analysis import as_latex, plot, table, table1
from cnicgan_analysis.cells import by_sweep, cells_of
from cnicgan_analysis.coordinates import arranged
from cnicgan_analysis.formats import as_markdown
from cnicgan_analysis.paper.figures import curves_beside_the_paper
from cnicgan_analysis.results import Results
from cnicgan_analysis.sections import FIGURES
from cnicgan_analysis.tables import sweep_table


def test_a_cell_shows_finished_and_planned_seeds_beside_the_paper(invent, cli, tmp_path):
    invent("main", [0.95, 0.97, "=1+1 <script>"], seed=[0, 1, 2, 3])
    assert cli("report", "results")[0] == 0
    (cell,) = pd.read_csv(tmp_path / "results/report/table1.csv").to_dict("records")
    expected = {"mean": 0.96, "std": 0.01 * 2**0.5, "seeds_done": 2, "seeds_planned": 4}
    expected |= {"seeds_failed": 1}
    expected |= {"paper": 0.9633, "difference": -0.0033}
    assert {name: cell[name] for name in expected} == pytest.approx(expected)
    page = (tmp_path / "results/report/index.html").read_text()
    assert "96.0 ± 1.4 (2/4), 1 failed" in page
    assert "main lacks 2 of its 4 runs" in page and "cnicgan run main.yaml --out results" in page
    assert "1 <script>" not in page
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


@pytest.mark.parametrize(("kind", "levels"), [("all", [68.86, 87.95, 96.33]), ("type1", [])])
def test_curves_have_the_papers_levels_only_on_its_task(invent, kind, levels):
    (axis,) = curves_beside_the_paper(cells_of(invent("a", [0.9], unlabeled_type=kind).frame)).axes
    assert [line.get_ydata()[0] for line in axis.lines[1:]] == pytest.approx(levels)


def test_a_run_in_two_sweeps_counts_once(invent):
    invent("one", [0.9], seed=[0], shows=["table1"])
    frame = invent("two", [0.9, 0.7], seed=[0, 1], shows=["table1"]).frame
    assert table1(frame)["seeds_done"].tolist() == [2]
    assert table(frame, "pu_accuracy")["seeds_done"].tolist() == [2]


def test_a_sweep_that_names_no_item_stands_apart_from_those_that_do(invent):
    invent("paper", [0.9], seed=[0], shows=["table1"])
    found = table1(invent("mine", [0.9, 0.7], seed=[0, 1]).frame)
    assert found.set_index("title")["mean"].to_dict() == {"MNIST": 0.9, "MNIST (mine)": 0.8}


def test_an_edited_sweep_is_shown_as_it_now_stands(invent):
    invent("main", [0.9], seed=[0, 1])
    results = invent("main", [], seed=[5])
    assert [run.seed for cell in cells_of(results.frame) for run in cell.runs] == [5]
    assert results.runs["seed"].tolist() == [0]  # results.csv still has it.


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
    assert as_markdown(table).splitlines()[-1] == r"| a\|b\_\$\\input{x}% |"
    assert r"a\textbar{}b\_\$\textbackslash{}input\{x\}\% \\" in as_latex(table)


def test_any_metric_is_drawn_against_any_setting_that_varies(invent, cli, tmp_path):
    results = invent("main", [0.5, 0.8, 0.7, 0.9], seed=[0, 1], **{"gan.aux_weight": [1, 2]})
    (axis,) = plot(results.frame, "pu_accuracy", "gan.aux_weight").axes
    assert axis.lines[0].get_ydata().tolist() == pytest.approx([60, 85])
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("GAN aux weight", "PU accuracy (%)")
    assert cli("report", "results", "--plot", "pu_accuracy:seed", "--table", "steps")[0] == 0
    assert (tmp_path / "results/report/plot-steps.tex").exists()
    drawn = {file.name for file in (tmp_path / "results/report").glob("*.pdf")}
    assert {"sweep-main-gan.aux_weight.pdf", "plot-pu_accuracy-seed.pdf"} <= drawn
    status, output = cli("report", "results", "--plot", "pu_accuracy:aux_weight")
    assert status == 2 and "gan.aux_weight" in output


def test_a_share_is_drawn_in_proportion_up_to_its_end(invent):
    results = invent("main", [0.6, 0.9, 0.8, 0.5], negative_share=[0.05, 0.5, 0.8, 0.95])
    (axis,) = plot(results.frame, "pu_accuracy", "negative_share").axes
    assert axis.get_xticks().tolist() == pytest.approx([0, 1 / 2, 5 / 6, 1])


# One for each type of setting, and for each mixture of types that one setting takes.
AXES = {
    "pretrain.augment": [True, False],
    "prior": ["estimate", 0.3, 0.5],
    "steps": [100, 1200, 400],
    "gan.aux_weight": [0, 1e-5, 2.5],
    "gan.loss": ["hinge", "wgan-gp"],
    "gan.betas": [[0, 0.9], [0.5, 0.99]],
    "positive_classes": [[1, 2], ["3"], [0, 1, 2, 3, 4]],
    "positive_count": [60, 600],
    "unlabeled_size": [500, "50%", "100%"],
    "unlabeled_shares": [[1, 1, 1, 1, 1, 1], [1, 2, 3, 4, 5, 6]],
    "negative_share": [0.2, 0.5],
    "classifier.estimator": ["nnpu", "dist-pu"],
    "recipe": ["compact", "best"],
    "dataset": ["mnist", "fashion-mnist"],
}


@pytest.mark.parametrize("name", AXES)
@settings(max_examples=2, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_every_type_of_setting_is_an_axis(invent, tmp_path, name, data):
    """With a second sweep beside it, in which the setting has its default."""
    shutil.rmtree(tmp_path / "results", ignore_errors=True)
    values = data.draw(st.permutations(AXES[name]))[: data.draw(st.integers(2, 3))]
    if data.draw(st.booleans()):
        invent("plain", [0.5], method="pu")
    results = invent("main", [0.6, 0.7, 0.8], **{name: values})
    axis = {"positive_count": "positive_rate"}.get(name, name)
    drawn = {
        y
        for panel in plot(results.frame, "pu_accuracy", axis).axes
        for line in panel.lines
        for y in line.get_ydata()
    }
    assert drawn & {60, 70}
    cells = arranged(by_sweep(cells_of(results.frame))["main"])
    assert len(sweep_table(cells, ["pu_accuracy"]).readable) == len(values)


def test_rows_sort_by_value(invent):
    frame = invent("main", [0.1, 0.2, 0.3], steps=[100, 1200, 400]).frame
    assert table(frame, "pu_accuracy")["mean"].tolist() == [0.1, 0.3, 0.2]


def test_a_figure_that_fails_does_not_cost_the_page(invent, cli, tmp_path, monkeypatch):
    invent("main", [0.9, 0.8], **{"pretrain.augment": [True, False]})
    monkeypatch.setitem(FIGURES, "figure1", (lambda _: 1 / 0, "Figure 1", ""))
    status, output = cli("report", "results")
    assert status == 1 and output.count("could not be made") == 1
    page = (tmp_path / "results/report/index.html").read_text()
    assert "Figure 1 could not be made" in page and "sweep-main-pretrain.augment.png" in page


def test_folders_of_one_name_stay_apart_in_any_script(invent, cli, tmp_path, recwarn):
    folders = [labelled(tmp_path / v / "画像", "ab", each) for v, each in (("v1", 10), ("v2", 15))]
    results = invent("main", [0.9, 0.8], dataset=list(map(str, folders)))
    assert [title.split(",")[0] for title in table1(results.frame)["title"]] == [
        "v1/画像",
        "v2/画像",
    ]
    status, output = cli("report", "results")
    assert status == 0 and output.startswith("Report: ")
    assert not [warning for warning in recwarn if "Glyph" in str(warning.message)]


def test_a_setting_that_an_old_record_lacks_has_the_value_that_its_run_had(invent, tmp_path):
    results = invent("main", [0.9] * 4, seed=[0, 1], **{"retrain.confidence": [0, 0.5]})
    old = next(
        r for r in results.folder.records().values() if not r["settings"]["retrain.confidence"]
    )
    del old["settings"]["retrain.confidence"]
    results.folder.save_record(old)
    assert sorted(Results(tmp_path / "results").runs["retrain.confidence"]) == [0, 0, 0.5, 0.5]


@pytest.mark.parametrize(
    ("end", "losses", "sign"),
    [
        (0.196, [-1, -2], "fell from 74.6% after pretraining to 19.6%"),
        (0.8, [-3, -5790], "discriminator loss ran away to -5,790"),
        (0.72, [-1, -9], None),
    ],
)
def test_a_run_that_went_wrong_is_flagged(invent, cli, tmp_path, end, losses, sign):
    folder = invent("main", [end], dataset="digits").folder
    (record,) = folder.records().values()
    record["metrics"]["pu_accuracy_initial"] = 0.746
    record["curves"] = [{"step": n, "discriminator_loss": loss} for n, loss in enumerate(losses)]
    folder.save_record(record)
    cli("report", "results")
    page = (tmp_path / "results/report/index.html").read_text()
    assert sign in page if sign else "went wrong" not in page


def test_the_command_flags_a_run_that_ends_far_below_its_start(cli):
    ruinous = {
        "pretrain.steps": 100,
        "retrain.risk_weight": 0,
        "retrain.average": 0,
        "retrain.learning_rate": 0.1,
    }
    status, output = cli("train", *as_options(TINY | ruinous))
    assert status == 0 and "warning: digits cni-cgan" in output and "accuracy fell from" in output

"""Tables and figures that go into a paper as they are."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import write_sweep
from matplotlib.text import Text

from cnicgan import InputError
from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis import as_latex, compare, figure1, figure2, load_results, plot, table
from cnicgan_analysis.comparisons import across_problems
from cnicgan_analysis.digits import Digits
from cnicgan_analysis.figures.style import collecting_omissions, look
from cnicgan_analysis.latex import as_tabular
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

COMMITTED = Path(__file__).parents[2] / "docs/results"
GRID = {"method": ["pu", "cni-cgan"], "gan.aux_weight": [5], "positive_rate": ["1%", "2%"]}
EIGHT = [0.70, 0.72, 0.80, 0.82, 0.75, 0.77, 0.90, 0.92]


@pytest.mark.parametrize(
    ("metric", "mean", "spread", "written"),
    [
        ("own", 1.234e-5, 2.1e-7, "1.234e-5 ± 0.021e-5"),
        ("own", 1234.56, 120.0, "1235 ± 120"),
        ("pu_accuracy", 0.96412, 0.0042, "96.41 ± 0.42"),
        ("pu_accuracy", 0.81, 0.095, "81.0 ± 9.5"),
        ("pu_accuracy", (0.359 + 0.36) / 2, 0.02, "36.0 ± 2.0"),
        ("pu_accuracy", 0.3595, 0.0225, "36.0 ± 2.3"),
        ("own", 0.5, float("nan"), "0.500"),
        ("own", float("nan"), float("nan"), "–"),
    ],
)
def test_digits_follow_the_uncertainty(metric, mean, spread, written):
    assert Digits.of(metric, [mean], [spread]).with_spread(mean, spread) == written


def test_a_bound_is_never_rounded_onto_what_it_is_held_against():
    digits = Digits(100, 1)
    assert digits.interval(-0.0003, 0.0099, 0.01) == "-0.03 to +0.99"
    assert digits.interval(0.0, 0.0123, 0.01) == "+0.0 to +1.2"


def test_the_user_chooses_rows_columns_and_metric(invent, cli, tmp_path):
    frame = invent("main", EIGHT, **GRID, seed=[0, 1]).frame
    frame["error"] = 1 - frame["pu_accuracy"]
    laid_out = table(frame, "pu_accuracy", rows="method", columns="positive_rate")
    assert list(laid_out) == ["Method", "1%", "2%"]
    assert laid_out["Method"].tolist() == ["Original PU", "CNI-CGAN"]
    assert as_latex(laid_out).count(r"\textbf") == 2
    assert r"\textbf" not in as_latex(table(frame, "error", "method", "positive_rate"))
    assert table(frame, "pu_accuracy", columns="method").columns[0] == "Positive rate"
    with pytest.raises(InputError, match="both"):
        table(frame, "pu_accuracy", "method", "method")
    assert cli("report", "results", "--table", "pu_accuracy:positive_rate:method")[0] == 0
    written = tmp_path / "results/report/plot-pu_accuracy-positive_rate-method.tex"
    assert "Positive rate & Original PU & CNI-CGAN" in written.read_text()


def test_a_wide_table_is_split_a_long_one_broken_and_a_constant_goes_to_the_caption():
    cells = {f"Metric {n}": [f"{n}.{row:03} ± 0.123" for row in range(90)] for n in range(12)}
    latex = as_latex(pd.DataFrame({"Data": "MNIST", "Row": [f"r{n}" for n in range(90)]} | cells))
    assert latex.count("MNIST") == 1 and latex.count(r"\begin{table}") >= 6
    assert all(
        latex.count(c.replace("±", r"$\pm$") + " ") >= 1 for own in cells.values() for c in own
    )


def test_the_family_is_one_problem_and_the_summary_is_across_them(invent, cli):
    scores = [0.70, 0.75, 0.72, 0.80, 0.80, 0.81, 0.71, 0.77, 0.72, 0.83, 0.85, 0.82]
    grid = {"method": ["pu", "cni-cgan"], "positive_rate": ["1%", "2%"], "seed": [0, 1, 2]}
    frame = invent("main", scores, **grid).frame
    both, one = (compare(f, "method") for f in (frame, frame[frame["positive_rate"] == 0.01]))
    assert both.iloc[0][["low", "high"]].tolist() == one.iloc[0][["low", "high"]].tolist()
    (overall,) = across_problems(both, "method").to_dict("records")
    assert (overall["problems"], overall["mean"]) == (2, pytest.approx(both["mean"].mean()))
    assert "3 seeds are too few" in cli("compare", "results", "--by", "method")[1]


def test_a_selection_holds_for_compare_report_and_status(invent, cli, tmp_path):
    invent("main", EIGHT, **GRID, seed=[0, 1])
    invent("other", [0.1], seed=7)
    assert "other" not in cli("status", "results", "--sweep", "main")[1]
    assert "main: 4 runs" in cli("status", "results", "--where", "positive_rate=2%")[1]
    said = cli("compare", "results", "--by", "method", "--where", "positive_rate=0.01")[1]
    assert "1%" in said and "2%" not in said
    assert cli("report", "results", "--sweep", "other")[0] == 0
    assert pd.read_csv(tmp_path / "results/report/selected/results.csv")["seed"].tolist() == [7]
    status, output = cli("status", "results", "--where", "methd=pu")
    assert status == 2 and "method" in output


def test_figures_have_their_printed_size_and_a_method_its_colour(invent):
    frame = invent("main", EIGHT, **GRID, seed=[0, 1]).frame
    drawn = plot(frame, "pu_accuracy", "positive_rate", hue="method", column="dataset")
    for figure in (figure1(), figure2(frame), drawn):
        texts = (text for text in figure.findobj(Text) if text.get_text())
        assert figure.get_figwidth() <= 5.5 and min(t.get_fontsize() for t in texts) >= 7
    colours = {line.get_color() for line in drawn.axes[0].lines}
    assert colours == {look("pu").color, look("cni-cgan").color}
    assert len(plot(frame, "pu_accuracy", "positive_rate", "dataset", row="method").axes) == 2


def test_a_figure_names_what_it_leaves_out(invent):
    frame = invent("main", [0.5] * 28, steps=list(range(1, 15)), positive_rate=["1%", "2%"]).frame
    with collecting_omissions() as omissions:
        plot(frame, "pu_accuracy", "positive_rate")
    assert "steps=13" in omissions[0] and "steps=14" in omissions[0]


def test_a_figure_is_drawn_again_only_when_its_runs_have_changed(invent, cli, monkeypatch):
    from cnicgan_analysis import page

    invent("main", EIGHT, **GRID, seed=[0, 1])
    cli("report", "results")
    saved, save = [], page.Figure.savefig
    monkeypatch.setattr(page.Figure, "savefig", lambda *a, **k: saved.append(save(*a, **k)))
    assert cli("report", "results")[0] == 0 and not saved
    invent("main", EIGHT[::-1], **GRID, seed=[0, 1])
    assert cli("report", "results")[0] == 0 and saved


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_name_compiles_in_a_float_and_in_a_bare_tabular(tmp_path):
    names = [
        "nnPU (λ=0.1)",
        "lr ≤ 1",
        "ℝ² ✓ ≲ C♯",
        "Świętokrzyska «þ»",
        "画像 дом 🙂",
        "e\u0301\t\x07",
    ]
    odd = pd.DataFrame({"Arm β": names, "b": range(6)})
    (tmp_path / "bare.tex").write_text(as_tabular(odd))
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    bare = r"\begin{table}\caption{Mine}\input{bare}\end{table}"
    text = opening + as_latex(odd, " ".join(names)) + bare + r"\end{document}"
    (tmp_path / "paper.tex").write_text(text)
    for _ in range(2):  # The second reads the caption back.
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True)
    assert r"nnPU ({\ensuremath{\lambda}}=0.1) & 0" in (tmp_path / "bare.tex").read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_fits_a_page(cli, tmp_path):
    cli("report", COMMITTED, "--to", "out")
    cli("compare", COMMITTED, "--by", "method", "--to", "out")
    odd = pd.DataFrame({"[a]": [r"*a|b_$\input{x}%~^#&<é", "W" * 200], "b": [1, 2]})
    (tmp_path / "out/odd.tex").write_text(as_latex(odd, "100% of π"))
    tables = "".join(rf"\input{{{file}}}\clearpage" for file in tmp_path.glob("out/*.tex"))
    opening = r"\documentclass{article}\usepackage{booktabs}\textwidth=5.5in\textheight=9in"
    (tmp_path / "paper.tex").write_text(rf"{opening}\begin{{document}}{tables}\end{{document}}")
    assert tables.count("input") > 20
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert re.findall(r"Overfull.*|Float too large.*", log) == []


def test_arms_share_a_panel_whatever_they_set_and_one_without_runs_is_named(tmp_path):
    arms = {"a": {}, "b": {"base": {"classifier.weight_decay": 0}}, "c": {"base": {"steps": 7}}}
    file = write_sweep(tmp_path / "s.yaml", {"classifier.weight_decay": 0.3}, arms=arms)
    plan, folder = make_plan(load_sweep(str(file)), tmp_path), ResultsFolder(tmp_path / "results")
    plan.write_manifests(folder, "cnicgan run s.yaml")
    for point in plan.points[:2]:
        folder.save_record(record_of(point.job, "done", {"metrics": {"pu_accuracy": 0.5}}))
    with collecting_omissions() as omissions:
        (axis,) = plot(load_results(folder.path), "pu_accuracy", "arm").axes
    assert [tick.get_text() for tick in axis.get_xticklabels()] == ["a", "b"]
    assert omissions == ["Not drawn: c, which has no finished run."]


def test_seeds_that_agree_to_the_last_bit_are_drawn(invent):
    for score in (0.194, 0.001, 0.007):
        frame = invent("main", [score] * 14, positive_rate=["1%", "2%"], seed=list(range(7))).frame
        assert figure2(frame).axes[0].lines[0].get_ydata() == pytest.approx(100 * score)

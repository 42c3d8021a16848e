"""Whatever is in report/ is made from the records as they are now."""

import shutil
import subprocess

import pandas as pd
import pytest
from helpers import as_options, write_sweep
from invented import run_invented

ASKED = ["--table", "pu_accuracy:method", "--plot", "pu_accuracy:method"]
TABLE, PLOT = "plot-pu_accuracy-method.tex", "plot-pu_accuracy-method.png"


@pytest.fixture
def rerun(cli, tmp_path, monkeypatch):
    """Edits the sweep, so that its runs are new ones. No GAN ends at this accuracy."""
    monkeypatch.setattr("cnicgan_analysis.sections.FIGURES", {})

    def rerun(accuracy, methods=("pu", "no-gan")):
        base = {"pretrain.steps": int(1000 * accuracy)}
        file = write_sweep(tmp_path / "s.yaml", base, grid={"method": methods})
        run_invented(file, lambda job: accuracy if job.settings["method"] == "no-gan" else 0.1)

    return rerun


@pytest.mark.parametrize(
    ("place", "options"),
    [
        ("results/report", []),
        ("site", ["--to", "site"]),
        ("results/report/selected", ["--where", "seed=0"]),
    ],
)
def test_what_was_asked_for_is_made_again(cli, rerun, tmp_path, place, options):
    rerun(0.268)
    cli("compare", "results", "--by", "method", "--to", place)
    cli("report", "results", *ASKED, *options)
    drawn = (tmp_path / place / PLOT).read_bytes()
    rerun(0.748)
    assert cli("report", "results", *options * (place == "site"))[0] == 0
    for name in ("compare.tex", TABLE, f"tabular/{TABLE}", "sweep-s.tex"):
        text = (tmp_path / place / name).read_text()
        assert "74.8" in text and "26.8" not in text
    assert (tmp_path / place / PLOT).read_bytes() != drawn


def test_requests_outlive_the_report_and_a_move_until_they_are_forgotten(cli, rerun, tmp_path):
    rerun(0.268)
    cli("compare", "results", "--by", "method")
    assert cli("report", "results", "--table", "pu_accuracy:nothing")[0] == 2
    cli("report", "results", *ASKED[:2])
    shutil.rmtree(tmp_path / "results/report")
    report = (tmp_path / "results").rename(tmp_path / "moved") / "report"
    assert "warning" not in cli("report", "moved")[1]
    assert (report / "compare.tex").exists() and (report / TABLE).exists()
    for options in (["--forget"], []):
        cli("report", "moved", *options)
        assert not [*report.rglob("compare*"), *report.rglob("plot-*")]


def test_a_request_that_no_longer_fits_loses_its_files_and_says_so(cli, rerun, tmp_path):
    rerun(0.268)
    cli("compare", "results", "--by", "method")
    rerun(0.748, ["no-gan"])
    status, output = cli("report", "results")
    assert status == 0 and "method does not vary" in output and "compare.tex" in output
    assert not list(tmp_path.glob("results/report/**/compare*"))


def test_every_command_that_changes_the_records_renews_the_report(cli, rerun, tmp_path):
    def seeds_after(*command):
        assert cli(*command)[0] == 0
        return pd.read_csv(tmp_path / "results/report/plot-pu_accuracy.csv")["seeds_done"].sum()

    rerun(0.268)
    assert seeds_after("report", "results", "--table", "pu_accuracy") == 2
    assert seeds_after("train", *as_options({"method": "pu", "pretrain.steps": 1})) == 3
    assert seeds_after("remove", "results", "s", "--yes") == 1
    assert seeds_after("restore", "results") == 3


def test_the_fresh_file_takes_the_name_and_every_edit_is_kept(cli, rerun, tmp_path):
    files = [tmp_path / "results/report/sweep-s.tex", tmp_path / "results/results.csv"]
    rerun(0.268)
    cli("report", "results")
    for edit in ("mine", "mine too"):
        for file in files:
            file.write_text(edit)
        assert "had been edited" in cli("report", "results")[1]
    for file in files:
        assert "26" in file.read_text()
        kept = [file.with_suffix(f".{mark}{file.suffix}") for mark in ("edited", "edited-2")]
        assert [one.read_text() for one in kept] == ["mine", "mine too"]
    files[0].write_text("of a sweep that goes")
    cli("remove", "results", "s", "--yes")
    assert not files[0].exists() and files[0].with_suffix(".edited-3.tex").exists()


def test_folders_that_are_merged_by_copying_have_no_edited_file(cli, rerun, tmp_path):
    for name, seeds in {"a": [0, 1], "b": [2]}.items():
        run_invented(
            write_sweep(tmp_path / f"{name}.yaml", grid={"seed": seeds}), out=tmp_path / name
        )
        cli("report", name, "--table", {"a": "pu_accuracy", "b": "seed"}[name])
    subprocess.run("cp -r b/* a/", shell=True, check=True, cwd=tmp_path)
    assert "edited" not in cli("report", "a")[1] and not list(tmp_path.rglob("*.edited*"))
    assert len(pd.read_csv(tmp_path / "a/results.csv")) == 3
    for name in ("pu_accuracy", "seed"):
        assert pd.read_csv(tmp_path / f"a/report/plot-{name}.csv")["seeds_done"].tolist() == [3]


def test_a_report_elsewhere_keeps_its_selection(cli, rerun, tmp_path):
    def methods_after(*options):
        cli("report", "results", "--to", "site", *options)
        return pd.read_csv(tmp_path / "site/results.csv")["method"].tolist()

    rerun(0.268)
    assert methods_after("--where", "method=pu") == methods_after() == ["pu"]
    assert methods_after("--forget") == methods_after() == ["no-gan", "pu"]

import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest
from helpers import TINY, as_options, job_for
from pictures import CLASSES, partly_labelled

import cnicgan
from cnicgan_sweeps.files.sweep import load_sweep

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language, page="sweeps"):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def with_plugin(tmp_path):
    (source,) = examples("python", "parts")
    (tmp_path / "confident.py").write_text(source)


def test_the_example_sweeps_are_valid(cli, tmp_path, with_plugin):
    sizes = []
    for example in examples("yaml") + examples("yaml", "parts"):
        (tmp_path / "example.yaml").write_text(example)
        status, output = cli("plan", "example.yaml")
        assert status == 0, output
        sizes.append(int(re.search(r"example: (\d+) runs", output)[1]))
    assert sizes == [48, 4, 120, 90, 12, 9]


def test_the_example_plugin_trains_and_an_edit_makes_new_runs(tmp_path, with_plugin):
    (sweep := tmp_path / "example.yaml").write_text(examples("yaml", "parts")[-1])
    load_sweep(str(sweep))
    cnicgan.check_method("confident")
    job = job_for(method="confident")
    with (tmp_path / "confident.py").open("a") as file:
        file.write("# edited\n")
    load_sweep(str(sweep))
    assert job_for(method="confident").id != job.id


def test_the_example_recipe_is_valid(tmp_path):
    (tmp_path / "long.yaml").write_text(*examples("yml", "parts"))
    assert job_for(recipe=str(tmp_path / "long.yaml")).settings["steps"] == 6000


@pytest.mark.slow
def test_a_new_loss_gets_to_a_table(start, tmp_path):
    for name, language in {"logistic.py": "python", "idea.yaml": "yaml"}.items():
        (tmp_path / name).write_text(*examples(language, "new-loss"))
    for _, *words in map(shlex.split, examples("sh", "new-loss")[0].splitlines()):
        start(*words).wait()
    for table in ("sweep-idea.tex", "compare.tex", "decisions.tex"):
        assert "Our loss" in (tmp_path / "results/report" / table).read_text()


def test_the_three_commands_work(cli, tmp_path):
    photos = partly_labelled(tmp_path / "photos")
    for name, renamed in zip(CLASSES, ("cats", "dogs"), strict=True):
        (photos / name).rename(photos / renamed)
    commands = examples("sh", "own-images")[0]
    for _, *words in map(shlex.split, commands.splitlines()):
        shorter = as_options(TINY | {"prior": 0.5}) if words[0] == "fit" else []
        assert cli(*words, *shorter)[0] == 0
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 120
    assert (tmp_path / "cats.png").exists()


@pytest.mark.parametrize(
    "number", [*(pytest.param(n, marks=pytest.mark.slow) for n in (0, 1, 2)), 3]
)
def test_the_python_examples_run(start, number):
    found = examples("python", "python")
    assert len(found) == 4
    start("-c", found[number], program="python").wait()


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
@pytest.mark.slow
def test_the_committed_records_give_a_whole_report(cli, tmp_path):
    status, output = cli("report", ROOT / "docs/results", "--to", "report")
    besides_claims = [line for line in output.splitlines() if ": Claim " not in line]
    assert (status, besides_claims) == (0, ["Report: report/index.html"])
    assert ": waiting." not in output
    items = [*(f"figure{number}.pdf" for number in range(1, 8)), "table1.tex", "table2.tex"]
    assert [name for name in items if not (tmp_path / "report" / name).exists()] == []


def test_the_manuals_tables_are_those_of_the_committed_records():
    pages = runpy.run_path(str(ROOT / "docs/write_results.py"))["pages"]()
    assert {page: page.read_text(encoding="utf-8") for page in pages} == pages


def test_the_committed_records_are_what_their_command_would_make(cli):
    chosen = ["--set", "dataset=mnist", "--set", "seed=0"]
    output = cli("plan", "positive-rate", "--out", ROOT / "docs/results", *chosen)[1]
    assert "24 runs, 24 done, 0 to do" in output


def test_the_reference_of_settings_is_current():
    page = runpy.run_path(str(ROOT / "docs/write_settings.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

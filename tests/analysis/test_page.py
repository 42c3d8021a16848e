"""The report's page, in a real browser."""

import shlex
import shutil

import numpy as np
import pytest
from helpers import TINY, as_options, digits, records

pytestmark = pytest.mark.slow
HOSTILE = "</script><b>"


@pytest.fixture
def visit(tmp_path):
    """Opens the page. It must fetch nothing, and its script must not fail."""
    playwright, troubles = pytest.importorskip("playwright.sync_api"), []
    with playwright.sync_playwright() as tools:
        browser = tools.chromium.launch(executable_path=shutil.which("chromium"))

        def visit(address="", width=1280):
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.on("pageerror", troubles.append)
            page.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r))
            page.goto(f"{(tmp_path / 'results/report/index.html').as_uri()}#{address}")
            return page

        yield visit
    assert troubles == []


def test_runs_are_filtered_sorted_and_plotted_and_a_view_can_be_shared(invent, cli, visit):
    grid = {"method": ["pu", "cni-cgan"], "positive_rate": ["1%", "2%"], "seed": [0, 1]}
    invent("main", [0.70, 0.72, 0.80, 0.82, 0.75, 0.77, 0.90, 0.92], **grid)
    cli("report", "results")
    page = visit()
    page.click("nav >> text=Runs")
    page.fill("[name=filter]", "pu_accuracy>76%")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=5 of 8 runs")
    page.click(".runs th >> text=PU accuracy")
    page.click(".runs th >> text=PU accuracy (%) ↑")
    page.wait_for_selector("text=↓")
    shared = visit(page.url.partition("#")[2], width=380)
    assert "92.00" in shared.inner_text(".runs tr >> nth=1")
    assert shared.locator(".runs tr").count() == 6
    shared.click("text=Plot these runs")
    shared.wait_for_selector(".chart svg .mark-area path")
    assert shared.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_run_is_shown_whole_with_users_text_as_text_and_its_command_repeats_it(
    cli, visit, tmp_path
):
    data, names = digits(), np.array([HOSTILE, *"abcdefghi"])
    np.savez(
        "own.npz",
        **{"x_train": data.train_images, "y_train": names[data.train_labels]},
        **{"x_test": data.test_images, "y_test": names[data.test_labels]},
    )
    for weight in (1, 2):
        cli("train", *as_options(TINY | {"dataset": "own.npz", "gan.aux_weight": weight}))
    cli("report", "results")
    one, other = records(tmp_path / "results")
    page = visit(f"view=run&id={one}&other={other}")
    page.wait_for_selector(".side-by-side svg")
    assert HOSTILE in page.inner_text(".matrix >> nth=0") and not page.locator("b").count()
    assert page.locator(".matrix").count() == 2
    assert page.evaluate("document.querySelector('.samples').naturalWidth") > 0
    assert "gan.aux_weight" in page.inner_text("h2:text('What they differ in') + div")
    assert one in cli(*shlex.split(page.inner_text("#command"))[1:], "--out", "again")[1]

"""One tab stays open on a real sweep, in which runs fail and are cancelled, stopped and killed."""

import json
import signal

import pytest
from browsing import chromium, expect, rows_of, visiting
from helpers import write_sweep

pytestmark = pytest.mark.slow
PLUGIN = """from cnicgan import Method, register

@register
class Raising(Method):
    name = "raising"

    def label_noise(self, config, classes):
        raise KeyError("no such thing")
"""
REASON = "KeyError: 'no such thing' (mine.py, line 8)"
ENDLESS = {"steps": 100_000, "evaluation.curve_points": 1000}
RUN = ("run", "s.yaml", "--max-concurrent", 1)


@pytest.fixture
def visit(tmp_path):
    with chromium() as browser, visiting(browser, tmp_path / "results/report") as visit:
        yield visit


def test_the_page_status_and_the_terminal_agree_whatever_becomes_of_a_sweep(
    start, cli, visit, tmp_path
):
    def agree(**counts):
        """The page comes to these counts by itself, and `status` has the same."""
        words = ", ".join(f"{count} {state}" for state, count in counts.items())
        expect(overview.locator("#tally")).to_have_text(f"4 runs: {words}.")
        found = json.loads(cli("status", "results", "--json")[1])
        assert {state: found["sweeps"][0][state] for state in counts} == counts
        return found

    def has_its_step_and_curves(found, state):
        (run,) = found[state]
        page = visit(view="run", id=run["id"])
        expect(page.locator("#state")).to_contain_text(f"{state} at step {run['step']} of 100000")
        page.wait_for_selector("#curves svg")
        page.close()
        return f"[{run['id']}]: step {run['step']}/100000"

    (tmp_path / "mine.py").write_text(PLUGIN)
    grid = [{"method": "raising", "seed": 0}, {"method": "no-gan", "seed": [0, 1, 2]}]
    write_sweep(tmp_path / "s.yaml", ENDLESS, grid=grid, plugins="mine.py")
    command = start(*RUN)
    command.until(lambda: "Follow it in a browser" in command.output)
    overview, table = visit(), visit(view="runs")
    table.set_viewport_size({"width": 390, "height": 300})
    table.click("summary")
    table.fill("[name=filter]", "method=no-gan")
    table.evaluate("window.isTheSamePage = true; scrollTo(0, 60)")

    agree(running=1, waiting=2, failed=1)
    expect(overview.locator(".failure")).to_contain_text(REASON)
    assert REASON in command.output and REASON in cli("status", "results")[1]
    overview.wait_for_selector("#progress svg")
    resuming = f"cnicgan run s.yaml --out {tmp_path / 'results'}"
    assert resuming not in overview.inner_text(".lacking")

    cli("report", "results")  # The tabs go on following after it.
    cli("cancel", "results", "--where", "seed=0", "--where", "method=no-gan", "--yes")
    found = agree(running=1, waiting=1, cancelled=1, failed=1)
    assert has_its_step_and_curves(found, "cancelled") in command.output
    expect(table.locator(".runs")).to_contain_text("cancelled")
    assert [row["Status"] for row in rows_of(table, ".runs")] == ["cancelled", "running", "waiting"]
    assert table.evaluate(
        "[isTheSamePage, scrollY, document.querySelector('details').open, document.activeElement.name]"
    ) == [True, 60, True, "filter"]

    command.process.send_signal(signal.SIGINT)
    output = command.wait(status=130)
    found = agree(waiting=1, interrupted=1, cancelled=1, failed=1)
    assert has_its_step_and_curves(found, "interrupted") in output
    assert resuming in overview.inner_text(".lacking")

    command = start(*RUN)
    agree(running=1, waiting=1, interrupted=1, failed=1)
    command.kill_all()
    for page in (overview, visit()):  # Also a tab that is opened afterwards.
        expect(page.locator("#silence")).to_contain_text("no sign of life")
        assert resuming in page.inner_text(".lacking")
        assert not page.locator("progress").count()
    agree(waiting=1, interrupted=2, failed=1)

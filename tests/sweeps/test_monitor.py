"""The time that a sweep says it has left."""

import io

from rich.console import Console

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.lock import live_state
from cnicgan_sweeps.driver import take_charge
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep


def test_the_time_left_counts_the_pretraining_that_is_still_to_do(tmp_path):
    file = tmp_path / "sweep.yaml"
    file.write_text("base: {dataset: digits, method: no-gan}\ngrid: {seed: [0, 1, 2, 3]}\n")
    plan, out = make_plan(load_sweep(str(file)), tmp_path), tmp_path / "results"
    runs = [point.job for point in plan.points]
    ResultsFolder(out).save_shared(runs[0].needs[0].folder, b"")

    with take_charge(plan, out, "", Console(file=io.StringIO())) as driver:
        driver.monitor.announce(runs[0], "done", {"seconds": 10})
        driver.monitor.announce(runs[1].needs[0], "done", {"seconds": 100})
        job = runs[2].needs[0]
        half_done = {"step": 1, "steps": 2, "seconds": 50, "accuracy": None, "device": "cpu"}
        driver.monitor.show([{"id": job.id, "title": job.title, "sort": job.sort, **half_done}])

        assert live_state(driver.folder)["seconds_left"] == 50 + 100 + 3 * 10

"""How the commands grow with the number of runs, and a run with its images and steps.

The folders hold GENERATED records: copies of one real record under other settings. They are no
results, and are deleted afterwards.
"""

import json
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from commands import as_options, cost_of, measure, start

from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import dump_document
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

CHECKPOINT_BYTES = 12_000_000  # That of `compact` on Fashion-MNIST.
GRID = {
    "method": ["pu", "no-gan", "cgan-a", "rcgan-u", "cni-cgan"],
    "positive_rate": [0.01, 0.02, 0.05, 0.1],
}


def generate(place, runs, findings):
    sweep = place / f"generated-{runs}.yaml"
    sweep.write_text(json.dumps({"grid": GRID | {"seed": list(range(runs // 20))}}))
    plan, folder = make_plan(load_sweep(str(sweep)), place), ResultsFolder(place / str(runs))
    plan.write_manifests(folder, "benchmarks/scale.py")
    for point in plan.points:
        (run := folder.place(point.job.id)).mkdir(parents=True)
        record = record_of(point.job, "done", findings | {"generated": True})
        (run / "record.json").write_bytes(dump_document(record))
    return sweep, folder.path


def page_costs(folder):
    """Prints how soon a browser has the table of runs. Returns the cost of renewing the page."""
    with suppress(ImportError):
        from playwright.sync_api import sync_playwright

        with sync_playwright() as tools:
            page = tools.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.perf_counter()
            page.goto(f"{(folder / 'report/index.html').as_uri()}#view=runs&sort=-pu_accuracy")
            page.wait_for_selector(".runs")
            print(f"the sorted table of {folder.name} runs: {time.perf_counter() - started:.2f} s")
    renew = (
        "import sys, pathlib, cnicgan_analysis.report as r; r.renew_page(pathlib.Path(sys.argv[1]))"
    )
    return cost_of(*start("-c", renew, folder, program=Path(sys.executable).name))


def commands_against_runs(place):
    measure("train", "--out", place / "real", *as_options(["steps=20", "oracle.steps=20"]))
    (real,) = ResultsFolder(place / "real").records().values()
    findings = {key: value for key, value in real.items() if key not in ("run_id", "settings")}
    print(f"--help: {measure('--help')}")
    print(f"status, 200 generated runs: {measure('status', generate(place, 200, findings)[1])}")
    sweep, folder = generate(place, 2_000, findings)
    measure("run", sweep, "--out", folder)  # It writes the exports that generated records lack.
    idle, report = measure("run", sweep, "--out", folder), measure("report", folder)
    print(f"run with nothing to do, 2,000 generated runs: {idle}; its report alone {report}")
    costs = {}
    for runs in (1_000, 10_000):
        sweep, folder = generate(place, runs, findings)
        costs[runs] = {
            "plan": measure("plan", sweep, "--out", folder),
            "status": measure("status", folder),
            "report": measure("report", folder),
            "page": page_costs(folder),
            "remove": measure("remove", folder, sweep, "--yes"),
        }
    for command, small in costs[1_000].items():
        large = costs[10_000][command]
        growth = large.seconds / small.seconds
        print(f"{command}: 1,000 generated runs {small}; 10,000 {large}; {growth:.1f}× the time")


def train_on_noise(images, steps):
    """A whole run, shared work and evaluation included, on this many 28×28 images."""
    import numpy as np

    from cnicgan.data.loading import Dataset
    from cnicgan.execution.active_job import task_of
    from cnicgan_sweeps.files.sweep import single_run

    small = ["dataset=mnist", "pretrain.steps=5", "oracle.steps=5", "evaluation.samples=100"]
    job = make_plan(single_run([*small, f"steps={steps}"]), Path()).points[0].job
    job.settings["unlabeled_size"] = images
    random = np.random.default_rng(0)
    pixels, labels = (
        random.integers(256, size=(images, 28, 28, 1), dtype=np.uint8),
        np.arange(images) % 10,
    )
    dataset, shared = Dataset(pixels, labels, pixels[:100], labels[:100]), {}
    for piece in (*job.needs, job):
        task = task_of(piece)(piece, dataset, shared, "cpu")
        while not task.done:
            task.advance()
        shared[piece.kind] = task.conclude().weights


def run_against_images_and_steps():
    for images, steps in ((60_000, 50), (600_000, 50), (60_000, 500)):
        cost = cost_of(*start(__file__, images, steps, program=Path(sys.executable).name))
        print(f"{images:,} images ({images * 784 / 2**20:.0f} MB), {steps} steps: {cost}")


def store_throughput(place):
    from cnicgan.storage.lock import hold
    from cnicgan_sweeps.on_ray import launch

    checkpoint, report = bytes(CHECKPOINT_BYTES), {"id": "generated", "step": 1, "steps": 2}
    with hold(place / "store", "benchmark") as folder, launch.connect(None):
        import ray

        from cnicgan_sweeps.on_ray.store_actor import RemoteStore

        actor = RemoteStore.start(folder).actor
        calls = {
            "report": (5000, lambda: actor.report.remote(report)),
            "checkpoint": (
                100,
                lambda: actor.save_checkpoint.remote("runs/generated", checkpoint),
            ),
        }
        seconds = {}
        for name, (count, call) in calls.items():
            started = time.perf_counter()
            ray.get([call() for _ in range(count)])
            seconds[name] = (time.perf_counter() - started) / count
    # A run reports once a second, and saves every 55.
    runs = 1 / (seconds["report"] + seconds["checkpoint"] / 55)
    print(
        f"store: {1 / seconds['report']:.0f} reports/s, {1 / seconds['checkpoint']:.0f} checkpoints/s "
        f"of {CHECKPOINT_BYTES / 1e6:.0f} MB: saturated by {runs:.0f} concurrent runs"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        train_on_noise(*map(int, sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            commands_against_runs(Path(scratch))
            run_against_images_and_steps()
            store_throughput(Path(scratch))

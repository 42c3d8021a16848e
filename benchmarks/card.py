"""Steps a second of 1, 4 and 8 processes on one device, eagerly and with replay.

python benchmarks/card.py [--device cpu] [--set KEY=VALUE]...
"""

import argparse
import multiprocessing
import os
import time

import torch

from cnicgan.data.catalog import data_folder
from cnicgan.execution.checking import Brief
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import single_run

# Every step is in phase 3, as most of a whole run's are.
ENDLESS = [
    *("dataset=mnist", "steps=1000000", "pretrain.steps=20", "oracle.steps=20"),
    *("gan.aux_start=0", "confusion.start=0", "retrain.start=0"),
]
WARM_STEPS, SECONDS = 40, 5


def speed(seed, device, overrides, replay, barrier):
    plan = make_plan(single_run([*ENDLESS, *overrides, f"seed={seed}"]), data_folder())
    job = plan.points[0].job
    task = Brief(plan.sources.load(job.dataset), device).begun(job)
    if replay:
        task.replay_steps()
    for _ in range(WARM_STEPS):
        task.advance()
    barrier.wait()
    started = time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        task.advance()
    torch.get_device_module(device).synchronize()
    steps_a_second = (task.notes.step - WARM_STEPS) / (time.perf_counter() - started)
    if task.replay:
        task.replay.close()
    return steps_a_second


def compare(device, overrides):
    context, cores = multiprocessing.get_context("spawn"), len(os.sched_getaffinity(0))
    for count in (n for n in (1, 4, 8) if n <= cores):
        with context.Manager() as manager, context.Pool(count) as pool:
            barrier, totals = manager.Barrier(count), []
            for replay in (False, True):
                each = [(seed, device, overrides, replay, barrier) for seed in range(count)]
                totals.append(sum(pool.starmap(speed, each, chunksize=1)))
        print("{} runs: {:.1f} steps a second eagerly, {:.1f} with replay".format(count, *totals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    compare((arguments := parser.parse_args()).device, arguments.set)

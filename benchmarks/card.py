"""Steps a second of several runs on one device: in one worker, or eagerly in a process each.

python benchmarks/card.py [--device cpu] [--set KEY=VALUE]...
"""

import argparse
import multiprocessing
import os
import time

import torch

from cnicgan.data.catalog import data_folder
from cnicgan.execution.checking import Brief
from cnicgan.execution.checkpointing import Update
from cnicgan.execution.sharing import SharedDevice
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import single_run

# Every step is in phase 3, as most of a whole run's are.
ENDLESS = [
    *("dataset=mnist", "steps=1000000", "pretrain.steps=20", "oracle.steps=20"),
    *("gan.aux_start=0", "confusion.start=0", "retrain.start=0"),
]
WARM_STEPS, SECONDS = 40, 5


def speed(seeds, device, overrides, eager=False, barrier=None):
    def steps(job, dataset):
        task = Brief(dataset, device).begun(job)
        task.replay = None if eager else task.replay
        while True:
            task.advance()
            yield Update("stepped", task=task)

    card, dataset = SharedDevice(device == "cuda"), None
    card.capacity = len(seeds)
    for seed in seeds:
        plan = make_plan(single_run([*ENDLESS, *overrides, f"seed={seed}"]), data_folder())
        job = plan.points[0].job
        card.add(job, steps(job, dataset := dataset or plan.sources.load(job.dataset)))
    for _ in range(WARM_STEPS):
        list(card.round())
    if barrier:
        barrier.wait()
    started, rounds = time.perf_counter(), 0
    while time.perf_counter() - started < SECONDS:
        list(card.round())
        rounds += 1
    torch.get_device_module(device).synchronize()
    return rounds * len(seeds) / (time.perf_counter() - started)


def compare(device, overrides):
    context, cores = multiprocessing.get_context("spawn"), len(os.sched_getaffinity(0))
    for count in (n for n in (1, 4, 16) if n == 1 or n <= 2 * cores):
        with context.Manager() as manager, context.Pool(count) as pool:
            barrier = manager.Barrier(count)
            each = [([seed], device, overrides, True, barrier) for seed in range(count)]
            apart = sum(pool.starmap(speed, each, chunksize=1))
            together = pool.apply(speed, (range(count), device, overrides))
        print(
            f"{count} runs: {together:.1f} steps a second in one worker, {apart:.1f} in eager "
            f"processes, {together / apart:.2f}×"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    compare((arguments := parser.parse_args()).device, arguments.set)

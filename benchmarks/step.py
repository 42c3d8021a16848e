"""Times the product's alternating step against plain PyTorch, in turn, on one core.

    python benchmarks/step.py [--set KEY=VALUE]...    ratios, share of the peak, and a profile
    python benchmarks/step.py --device cuda           the same on a GPU
    python benchmarks/step.py --whole                 the baseline's whole run, and its accuracy

Each side has a process of its own, because the product sets the allocator for its process.
"""

import argparse
import multiprocessing
import os
import statistics
import time
from collections import Counter
from functools import partial

import torch
from baseline import Baseline, to_floats
from torch.utils.flop_counter import FlopCounterMode

from cnicgan.data.catalog import data_folder
from cnicgan.data.split import relabelling, split
from cnicgan.execution.replay import Replay
from cnicgan.nn import hardware
from cnicgan.parts.registry import find
from cnicgan.planning.settings import as_config
from cnicgan.training.algorithm import Method
from cnicgan.training.alternation import Alternation
from cnicgan.training.pretraining import Pretraining
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import single_run

# The steps timed are a real run's, once phase 3 has begun: the networks' state decides how often
# the auxiliary loss is zero.
ROUNDS, STEPS_IN_A_ROUND = 15, 10
KINDS_OF_WORK = {
    "convolution": "convolutions",
    "mm": "matrix products",
    "batch_norm": "batch norm",
    "relu": "activations",
    "threshold": "activations",
    "adam": "optimisers and averages",
    "lerp": "optimisers and averages",
}


def prepare(overrides):
    plan = make_plan(single_run(["dataset=mnist", *overrides]), data_folder())
    job = plan.points[0].job
    config, dataset = as_config(job.settings), plan.sources.load(job.dataset)
    table = relabelling(config, len(job.dataset.class_names))
    data, _ = split(dataset.train_images, table[dataset.train_labels], config)
    return config, data, (dataset.test_images, table[dataset.test_labels])


def pretrained(side, config, data, device="cpu"):
    if side == "baseline":
        torch.set_num_threads(1)
        if device != "cpu":  # This puts a hook on every call, which would slow the yardstick.
            torch.set_default_device(device)
        baseline = Baseline(config, data)
        baseline.pretrain()
        return baseline
    machine = hardware.set_up(device, side, threads=1)
    pretraining = Pretraining(config, data, machine)
    for step in range(config.pretrain.steps):
        pretraining.step(step)
    weights = pretraining.classifier.network.state_dict()
    return Alternation(config, find(Method, "cni-cgan"), data, weights, machine)


def serve(side, overrides, device, core, pipe):
    config, data, _ = prepare(overrides)
    training, steps = pretrained(side, config, data, device), iter(range(10**9))
    step = training.step
    if device == "cuda" and side != "baseline":
        step = partial(Replay(training, print).step, seed=0)
    for _ in range(config.step_at(config.retrain.start) + 4 * config.retrain.every):
        step(next(steps))
    os.sched_setaffinity(0, {core})
    pipe.send("ready")
    while (order := pipe.recv()) != "profile":
        started = clock(device)
        for _ in range(order):
            step(next(steps))
        pipe.send((clock(device) - started) / order)

    with FlopCounterMode(display=False) as counter:
        for _ in range(STEPS_IN_A_ROUND):
            training.step(next(steps))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(STEPS_IN_A_ROUND):
            training.step(next(steps))
    spent = Counter()
    for event in profile.key_averages():
        kind = next((kind for word, kind in KINDS_OF_WORK.items() if word in event.key), "the rest")
        spent[kind] += event.self_cpu_time_total
    pipe.send((counter.get_total_flops() / STEPS_IN_A_ROUND, spent))


def clock(device):
    """The time, once the device has done all that it was given."""
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def matrix_multiply_rate(precision, device):
    side = 1024 if device == "cpu" else 8192
    matrix = torch.randn(side, side, device=device).to(getattr(torch, precision))
    started = clock(device)
    for _ in range(3):
        matrix @ matrix
    return 3 * 2 * side**3 / (clock(device) - started)


def compare(overrides, device):
    machine = hardware.set_up(device, "auto", threads=1)
    precisions = list(dict.fromkeys(["float32", machine.precision]))
    core, context, pipes = min(os.sched_getaffinity(0)), multiprocessing.get_context("spawn"), {}
    for side in ("baseline", *precisions):
        pipes[side], theirs = context.Pipe()
        context.Process(
            target=serve, args=(side, overrides, device, core, theirs), daemon=True
        ).start()
        theirs.close()  # Or a side that dies would be waited for.
    for pipe in pipes.values():
        pipe.recv()
    os.sched_setaffinity(0, {core})

    seconds, peak = {side: [] for side in pipes}, dict.fromkeys(precisions, 0.0)
    for _ in range(ROUNDS):
        for side, pipe in pipes.items():
            pipe.send(STEPS_IN_A_ROUND)
            seconds[side].append(pipe.recv())
        peak = {name: max(best, matrix_multiply_rate(name, device)) for name, best in peak.items()}

    print(f"{machine.name}, one core, torch {torch.__version__}")
    print("matrix-multiply peak:", ", ".join(f"{n} {r / 1e9:.0f} GFLOP/s" for n, r in peak.items()))
    if "bfloat16" not in peak:
        print("bfloat16: not measured, because `auto` does not choose it on this device")
    for side, pipe in pipes.items():
        pipe.send("profile")
        (flops, spent), step = pipe.recv(), statistics.median(seconds[side])
        ratios = [b / ours for b, ours in zip(seconds["baseline"], seconds[side], strict=True)]
        share = flops / step / peak.get(side, peak["float32"])
        print(
            f"\n{side}: {step * 1e3:.1f} ms and {flops / 1e9:.2f} GFLOP a step, {share:.0%} of the peak"
        )
        if side != "baseline":
            median = statistics.median(ratios)
            print(
                f"  {median:.2f}× the baseline ({min(ratios):.2f} to {max(ratios):.2f}, {ROUNDS} rounds)"
            )
        print(
            "  the CPU's time: "
            + ", ".join(f"{kind} {t / spent.total():.0%}" for kind, t in spent.most_common())
        )


def whole_baseline(overrides):
    config, data, (images, labels) = prepare(overrides)
    started = time.perf_counter()
    baseline = pretrained("baseline", config, data)
    for step in range(config.steps):
        baseline.step(step)
    seconds = time.perf_counter() - started
    predicted = torch.cat([baseline.f_average(x).argmax(1) for x in to_floats(images).split(250)])
    print(
        f"baseline: {seconds:.0f} s of training, PU accuracy {(predicted.numpy() == labels).mean():.2%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    if arguments.whole:
        whole_baseline(arguments.set)
    else:
        compare(arguments.set, arguments.device)

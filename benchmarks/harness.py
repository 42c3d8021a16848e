"""What Ray costs, and what a second core gives: the same runs three ways, one after another.

    python benchmarks/harness.py [--set KEY=VALUE]...

1. `cnicgan train`, alone. 2. Two of them side by side. 3. The same two through `cnicgan run`.
The oracle and the pretrained classifiers are made beforehand, and are no part of any of them.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from commands import as_options, cost_of, measure, start

from cnicgan.storage.folder import ResultsFolder

# Judging samples costs the same however well the oracle was trained.
SETTINGS = ["dataset=mnist", "oracle.steps=20"]


def compare(place, overrides):
    def options(name):
        shutil.copytree(place / "ready/shared", place / name / "shared")
        return ["--out", place / name, *as_options([*SETTINGS, *overrides])]

    def training_seconds(*names):
        return [
            r["seconds"] for name in names for r in ResultsFolder(place / name).records().values()
        ]

    (sweep := place / "pair.yaml").write_text("grid: {seed: [0, 1]}")
    shared_only = as_options([*SETTINGS, *overrides, "steps=1", "evaluation.samples=100"])
    measure("run", sweep, "--out", place / "ready", *shared_only)

    alone = measure("train", *options("alone"))
    pair = [start("train", *options(f"pair{seed}"), "--set", f"seed={seed}") for seed in (0, 1)]
    side_by_side = max(cost_of(*process).seconds for process in pair)
    on_ray = measure("run", sweep, *options("ray"), "--max-concurrent", 2).seconds

    (record,) = ResultsFolder(place / "alone").records().values()
    evaluation = record["evaluation_seconds"] / (record["seconds"] + record["pretrain_seconds"])
    print(f"one run alone: {alone}; its pretraining took {record['pretrain_seconds']:.0f} s before")
    print(
        f"evaluation: {record['evaluation_seconds']:.1f} s, {evaluation:.1%} of it with its pretraining"
    )
    print(
        f"two side by side: {side_by_side:.1f} s, {2 * alone.seconds / side_by_side:.2f}× the throughput"
    )
    print(f"two on Ray: {on_ray:.1f} s, {on_ray / side_by_side - 1:+.1%}")
    plain, under_ray = training_seconds("pair0", "pair1"), training_seconds("ray")
    once = (on_ray - max(under_ray)) - (side_by_side - max(plain))
    print(f"  once for a sweep (start, stop, report): {once:.1f} s")
    print(f"  while training: {sum(under_ray) / sum(plain) - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), parser.parse_args().set)

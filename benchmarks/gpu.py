"""All that needs a GPU, within ten minutes.

    python benchmarks/gpu.py [--device cpu] [--set KEY=VALUE]...
    python benchmarks/gpu.py --pack 3.12

It makes the trials of `cnicgan check`, eagerly and with replay, runs the CUDA tests, times the step
against plain PyTorch, and times several processes on one card. It needs no Ray. A part that fails does
not stop the next.

`--pack` is for a machine with the usual scientific packages and that version of Python, but without
a network. It puts the project, its rarer dependencies and MNIST into benchmarks/packed, which the
script then uses.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from commands import as_options

ROOT = Path(__file__).resolve().parent.parent
PACKED = ROOT / "benchmarks/packed"
RARER_DEPENDENCIES = ["platformdirs", "pydantic", "ruamel.yaml"]
CHECK = """
from cnicgan.execution.checking import try_devices
print(*(trials := try_devices() + try_devices(replay=True)), sep="\\n")
raise SystemExit(any(trial.trouble for trial in trials))
"""


def pack(python):
    from cnicgan.data.catalog import CATALOG, data_folder
    from cnicgan.data.loading import load_built_in

    shutil.rmtree(PACKED, ignore_errors=True)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
    install += ["--target", PACKED, "--python-version", python, "--only-binary", ":all:"]
    subprocess.run([*install, *RARER_DEPENDENCIES], check=True)
    subprocess.run([*install, "--no-deps", "--upgrade", ROOT], check=True)
    load_built_in(CATALOG["mnist"], data_folder())  # Downloads it, if need be.
    shutil.make_archive(PACKED / "data", "gztar", data_folder(), "MNIST")


def run_together(commands, deadline):
    """Python's arguments for each process. At the deadline they are killed, with their children."""
    processes = [psutil.Popen([sys.executable, *map(str, words)], cwd=ROOT) for words in commands]
    _, late = psutil.wait_procs(processes, timeout=max(0, deadline - time.monotonic()))
    for process in late:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                member.kill()
    if late or any(process.returncode for process in processes):
        raise ChildProcessError("it ran out of time" if late else "it failed")


def measure(place, device, overrides):
    if PACKED.exists():
        print(f"The code and the data are those in {PACKED}.")
        shutil.unpack_archive(PACKED / "data.tar.gz", place, filter="data")
        os.environ.update(PYTHONPATH=str(PACKED), CNICGAN_DATA_DIR=str(place))
    chosen = ["--device", device]
    tests = ["-m", "pytest", "-q", "tests/execution", "-k", "cuda"]
    step = ["benchmarks/step.py", *chosen, *as_options(overrides)]
    card = ["benchmarks/card.py", *chosen, *as_options(overrides)]
    parts = [
        ("each recipe", 150, lambda end: run_together([["-c", CHECK]], end)),
        ("the CUDA tests", 90, lambda end: run_together([tests], end)),
        ("the step", 180, lambda end: run_together([step], end)),
        ("runs to a card", 160, lambda end: run_together([card], end)),
    ]
    deadline, troubles = time.monotonic(), []
    for name, seconds, part in parts:
        print(f"\n== {name}")
        deadline += seconds  # A part also has the time that the earlier ones left.
        try:
            part(deadline)
        except ChildProcessError as error:
            troubles.append(f"{name}: {error}")
    return "\n".join(troubles) or None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--pack", metavar="PYTHON")
    arguments = parser.parse_args()
    if arguments.pack:
        sys.exit(pack(arguments.pack))
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(measure(Path(scratch), arguments.device, arguments.set))

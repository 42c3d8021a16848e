"""Runs `cnicgan` as a user would, and measures it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """Peak resident memory of the command's own process."""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def start(*arguments, program="cnicgan"):
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL), time.perf_counter()


def cost_of(process, started):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{process.args} exited with {process.returncode}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def measure(*arguments):
    return cost_of(*start(*arguments))


def as_options(overrides):
    return [word for override in overrides for word in ("--set", override)]

"""Clears up after a private Ray, even when its driver was killed outright.

Ray's main processes die with the driver, but its agents linger for a minute or more, and its
folder stays. This small process waits for the driver's end of a pipe to close, then removes both.
"""

import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def start_janitor(scratch: Path, processes: list[psutil.Process]) -> subprocess.Popen[bytes]:
    """Leaving the result's `with` block sets it to work, and so does the death of this process."""
    # -P keeps this folder, whose modules could shadow others, off the import path.
    command = [sys.executable, "-P", __file__, str(scratch), *(str(p.pid) for p in processes)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def _wait_and_clear_up(scratch: str, *pids: str) -> None:
    processes = []
    for pid in pids:
        with suppress(psutil.Error):  # A Process knows when its id has passed to another.
            processes.append(psutil.Process(int(pid)))
    sys.stdin.read()
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=2)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _wait_and_clear_up(*sys.argv[1:])

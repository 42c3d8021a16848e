"""A sweep, from Python."""

import json
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cnicgan.data.catalog import data_folder
from cnicgan.errors import RunError
from cnicgan.planning.settings import flatten

from .files.plan import make_plan
from .files.sweep import load_sweep
from .options import Options


def run_sweep(
    sweep: str | Path,
    out: str | Path = "results",
    *,
    settings: Mapping[str, Any] | None = None,
    data_dir: str | Path | None = None,
    address: str | None = None,
    cpus_per_run: float | None = None,
    gpus_per_run: float | None = None,
    max_concurrent: int | None = None,
    runs_per_card: int | None = None,
    track: Sequence[str] = (),
    replay: bool = False,
) -> Path:
    """As `cnicgan run`, with `settings` for its `--set`. Returns the results folder.

    It runs in a process of its own, so a Ray or a signal handler of the caller's is left alone.
    Raises InputError for a sweep that will not do, and RunError if any run is not done in the end.
    """
    overrides = as_overrides(settings or {})
    data = data_folder(data_dir)
    Options(address, cpus_per_run, gpus_per_run, max_concurrent, runs_per_card)
    make_plan(load_sweep(str(sweep), overrides), data)
    options = {
        "out": out,
        "data-dir": data,
        "address": address,
        "cpus-per-run": cpus_per_run,
        "gpus-per-run": gpus_per_run,
        "max-concurrent": max_concurrent,
        "runs-per-card": runs_per_card,
    }
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    words += [f"--track={name}" for name in track]
    words += ["--replay"] if replay else []
    words += [f"--set={override}" for override in overrides]
    # -P: the caller's folder may have modules that shadow those of a dependency.
    command = [sys.executable, "-P", "-m", __package__, "run", *words, "--", str(sweep)]
    last = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        assert process.stdout is not None
        try:
            for line in process.stdout:
                print(last := line, end="", flush=True)  # A notebook shows only Python's output.
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    if process.returncode:
        raise RunError(f"the sweep ended with status {process.returncode}. {last.strip()}")
    return Path(out)


def as_overrides(settings: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""
    return [
        f"{name}={json.dumps(value, ensure_ascii=False, default=_as_json)}"
        for name, value in flatten(settings)
    ]


def _as_json(value: Any) -> Any:
    """A range, an array or any other collection is an axis. A path is its text."""
    if isinstance(value, np.ndarray | np.generic):
        # Through their text, so that a float32 of 0.1 is 0.1.
        return (value.astype(str).astype(float) if value.dtype.kind == "f" else value).tolist()
    return list(value) if isinstance(value, Iterable) else str(value)

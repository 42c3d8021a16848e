"""Small runs on the digits, and real `cnicgan` processes to watch and to kill."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from cnicgan.data.catalog import CATALOG
from cnicgan.data.loading import load_built_in
from cnicgan.parts.contracts import Method
from cnicgan.parts.registry import of_kind
from cnicgan.planning.datasets import Datasets
from cnicgan.planning.jobs import run_job, stages
from cnicgan.planning.resolve import Resolver
from cnicgan.planning.settings import parse
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import load_arrays

TINY = {
    "steps": 20,
    "pretrain.steps": 10,
    "oracle.steps": 10,
    "evaluation.samples": 100,
    "evaluation.curve_points": 2,
    "gan.batch_size": 16,
    "retrain.positive_batch": 8,
    "retrain.unlabeled_batch": 8,
}


METHODS = of_kind(Method)


def job_for(**given):
    return run_job(Resolver(Datasets(Path()).describe)(parse(given)))


@cache
def digits():
    return load_built_in(CATALOG["digits"], Path())


def new_task(job, dataset=None, checkpoint=None):
    from cnicgan.execution.active_job import task_of

    dataset = dataset or digits()
    shared = {need.kind: finish(new_task(need, dataset)).weights for need in job.needs}
    return task_of(job)(job, dataset, shared, "cpu", checkpoint)


def finish(task):
    while not task.done:
        task.advance()
    return task.conclude()


def write_sweep(file, base=None, **sections):
    """JSON is YAML."""
    file.write_text(json.dumps({"base": TINY | (base or {}), **sections}))
    return file


def as_options(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]


def records(folder):
    return ResultsFolder(folder).records()


def numbers(folder):
    """All that must be the same however the runs came about."""
    return {
        run_id: (
            record["metrics"],
            record["curves"],
            (folder / "runs" / run_id / "weights.safetensors").read_bytes(),
        )
        for run_id, record in records(folder).items()
        if record["status"] == "done"
    }


def resumed_from(record):
    return [machine["from_step"] for machine in record["provenance"]["machines"]][1:]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.1)
    return found


def marked_processes(mark):
    """Those with `mark` in their environment, orphans too."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            alive = process.status() != psutil.STATUS_ZOMBIE
            if alive and process.environ().get("CNICGAN_TEST_MARK") == mark:
                found.append(process)
    return found


class Command:
    def __init__(self, arguments, cwd, env=None, prefix=(), program="cnicgan"):
        self.mark = uuid.uuid4().hex
        self.log = cwd / f"{self.mark}.log"
        # Without SPT_NOENV, Ray's renaming of its workers wipes the environment that marks them.
        for_tests = {
            "CNICGAN_TEST_MARK": self.mark,
            "SPT_NOENV": "1",
            "CNICGAN_CHECKPOINT_SECONDS": "0.5",
        }
        self.seen = set()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*prefix, Path(sys.executable).with_name(program), *map(str, arguments)],
                cwd=cwd,
                env=os.environ | for_tests | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait(self, status=0, seconds=240):
        assert self.process.wait(seconds) == status, self.output
        assert "Traceback" not in self.output
        return self.output

    def until(self, condition):
        def met():
            found = condition()
            assert found or self.process.poll() is None, f"it ended too soon:\n{self.output}"
            return found

        return wait_for(met)

    def processes(self):
        """Every process of this command that is alive, the driver included."""
        with suppress(psutil.Error):
            self.seen.update(psutil.Process(self.process.pid).children(recursive=True))
        self.seen.update(marked_processes(self.mark))
        alive = []
        for process in self.seen:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def kill_all(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()


def titled(processes, title):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


def checkpoints(folder):
    return list(folder.glob("runs/*/checkpoint.safetensors"))


def resumes_exactly(job):
    for stage in stages(job):
        task = new_task(stage)
        while task.notes.step < task.steps // 2:
            task.advance()
        checkpoint, whole = task.checkpoint(), load_arrays(finish(task).weights)[0]
        resumed = finish(new_task(stage, checkpoint=checkpoint))
        np.testing.assert_equal(load_arrays(resumed.weights)[0], whole)

"""Sends settings, curves and final metrics to MLflow or to Weights & Biases."""

import importlib.util
import os
import re
import time
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from threading import Lock, Thread
from typing import Any

from cnicgan.errors import InputError, choose
from cnicgan.storage.formats import Document

PROJECT = "cnicgan"
# Of the 250 that MLflow allows. The rest is for a checksum, which keeps altered names apart.
MLFLOW_NAME_LENGTH = 240
MLFLOW_STATUSES = {"done": "FINISHED", "failed": "FAILED"}


class Mlflow:
    """Sends to MLFLOW_TRACKING_URI, or to MLflow's default. A resumed run keeps its entry there."""

    def __init__(self) -> None:
        from mlflow import MlflowClient

        self.client, self.open = MlflowClient(), dict[str, tuple[str, int]]()
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", PROJECT)
        found = self.client.get_experiment_by_name(name)
        self.experiment = found.experiment_id if found else self.client.create_experiment(name)

    def send(self, run: Document) -> None:
        from mlflow.entities import Metric

        mlflow_id, last = self.open.get(run["run_id"]) or self._begin(run)
        points = [point for point in run["curves"] if point["step"] > last]
        final = {f"final/{name}": value for name, value in run.get("metrics", {}).items()}
        last, now = max([last, *(point["step"] for point in points)]), int(time.time() * 1000)
        values = [
            Metric(_mlflow_name(name), value, now, max(point["step"], 0))
            for point in [*points, final | {"step": last}]
            for name, value in point.items()
            if name != "step"
        ]
        try:
            self.client.log_batch(mlflow_id, values)
            self.client.set_tag(mlflow_id, "last_step", last)
            self.open[run["run_id"]] = mlflow_id, last
        finally:  # Even if it has refused some value, the run must not stay RUNNING there.
            if status := run.get("status"):
                self.client.set_terminated(mlflow_id, MLFLOW_STATUSES.get(status, "KILLED"))

    def _begin(self, run: Document) -> tuple[str, int]:
        from mlflow.entities import Param

        for earlier in self.client.search_runs(
            [self.experiment], f"tags.run_id = '{run['run_id']}'"
        ):
            self.client.update_run(earlier.info.run_id, "RUNNING")
            return earlier.info.run_id, int(earlier.data.tags.get("last_step", -1))
        tags = {"run_id": run["run_id"]}
        info = self.client.create_run(self.experiment, tags=tags, run_name=run["title"]).info
        params = [Param(_mlflow_name(name), str(value)) for name, value in run["settings"].items()]
        self.client.log_batch(info.run_id, params=params)
        return info.run_id, -1


class Wandb:
    """Configured by the WANDB_ variables. It drops the steps that a resumed run sends again."""

    def __init__(self) -> None:
        self.wandb, self.open = importlib.import_module("wandb"), dict[str, tuple[Any, int]]()

    def send(self, run: Document) -> None:
        remote, last = self.open.get(run["run_id"]) or (self._begin(run), -1)
        for point in (point for point in run["curves"] if point["step"] > last):
            remote.log({n: v for n, v in point.items() if n != "step"}, last := point["step"], True)
        self.open[run["run_id"]] = remote, last
        if status := run.get("status"):
            remote.summary.update(
                {f"final/{name}": v for name, v in run.get("metrics", {}).items()}
            )
            self.open.pop(run["run_id"])[0].finish(int(status == "failed"))

    def _begin(self, run: Document) -> Any:
        return self.wandb.init(
            project=os.environ.get("WANDB_PROJECT", PROJECT),
            id=run["run_id"],
            name=run["title"],
            config=run["settings"],
            resume="allow",
            reinit="create_new",
            settings={"console": "off", "silent": True, "x_disable_stats": True},
        )


KINDS: dict[str, Callable[[], Mlflow | Wandb]] = {"mlflow": Mlflow, "wandb": Wandb}


class Trackers:
    """Each run is sent in the background, apart from the others. So a tracker that fails or hangs
    holds up neither the training nor another run's data."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = list(dict.fromkeys(choose(name, KINDS, "tracker") for name in names))
        for name in (name for name in self.names if not importlib.util.find_spec(name)):
            raise InputError(f"--track {name} takes an extra: pip install 'cnicgan[{name}]'.")
        self.clients: dict[str, Mlflow | Wandb] = {}
        self.connecting = {name: Lock() for name in self.names}
        self.latest: dict[tuple[str, str], Thread] = {}
        """For each tracker and run, the thread of the last message."""
        self.failing: set[tuple[str, str]] = set()
        self.warnings: deque[str] = deque()

    def send(self, run: Document) -> None:
        """`run` is a record with a `title`. One without a `status` is still training."""
        for name in self.names:
            before = self.latest.get(key := (name, run["run_id"]))
            # Each message has the whole curves, so the next one makes up for one that is skipped.
            if "status" in run or not (key in self.failing or (before and before.is_alive())):
                self.latest[key] = Thread(target=self._send, args=(name, run, before), daemon=True)
                self.latest[key].start()

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for (name, _), thread in self.latest.items():
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                self.warnings.append(f"{name} does not answer, and lacks some of the results.")

    def _send(self, name: str, run: Document, before: Thread | None) -> None:
        if before:
            before.join()
        try:
            with self.connecting[name]:
                self.clients[name] = self.clients.get(name) or KINDS[name]()
            self.clients[name].send(run)
        except Exception as error:  # Whatever it is, the results folder has the truth.
            self.failing.add((name, run["run_id"]))
            self.warnings.append(f"{name} has failed, and the runs go on: {str(error)[:200]}")


def _mlflow_name(name: str) -> str:
    """MLflow takes only a short, plain, relative path, while a metric may be named after any class."""
    parts = (re.sub(r"[^\w .\-]|\.\.|^\.?$", "_", part) for part in name.split("/"))
    allowed = "/".join(parts)[:MLFLOW_NAME_LENGTH]
    return name if allowed == name else f"{allowed}_{zlib.crc32(name.encode()):08x}"

"""Sends settings, curves and final metrics to MLflow or to Weights & Biases."""

import importlib.util
import os
import re
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Any

from cnicgan.errors import InputError, choose
from cnicgan.storage.formats import Document

PROJECT = "cnicgan"


class Mlflow:
    """To MLFLOW_TRACKING_URI, or MLflow's default. A resumed run goes on where it was."""

    def __init__(self) -> None:
        from mlflow import MlflowClient

        self.client, self.open = MlflowClient(), dict[str, tuple[str, int]]()
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", PROJECT)
        found = self.client.get_experiment_by_name(name)
        self.experiment = found.experiment_id if found else self.client.create_experiment(name)

    def send(self, run: Document) -> None:
        from mlflow.entities import Metric

        own, last = self.open.get(run["run_id"]) or self._begin(run)
        points = [point for point in run["curves"] if point["step"] > last]
        final = {f"final/{name}": value for name, value in run.get("metrics", {}).items()}
        last, now = max([last, *(point["step"] for point in points)]), int(time.time() * 1000)
        values = [
            Metric(_allowed(name), value, now, max(point["step"], 0))
            for point in [*points, final | {"step": last}]
            for name, value in point.items()
            if name != "step"
        ]
        self.client.log_batch(own, values)
        self.client.set_tag(own, "last_step", last)
        self.open[run["run_id"]] = own, last
        if status := run.get("status"):
            self.client.set_terminated(
                own, {"done": "FINISHED", "failed": "FAILED"}.get(status, "KILLED")
            )

    def _begin(self, run: Document) -> tuple[str, int]:
        from mlflow.entities import Param

        for earlier in self.client.search_runs(
            [self.experiment], f"tags.run_id = '{run['run_id']}'"
        ):
            self.client.update_run(earlier.info.run_id, "RUNNING")
            return earlier.info.run_id, int(earlier.data.tags.get("last_step", -1))
        tags = {"run_id": run["run_id"]}
        own = self.client.create_run(self.experiment, tags=tags, run_name=run["title"]).info.run_id
        self.client.log_batch(
            own, params=[Param(_allowed(n), str(v)) for n, v in run["settings"].items()]
        )
        return own, -1


class Wandb:
    """As its WANDB_ variables say. It drops the steps that a resumed run has sent before."""

    def __init__(self) -> None:
        self.wandb, self.open = importlib.import_module("wandb"), dict[str, tuple[Any, int]]()

    def send(self, run: Document) -> None:
        own, last = self.open.get(run["run_id"]) or (self._begin(run), -1)
        for point in (point for point in run["curves"] if point["step"] > last):
            own.log({n: v for n, v in point.items() if n != "step"}, last := point["step"], True)
        self.open[run["run_id"]] = own, last
        if status := run.get("status"):
            own.summary.update({f"final/{name}": v for name, v in run.get("metrics", {}).items()})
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


def tracker_names(typed: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(choose(name, KINDS, "tracker") for name in typed))
    for name in (name for name in names if not importlib.util.find_spec(name)):
        raise InputError(f"--track {name} takes an extra: pip install 'cnicgan[{name}]'.")
    return names


class Trackers:
    """They work in a thread of their own. One that fails or hangs never holds up a run."""

    def __init__(self, names: Sequence[str], warn: Callable[[str], None]) -> None:
        self.names, self.warn, self.begun = names, warn, dict[str, Mlflow | Wandb]()
        self.queue: SimpleQueue[Document | None] = SimpleQueue()
        self.thread = Thread(target=self._send_all, daemon=True)
        if names:
            self.thread.start()

    def send(self, run: Document) -> None:
        """A record, with a `title`. One without a `status` is still training."""
        if self.names:
            self.queue.put(run)

    def close(self, seconds: float) -> None:
        if self.thread.is_alive():
            self.queue.put(None)
            self.thread.join(seconds)
        if self.thread.is_alive():
            self.warn(f"{' or '.join(self.names)} does not answer, and lacks some of the results.")

    def _send_all(self) -> None:
        while run := self.queue.get():
            for name in self.names:
                try:
                    self.begun[name] = self.begun.get(name) or KINDS[name]()
                    self.begun[name].send(run)
                except Exception as error:  # Whatever it is, the results folder has the truth.
                    self.warn(f"{name} has failed, and the runs go on: {str(error)[:200]}")


def _allowed(name: str) -> str:
    """MLflow takes few signs in a name, and a class's name may have any."""
    return re.sub(r"[^\w .\-/]|\.\.", "_", name)

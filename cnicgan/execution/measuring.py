"""The job that takes a finished run's metrics from its weights."""

import math
from collections.abc import Mapping

import torch

from ..data.split import relabelling, with_test_negatives
from ..errors import is_gpu_fault, is_out_of_memory
from ..evaluation.metrics import Metrics
from ..evaluation.trained import TrainedRun
from ..names import names_of_classes
from ..planning.measuring import version_of
from ..planning.parts import Metric
from ..planning.registry import find
from ..planning.settings import fields, group_of
from ..storage.formats import Document
from .active_job import Outcome, Task
from .weights import load_networks, load_oracle

# Columns that every row of results.csv has.
RESERVED = {
    *("run_id", "status", "error", "evaluator", "record", "plans", "seconds", "cpu_seconds"),
    *("pu_accuracy", "pu_accuracy_initial", "generator_label_accuracy", "inception_score"),
    *("validation_accuracy", "proxy_accuracy", "learner_prior"),
}


class MeasureTask(Task):
    steps, trains_parts = 0, False

    def build(self) -> None:
        config, info = self.config, self.job.dataset
        dataset = with_test_negatives(self.dataset, config)
        networks = load_networks(self.job.settings, info, *self.shared["run"])
        networks.to(self.hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if "oracle" in self.shared:
            networks["oracle"] = load_oracle(
                config, dataset, self.shared["oracle"][0], self.hardware
            )
        relabel = relabelling(config, len(info.class_names))
        self.run = TrainedRun(
            class_names=names_of_classes(self.job.settings, info.class_names),
            train_images=dataset.train_images,
            train_labels=relabel[dataset.train_labels],
            test_images=dataset.test_images,
            test_labels=relabel[dataset.test_labels],
            _networks=networks,
            _config=config,
            _hardware=self.hardware,
        )

    def conclude(self) -> Outcome:
        """One metric that fails does not cost the others."""
        measures, errors = {}, []
        for metric in (find(Metric, name) for name in self.job.metrics):
            self.hardware.seed(self.config.seed)
            try:
                values = _checked(metric.measure(self.run, group_of(metric, self.job.settings)))
            except (Exception, SystemExit) as error:
                if is_gpu_fault(error) or is_out_of_memory(error):
                    raise  # No fault of the metric's, and worth another try.
                errors.append(f"{metric.name} raised {type(error).__name__}: {error}")
            else:
                version = version_of(metric, self.job.settings)
                measures[metric.name] = {"version": version, "values": values}
        failure = {"error": "; ".join(errors)} if errors else {}
        return Outcome(b"", {"measures": measures, **failure, **self.history()})

    def history(self) -> Document:
        return {"seconds": round(self.seconds, 2)}


def _checked(values: Mapping[str, float]) -> Metrics:
    if not isinstance(values, Mapping):
        raise TypeError("`measure` must return a dict of numbers, by the name of their column")
    for name in values.keys() & (RESERVED | fields().keys()):
        raise ValueError(f"the column {name!r} is taken")
    return {str(name): float(value) for name, value in values.items() if math.isfinite(value)}

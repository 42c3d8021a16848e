"""The job that takes a finished run's metrics from its weights."""

import math
from collections.abc import Mapping
from dataclasses import replace

import torch

from ..columns import is_taken
from ..data.split import relabelling, with_test_negatives
from ..errors import is_gpu_fault, is_out_of_memory
from ..evaluation.trained import TrainedRun
from ..names import names_of_classes
from ..parts.contracts import Metric
from ..parts.dependencies import refusing_reads
from ..parts.plugins import describe_error
from ..parts.registry import find, is_built_in
from ..planning.jobs import MeasureJob
from ..planning.settings import fields, group_of
from ..storage.formats import Document
from .active_job import Outcome
from .checkpointing import Store
from .tasks import PUTask
from .weights import load_networks, load_oracle


class MeasureTask(PUTask):
    job: MeasureJob
    steps, uses_run_precision = 0, False

    def build(self) -> None:
        config, info = self.judging, self.job.dataset
        dataset = with_test_negatives(self.dataset, config)
        networks = load_networks(self.job.settings, info, *self.shared["run"], self.job.code)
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
            _test=(dataset.test_images, relabel[dataset.test_labels]),
            _held_out=lambda: self.split()[1],
            _networks=networks,
            _config=config,
            _hardware=self.hardware,
        )

    def conclude(self) -> Outcome:
        """One metric that fails does not cost the others."""
        measures, errors = list[Document](), []
        for name, key in self.job.metrics.items():
            metric = find(Metric, name)
            self.hardware.seed(self.config.seed)
            run = self.run if metric.reads_test_set else replace(self.run, _test=None)
            try:
                with refusing_reads([metric], self.watch):
                    values = metric.measure(run, group_of(metric, self.job.settings))
                measures.append({"metric": name, **key, **self._checked(metric, values, measures)})
            except (Exception, SystemExit) as error:
                if is_gpu_fault(error) or is_out_of_memory(error):
                    raise  # No fault of the metric's, and worth another try.
                errors.append(f"{name} raised {describe_error(error)}")
        failure = {"error": "; ".join(errors)} if errors else {}
        return Outcome(b"", {"measures": measures, **failure, **self.history()})

    def keep(self, outcome: Outcome, store: Store) -> Document:
        store.save_measures(self.job.needs[0].id, outcome.findings["measures"])
        return outcome.findings

    def history(self) -> Document:
        return {"seconds": round(self.seconds, 2)}

    def _checked(
        self, metric: Metric, values: Mapping[str, float], done: list[Document]
    ) -> Document:
        if not isinstance(values, Mapping):
            raise TypeError("`measure` must return a dict of numbers, by the name of their column")
        owners = self.job.columns | {n: one["metric"] for one in done for n in one["values"]}
        for name in () if is_built_in(metric) else map(str, values):
            if is_taken(name, self.run.class_names) or name in fields():
                raise ValueError(f"the column {name!r} is built in. Choose another name")
            if owners.get(name, metric.name) != metric.name:
                raise ValueError(f"the column {name!r} is taken by the metric {owners[name]!r}")
        lower = dict.fromkeys(metric.higher_is_better, False)
        return {
            "values": {str(n): float(value) for n, value in values.items() if math.isfinite(value)},
            "lower_is_better": lower | dict.fromkeys(metric.lower_is_better, True),
            **({"by_oracle": True} if "oracle" in metric.needs else {}),
        }

"""The work that runs share: an oracle, an estimate of π, a pretrained classifier."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.split import HeldOut, PUData, as_told, relabelling, split
from ..evaluation.metrics import Metrics
from ..evaluation.oracle import OracleTraining
from ..nn.inference import logits_of
from ..nn.inputs import Images
from ..parts.contracts import ClassifierNetwork
from ..parts.dependencies import refusing_reads
from ..parts.plugins import import_afresh
from ..parts.registry import find
from ..parts.watching import Watch
from ..planning.jobs import Job
from ..storage.formats import Document, dump_arrays
from ..training.pretraining import Pretraining
from ..training.prior import PriorEstimation
from .active_job import Outcome, Task
from .weights import arrays_of


class OracleTask(Task):
    uses_run_precision = False

    def build(self) -> None:
        self.training = OracleTraining(self.judging.oracle, self.dataset, self.hardware)
        self.steps = self.judging.oracle.steps

    def conclude(self) -> Outcome:
        network, labels = self.training.classifier.network.eval(), self.dataset.test_labels
        test = Images(self.dataset.test_images, self.hardware)
        scores = logits_of(network, test, np.arange(len(labels))).softmax(1).cpu().numpy()
        # Kept, so that each run can state the oracle's accuracy on its own K+1 classes.
        weights = dump_arrays(
            arrays_of(network.state_dict()) | {"test_scores": scores}, self.history()
        )
        return Outcome(weights, {})


class PUTask(Task):
    """A job on P and U. It may run a user's parts, whose reads are therefore watched."""

    def __init__(self, job: Job, *arguments: Any, **options: Any) -> None:
        import_afresh(job.plugins)
        self.parts, self.watch = job.parts(), Watch()
        with refusing_reads(self.parts, self.watch):
            super().__init__(job, *arguments, **options)

    def advance(self) -> Metrics | None:
        with refusing_reads(self.parts, self.watch):
            return super().advance()

    @property
    def pretraining(self) -> tuple[dict[str, np.ndarray], Document]:
        """The weights and the notes of the classifier that this job starts from."""
        return self.shared.get("student") or self.shared["pretrain"]

    def labels(self, negatives: tuple[int | str, ...]) -> np.ndarray:
        """The class of each training image, among the K+1."""
        classes = len(self.job.dataset.class_names)
        return relabelling(self.config, classes, negatives)[self.dataset.train_labels]

    def split(self) -> tuple[PUData, HeldOut]:
        dataset, labels = self.dataset, self.labels(self.config.negative_classes)
        data, held = split(
            dataset.train_images, labels, self.config, self.job.dataset.partly_labelled
        )
        return replace(data, encoded=dataset.encoded, known_negatives=dataset.known_negatives), held

    def as_told(self, data: PUData) -> PUData:
        config, labels = self.config, self.labels(self.config.negative_classes)
        data = as_told(data, labels, config)
        # An estimate of π passes from job to job.
        told = next((notes for _, notes in self.shared.values() if "prior" in notes), {})
        if told and config.prior == "estimate":
            data = replace(data, prior=told["prior"])
        if told and config.prior_shares == "estimate":
            data = replace(data, prior_shares=np.array(told["prior_shares"]))
        if any(part.sees_hidden_labels for part in self.parts):
            data = replace(data, hidden_labels=labels)
        return data


class PriorTask(PUTask):
    def build(self) -> None:
        self.training = PriorEstimation(self.config, self.split()[0], self.hardware)
        self.steps = self.training.steps

    def conclude(self) -> Outcome:
        findings = self.training.estimate() | self.history()
        return Outcome(dump_arrays({}, findings), findings)


class PretrainTask(PUTask):
    def build(self) -> None:
        self.data = self.as_told(self.split()[0])
        self.training = Pretraining(self.config, self.data, self.hardware)
        self.closed_form = find(ClassifierNetwork, self.config.classifier.architecture).closed_form
        self.steps = 0 if self.closed_form else self.config.pretrain.steps

    def conclude(self) -> Outcome:
        findings: Document = {"prior": self.data.prior}
        if self.data.prior_shares is not None:
            findings["prior_shares"] = self.data.prior_shares.tolist()
        if self.closed_form:
            from ..encoded.solving import solve  # SciPy would slow every worker's start.

            findings |= solve(self.training.classifier.ema, self.data, self.config)
        findings |= self.history()
        return Outcome(dump_arrays(arrays_of(self.training.result()), findings), findings)

"""The shared work of pretraining's second stage: the neighbours in U, and a student of them."""

import numpy as np

from ..data.split import relabelling, unlabeled_alone
from ..storage.formats import Document, dump_arrays
from ..training.neighbours import NeighbourSearch
from ..training.student import Student
from .active_job import Outcome, Task
from .checkpointing import Store
from .tasks import PUTask
from .weights import arrays_of, tensors_of


class NeighboursTask(Task):
    uses_run_precision = False

    def build(self) -> None:
        config, dataset, info = self.config, self.dataset, self.job.dataset
        unlabeled = np.arange(len(dataset.train_images))
        if "seed" in self.job.settings:  # Or else U is the whole training set.
            relabel = relabelling(config, len(info.class_names), config.negative_classes)
            labels = relabel[dataset.train_labels]
            unlabeled = unlabeled_alone(dataset.train_images, labels, config, info.partly_labelled)
        self.training = NeighbourSearch(
            config.neighbours, dataset.train_images, unlabeled, self.hardware
        )
        self.steps = self.training.steps

    def replay_steps(self) -> None:
        """Its steps are few and large, so that replaying them would gain nothing."""

    def conclude(self) -> Outcome:
        return Outcome(dump_arrays(arrays_of(self.training.result()), self.history()), {})


class StudentTask(PUTask):
    def build(self) -> None:
        self.data = self.as_told(self.split()[0])
        teacher, neighbours = tensors_of(self.pretraining[0]), self.shared["neighbours"][0]
        self.training = Student(self.config, self.data, teacher, neighbours, self.hardware)
        self.steps = self.training.steps

    def conclude(self) -> Outcome:
        before = self.pretraining[1]
        earlier = before["seconds"] + before.get(
            "earlier_seconds", self.shared["neighbours"][1]["seconds"]
        )
        # An earlier student's agreement stands: it was that with the classifier that taught itself.
        findings = {"neighbour_agreement": round(self.training.agreement, 4)} | before
        findings |= self.history() | {"earlier_seconds": round(earlier, 2)}
        return Outcome(dump_arrays(arrays_of(self.training.result()), findings), findings)

    def keep(self, outcome: Outcome, store: Store) -> Document:
        least = self.config.neighbours.least_agreement
        skipped = (
            f"skipped: the neighbours' agreement is {self.training.agreement:.2f}, below {least:g}"
        )
        return super().keep(outcome, store) | ({} if self.steps else {"remark": skipped})

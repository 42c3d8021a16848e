"""A run: what it trains, what it measures, and what it leaves."""

import time

import numpy as np
from torch import Tensor, nn

from ..data.split import positives_alone, relabelling, with_test_negatives
from ..errors import DivergedError
from ..evaluation.classifier import ClassifierEvaluator
from ..evaluation.generator import (
    CURVE_SAMPLES,
    GRID_COLUMNS,
    GeneratorEvaluator,
    diversity,
    grid_samples,
)
from ..evaluation.metrics import Metrics
from ..nn.by_class import ByClass
from ..nn.inputs import as_png, tile, to_bytes
from ..parts.registry import find
from ..planning.jobs import OracleJob, RescoreJob
from ..planning.records import record_of, settings_of
from ..storage.folder import SAMPLES, WEIGHTS
from ..storage.formats import Document, dump_arrays
from ..training.algorithm import Method
from ..training.alternation import Alternation
from ..training.lesson import Lesson
from .active_job import Outcome
from .checkpointing import Store
from .tasks import PUTask
from .weights import arrays_of, load_oracle, tensors_of

# The values of the curves that depend on each way of scoring a run.
SCORED_BY = {
    "oracle.": ("generator_label_accuracy", "inception_score"),
    "test_negative_classes": ("pu_accuracy",),
}


class RunTask(PUTask):
    evaluator: GeneratorEvaluator | None = None
    """None where U has no labels, because its oracle is trained on those."""

    def build(self) -> None:
        config, dataset, info = self.config, self.dataset, self.job.dataset
        self.method = method = find(Method, config.method)
        self.relabel, self.pretrained = relabelling(config, len(info.class_names)), None
        if method.has_classifier:
            data, held = self.split()
            self.data, self.pretrained = self.as_told(data), tensors_of(self.pretraining[0])
            tested = with_test_negatives(dataset, self.judging)
            self.classifier_evaluator = ClassifierEvaluator(
                config, tested, not info.partly_labelled, self.data, held, self.hardware
            )
        else:
            labels = self.labels(config.negative_classes if config.positive_bias else ())
            self.data = positives_alone(dataset.train_images, labels, config)
        self.training = Alternation(config, method, self.data, self.pretrained, self.hardware)
        self.steps = config.steps if method.has_gan or method.retrains else 0
        if self.steps:
            points = min(config.evaluation.curve_points, self.steps)
            self.curve_steps = frozenset(self.steps * n // points for n in range(points + 1))
        if "oracle" in self.shared:
            oracle = load_oracle(self.judging, dataset, self.shared["oracle"][0], self.hardware)
            classes = self.training.labels.classes
            self.evaluator = GeneratorEvaluator(
                config, oracle, len(self.relabel), classes, self.hardware
            )

    def measure(self) -> Metrics:
        point = self._measure_classifier() if self.method.has_classifier else {}
        if self.evaluator:
            found = self.evaluator.measure(self.networks()["generator"], CURVE_SAMPLES)
            point |= {name: found[name] for name in ("generator_label_accuracy", "inception_score")}
        return point

    def picture(self) -> bytes | None:
        if not self.method.has_gan:
            return None
        classes = self.training.labels.classes
        shown = grid_samples(self.networks()["generator"], classes, self.config, self.hardware)
        return as_png(tile(to_bytes(shown), GRID_COLUMNS))

    def conclude(self) -> Outcome:
        started = time.perf_counter()
        sizes = {"positive_count": len(self.data.positives)}
        sizes |= {"unlabeled_size": len(self.data.unlabeled)} if self.method.has_classifier else {}
        findings: Document = {"metrics": {}, "trained_on": sizes}
        networks, samples = self.networks(), None
        if self.method.has_classifier:
            self._evaluate_classifier(networks["classifier"], findings)
            if encoded := self.dataset.encoded:
                networks["encoder"] = encoded.encoder
                findings["encoder"] = encoded.encoder.description
        if self.method.has_gan:
            generator, findings["confusion"] = networks["generator"], self.confusion()
            classes = self.training.labels.classes
            shown = grid_samples(generator, classes, self.config, self.hardware)
            samples = as_png(tile(to_bytes(shown), GRID_COLUMNS))
            findings["metrics"]["generator_diversity"] = diversity(
                shown, classes, self.training.images
            )
            if self.evaluator:
                self._evaluate_generator(self.evaluator, generator, shown, findings)
        if not all(weight.isfinite().all() for weight in networks.state_dict().values()):
            raise DivergedError("the weights are not finite after the last step")
        self.notes.evaluation_seconds += time.perf_counter() - started
        notes: Document = {"run_id": self.job.id}
        if self.method.has_gan and isinstance(networks["generator"], ByClass):
            notes["by_class"] = True
        if self.method.generative_model != Method.generative_model:
            notes["generative_model"] = self.method.generative_model
        # Unlike a revision, these are the same whether a part came from Python or from a plugin.
        if code := {p.kind: p.dependencies.revision for p in self.parts if p.dependencies}:
            notes["users_code"] = code
        weights = dump_arrays(arrays_of(networks.state_dict()), notes)
        return Outcome(weights, findings | self.history(), samples)

    def keep(self, outcome: Outcome, store: Store) -> Document:
        store.save_run(
            record_of(self.job, "done", outcome.findings),
            {WEIGHTS: outcome.weights} | ({SAMPLES: outcome.samples} if outcome.samples else {}),
        )
        return outcome.findings

    def networks(self) -> nn.ModuleDict:
        """The networks that are scored and exported."""
        networks = nn.ModuleDict()
        if self.method.has_classifier:
            networks["classifier"] = self.training.classifier.ema
        if self.method.has_gan:
            networks["generator"] = self.training.labels.by_class(self.training.gan.generator.ema)
        return networks

    def confusion(self) -> list[list[float]]:
        training = self.training
        return training.labels.confusion_of_classes(training.gan.confusion()).round(4).tolist()

    def _measure_classifier(self) -> Metrics:
        if self.notes.curves and "classifier_loss" not in self.notes.recent_losses:
            last = self.notes.curves[-1]  # It has not changed since.
            names = (
                "pu_accuracy",
                "validation_accuracy",
                "proxy_accuracy",
                "proxy_accuracy_error",
                "proxy_auc",
            )
            return {name: last[name] for name in names if name in last}
        classifier = self.training.classifier.ema
        point = self.classifier_evaluator.on_holdout(classifier)
        if self.classifier_evaluator.has_test_set:
            point["pu_accuracy"] = self.classifier_evaluator.on_test_sample(classifier)
        return point

    def _evaluate_classifier(self, classifier: nn.Module, findings: Document) -> None:
        found, pretraining = findings["metrics"], self.pretraining[1]
        if self.classifier_evaluator.has_test_set:
            initial = self.training.classifier_from(self.pretrained).eval()
            found["pu_accuracy_initial"] = self.classifier_evaluator.on_test_set(initial)[0]
            found["pu_accuracy"], confusion = self.classifier_evaluator.on_test_set(classifier)
            findings["test_confusion"] = confusion.round(4).tolist()
        if self.job.dataset.partly_labelled:
            findings["called_shares"] = self.classifier_evaluator.on_unlabeled(classifier)
        found |= self.classifier_evaluator.on_holdout(classifier) | {
            "learner_prior": self.data.prior
        }
        if self.data.prior_shares is not None:
            findings["prior_shares"] = self.data.prior_shares.round(4).tolist()
        findings |= {
            name: pretraining[name]
            for name in ("estimates", "doubted", "copies")
            if name in pretraining
        }
        if self.config.neighbours.count:
            found["second_opinion"] = float(self.training.lesson is not None)
        if "neighbour_agreement" in pretraining:
            found["neighbour_agreement"] = pretraining["neighbour_agreement"]
        if self.training.lesson and not self.job.dataset.partly_labelled:
            found |= self._evaluate_lesson(self.training.lesson)
        seconds = pretraining["seconds"] + pretraining.get("earlier_seconds", 0)
        findings["pretrain_seconds"] = round(seconds, 2)

    def _evaluate_lesson(self, lesson: Lesson) -> Metrics:
        """By U's hidden labels. Those of P were given, and do not count."""
        spread = np.setdiff1d(self.data.unlabeled, self.data.positives)
        is_right = lesson.labels.argmax(1).cpu().numpy() == self.labels(())
        return {"spread_label_accuracy": float(is_right[spread].mean())}

    def _evaluate_generator(
        self, evaluator: GeneratorEvaluator, generator: nn.Module, shown: Tensor, findings: Document
    ) -> None:
        findings["metrics"] |= evaluator.measure(generator, self.judging.evaluation.samples)
        verdicts = evaluator.judge(evaluator.scores([shown]))
        findings["sample_verdicts"] = verdicts.reshape(-1, GRID_COLUMNS).tolist()
        scores, labels = self.shared["oracle"][0]["test_scores"], self.dataset.test_labels
        findings["evaluator"] = {
            "id": next(job.id for job in self.job.needs if isinstance(job, OracleJob)),
            "oracle_accuracy": float(np.mean(evaluator.judge(scores) == self.relabel[labels])),
            "scorer_accuracy": float(np.mean(scores.argmax(1) == labels)),
        }


class RescoreTask(RunTask):
    """The networks along the way are gone, so a curve that is scored anew has only its ends."""

    job: RescoreJob

    def precision(self) -> str:
        return self.job.finished["provenance"]["precision"]

    def build(self) -> None:
        super().build()
        before, self.steps = settings_of(self.job.finished), 0
        self.curves = [dict(point) for point in self.job.finished["curves"]]
        changed = [name for name, value in self.job.settings.items() if before.get(name) != value]
        outdated = [
            value
            for start, values in SCORED_BY.items()
            if any(name.startswith(start) for name in changed)
            for value in values
        ]
        first = self.measure() if outdated else {}
        weights = tensors_of(self.shared["run"][0])
        networks = self.networks()
        networks.load_state_dict({name: weights[name] for name in networks.state_dict()})
        ends = {0: first, len(self.curves) - 1: self.measure() if outdated else {}}
        for index, point in enumerate(self.curves):
            for name in point.keys() & outdated:
                if index in ends:
                    point[name] = round(ends[index][name], 5)
                else:
                    del point[name]

    def confusion(self) -> list[list[float]]:
        return self.job.finished["confusion"]

    def history(self) -> Document:
        history, finished = super().history(), self.job.finished
        trained = {name: finished[name] for name in ("seconds", "cpu_seconds", "provenance")}
        source = finished["run_id"]
        for name in ("shared_cpu_seconds", "shared_checksums"):
            history[name] = {job: value for job, value in history[name].items() if job != source}
        return (
            history
            | trained
            | {"curves": self.curves, "trained_as": finished.get("trained_as", source)}
        )

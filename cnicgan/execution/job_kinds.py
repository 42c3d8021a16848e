"""Each kind of job: what it trains, what it measures, and what it leaves."""

import time
from dataclasses import replace

import numpy as np
from torch import Tensor, nn

from ..data.split import relabelling, split, with_test_negatives
from ..errors import DivergedError
from ..evaluation.classifier import ClassifierEvaluator
from ..evaluation.generator import CURVE_SAMPLES, GRID_COLUMNS, GeneratorEvaluator, grid_samples
from ..evaluation.metrics import Metrics
from ..evaluation.oracle import OracleTraining
from ..nn.inference import logits_of
from ..nn.inputs import Images, as_png, tile, to_bytes
from ..planning.parts import ClassifierNetwork, Method, Objective
from ..planning.registry import find
from ..storage.formats import Document, dump_arrays
from ..training.alternation import Alternation
from ..training.pretraining import Pretraining
from ..training.prior import PriorEstimation
from .active_job import Outcome, Task
from .measuring import MeasureTask
from .weights import arrays_of, load_oracle, tensors_of


class OracleTask(Task):
    trains_parts = False

    def build(self) -> None:
        self.training = OracleTraining(self.config.oracle, self.dataset, self.hardware)
        self.steps = self.config.oracle.steps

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
    def build(self) -> None:
        config, dataset, info = self.config, self.dataset, self.job.dataset
        self.relabel = relabelling(config, len(info.class_names))
        labels = relabelling(config, len(info.class_names), config.negative_classes)[
            dataset.train_labels
        ]
        data, held = split(dataset.train_images, labels, config, info.partly_labelled)
        # An estimate of π passes from job to job.
        told = next((notes for _, notes in self.shared.values() if "prior" in notes), {})
        if told and config.prior == "estimate":
            data = replace(data, prior=told["prior"])
        if told and config.prior_shares == "estimate":
            data = replace(data, prior_shares=np.array(told["prior_shares"]))
        if (
            find(Objective, config.classifier.estimator).sees_hidden_labels
            and self.job.kind != "prior"
        ):
            data = replace(data, hidden_labels=labels)
        self.data = replace(data, encoded=dataset.encoded, known_negatives=dataset.known_negatives)
        self.classifier_evaluator = ClassifierEvaluator(
            config,
            with_test_negatives(dataset, config),
            not info.partly_labelled,
            self.data,
            held,
            self.hardware,
        )


class PriorTask(PUTask):
    def build(self) -> None:
        super().build()
        self.training = PriorEstimation(self.config, self.data, self.hardware)
        self.steps = self.training.steps

    def conclude(self) -> Outcome:
        findings = self.training.estimate() | self.history()
        return Outcome(dump_arrays({}, findings), findings)


class PretrainTask(PUTask):
    def build(self) -> None:
        super().build()
        self.training = Pretraining(self.config, self.data, self.hardware)
        self.closed_form = find(ClassifierNetwork, self.config.classifier.architecture).closed_form
        self.steps = 0 if self.closed_form else self.config.pretrain.steps

    def conclude(self) -> Outcome:
        network = self.training.classifier.ema
        findings: Document = {"prior": self.data.prior}
        if self.data.prior_shares is not None:
            findings["prior_shares"] = self.data.prior_shares.tolist()
        if self.closed_form:
            findings |= self.training.solve()
        if self.classifier_evaluator.has_test_set:
            findings["pu_accuracy"] = self.classifier_evaluator.on_test_set(network)[0]
        findings |= self.history()
        return Outcome(dump_arrays(arrays_of(self.training.result()), findings), findings)


class RunTask(PUTask):
    evaluator: GeneratorEvaluator | None = None
    """It takes an oracle, and so the labels of U."""

    def build(self) -> None:
        super().build()
        config = self.config
        pretrained = tensors_of(self.shared["pretrain"][0]) if "pretrain" in self.shared else None
        self.method = method = find(Method, config.method)
        self.training = Alternation(config, method, self.data, pretrained, self.hardware)
        self.steps = config.steps if method.has_gan or method.retrains else 0
        points = min(config.evaluation.curve_points, config.steps)
        self.curve_steps = frozenset(self.steps * point // points for point in range(points + 1))
        if "oracle" in self.shared:
            oracle = load_oracle(config, self.dataset, self.shared["oracle"][0], self.hardware)
            classes = self.training.gan.classes
            self.evaluator = GeneratorEvaluator(
                config, oracle, len(self.relabel), classes, self.hardware
            )

    def measure(self) -> Metrics:
        point = self._measure_classifier() if self.method.has_classifier else {}
        if self.evaluator:
            found = self.evaluator.measure(self.training.gan.generator.ema, CURVE_SAMPLES)
            point |= {name: found[name] for name in ("generator_label_accuracy", "inception_score")}
        return point

    def conclude(self) -> Outcome:
        started = time.perf_counter()
        findings: Document = {"metrics": {}}
        networks, samples = nn.ModuleDict(), None
        if self.method.has_classifier:
            networks["classifier"] = self.training.classifier.ema
            self._evaluate_classifier(networks["classifier"], findings)
            if encoded := self.dataset.encoded:
                networks["encoder"] = encoded.encoder
                findings["encoder"] = encoded.encoder.description
        if self.method.has_gan:
            gan = self.training.gan
            networks["generator"] = generator = gan.generator.ema
            findings["confusion"] = gan.confusion().cpu().double().numpy().round(4).tolist()
            shown = grid_samples(generator, gan.classes, self.config, self.hardware)
            samples = as_png(tile(to_bytes(shown), GRID_COLUMNS))
            if self.evaluator:
                self._evaluate_generator(self.evaluator, generator, shown, findings)
        if not all(weight.isfinite().all() for weight in networks.state_dict().values()):
            raise DivergedError("the weights are not finite after the last step")
        self.notes.evaluation_seconds += time.perf_counter() - started
        notes = {"run_id": self.job.id}
        if self.method.generative_model != Method.generative_model:
            notes["generative_model"] = self.method.generative_model
        weights = dump_arrays(arrays_of(networks.state_dict()), notes)
        return Outcome(weights, findings | self.history(), samples)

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
        found, pretraining = findings["metrics"], self.shared["pretrain"][1]
        if self.classifier_evaluator.has_test_set:
            found["pu_accuracy_initial"] = pretraining["pu_accuracy"]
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
            name: pretraining[name] for name in ("estimates", "doubted") if name in pretraining
        }
        findings["pretrain_seconds"] = pretraining["seconds"]

    def _evaluate_generator(
        self, evaluator: GeneratorEvaluator, generator: nn.Module, shown: Tensor, findings: Document
    ) -> None:
        findings["metrics"] |= evaluator.measure(generator, self.config.evaluation.samples)
        verdicts = evaluator.judge(evaluator.scores([shown]))
        findings["sample_verdicts"] = verdicts.reshape(-1, GRID_COLUMNS).tolist()
        scores, labels = self.shared["oracle"][0]["test_scores"], self.dataset.test_labels
        findings["evaluator"] = {
            "id": next(job.id for job in self.job.needs if job.kind == "oracle"),
            "oracle_accuracy": float(np.mean(evaluator.judge(scores) == self.relabel[labels])),
            "scorer_accuracy": float(np.mean(scores.argmax(1) == labels)),
        }


TASKS = {
    "oracle": OracleTask,
    "prior": PriorTask,
    "pretrain": PretrainTask,
    "run": RunTask,
    "measure": MeasureTask,
}

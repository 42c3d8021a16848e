"""The built-in columns of `results.csv`, and what each number is."""

from collections.abc import Iterable
from typing import NamedTuple


class Column(NamedTuple):
    title: str = ""
    lower_is_better: bool | None = None
    """None for a number that is no score."""
    is_share: bool = False
    """It is stored as a fraction, and shown in percent."""
    judged_by: str = ""
    """The accuracy of the evaluator that it rests on, by its name in a record."""


ORACLE, SCORER = "oracle_accuracy", "scorer_accuracy"


def _accuracy(title: str, judged_by: str = "") -> Column:
    return Column(title, lower_is_better=False, is_share=True, judged_by=judged_by)


def _distance(title: str) -> Column:
    return Column(f"{title} (oracle features)", lower_is_better=True, judged_by=ORACLE)


METRICS = {
    "pu_accuracy_initial": _accuracy("Initial PU accuracy"),
    "pu_accuracy": _accuracy("PU accuracy"),
    "generator_label_accuracy": _accuracy("Generator label accuracy", ORACLE),
    "inception_score": Column("Inception Score (own scorer)", False, judged_by=SCORER),
    "inception_score_std": Column(),
    "inception_score_all": Column(
        "Inception Score (own scorer, all classes)", False, judged_by=SCORER
    ),
    "inception_score_all_std": Column(),
    "balanced_accuracy": _accuracy("Balanced accuracy"),
    "macro_f1": _accuracy("Macro F1"),
    "binary_precision": _accuracy("Binary precision"),
    "binary_recall": _accuracy("Binary recall"),
    "binary_f1": _accuracy("Binary F1"),
    "binary_average_precision": _accuracy("Binary average precision"),
    "auc": _accuracy("AUC"),
    "calibration_error": Column("Calibration error", True, is_share=True),
    "frechet_distance": _distance("Fréchet distance"),
    "frechet_distance_floor": _distance("Fréchet distance of real images"),
    "kernel_distance": _distance("Kernel distance"),
    "kernel_distance_floor": _distance("Kernel distance of real images"),
    "generator_precision": _accuracy("Generator precision (oracle features)", ORACLE),
    "generator_recall": _accuracy("Generator recall (oracle features)", ORACLE),
    "generator_diversity": Column("Generator diversity"),
    "validation_accuracy": _accuracy("Validation accuracy"),
    "proxy_accuracy": _accuracy("Proxy accuracy"),
    "proxy_accuracy_error": Column(lower_is_better=True, is_share=True),
    "proxy_auc": _accuracy("Proxy AUC"),
    "learner_prior": Column(),
    "seconds": Column(lower_is_better=True),
    "cpu_seconds": Column(lower_is_better=True),
    "pretrain_seconds": Column(lower_is_better=True),
}
"""Every table has these, in this order."""
NUMBERS = METRICS | {
    "frechet_distance_inception_v3": Column("Fréchet distance (Inception v3)", True),
    "neighbour_agreement": Column("Agreement of the neighbours"),
    "spread_label_accuracy": _accuracy("Accuracy of the spread labels"),
    "second_opinion": Column("Second opinion taken"),
    "scorer_accuracy": _accuracy(""),
}
PROVENANCE = [
    *("evaluator", "scorer_accuracy", "data_encoding", "resolved_precision", "hidden_labels"),
    *("warning", "error"),
]
# The first four open each row, and `load_results` adds the others.
OF_A_RUN = ("run_id", "status", "sweep", "arm", "record", "samples_file", "plans")
RECALL = "recall_"


def is_taken(name: str, class_names: Iterable[str]) -> bool:
    return name in (*NUMBERS, *PROVENANCE, *OF_A_RUN, *(RECALL + one for one in class_names))

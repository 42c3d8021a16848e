"""What can be said of a model that was fitted to someone's own images, in sentences."""

from collections.abc import Iterator

from ..evaluation.signs import warning_signs
from ..names import NEGATIVE, class_names
from ..storage.formats import Document
from .choices import LEAST_POSITIVES_TO_HOLD_OUT, POSITIVES_FOR_A_GOOD_ESTIMATE

NEARLY_ALL = 0.95
# In the record of a model on an encoder: how many test images were left out as copies.
TEST_COPIES = "test_copies"


def summary_of(record: Document) -> Iterator[str]:
    yield from (f"warning: {sign}" for sign in warning_signs(record))
    if "called_shares" not in record:
        return
    metrics, names = record["metrics"], class_names(record)
    how = "estimated" if record["settings"]["prior"] == "estimate" else "as given"
    yield f"π = {metrics['learner_prior']:.3f} ({how}): the share of the unlabeled images in a class."
    shares = dict(zip(names, record["called_shares"], strict=True))
    yield from _of_each_class(record) if "estimates" in record else _of_a_network(record)
    yield "They are predicted as: " + ", ".join(
        f"{name} {share:.1%}" for name, share in shares.items()
    )
    if copies := record.get(TEST_COPIES):
        yield f"warning: {copies:,} test images are copies of training images, and were not scored."
    if "pu_accuracy" in metrics:
        yield f"Accuracy on the test images: {metrics['pu_accuracy']:.1%}."
    elif copies:
        yield "Accuracy: unknown, as all the positive or all the negative test images are copies."
    for name, share in shares.items():
        # With rare classes, nearly everything should be `other`.
        if share >= NEARLY_ALL and (name != names[-1] or 1 - share < metrics["learner_prior"] / 3):
            yield (
                f"warning: nearly everything ({share:.0%}) is predicted as {name}. If that cannot be, "
                "check π and give --prior, label more images, or try --encoder."
            )


def _of_each_class(record: Document) -> Iterator[str]:
    def ranged(estimate: list[float], digits: int = 0) -> str:
        value, low, high = (f"{share:.{digits}%}" for share in estimate)
        return value if low == high else f"{value} ({low} to {high})"

    for name, estimate in zip(class_names(record), record["estimates"], strict=False):
        if not estimate["share"][0]:
            yield f"  {name}: none was found. The review page shows the nearest misses."
            continue
        yield (
            f"  {name}: share {ranged(estimate['share'], 1)}, precision {ranged(estimate['precision'])}, "
            f"recall {ranged(estimate['recall'])}"
        )
    if copies := record.get("copies"):
        yield f"{copies:,} images are copies, turns or near copies of others, and were not counted twice."
    yield "These are estimates. They hold if the labelled images are typical of their class."


def _of_a_network(record: Document) -> Iterator[str]:
    metrics, settings = record["metrics"], record["settings"]
    if "prior_shares" in record:
        shares = zip(class_names(record), record["prior_shares"], strict=False)
        yield "  " + ", ".join(
            f"{name} {share * metrics['learner_prior']:.1%}" for name, share in shares
        )
    fewest = min(record["data"]["class_counts"][:-1])
    if settings["prior"] == "estimate" and fewest < POSITIVES_FOR_A_GOOD_ESTIMATE:
        yield (
            f"warning: with under {POSITIVES_FOR_A_GOOD_ESTIMATE} labelled images in a class, the "
            "estimate is often far too high. Look at a hundred unlabeled images, and give the "
            "share that belongs to your classes as --prior."
        )
    if "proxy_accuracy" in metrics:
        value, reach = metrics["proxy_accuracy"], 2 * metrics["proxy_accuracy_error"]
        low, high = (min(max(end, 0), 1) for end in (value - reach, value + reach))
        yield (
            f"Accuracy: probably {low:.0%} to {high:.0%}, from held-out images. Predicting `{NEGATIVE}` "
            f"for all would score {1 - metrics['learner_prior']:.0%}. Both hold only if π is right and "
            "the labelled images are typical."
        )
    elif "pu_accuracy" not in metrics:
        yield (
            "Accuracy: unknown, as no image was held out. That is done from "
            f"{LEAST_POSITIVES_TO_HOLD_OUT} labelled images up. Look through review.html."
        )

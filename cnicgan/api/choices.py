"""How `fit` and the estimator choose to train, from the images and the few settings given."""

import re
from dataclasses import replace

from ..config import Settings
from ..data.catalog import DatasetInfo
from ..encoded.encoder import Encoder, checksum_of
from ..errors import InputError, blame, choose
from ..names import NEGATIVE
from ..parts.contracts import Method
from ..parts.registry import find
from ..planning import recipes
from ..planning.jobs import RunJob, digest, run_job
from ..planning.resolve import LEAST_POSITIVES_TO_ESTIMATE, Resolver
from ..planning.settings import parse_value

# With fewer, a hold-out would cost more accuracy than it could measure.
LEAST_POSITIVES_TO_HOLD_OUT = 100
MOST_HELD_OUT_POSITIVES = 400
POSITIVES_FOR_A_GOOD_ESTIMATE = 100  # Of each class.
# The second is too small for an encoder to see anything in.
LARGEST_SMALL_SIDE, LARGEST_TINY_SIDE = 32, 12
# Whoever sets one of these expects the classifier to be trained by descent.
OF_DESCENT = ("classifier.", "pretrain.", "retrain.", "estimate.", "augment.")


def suits_best(info: DatasetInfo) -> bool:
    """It pulls the predictions to the estimated shares, and from few labels those are too high."""
    labelled = min(info.class_counts[:-1]) >= POSITIVES_FOR_A_GOOD_ESTIMATE
    return info.channels == 1 and info.side <= LARGEST_SMALL_SIDE and labelled


def suits_an_encoder(info: DatasetInfo) -> bool:
    return info.side > LARGEST_TINY_SIDE and not suits_best(info)


def wants_descent(given: Settings) -> bool:
    return any(name.startswith(OF_DESCENT) for name in given)


def wants_pixels(given: Settings) -> bool:
    """Whether the settings describe a network of images, which an encoder would take the place of."""
    method = find(Method, given.get("method", recipes.FIT_WITH_ENCODER["method"]))
    # Those would send every generated image through the encoder, or have no use for one.
    unsuited = method.has_auxiliary_loss or not method.has_classifier
    return unsuited or any(
        name.startswith((*OF_DESCENT, "recipe", "consistency.", "strong.", "neighbours."))
        for name in given
    )


def plain_job(
    info: DatasetInfo, given: Settings, encoder: Encoder | None, added: Settings | None = None
) -> RunJob:
    """By descent under `compact`, with π divided as P is unless `given` says otherwise."""
    positives = sum(info.class_counts[:-1])
    holdout = round(min(0.2, MOST_HELD_OUT_POSITIVES / positives), 3)
    usual = recipes.FIT | {"holdout": holdout * (positives >= LEAST_POSITIVES_TO_HOLD_OUT)}
    if encoder:
        info, usual = _through(encoder, info), usual | recipes.FIT_WITH_ENCODER
    usual |= added or {}
    resolved = Resolver(lambda _: info)(usual | given | {"dataset": info.name})
    # What `fit` chooses by itself stands for a recipe.
    return run_job(replace(resolved, usual=resolved.usual | usual))


def job_like(info: DatasetInfo, settings: Settings, encoder: Encoder) -> RunJob:
    """The job that has these very settings."""
    given = {name: value for name, value in settings.items() if name != "positive_rate"}
    # Stored classes are places, which would be taken for names among numbered classes.
    given["positive_classes"] = tuple(info.class_names[n] for n in settings["positive_classes"])
    resolved = Resolver(lambda _: _through(encoder, info))(given | {"dataset": info.name})
    return run_job(replace(resolved, usual=resolved.usual | given))


def _through(encoder: Encoder, info: DatasetInfo) -> DatasetInfo:
    fingerprint = digest([info.fingerprint, checksum_of(encoder)])
    return replace(info, fingerprint=fingerprint, encoded=True)


def chosen_job(info: DatasetInfo, given: Settings, encoder: Encoder | None) -> RunJob:
    """What does best on such data, as far as `given` leaves the choice."""
    if encoder and not wants_descent(given):
        return plain_job(info, given, encoder, recipes.FIT_IN_CLOSED_FORM)
    added = dict(recipes.FIT_WITH_SHARES)
    if sum(info.class_counts[:-1]) < LEAST_POSITIVES_TO_ESTIMATE:
        del added["prior_shares"]
    if not encoder and suits_best(info):
        added |= recipes.FIT_SMALL_AND_GREY
    return plain_job(info, given, encoder, added)


def refuse_a_poor_estimate(job: RunJob, given: Settings) -> None:
    """From pixels and few labels π comes out far too high, unless someone asks for that estimate."""
    fewest = min(job.dataset.class_counts[:-1])
    guesses = job.estimate and job.settings["prior"] == "estimate" and "prior" not in given
    if guesses and not job.dataset.encoded and fewest < POSITIVES_FOR_A_GOOD_ESTIMATE:
        raise InputError(
            f"a class has only {fewest} labelled images. Without an encoder it takes "
            f"{POSITIVES_FOR_A_GOOD_ESTIMATE} to estimate π, the share of the unlabeled images that "
            "belong to your classes. Look at a hundred of those, and give that share, as in "
            "--prior 20%. --prior estimate takes the estimate all the same."
        )


def prior_settings(typed: str, info: DatasetInfo) -> Settings:
    """From `30%`, or from a share for each class, as in `horse=12%,ship=4%`."""
    with blame("--prior"):
        if "=" not in typed:
            return {"prior": parse_value("prior", typed.strip())}
        names, pairs = (
            info.class_names[:-1],
            re.findall(r"\s*(.+?)\s*=\s*([^=,;]+?)\s*(?:[,;]|$)", typed),
        )
        shares = {choose(name, names, "class"): _share(share) for name, share in pairs}
        if len(pairs) != len(names) or shares.keys() != set(names):
            raise InputError(
                f"give one share for each of {', '.join(names)}, as in {names[0]}=12%."
            )
        if (total := round(sum(shares.values()), 9)) >= 1:
            raise InputError(f"the shares sum to {total:.0%}, which leaves nothing for {NEGATIVE}.")
        return {"prior": total, "prior_shares": tuple(shares[name] for name in names)}


def _share(typed: str) -> float:
    if not isinstance(share := parse_value("prior", typed), float):
        raise InputError("give a number for each class, or leave all of them to be estimated.")
    return share

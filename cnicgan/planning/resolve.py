"""From the few settings that a user gave to a whole run, checked against its data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ..config import Settings, check_layers
from ..data.catalog import DatasetInfo, class_numbers
from ..data.split import largest_unlabeled_size, one_in
from ..errors import InputError, blame
from ..parts.contracts import ClassifierNetwork, GenerativeModel, Method, Objective
from ..parts.registry import SELECTORS, find, is_built_in, parts_of, revise
from . import recipes
from .datasets import data_key
from .recipes.budget import for_budget
from .recipes.lopsided import for_lopsided
from .settings import as_config, general_defaults

# With fewer, too few positives lie above any threshold for their share to be measured.
LEAST_POSITIVES_TO_ESTIMATE = 50
LEAST_UNLABELED_PER_CLASS = 4


@dataclass(frozen=True)
class Resolved:
    """Every setting, with sizes as counts and classes as numbers."""

    settings: Settings
    dataset: DatasetInfo
    departures: Settings
    """The settings that differ from the recipe's, the seed apart."""
    usual: Settings
    """The built-in recipe's values, which stand in for the settings that are switched off."""
    compact: Settings
    """The default recipe's values on this data."""
    by_objective: tuple[str, ...] = ()
    """The settings for which the objective has replaced the recipe's value."""

    @property
    def method(self) -> Method:
        return find(Method, self.settings["method"])


class Resolver:
    """Resolves many runs, and works out only once what they have in common."""

    def __init__(self, describe: Callable[[Settings], DatasetInfo]) -> None:
        revise()
        self.describe = describe
        self.general = general_defaults()
        self.defaults: dict[tuple[Any, ...], tuple[DatasetInfo, Settings, Settings, Settings]] = {}
        self.for_any_seed = lru_cache(maxsize=4096)(lambda *given: self._resolve(dict(given)))

    def __call__(self, given: Settings) -> Resolved:
        common = self.for_any_seed(*(item for item in given.items() if item[0] != "seed"))
        seed = given.get("seed", self.general["seed"])
        return replace(common, settings=common.settings | {"seed": seed})

    def _resolve(self, given: Settings, many: bool = False) -> Resolved:
        stated = self.general | given
        key = data_key(stated), (recipe := stated["recipe"]), many
        if key not in self.defaults:
            dataset = self.defaults[*key[:2], False][0] if many else self.describe(stated)
            self.defaults[key] = (
                dataset,
                self.general | recipes.defaults(recipe, dataset, many=many),
                self.general | recipes.defaults(recipe, dataset, built_in_only=True, many=many),
                self.general | recipes.defaults("compact", dataset),
            )
        dataset, defaults, built_in, compact = self.defaults[key]
        if "positive_rate" in given and given.get("positive_count") is not None:
            raise InputError("positive_rate and positive_count both size P. Keep one.")

        defaults = recipes.for_architecture(defaults, given, dataset)
        defaults = for_budget(defaults, (defaults | given)["budget"])
        settings = defaults | given
        if "positive_rate" in given:
            settings["positive_count"] = None  # A data source's default may be a count.
        for name in given.keys() & {
            "positive_classes",
            "negative_classes",
            "test_negative_classes",
        }:
            with blame(name):
                settings[name] = given[name] and class_numbers(given[name], dataset)
        _check_classes(settings, dataset)
        counts = _counts(settings, dataset)
        if settings["positive_counts"]:
            settings["positive_count"] = _total_of_positives(settings, given, counts)
        elif dataset.partly_labelled and not given.keys() & {"positive_rate", "positive_count"}:
            settings["positive_count"] = sum(counts[:-1])
        elif "positive_rate" not in given:  # The default was chosen for other classes.
            settings["positive_rate"] = min(
                settings["positive_rate"], sum(counts[:-1]) / dataset.size
            )
        _size_positives(settings, counts, dataset)
        if not many and recipes.has_many_labels(settings):
            return self._resolve(given, many=True)
        _share_unlabeled(settings, len(counts))
        largest = largest_unlabeled(settings, dataset)
        with blame("unlabeled_size"):
            settings["unlabeled_size"] = _unlabeled_size(settings, len(counts), largest, dataset)
        lopsided = _lopsided(settings, defaults, counts)
        # Whoever chooses another `pretrain.balanced` has taken charge of this.
        if lopsided.get("pretrain.balanced") == (lopsided | given).get("pretrain.balanced"):
            settings |= {name: value for name, value in lopsided.items() if name not in given}
        objective = find(Objective, settings["classifier.estimator"])
        suited = objective.default_settings(settings, find(Method, settings["method"]))
        settings |= {name: value for name, value in suited.items() if name not in given}
        _check_estimate(settings)
        _check_encoder(settings, dataset)
        _check_label_noise(find(Method, settings["method"]))
        config = as_config(settings)
        check_layers("oracle", config.oracle.widths, config.oracle.strides)
        for part in parts_of(settings):
            part.check(config)
        usual = defaults | lopsided | suited | {"unlabeled_size": largest}
        shown = settings | {"unlabeled_shares": given.get("unlabeled_shares")}
        departures = {key: shown[key] for key in given if shown[key] != usual[key]}
        of_recipe = for_budget(built_in, settings["budget"])
        by_objective = tuple(name for name in suited if name not in given)
        return Resolved(settings, dataset, departures, of_recipe, compact, by_objective)


def _lopsided(settings: Settings, defaults: Settings, counts: list[int]) -> Settings:
    if settings["classifier.estimator"] != "nnpu" or settings["prior"] == "estimate":
        return {}
    negative = counts[-1] / sum(counts)
    if (kind := settings["unlabeled_type"]) != "all":
        negative = 1 / one_in(len(counts), kind, settings["unlabeled_shares"])[-1]
    return for_lopsided(defaults, settings["prior"] or 1 - negative)


def _counts(settings: Settings, dataset: DatasetInfo) -> list[int]:
    """Training images in each of the K+1 classes."""
    positives = [dataset.class_counts[number] for number in settings["positive_classes"]]
    if settings["merge_positives"]:
        positives = [sum(positives)]
    negatives = sum(dataset.class_counts[number] for number in settings["negative_classes"])
    return [*positives, negatives or dataset.size - sum(positives)]


def _check_classes(settings: Settings, dataset: DatasetInfo) -> None:
    positives = set(settings["positive_classes"])
    if not positives:
        raise InputError("positive_classes is empty.")
    for name in ("negative_classes", "test_negative_classes"):
        for number in positives.intersection(settings[name]):
            raise InputError(f"{name}: {dataset.class_names[number]} is a positive class.")
        if len(settings[name]) + len(positives) == len(dataset.class_names):
            settings[name] = ()  # The default, spelled out.
    hidden = [
        n for n in ("negative_classes", "test_negative_classes", "positive_bias") if settings[n]
    ]
    hidden += ["prior_shares"] * (settings["prior_shares"] == "true")
    hidden += [n for n, kind in SELECTORS.items() if find(kind, settings[n]).sees_hidden_labels]
    for name in hidden if dataset.partly_labelled else ():
        raise InputError(f"{name}: this takes data in which every image is labelled.")
    classes = 1 if settings["merge_positives"] else len(positives)
    for name in ("positive_counts", "prior_shares"):
        if isinstance(settings[name], tuple) and len(settings[name]) not in (0, classes):
            raise InputError(f"{name}: give {classes} numbers, one for each positive class.")
    if classes == 1 or not settings["prior_shares"]:
        settings["prior_shares"] = "labelled"  # There is nothing to divide.


def _total_of_positives(settings: Settings, given: Settings, counts: list[int]) -> int:
    total = sum(wanted := settings["positive_counts"])
    if "positive_rate" in given or given.get("positive_count", total) != total:
        raise InputError(
            "positive_counts sizes P by itself. Remove positive_rate or positive_count."
        )
    if any(count > most for count, most in zip(wanted, counts, strict=False)):
        raise InputError(f"positive_counts: these classes have only {counts[:-1]} images.")
    return total


def estimates(settings: Settings) -> bool:
    """Whether a run needs a job that estimates π, or how it is divided."""
    by_itself = find(ClassifierNetwork, settings["classifier.architecture"]).closed_form
    return "estimate" in (settings["prior"], settings["prior_shares"]) and not by_itself


def _size_positives(settings: Settings, counts: list[int], dataset: DatasetInfo) -> None:
    # One image of every class is trained on, and a hold-out needs one more.
    least, most = len(counts) - 1 + (settings["holdout"] > 0), sum(counts[:-1])
    name = "positive_rate" if settings["positive_count"] is None else "positive_count"
    count = settings[name] * (dataset.size if name == "positive_rate" else 1)
    if not (least - 1 < count < most + 1 and least <= round(count) <= most):
        raise InputError(
            f"{name}: {dataset.name} cannot give {settings[name]}. With these classes it gives "
            f"{least} to {most} positives: rates from {least / dataset.size:.3g} to "
            f"{math.floor(most / dataset.size * 1e4) / 1e4} (write 1% or 0.01)."
        )
    settings["positive_count"] = round(count)
    if name == "positive_count":
        settings["positive_rate"] = count / dataset.size


def _share_unlabeled(settings: Settings, classes: int) -> None:
    """Shares that are those of type 1 or type 2 get that name, and so are the same run."""
    weights, negative = settings["unlabeled_shares"], settings["negative_share"]
    ways = bool(weights) + (negative is not None)
    if ways + (settings["unlabeled_type"] in ("type1", "type2")) > 1:
        raise InputError(
            "unlabeled_type, unlabeled_shares and negative_share all set the class shares of U. "
            "Keep one."
        )
    if not ways:
        if settings["unlabeled_type"] == "custom":
            raise InputError("unlabeled_type: custom needs unlabeled_shares or negative_share.")
        return
    weights = weights or [(1 - negative) / (classes - 1)] * (classes - 1) + [negative]
    if len(weights) != classes or not (weights[-1] and any(weights[:-1])):
        raise InputError(
            f"unlabeled_shares: give {classes} weights: one for each positive class, not all 0, "
            "and last one above 0 for the negatives."
        )
    shares = tuple(round(weight / sum(weights), 9) for weight in weights)
    settings.update(unlabeled_type="custom", unlabeled_shares=shares)
    for kind in ("type2", "type1"):
        if shares == tuple(round(1 / spacing, 9) for spacing in one_in(classes, kind)):
            settings.update(unlabeled_type=kind, unlabeled_shares=())


def largest_unlabeled(settings: Settings, dataset: DatasetInfo) -> int:
    kind, counts = settings["unlabeled_type"], _counts(settings, dataset)
    if not dataset.partly_labelled:
        return largest_unlabeled_size(counts, kind, settings["unlabeled_shares"])
    if kind != "all":
        raise InputError(
            f"the class shares of U cannot be set for {dataset.name}: that takes a folder in "
            "which every image is labelled."
        )
    if counts[-1] < LEAST_UNLABELED_PER_CLASS * len(counts):
        raise InputError(
            f"{dataset.name} has {counts[-1]} unlabeled images. It takes at least "
            f"{LEAST_UNLABELED_PER_CLASS * len(counts)}, and thousands work best."
        )
    return counts[-1]


def _unlabeled_size(settings: Settings, classes: int, largest: int, dataset: DatasetInfo) -> int:
    given = settings["unlabeled_size"]
    if given is None:
        return largest
    size = round(given * dataset.size) if isinstance(given, float) and 0 < given <= 1 else given
    least = LEAST_UNLABELED_PER_CLASS * classes
    if not (least <= size <= largest and size == int(size)):
        raise InputError(
            f"{dataset.name} cannot give {given}. With unlabeled_type "
            f"{settings['unlabeled_type']} it gives a whole number from {least} to {largest} "
            f"images, or up to {math.floor(largest / dataset.size * 1e3) / 10:g}% of the training set."
        )
    return int(size)


def _check_estimate(settings: Settings) -> None:
    count = settings["positive_count"]
    needed = estimates(settings) and find(Method, settings["method"]).has_classifier
    if needed and count < LEAST_POSITIVES_TO_ESTIMATE:
        raise InputError(
            f"{count} labelled images are too few to estimate π, the share of the unlabeled images "
            f"that belong to a class. It takes {LEAST_POSITIVES_TO_ESTIMATE}. Label more, or give "
            "that share: `prior` in a sweep or in Python, --prior for `cnicgan fit`."
        )


def _check_label_noise(method: Method) -> None:
    if method.has_gan and type(method).label_noise is not Method.label_noise:
        model = find(GenerativeModel, method.generative_model)
        if not model.takes_confusion:
            raise InputError(
                f"the method {method.name} has a matrix C, which means nothing to the generative "
                f"model {model.name}. Give that `takes_confusion = True`, or extend Method, "
                "whose C is the identity."
            )


def _check_encoder(settings: Settings, dataset: DatasetInfo) -> None:
    network = find(ClassifierNetwork, settings["classifier.architecture"])
    if not dataset.encoded:
        if network.closed_form or settings["encoder_size"]:
            name = "classifier.architecture: kernel" if network.closed_form else "encoder_size"
            raise InputError(f"{name} takes an encoder, which only `fit` and the estimator have.")
    elif not is_built_in(network):
        raise InputError(f"{network.name} takes images, and not features. Give --encoder none.")
    elif settings["consistency.weight"]:
        raise InputError(
            "consistency augments images, but a frozen encoder sees each only once. With "
            "an encoder, leave out recipe=best, recipe=large and consistency.weight."
        )
    for name in ("gan.feature_layers", "neighbours.count") if dataset.encoded else ():
        if settings[name]:
            raise InputError(f"{name} takes a classifier of images. Give --encoder none.")

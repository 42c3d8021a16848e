"""Recipes: named sets of defaults, each a file, laid over those of `config` and of the data set."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...config import GanSettings, Settings
from ...data.catalog import DatasetInfo, class_numbers
from ...errors import InputError, blame
from ...parts.contracts import DataSource
from ...parts.registry import of_kind
from ...reading import as_values, read_yaml_file, sections_of
from ..settings import BUILT_IN_RECIPES, PROBLEM, RECIPES, is_among, parse, parse_value

TUNED_ON = ("digits", "mnist", "fashion-mnist", "cifar10")

# What `cnicgan fit` and the estimator take, to train from scratch.
FIT: dict[str, Any] = {"recipe": "compact", "method": "cni-cgan"}
# The classifier teaches the generator, and no generated image has to pass through the encoder.
FIT_WITH_ENCODER: dict[str, Any] = {
    "method": "cgan-a",
    "retrain.start": 1.0,
    "retrain.average": 0.0,
    "classifier.cross_entropy": "positives",
    "pretrain.steps": 1000,
    "pretrain.augment": True,
    "pretrain.decay": True,
    # The features are centred, so the bias has far to go before it expresses a small π.
    "pretrain.learning_rate": 7e-3,
}

# What `fit` adds where it chooses by itself. Nobody labels classes in the proportions that U has,
# and with a small π the plain risk can get stuck on `other`.
FIT_WITH_SHARES: dict[str, Any] = {"prior_shares": "estimate", "pretrain.balanced": 0.3}
FIT_SMALL_AND_GREY: dict[str, Any] = {"recipe": "best"}
# Its spies stand in for a hold-out.
FIT_IN_CLOSED_FORM: dict[str, Any] = {
    "classifier.architecture": "kernel",
    "prior_shares": "estimate",
    "holdout": 0.0,
}

# A labelled folder's default P is 1% of it, but about this many images of each class at least.
FEW_POSITIVES_PER_CLASS = 10


# From so many labels for each positive class, a recipe's `many_labels` hold.
MANY_LABELS = 500

SECTIONS = ("extends", "epochs", "base", "datasets", "many_labels")


class Recipe(NamedTuple):
    file: Path
    built_in: bool
    epochs: int | None
    """Sets `steps` by the size of the training set."""
    base: Settings
    datasets: dict[str, Settings]
    many_labels: dict[str, Settings]
    """Also by data set."""

    def over(self, chosen: Settings, dataset: DatasetInfo, like: str, many: bool) -> Settings:
        stated = self.base
        for section in (self.datasets, self.many_labels)[: 1 + many]:
            stated = stated | section.get(like, {}) | section.get(dataset.name, {})
        chosen = for_architecture(chosen, stated, dataset) | stated
        if self.epochs:
            batch = chosen.get("gan.batch_size", GanSettings().batch_size)
            chosen["steps"] = max(1, self.epochs * dataset.size // batch)
        return chosen


def has_many_labels(settings: Settings) -> bool:
    classes = 1 if settings["merge_positives"] else len(settings["positive_classes"])
    return settings["positive_count"] >= MANY_LABELS * classes


def defaults(
    recipe: str, dataset: DatasetInfo, built_in_only: bool = False, many: bool = False
) -> Settings:
    """Other data gets those of the most similar built-in set, and a user's recipe the last word."""
    sources, layers = of_kind(DataSource), layers_of(recipe)
    like = dataset.name if dataset.name in TUNED_ON else _nearest_built_in(dataset)
    chosen = dict(sources[like].defaults)
    for layer in (layer for layer in layers if layer.built_in):
        chosen = layer.over(chosen, dataset, like, many)
    if like != dataset.name:
        chosen = _for_other_data(chosen, dataset)
        if source := sources.get(dataset.name):
            with blame(f"the defaults of {dataset.name}"):
                of_source = parse(source.defaults)
                if "positive_classes" in of_source:
                    of_source["positive_classes"] = class_numbers(
                        of_source["positive_classes"], dataset
                    )
                chosen |= of_source
    for layer in (layer for layer in layers if not (layer.built_in or built_in_only)):
        chosen = layer.over(chosen, dataset, like, many)
    return chosen


def for_architecture(chosen: Settings, given: Settings, dataset: DatasetInfo) -> Settings:
    """A dense D's units would be far too many channels, so one that replaces it has `compact`'s."""
    if chosen.get("gan.architecture") == "dense" != given.get("gan.architecture", "dense"):
        name = "gan.discriminator_widths"
        return chosen | {name: defaults("compact", dataset)[name]}
    return chosen


@cache
def _built_in(name: str) -> list[Recipe]:
    return _read(BUILT_IN_RECIPES[name], ())


def layers_of(recipe: str, within: tuple[Path, ...] = ()) -> list[Recipe]:
    """The recipe, after those that it extends."""
    return _built_in(recipe) if recipe in BUILT_IN_RECIPES else _read(Path(recipe), within)


def _read(file: Path, within: tuple[Path, ...]) -> list[Recipe]:
    built_in = file.parent == RECIPES
    with blame(file.name):
        if file in within:
            raise InputError("it extends itself.")
        sections = sections_of(read_yaml_file(file), SECTIONS)
        epochs = as_values(sections.get("epochs"))
        if not (epochs is None or (type(epochs) is int and epochs > 0)):
            raise InputError("epochs: give a whole number of 1 or more.")
        by_dataset = (_by_dataset(sections, name, file) for name in ("datasets", "many_labels"))
        recipe = Recipe(file, built_in, epochs, _settings(sections.get("base")), *by_dataset)
        if not (extends := sections.get("extends", None if built_in else "compact")):
            return [recipe]
        return [*layers_of(parse_value("recipe", extends, file.parent), (*within, file)), recipe]


def _by_dataset(sections: Mapping[str, Any], name: str, file: Path) -> dict[str, Settings]:
    if not isinstance(section := sections.get(name) or {}, Mapping):
        raise InputError(f"{name}: it should have a section of settings for each data set.")
    return {parse_value("dataset", n, file.parent): _settings(s) for n, s in section.items()}


def _settings(section: Any) -> Settings:
    if not isinstance(section, Mapping | None):
        raise InputError("settings are lines such as `steps: 500`, with a space after the colon.")
    settings = parse(section or {})
    for name in settings:
        if is_among(name, PROBLEM):
            raise InputError(
                f"{name} is part of the problem, not of a recipe. Put it in the sweep."
            )
    return settings


def _nearest_built_in(dataset: DatasetInfo) -> str:
    if dataset.side <= 12:
        return "digits"
    return "fashion-mnist" if dataset.channels == 1 else "cifar10"


def _for_other_data(chosen: dict[str, Any], dataset: DatasetInfo) -> dict[str, Any]:
    classes = len(dataset.class_names)
    positives = classes - 1 if dataset.partly_labelled else classes // 2
    few = min(FEW_POSITIVES_PER_CLASS * positives, sum(dataset.class_counts[:positives]))
    adapted = {
        "positive_classes": tuple(range(positives)),
        "merge_positives": False,
        "positive_rate": max(
            min(0.01, sum(dataset.class_counts[:positives]) / dataset.size), few / dataset.size
        ),
        # A mirrored digit is no digit, and nothing is known of these images.
        "augment.mirror": False,
        "strong.mirror": False,
        "oracle.mirror": False,
    }
    if dataset.partly_labelled:
        adapted |= {"prior": "estimate", "holdout": 0.2}
    if dataset.side > 40 and "classifier.widths" in chosen:
        # One more halving, so that the last layer still sees the whole image.
        adapted["classifier.widths"] = (16, *chosen["classifier.widths"])
        adapted["classifier.strides"] = (2, *chosen["classifier.strides"])
        adapted["gan.discriminator_widths"] = (16, 32, 64, 64)
    return chosen | adapted

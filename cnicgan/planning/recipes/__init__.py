"""Recipes: named sets of defaults, laid over those in `config`."""

from typing import Any

from ...data.catalog import CATALOG, DatasetInfo

# What suits a data set, whatever the recipe.
DATASETS: dict[str, dict[str, Any]] = {
    "digits": {
        "positive_classes": (0, 1, 2, 3, 4),
        "positive_rate": 0.02,
        "classifier.widths": (16, 32, 32),
        "classifier.strides": (1, 2, 1),
        "pretrain.steps": 200,
        "gan.generator_widths": (32, 16),
        "gan.discriminator_widths": (16, 32),
        "oracle.widths": (16, 32, 32),
        "oracle.strides": (1, 2, 1),
        "oracle.steps": 400,
        "evaluation.samples": 5000,
    },
    "mnist": {"positive_classes": (0, 1, 2, 3, 4)},
    "fashion-mnist": {"positive_classes": (1, 5, 7, 8, 9), "oracle.steps": 3500},
    "cifar10": {
        "positive_classes": (0, 1, 8, 9),
        "merge_positives": True,
        "augment.mirror": True,
        "oracle.widths": (24, 24, 48, 48, 96, 96),
        "oracle.steps": 2500,
        "oracle.mirror": True,
    },
}

# A better start and faster learning let small networks get there in few steps.
QUICK: dict[str, Any] = {
    "steps": 1800,
    "classifier.strides": (2, 2, 2, 2),
    "pretrain.unlabeled_batch": 64,
    "pretrain.augment": True,
    "pretrain.decay": True,
    "gan.generator_widths": (32, 16),
    "gan.discriminator_widths": (16, 32, 64),
    "gan.learning_rate": 2e-3,
    "gan.aux_start": 0.08,
    "confusion.start": 0.12,
    "retrain.learning_rate": 2e-3,
    "retrain.unlabeled_batch": 32,
    "retrain.average": 0.99,
}

# Frozen: the records in docs/results were made with these.
COMPACT: dict[str, dict[str, Any]] = {
    "mnist": {
        **QUICK,
        "classifier.widths": (16, 32, 64, 64),
        "classifier.cross_entropy": "positives",
        "augment.rotation_degrees": 20.0,
        "augment.zoom": 0.2,
        "augment.shift": 0.12,
        "pretrain.steps": 1000,
        "retrain.start": 0.2,
        "retrain.risk_weight": 0.3,
        "retrain.positive_batch": 16,
    },
    "fashion-mnist": {
        **QUICK,
        "classifier.widths": (32, 48, 64, 64),
        "augment.rotation_degrees": 0.0,
        "augment.zoom": 0.1,
        "augment.shift": 0.04,
        "pretrain.steps": 1500,
        "pretrain.learning_rate": 3e-3,
        "retrain.start": 0.3,
        "retrain.decay": True,
        "retrain.risk_weight": 0.5,
    },
    "cifar10": {
        **QUICK,
        "steps": 1500,
        "classifier.widths": (32, 64, 96, 96),
        "classifier.cross_entropy": "positives",
        "augment.rotation_degrees": 15.0,
        "augment.zoom": 0.15,
        "augment.shift": 0.1,
        "augment.colour": 0.3,
        "augment.cutout": 0.4,
        "pretrain.steps": 4000,
        "pretrain.learning_rate": 2e-3,
        "gan.batch_size": 32,
        "retrain.start": 0.4,
        "retrain.decay": True,
        "retrain.learning_rate": 4e-4,
        # A generator this small draws blurs, which harm the classifier at equal weight.
        "retrain.risk_weight": 8.0,
        "retrain.unlabeled_batch": 64,
        "retrain.augment": "all",
    },
    "digits": {
        "steps": 600,
        "gan.learning_rate": 2e-3,
        "gan.aux_start": 0.1875,
        "confusion.start": 0.25,
        "retrain.start": 0.375,
        "retrain.learning_rate": 2e-3,
        "retrain.risk_weight": 0.3,
        "retrain.positive_batch": 16,
        "retrain.unlabeled_batch": 48,
        "retrain.average": 0.98,
    },
}

# What `best` lays over `compact`. Most of its gain is in pretraining, which methods share.
SELF_TAUGHT: dict[str, Any] = {
    "consistency.weight": 1.0,
    "classifier.cross_entropy": "positives",
    "pretrain.learning_rate": 2e-3,
    "pretrain.muon_rate": 0.05,
    "pretrain.average": 0.9,
    "pretrain.positive_batch": 16,
    "gan.aux_threshold": 0.97,
    "retrain.start": 0.5,
    "retrain.learning_rate": 6e-4,
    "retrain.muon_rate": 0.015,
    "retrain.decay": True,
    "retrain.risk_weight": 1.0,
    "retrain.positive_batch": 16,
    "retrain.augment": "all",
    "retrain.average": 0.9,
}

# Frozen too.
BEST: dict[str, dict[str, Any]] = {
    "mnist": {
        **SELF_TAUGHT,
        "pretrain.steps": 2000,
        "pretrain.unlabeled_batch": 128,
        "retrain.unlabeled_batch": 128,
        # The classifier is about as often right as the generator, whose mistakes would mislead it.
        "retrain.risk_weight": 8.0,
        "retrain.confidence": 0.95,
        "strong.rotation_degrees": 25.0,
        "strong.zoom": 0.25,
        "strong.shift": 0.14,
        "strong.cutout": 0.3,
    },
    "fashion-mnist": {
        **SELF_TAUGHT,
        "pretrain.steps": 2500,
        "pretrain.unlabeled_batch": 32,
        "consistency.batch_size": 128,
        "consistency.temperature": 0.25,
        "strong.rotation_degrees": 0.0,
        "strong.zoom": 0.15,
        "strong.shift": 0.08,
        "strong.colour": 0.4,
    },
    "cifar10": {
        **SELF_TAUGHT,
        "classifier.widths": (32, 48, 64, 96, 96),
        "classifier.strides": (2, 2, 1, 2, 1),
        "pretrain.steps": 4500,
        # Without it, positives that are no natural cluster, such as the mammals, would be lost.
        "consistency.slack": 0.11,
        "retrain.muon_rate": 0.005,
        "retrain.risk_weight": 8.0,
        "augment.hue": 0.2,
        "augment.grey": 0.5,
        "strong.rotation_degrees": 15.0,
        "strong.zoom": 0.2,
        "strong.shift": 0.12,
        "strong.mirror": True,
        "strong.colour": 0.4,
        "strong.hue": 0.2,
        "strong.grey": 0.5,
        "strong.cutout": 0.4,
    },
    "digits": {
        **SELF_TAUGHT,
        "pretrain.steps": 1000,
        "pretrain.unlabeled_batch": 32,
        "pretrain.augment": True,
        "pretrain.decay": True,
        "strong.rotation_degrees": 15.0,
    },
}

LITERAL: dict[str, Any] = {
    "precision": "float32",
    "gan.architecture": "concat",
    "gan.loss": "wgan-gp",
    "gan.batch_size": 64,
    "gan.learning_rate": 1e-4,
    "gan.betas": (0.5, 0.9),
    "gan.average": 0.0,
    "gan.labels": "uniform",
    "gan.noisy_label": "sampled",
    "gan.fresh_samples": True,
    "gan.aux_start": 0.0,
    "confusion.start": 0.0,
    "confusion.from_round_step": 5,
    "retrain.start": 0.0,
    "retrain.every": 10,
    "retrain.learning_rate": 1e-3,
    "retrain.risk_weight": 0.0,
    "retrain.augment": "none",
    "retrain.average": 0.0,
}
LITERAL_EPOCHS = 180

# What `cnicgan fit` and the estimator take. `best` is misled if P's class shares are not U's.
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

# A labelled folder's default P is 1% of it, but about this many images of each class at least.
FEW_POSITIVES_PER_CLASS = 10


def defaults(recipe: str, dataset: DatasetInfo) -> dict[str, Any]:
    like = dataset.name if dataset.name in CATALOG else _nearest_built_in(dataset)
    if recipe == "literal":
        chosen = DATASETS[like] | LITERAL
        chosen["steps"] = LITERAL_EPOCHS * dataset.size // LITERAL["gan.batch_size"]
        chosen["gan.latent_size"] = 256 if like == "cifar10" else 128
    else:
        chosen = DATASETS[like] | COMPACT[like] | (BEST[like] if recipe == "best" else {})
    return chosen if like == dataset.name else _for_folder(chosen, dataset)


def _nearest_built_in(dataset: DatasetInfo) -> str:
    if dataset.side <= 12:
        return "digits"
    return "fashion-mnist" if dataset.channels == 1 else "cifar10"


def _for_folder(chosen: dict[str, Any], dataset: DatasetInfo) -> dict[str, Any]:
    classes = len(dataset.class_names)
    positives = classes - 1 if dataset.partly_labelled else classes // 2
    few = min(FEW_POSITIVES_PER_CLASS * positives, sum(dataset.class_counts[:positives]))
    own = {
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
        own |= {"prior": "estimate", "holdout": 0.2}
    if dataset.side > 40 and "classifier.widths" in chosen:
        # One more halving, so that the last layer still sees the whole image.
        own["classifier.widths"] = (16, *chosen["classifier.widths"])
        own["classifier.strides"] = (2, *chosen["classifier.strides"])
        own["gan.discriminator_widths"] = (16, 32, 64, 64)
    return chosen | own

"""A run's networks as stored arrays, and back."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ..config import RunConfig
from ..data.catalog import DatasetInfo
from ..data.loading import Dataset
from ..encoded.encoder import Encoder
from ..errors import InputError
from ..evaluation.oracle import new_oracle
from ..nn.by_class import ByClass
from ..nn.classifiers import Classifier
from ..nn.hardware import Hardware
from ..parts.contracts import ClassifierNetwork, Method, Part, Shape
from ..parts.registry import FROM_PYTHON, find, generator_parts
from ..planning.settings import as_config
from ..storage import upgrades
from ..storage.formats import Arrays, Document
from ..training.networks import build_classifier, build_generator


def arrays_of(state: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in state.items()}


def tensors_of(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def load_networks(
    settings: Mapping[str, Any],
    dataset: DatasetInfo,
    arrays: Arrays,
    notes: Document,
    revisions: Document,
    encoder: Document | None = None,
) -> nn.ModuleDict:
    """A finished run's networks, on the CPU. Its method and its objective need not be registered."""
    has = {name.partition(".")[0] for name in arrays}
    positives, networks = as_config(settings, ()).positive_class_count, nn.ModuleDict()
    shape = Shape(dataset.channels, dataset.side, positives + ("classifier" in has))
    with torch.random.fork_rng([]):
        if encoder:
            networks["encoder"] = Encoder(encoder)
        if "classifier" in has:
            parts: list[Part] = [find(ClassifierNetwork, settings["classifier.architecture"])]
            config = as_config(settings, _unedited(parts, revisions, notes))
            encoded_size = (
                len(arrays.get("classifier.layers.mean", arrays["classifier.head.weight"][0]))
                if encoder
                else None
            )
            networks["classifier"] = build_classifier(config, shape, encoded_size)
        if "generator" in has:
            name = notes.get("generative_model", Method.generative_model)
            config = as_config(
                settings, _unedited(generator_parts(settings, name), revisions, notes)
            )
            if notes.get("by_class"):
                shares = torch.tensor(arrays["generator.shares"])
                inner = build_generator(config, shape._replace(classes=shares.shape[1]), name)
                networks["generator"] = ByClass(inner, shares)
            else:
                networks["generator"] = build_generator(config, shape, name)
    try:
        networks.load_state_dict(tensors_of(arrays))
    except RuntimeError as error:
        raise InputError(
            "the weights do not fit the network. If it is a plugin's, use the file as it was in "
            f"training. {' '.join(str(error).split())[:300]}"
        ) from None
    return networks.eval().requires_grad_(False)


def _unedited(parts: list[Part], revisions: Document, notes: Document) -> list[Part]:
    """Weights can fit an edited network, and compute something else in it."""
    for part in parts:
        trained = revisions.get(part.kind, 1)
        if not (
            trained in (part.revision, *part.fits_weights_of) or _is_same(part, trained, notes)
        ):
            raise InputError(
                f"the {part.kind} {part.name!r} has been edited since these weights were trained, "
                "or a value that it refers to has changed. "
                "Use the plugin as it was: a results folder has a copy in sweeps/. If the network "
                f"computes the same, give its class `fits_weights_of = [{trained!r}]`."
            )
    return parts


def _is_same(part: Part, trained: int | str, notes: Document) -> bool:
    """Whether it is the same code under another revision."""
    if not (code := part.dependencies):
        return False
    if "users_code" in notes:
        return notes["users_code"].get(part.kind) == code.revision
    return upgrades.fits_old_weights(
        part.name, trained, code.earlier_revisions, part in FROM_PYTHON
    )


def load_oracle(
    config: RunConfig, dataset: Dataset, arrays: Arrays, hardware: Hardware
) -> Classifier:
    oracle = new_oracle(config.oracle, dataset, hardware).eval()
    oracle.load_state_dict(tensors_of({name: arrays[name] for name in oracle.state_dict()}))
    return oracle

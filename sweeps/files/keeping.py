"""Writes sweep files that run by themselves: with copies of their plugins and recipes beside them."""

import io
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cnicgan.config import Settings
from cnicgan.planning import recipes
from cnicgan.planning.jobs import digest
from cnicgan.planning.settings import BUILT_IN_RECIPES
from cnicgan.reading import read_file
from cnicgan.storage.formats import Document
from cnicgan.storage.written import Written

from .sweep import Sweep

AS_WRITTEN = "as-written.txt"


def keep_sweep(sweep: Sweep, place: Path) -> None:
    """The sweep as it was run, with what --set gave; and its file, for the comments."""
    content: Document = {
        "base": sweep.base,
        "grid": [axes for axes in sweep.grids if all(axes.values())],
    }
    if sweep.search:
        content["search"] = {name: value for name, value in asdict(sweep.search).items() if value}
    if sweep.arms:
        content["arms"] = {
            arm.name: {name: own for name, own in vars(arm).items() if own and name != "name"}
            for arm in sweep.arms
        }
    if sweep.shows is not None:
        content["shows"] = sweep.shows
    comment = "Written by cnicgan, so that this sweep can be run again from here."
    files = sweep_files(place / f"{sweep.stem}.yaml", place / "parts", sweep, content, comment)
    Written(place).write(files | ({AS_WRITTEN: read_file(sweep.file)} if sweep.file else {}))


def sweep_files(
    file: Path, beside: Path, sweep: Sweep, content: Document, comment: str
) -> dict[str, bytes]:
    """By their path from the folder of `file`. `beside` is the folder for the copies."""
    files: dict[Path, bytes] = {}

    def near(path: str | Path) -> str:
        return f"./{os.path.relpath(Path(path).resolve(), file.parent.resolve())}"

    def portable(name: str, value: Any) -> Any:
        if isinstance(value, list):  # An axis. One value that is a list is a tuple here.
            return [portable(name, item) for item in value]
        if name == "recipe" and value not in BUILT_IN_RECIPES:
            return near(_copy_recipe(value, beside, files))
        return near(value) if name == "dataset" and Path(value).is_absolute() else value

    def all_portable(settings: Settings) -> Settings:
        return {name: portable(name, value) for name, value in settings.items()}

    content = dict(content)
    if "base" in content:
        content["base"] = all_portable(content["base"])
    if "grid" in content:
        content["grid"] = list(map(all_portable, content["grid"]))
    for name, arm in content.get("arms", {}).items():
        datasets = {
            portable("dataset", n): all_portable(own) for n, own in arm.get("datasets", {}).items()
        }
        own = {"base": all_portable(arm.get("base", {})), "datasets": datasets}
        content["arms"] = content["arms"] | {name: arm | {n: v for n, v in own.items() if v}}
    for plugin in sweep.plugins:
        # Two plugins may each have a neighbour of one name, and one plugin several revisions.
        place = beside / plugin.revision
        files |= {place / name: own for name, own in plugin.files.items()}
        content.setdefault("plugins", []).append(near(place / plugin.name))
    if sweep.metrics:
        content["metrics"] = list(sweep.metrics)
    files[file] = f"# {comment}\n".encode() + _as_yaml(content)
    return {path.relative_to(file.parent).as_posix(): own for path, own in files.items()}


def _copy_recipe(recipe: str, beside: Path, files: dict[Path, bytes]) -> Path:
    """It and each recipe that it extends, in folders named after their content."""
    extends = None
    for layer in recipes.layers_of(recipe):
        if layer.built_in:
            extends = layer.file.stem
            continue
        sections = {
            "extends": extends,
            "epochs": layer.epochs,
            "base": layer.base,
            "datasets": layer.datasets,
        }
        copy = beside / digest(sections) / layer.file.name
        files[copy] = _as_yaml(sections)
        extends = f"../{copy.parent.name}/{copy.name}"
    return copy


def _as_yaml(content: Document) -> bytes:
    yaml, text = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.default_flow_style = None
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump(content, text)
    return text.getvalue()

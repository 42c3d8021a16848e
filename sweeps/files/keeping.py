"""Writes sweep files that run by themselves: with copies of their plugins and recipes beside them."""

import io
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from cnicgan.planning.jobs import digest
from cnicgan.planning.recipes import Recipe
from cnicgan.planning.settings import BUILT_IN_RECIPES
from cnicgan.storage.formats import Document
from cnicgan.storage.written import Build, Written

from .arms import SECTIONS
from .deciding import as_entry
from .sweep import Sweep

AS_WRITTEN = "as-written.txt"


def keep_sweep(sweep: Sweep, place: Path, is_latest: bool = True) -> None:
    """The sweep as it was run, with what --set gave; and its file, for the comments.

    Beside `place`, a file under the sweep's name alone always has the one that was run last.
    """
    content, latest = content_of(sweep), latest_copy(place)
    comment = "Written by cnicgan, so that this sweep can be run again from here."
    files = sweep_files(place / f"{sweep.stem}.yaml", place / "parts", sweep, content, comment)
    Written(place).write(files | ({AS_WRITTEN: sweep.text} if sweep.file else {}))
    if is_latest:
        comment = f"This sweep as it was last run. Its file and its plugins are in {place.name}."
        text = sweep_files(latest, place / "parts", sweep, content, comment)[latest.name]
        Build(latest.parent).write({latest.name: text})


def latest_copy(place: Path) -> Path:
    """From `<name>.<hash>`."""
    return place.with_suffix(".yaml")


def content_of(sweep: Sweep) -> Document:
    content: Document = {
        "base": sweep.base,
        "grid": [axes for axes in sweep.grids if all(axes.values())],
    }
    if sweep.search:
        content["search"] = {name: value for name, value in asdict(sweep.search).items() if value}
    if sweep.arms:
        content["arms"] = {
            arm.name: {name: getattr(arm, name) for name in SECTIONS if getattr(arm, name)}
            for arm in sweep.arms
        }
    if questions := [question for question in sweep.questions if question.axes <= {*sweep.axes}]:
        content["decide"] = list(map(as_entry, questions))
    if sweep.shows is not None:
        content["shows"] = sweep.shows
    return content


def sweep_files(
    file: Path, beside: Path, sweep: Sweep, content: Document, comment: str
) -> dict[str, bytes]:
    """By their path from the folder of `file`. `beside` is the folder for the copies."""
    files: dict[Path, bytes] = {}

    def near(path: str | Path) -> str:
        return f"./{os.path.relpath(Path(path).resolve(), file.parent.resolve())}"

    def portable(value: Any, name: str = "") -> Any:
        """With every path in it relative. `name` is the key that it stands under."""
        if name == "datasets":
            return {portable(key, "dataset"): portable(item) for key, item in value.items()}
        if isinstance(value, dict) and "baseline" in value and name == "decide":
            return portable(value) | {"baseline": portable(value["baseline"], value["by"])}
        if isinstance(value, dict):
            return {
                key: portable(item, "" if name == "arms" else key) for key, item in value.items()
            }
        if isinstance(value, list):  # An axis. One value that is a list is a tuple here.
            return [portable(item, name) for item in value]
        if not isinstance(value, str):
            return value
        if name == "recipe" and value in sweep.recipes.keys() - BUILT_IN_RECIPES:
            return near(_copy_recipe(sweep.recipes[value], beside, files))
        return near(value) if name == "dataset" and Path(value).is_absolute() else value

    content = portable(content)
    for plugin in sweep.plugins:
        # Two plugins may each have a neighbour of one name, and one plugin several revisions.
        place = beside / plugin.revision
        files |= {place / name: source for name, source in plugin.files.items()}
        content.setdefault("plugins", []).append(near(place / plugin.name))
    if sweep.metrics:
        content["metrics"] = list(sweep.metrics)
    files[file] = f"# {comment}\n".encode() + _as_yaml(content)
    return {path.relative_to(file.parent).as_posix(): text for path, text in files.items()}


def _copy_recipe(layers: list[Recipe], beside: Path, files: dict[Path, bytes]) -> Path:
    """A recipe and each that it extends, in folders named after their content."""
    extends = None
    for layer in layers:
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

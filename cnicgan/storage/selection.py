"""Chooses runs by their sweep and by their settings, for --sweep and --where."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from ..errors import InputError, blame, choose, plain
from .formats import Document


class Selection:
    """A run must meet the condition on each name. Several values for one name are alternatives."""

    def __init__(self, sweeps: Sequence[str] = (), where: Sequence[str] = ()) -> None:
        self.wanted: dict[str, list[str]] = defaultdict(list)
        self.typed = [*(f"sweep={name}" for name in sweeps), *where]
        for condition in self.typed:
            name, equals, value = condition.partition("=")
            if not (equals and name.strip() and value.strip()):
                raise InputError(f"--where {condition}: write it as KEY=VALUE, such as method=pu.")
            self.wanted[name.strip()].append(value.strip())

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def spell(self, runs: Iterable[Mapping[str, Any]]) -> None:
        """Refuse a name that none of these runs has, and a sweep that none belongs to."""
        if not (runs := list(runs)):
            raise InputError("the folder has no runs to choose from.")
        names, typed, self.wanted = (
            {name for run in runs for name in run},
            self.wanted,
            defaultdict(list),
        )
        for name, values in typed.items():
            with blame(f"--where {name}"):
                self.wanted[choose(name, sorted(names), "setting")] += values
        if sweeps := self.wanted.get("sweep"):
            known = sorted({run["sweep"] for run in runs if "sweep" in run})
            sweeps[:] = [choose(name, known, "sweep") for name in sweeps]

    def admits(self, run: Mapping[str, Any]) -> bool:
        return all(
            name in run and any(_spells(text, run[name]) for text in texts)
            for name, texts in self.wanted.items()
        )


def facts_of_plan(manifest: Document, place: Document, record: Document | None = None) -> Document:
    """Of a point or a search. Until a run has a record, only what its sweep states of it is known."""
    stated = place["departures"] | place["settings"] | {"sweep": manifest["name"]}
    stated |= {name: place[name] for name in ("arm", "run_id") if place.get(name)}
    return (record["settings"] if record else {}) | stated


def planned_facts(manifest: Document) -> Iterable[Document]:
    """Of each run that a current manifest names."""
    yield from (facts_of_plan(manifest, point) for point in manifest["points"])
    for search in manifest["searches"]:
        for trial in search["asked"]:
            for run_id, seed in zip(trial["run_ids"], search["seeds"], strict=False):
                tried = trial["params"] | {"run_id": run_id, "seed": seed}
                yield facts_of_plan(manifest, search) | tried


def _spells(text: str, value: Any) -> bool:
    if isinstance(value, list | tuple):
        items = [item for item in re.split(r"\s*,\s*", text.strip("[] ")) if item]
        return len(items) == len(value) and all(map(_spells, items, value))
    if isinstance(value, str):  # A file also goes by its name.
        return plain(text) in (plain(value), plain(PurePath(value).name))
    if type(value) in (int, float):
        with suppress(ValueError):
            return math.isclose(float(text.removesuffix("%")) / 100 ** text.endswith("%"), value)
    return plain(text) == json.dumps(value)

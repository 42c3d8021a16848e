"""What the page's script knows of the runs: a table of all, and each one's details in packets."""

import base64
import gzip
import json
import math
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cnicgan.columns import NUMBERS, PROVENANCE
from cnicgan.names import class_names
from cnicgan.planning.differences import facts_of
from cnicgan.planning.records import departures_of
from cnicgan.storage.folder import LATEST_SAMPLES, SAMPLES
from cnicgan.storage.formats import Document

from ..digits import EXACT_DIGITS
from ..figures.style import look
from ..results import Results
from ..text import as_scalar, metric_label, scale_of, setting_label

# A packet is unpacked when one of its runs is opened, so the page starts quickly however many there are.
RUNS_IN_A_PACKET = 100
# Beyond this, samples are shown from the results folder, and the page can still be mailed.
MOST_SAMPLE_BYTES = 4_000_000
PLACING = ("dataset", "method", "recipe", "seed")


def data_of(results: Results, running: list[Document]) -> Document:
    frame, active = results.frame, {one["id"]: one for one in running if one.get("kind") == "run"}
    table = frame.drop(columns=["record", "plans", "samples_file"])
    unplanned = [
        one["settings"] | {"run_id": i}
        for i, one in active.items()
        if i not in set(table["run_id"]) and "settings" in one
    ]
    added = pd.DataFrame(
        [{n: as_scalar(v) for n, v in one.items() if n in table} for one in unplanned]
    )
    table = pd.concat([table, added], ignore_index=True) if unplanned else table
    is_active = table["run_id"].isin(list(active)) & (table["status"] != "done")
    warnings = table["run_id"].map({i: one.get("warning") or None for i, one in active.items()})
    table = table.assign(
        status=table["status"].mask(is_active, "running"),
        warning=table["warning"].astype(object).mask(is_active, warnings),
    )
    table = table.dropna(axis=1, how="all")

    room, details = MOST_SAMPLE_BYTES, []
    plans: list[list[Document]] = [*frame["plans"], *[[]] * len(unplanned)]
    records = [*frame["record"], *[None] * len(unplanned)]
    for run_id, status, record, own in zip(
        table.get("run_id", ()), table.get("status", ()), records, plans, strict=True
    ):
        details.append(
            found := _details(
                results, record, own, active.get(run_id, {}) if status == "running" else {}
            )
        )
        file = results.folder.place(run_id) / (SAMPLES if status == "done" else LATEST_SAMPLES)
        with suppress(OSError):
            room -= (size := file.stat().st_size * (status != "running"))
            found["samples"] = (
                _embedded(file) if room >= 0 or not size else f"../runs/{run_id}/{file.name}"
            )
    metrics = {name for record in results.records.values() for name in record.get("metrics", ())}
    return {
        "columns": [
            _column(str(name), own, name in metrics or name in NUMBERS)
            for name, own in table.items()
        ],
        "packets": [
            _packed(details[n : n + RUNS_IN_A_PACKET])
            for n in range(0, len(details), RUNS_IN_A_PACKET)
        ],
        "inPacket": RUNS_IN_A_PACKET,
        "colours": {
            method: look(method).color
            for method in table.get("method", pd.Series()).dropna().unique()
        },
        "running": [
            {n: one.get(n) for n in ("id", "title", "step", "steps", "warning")} for one in running
        ],
    }


def _column(name: str, values: pd.Series, is_metric: bool) -> Document:
    """Each value is written once, since most settings have few."""
    places, distinct = pd.factorize(values)
    is_own = name in ("run_id", "status", *PROVENANCE)
    return {
        "name": name,
        "label": metric_label(name) if is_metric else setting_label(name),
        "kind": "metric" if is_metric else "other" if is_own else "setting",
        "scale": scale_of(name) if is_metric else 1,
        "distinct": list(map(_plain, distinct.tolist())),
        "places": places.tolist(),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.{EXACT_DIGITS}g}") if math.isfinite(value) else None
    return value


def _details(
    results: Results, record: Document | None, plans: list[Document], live: Document
) -> Document:
    plan = (
        plans[0]
        if plans
        else {"settings": live.get("settings", {}), "departures": {}, "plugins": []}
    )
    stated = plan["departures"] | plan["settings"]
    facts = facts_of(record) if record else live.get("settings", stated)
    if record and not plans:
        plan = plan | {"departures": departures_of(record)}
    given = {
        name: (facts | stated)[name]
        for name in (*PLACING, "positive_count")
        if name in facts | stated
    }
    plugins = [f"--plugin={results.named / file}" for file in plan["plugins"]]
    given |= plan["departures"]
    sets = (f"--set={name}={_as_typed(v)}" for name, v in given.items() if v is not None)
    found = {"facts": facts, "command": shlex.join(["cnicgan", "train", *plugins, *sets])}
    found["curves"] = live.get("curves") or (record or {}).get("curves", [])
    if record and record["status"] == "done":
        found |= {name: record.get(name) for name in ("confusion", "test_confusion")}
        found["classes"] = class_names(record)
    return found


def _as_typed(value: Any) -> str:
    is_word = isinstance(value, str) and value.replace("-", "").isalpha()
    return value if is_word else json.dumps(value, ensure_ascii=False)


def _embedded(file: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(file.read_bytes()).decode()}"


def _packed(details: list[Document]) -> str:
    return base64.b64encode(gzip.compress(json.dumps(details).encode(), 4, mtime=0)).decode()

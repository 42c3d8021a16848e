"""The forms in which the page's script gets its data: columns, and packets that it unpacks on demand."""

import base64
import gzip
import json
import math
from collections.abc import Container
from typing import Any

import pandas as pd

from cnicgan.columns import PROVENANCE
from cnicgan.storage.formats import Document

from ..digits import EXACT_DIGITS
from ..text import metric_label, scale_of, setting_label

# A packet is unpacked when one of its runs is opened, so the page starts quickly however many there are.
RUNS_IN_A_PACKET = 100
NO_SETTINGS = ("run_id", "status", "step", "changes", *PROVENANCE)


def columns_of(table: pd.DataFrame, metrics: Container[str]) -> list[Document]:
    """Each value is written once, since most settings have few."""
    columns = []
    for name in table.columns:
        places, distinct = pd.factorize(table[name])
        kind = "metric" if name in metrics else "other" if name in NO_SETTINGS else "setting"
        columns.append(
            {
                "name": name,
                "label": metric_label(name) if kind == "metric" else setting_label(name),
                "kind": kind,
                "scale": scale_of(name) if kind == "metric" else 1,
                "distinct": distinct.tolist(),
                "places": places.tolist(),
            }
        )
    return columns


def in_packets(items: list[Document]) -> Document:
    starts = range(0, len(items), RUNS_IN_A_PACKET)
    packets = [packed(items[start : start + RUNS_IN_A_PACKET]) for start in starts]
    return {"size": RUNS_IN_A_PACKET, "packets": packets}


def packed(content: Any) -> str:
    return base64.b64encode(gzip.compress(as_json(content).encode(), 4, mtime=0)).decode()


def as_json(content: Any) -> str:
    """A browser refuses a whole document for one NaN, so what is not finite becomes null."""
    return json.dumps(_finite(content), separators=(",", ":"))


def _finite(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.{EXACT_DIGITS}g}") if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return value

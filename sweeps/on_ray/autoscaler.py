"""Which nodes a cluster's autoscaler can add. Ray has no call for it, so we read its file."""

from collections.abc import Mapping
from pathlib import Path

import psutil
import ray
from ruamel.yaml import YAML

Resources = Mapping[str, float]

FLAG = "--autoscaling-config="


def launchable_nodes() -> list[tuple[Resources, int]]:
    """Each kind of worker node, and how many of it may run. Empty on a fixed cluster."""
    on_head = ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})
    try:
        text = ray.get(on_head(_launcher_file).remote())
    except ray.exceptions.RayError:
        return []  # A head without cnicgan, which `cnicgan run` cannot have been launched with.
    config = YAML(typ="safe").load(text) or {}
    most = config.get("max_workers", 2)  # Ray's default.
    kinds = config.get("available_node_types", {})
    counts = {name: min(kind.get("max_workers", most), most) for name, kind in kinds.items()}
    return [
        (kind.get("resources") or {}, counts[name])
        for name, kind in kinds.items()
        if counts[name] and name != config.get("head_node_type")
    ]


def _launcher_file() -> str:
    """The file that this cluster's monitor process was started with."""
    port = ray.get_runtime_context().gcs_address.rpartition(":")[2]
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if any(word.startswith("--gcs-address=") and word.endswith(f":{port}") for word in words):
            for word in words:
                if word.startswith(FLAG):
                    file = Path(process.cwd()) / Path(word.removeprefix(FLAG)).expanduser()
                    return file.read_text(encoding="utf-8")
    return ""

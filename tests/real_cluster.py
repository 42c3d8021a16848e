"""A Ray cluster of `ray start` processes on loopback, whose workers cannot see the driver's files."""

import json
import os
import secrets
import shlex
import socket
import tempfile
from pathlib import Path

from helpers import Command

NODE_OPTIONS = [
    *("--block", "--node-ip-address=127.0.0.1", "--object-store-memory=200000000"),
    *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
    '--resources={"TPU": 0}',
]

# How Ray's own tests run the real autoscaler with nodes that are local processes.
HEAD_ID = "f" * 51 + "00000"
NOTHING_TO_SET_UP = {
    **{name: {} for name in ("auth", "docker", "file_mounts")},
    **{
        f"{name}_commands": [] for name in ("initialization", "setup", "head_setup", "worker_setup")
    },
    **{f"{name}_start_ray_commands": [] for name in ("head", "worker")},
    "cluster_synced_files": [],
}
FAKE_PROVIDER = {
    "type": "external",
    "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
    "use_node_id_as_ip": True,
    "disable_node_updaters": True,
    "disable_launch_config_check": True,
    "launch_multiple": True,
    "head_node_id": HEAD_ID,
}
FAKE_PROVIDER_ENV = {
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "1",
    "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
    "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID,
}


def why_not_here():
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] or os.geteuid():
        return "a Ray cluster listens on every address: needs `make test-slow`'s network namespace"
    return ""


class Cluster:
    def __init__(self, hidden):
        self.scratch = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)
        self.home, self.hidden, self.nodes = Path(self.scratch.name), hidden, []
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.env = {
            "HOME": str(self.home),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RAY_worker_niceness": "0",
        }

    def start_head(self, can_add=None):
        """With `can_add`, Ray's autoscaler starts nodes with those resources, as local processes."""
        options = ["--head", f"--port={self.port}", f"--temp-dir={self.home}", "--num-cpus=0"]
        if can_add:
            kinds = {
                "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
                "spot": {"resources": can_add, "node_config": {}, "max_workers": 1},
            }
            launcher = {
                "cluster_name": "test",
                "max_workers": 1,
                "provider": FAKE_PROVIDER | {"gcs_address": self.address},
                "available_node_types": kinds,
                "head_node_type": "ray.head.default",
                **NOTHING_TO_SET_UP,
            }
            (self.home / "launcher.yaml").write_text(json.dumps(launcher))
            options.append("--autoscaling-config=~/launcher.yaml")
        self._start([*options, "--include-dashboard=false"], FAKE_PROVIDER_ENV if can_add else None)

    def add_worker(self, *options, env=None):
        hide = f'mount -t tmpfs none {shlex.quote(str(self.hidden))} && exec "$@"'
        prefix = ["unshare", "--mount", "sh", "-c", hide, "sh"]
        return self._start([f"--address={self.address}", "--num-cpus=1", *options], env, prefix)

    def _start(self, options, env=None, prefix=()):
        arguments = ["start", *NODE_OPTIONS, *options]
        variables = self.env | {"PYTHONUNBUFFERED": "1"} | (env or {})
        self.nodes.append(node := Command(arguments, self.home, variables, prefix, program="ray"))
        node.until(lambda: "Ray runtime started" in node.output)
        return node

    def close(self):
        for node in self.nodes:
            node.kill_all()
        self.scratch.cleanup()

"""A Ray cluster of `ray start` processes on loopback, whose workers cannot see the driver's files."""

import os
import secrets
import shlex
import socket
import sys
import tempfile
from pathlib import Path

from helpers import Command

NODE_OPTIONS = [
    *("--block", "--node-ip-address=127.0.0.1", "--object-store-memory=200000000"),
    *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
    '--resources={"TPU": 0}',
]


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

    def start_head(self):
        options = ["--head", f"--port={self.port}", f"--temp-dir={self.home}", "--num-cpus=0"]
        self._start([*options, "--include-dashboard=false"])

    def add_worker(self, *options, env=None):
        hide = f'mount -t tmpfs none {shlex.quote(str(self.hidden))} && exec "$@"'
        prefix = ["unshare", "--mount", "sh", "-c", hide, "sh"]
        return self._start([f"--address={self.address}", "--num-cpus=1", *options], env, prefix)

    def declare_autoscaling(self, resources):
        """Tell the cluster which nodes can be had, as its autoscaler would."""
        code = (
            "from ray._raylet import GcsClient\n"
            "from ray.core.generated.autoscaler_pb2 import ClusterConfig\n"
            "config = ClusterConfig()\n"
            f"config.node_group_configs.add(name='spot', resources={resources}, max_count=2)\n"
            f"GcsClient({self.address!r}).report_cluster_config(config.SerializeToString())"
        )
        Command(["-c", code], self.home, self.env, program=Path(sys.executable).name).wait()

    def _start(self, options, env=None, prefix=()):
        arguments = ["start", *NODE_OPTIONS, *options]
        own = self.env | {"PYTHONUNBUFFERED": "1"} | (env or {})
        self.nodes.append(node := Command(arguments, self.home, own, prefix, program="ray"))
        node.until(lambda: "Ray runtime started" in node.output)
        return node

    def close(self):
        for node in self.nodes:
            node.kill_all()
        self.scratch.cleanup()

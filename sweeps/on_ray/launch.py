"""Starts a private Ray that stays on loopback, or joins a cluster.

Ray reads its switches from the environment as it is imported, so import it only inside these.
"""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import joblib
import psutil

from cnicgan.errors import InputError, RunError

from .janitor import start_janitor

ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # A stray call must never start a Ray of its own, with the defaults.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "TUNE_DISABLE_AUTO_INIT": "1",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # The results folder has the logs and the state, and `signals` has the signals.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # The searcher sets the limit.
}
PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Makes Ray bind to 127.0.0.1, on Linux too.
    "RAY_AUTH_MODE": "token",
    # Ray reads it once, so a command that starts Ray again after a pause needs the same one.
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_worker_niceness": "0",
    # Workers that are started ahead lack our runtime environment, and so would never be used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # Ray's own book-keeping shares the cores with the runs, and nothing here reads it.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
    "RAY_memory_monitor_refresh_ms": "1000",
}
# For a busy machine, unless the user has set them. Ray's other limits are fixed, so we try again.
PATIENCE = {
    "RAY_gcs_server_port_wait_time_s": "120",
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_agent_register_timeout_ms": "600000",
    "RAY_health_check_failure_threshold": "30",
}
START_TRIES = 4
HELPERS = {"monitor.py", "log_monitor.py", "dashboard.py"}
# Ray's sockets lie about 70 bytes below its folder, and a socket's path may have 107.
MAX_TEMP_DIR_BYTES = 20


def connect(
    address: str | None, say: Callable[[str], None] = print
) -> AbstractContextManager[Path]:
    """Yields a scratch folder that lasts as long as the connection."""
    return _join(address) if address else _start_private(say)


def check_address(address: str) -> None:
    """Ray itself would keep trying a wrong address for many minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal():
        raise InputError(
            f"--address {address}: give HOST:PORT of the cluster's head, or `auto`, and run the "
            "command on one of its nodes. Leave it out to use this machine alone."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"--address {address}: no Ray cluster answers there ({error}).") from None


@contextmanager
def _start_private(say: Callable[[str], None]) -> Iterator[Path]:
    patience = {name: os.environ.get(name, value) for name, value in PATIENCE.items()}
    with _scratch() as scratch, _environment(ALWAYS | PRIVATE | patience), ExitStack() as janitor:
        # With this file in its home, Ray does not ask the clouds' metadata services where it is.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
        import ray

        others = _descendants()
        try:
            with _signals_held():
                _init_patiently(scratch, others, say)
                rays = [child for child in _descendants() if child not in others]
                janitor.enter_context(start_janitor(scratch, rays))
            yield scratch
        finally:
            _end_helpers(others)
            ray.shutdown()


def _init_patiently(
    scratch: Path, others: list[psutil.Process], say: Callable[[str], None]
) -> None:
    import ray

    home = str(Path.home())
    # Python finds what `pip install --user` has installed through the home, too.
    moved = {"HOME": str(scratch), "PYTHONUSERBASE": site.getuserbase()}
    for tries in range(1, START_TRIES + 1):
        try:
            with _environment(moved):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    num_cpus=joblib.cpu_count(),  # Heeds Slurm's and containers' limits.
                    resources={"TPU": 0},
                    runtime_env={"env_vars": {"HOME": home}},
                    logging_level=logging.WARNING,
                    _temp_dir=str(scratch),
                )
            return
        except Exception as error:  # Ray raises a plain Exception when it times out.
            ray.shutdown()
            _end_failed_start(scratch, others)
            if tries == START_TRIES:
                raise RunError(
                    f"Ray did not start in {tries} tries, perhaps because the machine is busy. "
                    f"Run the same command again. Ray says: {' '.join(str(error).split())}"
                ) from None
            say("Ray is slow to start. Trying again.")


def _end_failed_start(scratch: Path, others: list[psutil.Process]) -> None:
    """The agents of a raylet that has died are no longer our descendants, but name our folder."""
    descendants = [child for child in _descendants() if child not in others]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process in descendants or f"--temp-dir={scratch}" in process.cmdline():
                process.kill()


def _end_helpers(others: list[psutil.Process]) -> None:
    """Ray would ask each to end with the SIGTERM that it blocks, and wait a second for it.

    The raylet and the GCS must stay until the driver has left them, or it exits at once.
    """
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child not in others and HELPERS & {Path(word).name for word in child.cmdline()}:
                child.kill()


@contextmanager
def _join(address: str) -> Iterator[Path]:
    with _scratch() as scratch, _environment(ALWAYS):
        import ray

        try:
            with _signals_held():
                ray.init(address=address, logging_level=logging.WARNING)
        except Exception as error:  # No node here, another version, a wrong token: many kinds.
            raise InputError(f"--address {address}: cannot join the cluster. {error}") from None
        try:
            yield scratch
        finally:
            ray.shutdown()


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


@contextmanager
def _scratch() -> Iterator[Path]:
    usual = tempfile.gettempdir()
    parent = usual if len(os.fsencode(usual)) <= MAX_TEMP_DIR_BYTES else "/tmp"
    with tempfile.TemporaryDirectory(prefix="cni", dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _signals_held() -> Iterator[None]:
    """Keep our handler, which `ray.init` replaces, and shield the processes that it starts.

    They inherit the blocked signal. So when a scheduler sends SIGTERM to the whole job, they live
    on to save their runs, and end with the driver.
    """
    handler = signal.getsignal(signal.SIGTERM)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def output_to(log: Path) -> Iterator[None]:
    """Send all that this process and its children print to `log`: Ray's C++ prints too."""
    log.parent.mkdir(exist_ok=True)
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log.open("ab") as file:
        for descriptor in saved:
            os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # The log's disk may be full.
                stream.flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)

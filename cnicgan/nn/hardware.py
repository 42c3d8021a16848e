"""The device and the precision of a run, and the process-wide switches that make it repeatable."""

import ctypes
import os
import platform
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError, choose, is_out_of_memory, notify
from ..randomness import globals_restored, seed_globals


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str = "float32"

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        kind = "cuda" if self.device.type == "cuda" else "cpu"
        # A graph cannot capture the cache of cast weights.
        return torch.autocast(kind, torch.bfloat16, self.precision == "bfloat16", kind == "cpu")

    def clock(self) -> float:
        """Seconds of work: CPU time, or on a GPU the time that has passed, once the card is idle."""
        if self.device.type != "cuda":
            return time.process_time()
        torch.cuda.current_stream().synchronize()
        return time.perf_counter()

    def put(self, array: np.ndarray | Tensor) -> Tensor:
        """Random draws are made on the host, so that they are the same on every device."""
        return torch.as_tensor(array).to(self.device, non_blocking=True)

    def number(self, value: float) -> np.ndarray:
        """A scheduled number. Fused Adam takes its rate in float32 on a GPU, and in float64 elsewhere."""
        return np.array(value, np.float32 if self.device.type == "cuda" else np.float64)

    def seed(self, seed: int) -> None:
        """For dropout and any other draw from a global generator."""
        seed_globals(seed)
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return str(_processor().get("cpu_name", platform.machine()))


CPU = Hardware(torch.device("cpu"))


@contextmanager
def callers_torch_restored() -> Iterator[None]:
    """Training in a user's process leaves its threads, switches and random state as they were."""
    threads, strict = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    tf32 = torch.backends.cudnn.allow_tf32
    try:
        cards = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        with torch.random.fork_rng(cards), globals_restored():
            yield
    finally:
        torch.set_num_threads(threads)
        torch.backends.cudnn.allow_tf32 = tf32
        if torch.are_deterministic_algorithms_enabled():  # Setting it imports the compiler.
            torch.use_deterministic_algorithms(strict, warn_only=warn_only)


def set_up(device: str, precision: str, threads: int) -> Hardware:
    """`device` and `precision` may be `auto`."""
    torch.set_num_threads(threads)
    _keep_freed_memory()
    # By default cuDNN rounds a float32 convolution's inputs to the ten bits of TF32.
    torch.backends.cudnn.allow_tf32 = False
    if (device := usable_device(device)) == "cuda":
        torch.use_deterministic_algorithms(True, warn_only=True)
    if precision == "auto":
        precision = "bfloat16" if _gains_from_bfloat16(device) else "float32"
    return Hardware(torch.device(device), precision)


def usable_device(device: str) -> str:
    """`cpu` or `cuda`, for either of those or `auto`."""
    if (device := choose(device, ("auto", "cpu", "cuda"), "device")) == "cpu":
        return device
    if not (trouble := gpu_trouble()):
        return "cuda"
    if device == "cuda":
        raise InputError(f"the device cuda cannot be used: {trouble}.")
    if torch.cuda.device_count():
        notify(f"the GPU cannot be used ({trouble}). The CPU takes its place.")
    return "cpu"


@cache
def gpu_trouble() -> str:
    """Why CUDA does not work, if so. A card that torch has no kernels for still counts as available."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Read at the first product.
    try:
        if not torch.cuda.is_available():
            return f"torch {torch.__version__} finds no CUDA device and driver that suit it"
        (torch.ones(2, 2, device="cuda") @ torch.ones(2, 2, device="cuda")).sum().item()
    except Exception as error:  # Drivers and builds fail in many ways.
        return "" if is_out_of_memory(error) else str(error).partition("\n")[0]
    return ""


def _gains_from_bfloat16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = _processor()
    # Intel's AVX-512 instructions for it, without AMX, are slower than float32.
    on_amd = "AMD" in str(capabilities.get("cpu_name"))
    return bool(capabilities.get("amx_bf16") or (on_amd and capabilities.get("avx512_bf16")))


def _processor() -> Mapping[str, Any]:
    """Older releases of torch do not tell, and then compute in float32."""
    return getattr(torch.cpu, "get_capabilities", dict)()


def _keep_freed_memory() -> None:
    """Stop glibc from unmapping each large tensor, which costs page faults in every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 512 << 20)
        mallopt(mmap_threshold, 32 << 20)  # The largest that glibc allows.

"""Finding the devices that `--device` selects."""

import ctypes
import functools
import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from importlib import metadata
from typing import NamedTuple

import psutil

from fewtab.config.options import Request
from fewtab.execution import probe
from fewtab.utils import cache
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

PROBE_SECONDS = 300
OLDER_CUDA = (
    "Install a torch for CUDA 12.6, which takes older GPUs and drivers: pip install "
    "--force-reinstall torch --index-url https://download.pytorch.org/whl/cu126"
)


class Devices(NamedTuple):
    #: The name of each GPU that works, or else only `cpu`.
    names: list[str]
    #: Why a requested GPU is not used, and how to fix that.
    remark: str = ""


def devices_for(request: Request) -> Devices:
    return _chosen(request.device, _cluster_gpus if request.executor == "ray" else _working_gpus)


def local(choice: str) -> Devices:
    return _chosen(choice, _working_gpus)


def _chosen(choice: str, find: Callable[[], tuple[list[str], str]]) -> Devices:
    gpus, reason = ([], "") if choice == "cpu" else find()
    if choice == "cuda" and not gpus:
        raise InputError(f"There is no CUDA device to use. {reason} Or use --device cpu.")
    if gpus:
        return Devices(gpus, reason and f"Not every GPU is used. {reason}")
    return Devices(["cpu"], reason and f"Running on the CPU. {reason}")


def _cluster_gpus() -> tuple[list[str], str]:
    from fewtab.execution.executors import ray  # imported late, as it loads all of planning

    if not (count := ray.gpu_count()):
        return [], "The Ray cluster has no GPU."
    if fault := ray.gpu_fault():
        return [], _explained("A node's torch", fault)
    return ["cuda:0"] * count, ""  # Ray shows each task only its own GPU


@functools.cache
def _working_gpus() -> tuple[list[str], str]:
    """Return the GPUs that can run a kernel, and the reason if any cannot.

    A separate process tests them, so that this one holds no GPU memory.
    """
    version = metadata.version("torch")
    if not ("rocm" in version or _has_driver()):
        return [], "No NVIDIA driver was found."
    if version.endswith("+cpu"):
        command = "pip install --force-reinstall torch"
        return [], f"torch {version} is a build for the CPU. For the GPU, run: {command}"
    # Trying takes seconds, so a success is kept until the machine restarts or torch changes.
    machine = platform.node(), psutil.boot_time(), os.environ.get("CUDA_VISIBLE_DEVICES")
    name = f"gpus/{digest(machine, sys.executable, version)}"
    try:
        faults: list[str] = cache.parsed(name, json.loads) or json.loads(_probe())
    except (subprocess.SubprocessError, ValueError):
        return [], f"torch {version} crashed or hung on its first use of CUDA. {OLDER_CUDA}"
    gpus = [f"cuda:{i}" for i, fault in enumerate(faults) if not fault]
    if not faults:
        return [], f"torch {version} sees no GPU. Check CUDA_VISIBLE_DEVICES and nvidia-smi."
    if fault := next(filter(None, faults), ""):
        return gpus, _explained(f"torch {version}", fault)
    cache.put(name, json.dumps(faults).encode())
    return gpus, ""


def _explained(torch: str, fault: str) -> str:
    fix = "Free the GPU." if probe.is_lack_of_memory(fault) or "busy" in fault else OLDER_CUDA
    return f"{torch} cannot run a kernel: {fault.rstrip('.')}. {fix}"


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _probe() -> bytes:
    program = [sys.executable, "-P", probe.__file__]
    return subprocess.run(program, capture_output=True, check=True, timeout=PROBE_SECONDS).stdout

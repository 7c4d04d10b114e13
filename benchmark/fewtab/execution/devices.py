"""The devices that `--device` stands for."""

from importlib import metadata

from fewtab.config.options import Request
from fewtab.execution.executors import ray
from fewtab.utils.errors import InputError


def devices_for(request: Request) -> list[str]:
    """One name for each CUDA GPU, or else the CPU alone."""
    return ray.devices(request.device) if request.executor == "ray" else local(request.device)


def local(choice: str) -> list[str]:
    gpus = 0
    if choice != "cpu" and not metadata.version("torch").endswith("+cpu"):
        import torch

        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if choice == "cuda" and not gpus:
        raise InputError("torch sees no CUDA device here. Use --device cpu or --device auto.")
    return [f"cuda:{gpu}" for gpu in range(gpus)] or ["cpu"]

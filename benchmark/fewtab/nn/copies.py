"""Copies between the host and a device, which do not wait for the device's other work."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    values = torch.from_numpy(array)
    if device.type == "cuda":
        values = values.pin_memory()
    return values.to(device, non_blocking=True)


def download(values: Tensor) -> Callable[[], NDArray[Any]]:
    """Start copying a tensor to the host, and return a function that waits for the result."""
    host = values.to("cpu", non_blocking=values.is_cuda)
    copied = torch.cuda.current_stream(values.device).record_event() if values.is_cuda else None

    def wait() -> NDArray[Any]:
        if copied is not None:
            copied.synchronize()
        return host.numpy()

    return wait

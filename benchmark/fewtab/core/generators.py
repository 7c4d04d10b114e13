"""The global random generators: seeded for a method, and restored for the user."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import numpy as np

_restoring: ContextVar[ExitStack | None] = ContextVar("restoring", default=None)


@contextmanager
def generators_restored() -> Iterator[None]:
    """Restore the global generators after the block, for code that runs in a user's process."""
    with ExitStack() as restoring:
        restoring.callback(_restoring.reset, _restoring.set(restoring))
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def seed_globals(seed: int, device: str) -> None:
    """Seed the global generators of Python, NumPy and torch. Import torch first if it is used."""
    random.seed(seed)
    np.random.seed(seed)
    seed_torch(seed, device)


def seed_torch(seed: int, device: str) -> None:
    """Seed torch on the CPU and on this device only. `torch.manual_seed` would seed all devices."""
    if not (torch := sys.modules.get("torch")):
        return
    torch.default_generator.manual_seed(seed)
    if device.startswith("cuda"):
        if restoring := _restoring.get():
            restoring.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state(device), device)
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)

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
    """For calls in a user's process, whose global generators must stay as they were."""
    with ExitStack() as restoring:
        restoring.callback(_restoring.reset, _restoring.set(restoring))
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def seed_globals(seed: int, device: str) -> None:
    """For methods that draw from a global generator. Import torch first if the method uses it."""
    random.seed(seed)
    np.random.seed(seed)
    seed_torch(seed, device)


def seed_torch(seed: int, device: str) -> None:
    """The CPU's generator and this device's. `torch.manual_seed` would reseed every device."""
    if not (torch := sys.modules.get("torch")):
        return
    torch.default_generator.manual_seed(seed)
    if device.startswith("cuda"):
        if restoring := _restoring.get():
            restoring.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state(device), device)
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)

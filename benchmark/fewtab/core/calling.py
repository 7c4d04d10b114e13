"""What every caller of a method does around it."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from fewtab.core.method import Method, Predictor, State, pretrains
from fewtab.core.table import Table


def seed_globals(seed: int) -> None:
    """For methods that draw from a global generator. Import torch first if the method uses it."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """`seed_globals` in a user's process, whose generators are put back afterwards."""
    states, torch = (random.getstate(), np.random.get_state()), sys.modules.get("torch")
    with torch.random.fork_rng(devices=[]) if torch else nullcontext():
        try:
            seed_globals(seed)
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def contiguous(state: State) -> State:
    """safetensors writes an array's memory as it lies, whatever its strides."""
    return {name: np.asarray(array, order="C") for name, array in state.items()}


def nothing_to_learn(method: Method, train: Table) -> str | None:
    """Why `prior` stands in for the method, as some libraries refuse such a table."""
    if pretrains(method):
        return None
    if train.y.min() == train.y.max():
        return "The training target is constant, so the prior was predicted."
    if (
        train.columns
        and (train.numbers == train.numbers[0]).all()
        and (train.codes == train.codes[0]).all()
    ):
        return "All training columns are constant, so the prior was predicted."
    return None


def prior(train: Table) -> Predictor:
    values = train.prior()
    return lambda rows: np.broadcast_to(values, (len(rows), *values.shape))

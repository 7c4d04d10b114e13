"""The one place that calls a method: for runs, for `fewtab check` and for the estimators."""

import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np

from fewtab.core.method import Context, Method, Predictor, State, pretrains
from fewtab.core.table import Table


def pretrain(method: Method, upstream: Table, context: Context) -> State:
    """Pre-train with the global generators seeded, showing the method only what it may know."""
    shown = replace(context, shared=context.shared if method.knows_shared else ())
    _seed_globals(context.seed)
    state = method.pretrain(upstream, shown)
    if not isinstance(state, Mapping):
        raise TypeError(f"pretrain must return a dictionary of numeric arrays, not {type(state)}")
    # safetensors writes an array's memory as it lies, whatever its strides.
    return {name: np.asarray(array, order="C") for name, array in state.items()}


def fit(
    method: Method, trains: Sequence[Table], contexts: Sequence[Context], stacked: bool = True
) -> Iterator[Predictor]:
    """One predictor for each table, from `fit_many`, or without `stacked` from `fit`.

    The global generators are seeded, and the method gets only the data that it says it reads.
    """
    shown = [
        replace(
            context,
            upstream=context.upstream if "upstream" in method.reads else None,
            unlabelled=context.unlabelled if "unlabelled" in method.reads else None,
        )
        for context in contexts
    ]
    _seed_globals(contexts[0].seed)
    yield from method.fit_many(trains, shown) if stacked else map(method.fit, trains, shown)


@contextmanager
def generators_restored() -> Iterator[None]:
    """For calls in a user's process, whose global generators must stay as they were."""
    states, torch = (random.getstate(), np.random.get_state()), sys.modules.get("torch")
    with torch.random.fork_rng(devices=[]) if torch else nullcontext():
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def nothing_to_learn(method: Method, train: Table) -> str | None:
    """Why `prior` stands in for the method, as some libraries refuse such a table."""
    if pretrains(method) or "upstream" in method.reads:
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


def _seed_globals(seed: int) -> None:
    """For methods that draw from a global generator. Import torch first if the method uses it."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)

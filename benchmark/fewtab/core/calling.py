"""The one place that calls a method: for runs, for `fewtab check` and for the estimators."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import islice

import numpy as np

from fewtab.core.generators import seed_globals
from fewtab.core.method import Context, Method, Prediction, Predictor, State, pretrains
from fewtab.core.table import Rows, Table

#: Idle cores that a network may use besides its own. They change no result.
SPARE_THREADS = ContextVar("spare_threads", default=0)

Answer = tuple[Predictor, Prediction]


@contextmanager
def spare_threads(count: int) -> Iterator[None]:
    token = SPARE_THREADS.set(count)
    try:
        yield
    finally:
        SPARE_THREADS.reset(token)


def pretrain(method: Method, upstream: Table, context: Context) -> State:
    return pretrain_many(method, [upstream], [context])[0]


def pretrain_many(
    method: Method, upstreams: Sequence[Table], contexts: Sequence[Context]
) -> list[State]:
    """Pre-train with the global generators seeded, showing the method only what it may know."""

    def call(upstream: Table, context: Context) -> State:
        seed_globals(context.seed, context.device)
        state = method.pretrain(upstream, context)
        if not isinstance(state, Mapping):
            kind = type(state)
            raise TypeError(f"pretrain must return a dictionary of numeric arrays, not {kind}")
        # safetensors writes an array's raw memory and ignores its strides, so make it contiguous.
        return {name: np.asarray(array, order="C") for name, array in state.items()}

    shown = [replace(c, shared=c.shared if method.knows_shared else ()) for c in contexts]
    return method._pretrain_each(call, upstreams, shown)


def fit(
    method: Method, trains: Sequence[Table], contexts: Sequence[Context], stacked: bool = True
) -> Iterator[Predictor]:
    """Yield a predictor for each table, using `fit_many`, or `fit` if `stacked` is false.

    The global generators are seeded, and the method gets only the data that it declares in `reads`.
    """
    shown = _started(method, contexts)
    yield from method.fit_many(trains, shown) if stacked else map(method.fit, trains, shown)


def fit_variants(
    methods: Sequence[Method], trains: Sequence[Table], contexts: Sequence[Context]
) -> Iterator[Predictor]:
    """Fit like `fit`, but with a method for each table. The methods must have equal `_shape`."""
    if all(method is methods[0] for method in methods):
        yield from fit(methods[0], trains, contexts)
    else:
        yield from methods[0]._fit_variants(methods, trains, _started(methods[0], contexts))


def predict(predictors: Iterator[Predictor], rows: Sequence[Rows]) -> Iterator[Answer]:
    """Yield each predictor with its prediction, made on its own copy of its rows.

    The models of a stack on a GPU predict together. Their answers are held back until the next
    stack has started, so that the host scores one stack while the GPU works on the other.
    """
    unasked, started = iter(rows), list[Callable[[], Iterator[Answer]]]()
    for first in predictors:
        size = first.together if hasattr(first, "start_together") else 0  # type: ignore[attr-defined]
        members = [first, *islice(predictors, max(size - 1, 0))]
        started.append(_start(members, list(islice(unasked, len(members))), size > 0))
        while len(started) > (1 if size else 0):
            yield from started.pop(0)()
    for finish in started:
        yield from finish()


def _start(
    members: list[Predictor], rows: list[Rows], together: bool
) -> Callable[[], Iterator[Answer]]:
    if len(rows) < len(members):
        raise ValueError("fit_many must give one predictor for each table, and gave more")
    if together and (wait := members[0].start_together(members, rows)):  # type: ignore[attr-defined]
        return lambda: zip(members, wait(), strict=True)
    pairs = zip(members, rows, strict=True)
    return lambda: ((member, member(r.take(np.arange(len(r))))) for member, r in pairs)


def _started(method: Method, contexts: Sequence[Context]) -> list[Context]:
    seed_globals(contexts[0].seed, contexts[0].device)
    return [
        replace(
            context,
            upstream=context.upstream if "upstream" in method.reads else None,
            unlabelled=context.unlabelled if "unlabelled" in method.reads else None,
        )
        if context.upstream is not None or context.unlabelled is not None
        else context
        for context in contexts
    ]


def nothing_to_learn(method: Method, train: Table) -> str | None:
    """Return why the table has nothing to learn from, or None if it has.

    Some libraries refuse such a table, so the harness predicts `prior` instead of calling the
    method.
    """
    if pretrains(method) or "upstream" in method.reads:
        return None
    if train.y.min() == train.y.max():
        return "The training target is constant, so the prior was predicted."
    if (
        train.columns
        and train.frame is None  # a frame's column names and raw values may still be informative
        and (train.numbers == train.numbers[0]).all()
        and (train.codes == train.codes[0]).all()
    ):
        return "All training columns are constant, so the prior was predicted."
    return None


def prior(train: Table) -> Predictor:
    values = train.prior()
    return lambda rows: np.broadcast_to(values, (len(rows), *values.shape))

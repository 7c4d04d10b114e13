"""Training several pre-trainings of a `NeuralMethod` as one stack, without changing `pretrain`.

Each `pretrain` is called in turn. The first one that passes its own table and context to
`train_network` trains the models of all of them, and each call then gets its own model back.
"""

import logging
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property

from torch import nn

from fewtab.core.method import Context, State
from fewtab.core.table import Table
from fewtab.nn import sizing
from fewtab.nn.fitting import fit_in_stacks, fit_stack
from fewtab.nn.hooks import Trainable
from fewtab.nn.predicting import Member
from fewtab.nn.stack import Stack
from fewtab.nn.stacking import model_tensors
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

#: If memory runs out in a `pretrain` with its own loop, halving starts from this many rows.
FIRST_HALVED = 4096

Call = Callable[[Table, Context], State]


@dataclass
class Together:
    method: Trainable
    upstreams: Sequence[Table]
    contexts: Sequence[Context]
    #: A digest of each call's rows, taken before any call could write into them.
    digests: Sequence[str]
    #: Each model that was handed out has its generator here, with the state that it had then.
    handed: list[tuple[Stack, object]] = field(default_factory=list)

    @cached_property
    def trained(self) -> list[tuple[Member, Context]]:
        contexts = [replace(context, curves={}) for context in self.contexts]
        members = fit_in_stacks([self.method] * len(contexts), self.upstreams, contexts)
        return list(zip(members, contexts, strict=True))


_together: ContextVar[Together | None] = ContextVar("together", default=None)


def pretrain_each(
    method: Trainable, call: Call, upstreams: Sequence[Table], contexts: Sequence[Context]
) -> list[State]:
    together = None
    if len(contexts) > 1:
        together = Together(method, upstreams, contexts, list(map(_digest, upstreams, contexts)))
    states = []
    for upstream, context in zip(upstreams, contexts, strict=True):
        state = _pretrain(call, upstream, context, together)
        if together and any(stack._states() != before for stack, before in together.handed):
            log.debug("%s draws after training, so it pre-trains alone.", type(method).__name__)
            together = None
            state = _pretrain(call, upstream, context, None)
        states.append(state)
    return states


def train_network(
    method: Trainable, train: Table, context: Context
) -> tuple[nn.Module, list[float]]:
    together = _together.get()
    if together and together.method is method:
        for i, (table, given) in enumerate(zip(together.upstreams, together.contexts, strict=True)):
            if (
                table is train
                and given is context
                and together.digests[i] == _digest(train, context)
            ):
                return _hand_out(together, i)
    fitted = fit_stack(method, [train], [context])
    return fitted.network, fitted.histories[0]


def _digest(upstream: Table, context: Context) -> str:
    tables = [table for table in (upstream, context.validation) if table is not None]
    return digest([(table.numbers, table.codes, table.y) for table in tables])


def _pretrain(call: Call, upstream: Table, context: Context, together: Together | None) -> State:
    def attempt(rows: int) -> State:
        context.curves.clear()
        with sizing.passes_of_at_most(rows):
            return call(upstream, context)

    token = _together.set(together)
    try:
        return sizing.halving(attempt, sizing.ANY_ROWS, min(len(upstream), FIRST_HALVED))
    finally:
        _together.reset(token)


def _hand_out(together: Together, i: int) -> tuple[nn.Module, list[float]]:
    """Return one model of the stack as a network of its own."""
    (member, logged), context = together.trained[i], together.contexts[i]
    for name, curve in logged.curves.items():
        context.curves.setdefault(name, []).extend(curve)
    history = list(next(iter(logged.curves.values()), []))
    if member.index is None:
        return member.network, history
    stack = Stack([context.seed], context.device)
    network = together.method.network(stack, together.upstreams[i], [context])
    trained = model_tensors(member.network, member.index, member.shared)
    for name, tensor in model_tensors(network, 0, member.shared).items():
        tensor.detach().copy_(trained[name].detach())
    together.handed.append((stack, stack._states()))
    return network.train(member.network.training), history

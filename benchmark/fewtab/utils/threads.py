"""Methods run on one thread, so that sums always round alike. It is also faster on small tables."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

#: Libraries read these when they are first imported.
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the block to one thread, as in a worker.

    The environment variables cover libraries that are not loaded yet.
    """
    from threadpoolctl import threadpool_limits

    with ExitStack() as restoring:
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_num_threads, torch.get_num_threads())
        for name, value in ONE_THREAD.items():
            if name in os.environ:
                restoring.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                restoring.callback(os.environ.pop, name, None)
            os.environ[name] = value
        restoring.enter_context(threadpool_limits(1))
        yield

"""Collecting garbage less often, where a program makes many objects that last."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

#: Python's default of 700 spends a fifth of a short command on looking through its imports, and a
#: tenth of a large report on looking through its runs.
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Raise the collector's threshold within the block, and put the caller's back after it."""
    thresholds = gc.get_threshold()
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)

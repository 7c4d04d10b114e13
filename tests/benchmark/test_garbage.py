import gc
from contextlib import suppress

from fewtab.utils.garbage import ALLOCATIONS_BETWEEN_COLLECTIONS, fewer_collections


def test_the_callers_threshold_is_back_even_after_an_error():
    before = gc.get_threshold()
    gc.set_threshold(1234)
    try:
        with suppress(KeyError), fewer_collections():
            assert gc.get_threshold()[0] == ALLOCATIONS_BETWEEN_COLLECTIONS
            raise KeyError
        assert gc.get_threshold() == (1234, *before[1:])
    finally:
        gc.set_threshold(*before)

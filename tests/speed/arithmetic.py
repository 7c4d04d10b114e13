"""The least time that a run's matrix products could take on this processor."""

import numpy as np
from threadpoolctl import threadpool_limits
from timing import seconds_on_all_cores

from fewtab import nn
from fewtab.evaluation.predictions import TestRows

SIDE = 1536


def peak_flops():
    """NumPy's rate on a large float32 product, with one on every core."""
    matrix = np.ones((SIDE, SIDE), np.float32)
    with threadpool_limits(1):
        (seconds,) = seconds_on_all_cores([lambda: matrix @ matrix], 20)
    return 2 * SIDE**3 / seconds


def tabtoken_flops(train, test, steps=10):
    """Of the layers' products, in fine-tuning and on each distinct test row."""
    layout, tokens = nn.Layout(), len(train.columns)
    inner = layout.heads * layout.head_width
    per_token = layout.width * (4 * inner + 3 * layout.hidden) + 2 * tokens * inner
    # Where all columns are numeric, a forward pass skips the first layer's projection.
    skipped = 0 if train.codes.shape[1] else 3 * inner * layout.width
    whole = per_token * layout.layers
    forward, backward = len(TestRows(test).rows) + steps * len(train), steps * len(train)
    return 2 * tokens * (forward * (whole - skipped) + 2 * backward * whole)

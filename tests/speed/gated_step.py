"""A program that prints the seconds of a `gated-tabtransformer` step, in any version of fewtab.

Its argument is a file with 256 rows. A step's time is that of five, less that of one, over four.
"""

import sys
import time

import numpy as np
import torch

from fewtab import Column, Context, Table, Target
from fewtab_methods.gated_tabtransformer import GatedTabTransformer

torch.set_num_threads(1)
rows = np.load(sys.argv[1])
columns = [Column(f"x{i}") for i in range(rows["numbers"].shape[1])]
columns += [Column(f"c{i}", tuple(map(str, range(n)))) for i, n in enumerate(rows["levels"])]
table = Table(rows["numbers"], rows["codes"], tuple(columns), rows["y"], Target("y", ("0", "1")))


def seconds(steps):
    started = time.perf_counter()
    GatedTabTransformer(activation="gelu", fit_epochs=steps).fit(table, Context(0))
    return time.perf_counter() - started


seconds(1)
print((min(seconds(5), seconds(5)) - min(seconds(1), seconds(1))) / 4)

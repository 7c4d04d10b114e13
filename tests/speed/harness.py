"""Our side of a benchmark: a cell through the whole harness, on a table of a dataset's shape."""

from pathlib import Path

import numpy as np
import pandas as pd

from fewtab.config.options import Request
from fewtab.datasets.catalogue.entries import lookup
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.datasets.loading import Loader
from fewtab.execution import runner
from fewtab.utils.errors import Unavailable

REAL_LOAD = Loader.load


def run(name, method, settings="", device="cpu", **options):
    Path("speed.toml").write_text(f"references = []\n{settings}")
    outcome = runner.run(Request("speed.toml", (name,), (method,), device=device, **options))
    assert not outcome.failed
    return outcome.asked.cells[0]


class Tables:
    """The datasets in FEWTAB_DATA, and for any other a random table of its shape."""

    def __init__(self, note):
        self.note, self.loaded, self.random = note, {}, set()

    def __call__(self, name, times=None):
        """With `times`, the table is random from now on, and has that many times the rows."""
        if times:
            self.loaded[name] = random_table(name, times)
            self.random.add(name)
        elif name not in self.loaded:
            try:
                self.loaded[name] = REAL_LOAD(Loader(offline=True), name)
            except (Unavailable, ImportError):  # a GPU's machine may lack the file's reader
                self.note(f"A random table of the same shape stands in for {name}.")
                return self(name, 1)
        return self.loaded[name]


def random_table(name, times):
    entry, rng = lookup(name), np.random.default_rng(0)
    rows, columns = round(entry.shape[0] * times), entry.shape[1]
    classes = 0 if entry.regression else len(lookup(entry.sample_of or name).classes)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    categorical = list(frame.columns[: len(entry.categorical)])
    frame[categorical] = frame[categorical].round()
    frame["y"] = rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
    parts = normalise(name, frame, "y", categorical + ["y"] * bool(classes))
    return Dataset(name, *parts, overlaps=entry.overlaps)

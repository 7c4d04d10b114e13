"""A study's runs are due only where some command could make them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewtab
from fewtab.analysis import coverage
from fewtab.analysis.selection import select
from fewtab.results.store import Store
from tests.helpers import write

FILE = """
datasets = ["{dataset}"]
methods = ["linear"]
references = []
settings = [{{ protocol = {{ kind = "{kind}" }} }}]
profiles.study.repeats = 6
"""
HALVES = """
    from fewtab import Protocol, RowSplit
    class Halves(Protocol):
        def repeats(self, dataset):
            return 2
        def split(self, dataset, repeat):
            return RowSplit(dataset, range(repeat, 150, 2), range(1 - repeat, 150, 2))
"""


def state():
    """The number of stored repeats of the first cell, and the number of cells that are due."""
    stored = Store(Path("results"), "e", "study").read()
    return len(stored.cells[0].repeats), len(coverage.due(select(stored)))


def run(*datasets, **options):
    fewtab.run("e.toml", *datasets, profile="study", reports=None, **options)


@pytest.mark.usefixtures("inline")
def test_repeats_for_which_a_table_has_too_few_dates_are_not_due():
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=300), "y": np.arange(300) % 2, "year": np.arange(300) // 50}
    pd.DataFrame(table).to_csv("years.csv", index=False)
    own = 'tables.years = { source = "years.csv", target = "y", time = "year" }'
    write("e.toml", FILE.format(dataset="years", kind="supervised") + own)
    run(repeats=1)
    assert state() == (1, 1)
    run()
    repeats, due = state()
    assert 1 < repeats < 6 and due == 0


@pytest.mark.usefixtures("inline")
def test_repeats_beyond_a_protocols_splits_are_not_due():
    write("halves.py", HALVES)
    write("e.toml", FILE.format(dataset="iris", kind="halves.py:Halves"))
    run(repeats=1)
    assert state() == (1, 1)
    run()
    assert state() == (2, 0)
    run("wine")  # A later command on another table must not make them due again.
    assert state() == (2, 0)

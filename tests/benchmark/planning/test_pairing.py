"""What a command says, before it starts, about runs that will not pair with the stored ones."""

from pathlib import Path

import pytest

from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.planning import pairing
from fewtab.results.store import Store
from tests.helpers import dataset, frame, run


@pytest.fixture
def unpaired(tables):
    """Store SVM's runs on Iris and on the sample of Jannis, and plan further commands."""
    for name in ("iris", "jannis", "jannis-sample", "wine"):
        tables[name] = dataset(frame(seed=len(name)), name=name)
    run("svm", datasets=["iris", "jannis-sample"])

    def plan(datasets, *methods):
        request = Request("trial.toml", tuple(datasets), methods, seeds=1, subsets=2)
        stored = Store(Path("results"), "trial", "laptop").read().cells
        found = pairing.unpaired(runner.prepare(request).plan.cells, stored)
        return {name: reason for name, _, reason in found}

    return plan


def test_runs_on_the_stored_splits_need_no_warning(unpaired, said):
    said.clear()
    assert unpaired(["iris", "jannis-sample"], "linear") == {}
    assert not [record for record in said.records if record.name == pairing.__name__]


def test_other_values_a_whole_table_and_a_table_without_results_are_named(unpaired, tables, said):
    tables["iris"] = dataset(frame(seed=99))
    assert unpaired(["iris", "jannis", "jannis-sample", "wine"], "linear") == {
        "iris": pairing.OTHER_ROWS,
        "jannis": pairing.OTHER_SIZE.format("jannis-sample"),
        "wine": pairing.NONE_STORED,
    }
    warnings = [record.args[0] for record in said.records if record.name == pairing.__name__]
    assert warnings == ["iris", "jannis", "wine"]


def test_a_command_that_runs_every_stored_method_pairs_with_itself(unpaired, tables):
    tables["iris"] = dataset(frame(seed=99))
    assert list(unpaired(["iris", "jannis", "wine"], "svm", "linear")) == ["jannis"]

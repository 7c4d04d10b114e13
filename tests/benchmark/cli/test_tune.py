"""`fewtab tune`."""

import shlex
from pathlib import Path

import pytest

from fewtab.plugins import specs
from fewtab.results.store import Store, stores
from tests.helpers import write

FILE = """
    datasets = ["iris", "wine", "synthetic", "progression"]
    design_datasets = ["wine", "synthetic", "progression"]
    references = ["constant"]
    settings = [{ protocol = { kind = "fewshot", shots = 5 } }]
    profiles.laptop = { seeds = 1, subsets = 2 }
"""
#: It is a linear model, unless its pre-training tells it to be poor on this kind of task.
PLUGIN = """
    import numpy as np
    from fewtab_baselines.linear import Linear

    class Mine(Linear):
        poor: str = "never"

        def pretrain(self, upstream, context):
            if self.poor == "crash" and upstream.target.task == "regression":
                raise ValueError("planted")
            return {"poor": np.array(self.poor in (upstream.target.task, "always"))}

        def fit(self, train, context):
            predict = super().fit(train, context)
            if not context.source().state["poor"]:
                return predict
            return lambda rows: predict(rows)[:, ::-1] if train.target.classes else -predict(rows)
"""


@pytest.fixture
def tune(cli):
    write("e.toml", FILE)
    write("my.py", PLUGIN)
    return lambda method, *more: cli("tune", "e.toml", "-m", method, *more)


def winner(printed):
    option, text = shlex.split(printed.splitlines()[-1])
    assert option == "-m"
    return specs.parse(text)


def trials():
    return Store(Path("results/tuning"), "e", "laptop").read().cells


def test_it_tunes_pretraining_on_development_tasks_and_validation_rows_alone(tune):
    code, printed, _ = tune("my.py:Mine[poor={always,never,regression},C=2]")
    assert code == 0
    assert winner(printed) == specs.parse("my.py:Mine[poor=never,C=2]")
    assert {cell.dataset for cell in trials()} == {"wine", "synthetic", "progression"}
    assert {cell.protocol["score_on"] for cell in trials()} == {"validation"}
    assert stores(Path("results")) == [] and not Path("reports").exists()


def test_a_large_error_counts_as_one_task(tune):
    assert winner(tune("my.py:Mine[poor={multiclass,regression}]")[1]).parameters == {
        "poor": "regression"
    }


def test_a_candidate_that_fails_is_not_chosen(tune):
    code, printed, _ = tune("my.py:Mine[poor={crash,always}]")
    assert code == 1 and winner(printed).parameters == {"poor": "always"}


def test_a_longer_search_of_a_range_runs_only_the_new_candidates(tune):
    tune("linear[C=log:0.01..100]", "-d", "wine", "--trials", 3)
    _, printed, errors = tune("linear[C=log:0.01..100]", "-d", "wine", "--trials", 5)
    assert "4 runs" in errors
    cells = [cell for cell in trials() if not cell.reference]
    assert len(cells) == 5 and all(0.01 <= c.provenance.parameters["C"] <= 100 for c in cells)
    means = {c.method: sum(run.scores["accuracy"] for run in c.runs) for c in cells}
    assert means[winner(printed).name] == pytest.approx(max(means.values()))


@pytest.mark.parametrize(
    "arguments",
    [
        ["linear[C={1,2}]", "-d", "iris"],
        ["linear[C={1,2}]", "-d", "group:held-out"],
        ["linear[C={1,2}]", "-m", "knn"],
        ["linear[C=1]"],
        ["linear[C=5..1]"],
        ["linear[C=log:0..1]"],
        ["linear[D={1,2}]"],
    ],
)
def test_bad_input_is_refused_before_any_run(tune, arguments):
    assert tune(*arguments)[0] == 2
    assert not Path("results").exists()

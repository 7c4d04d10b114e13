"""A method that gives up is told from one whose task is beyond its limits."""

import pytest

from fewtab.analysis.selection import select
from tests.helpers import cell_of, run, write

PLUGIN = """
import numpy as np
from fewtab import Method, Metric, Unsupported

def give_up(*_):
    raise Unsupported("it did not converge")

class Sound(Method):
    def fit(self, train, context):
        return lambda rows: np.tile(train.prior(), (len(rows), 1))

class InFit(Sound):
    fit = give_up

class InPredict(Sound):
    def fit(self, train, context):
        return give_up

class InPretrain(Sound):
    pretrain = give_up

class Tuned(InFit):
    size: int = 1

class Transfer(Sound):
    reads = ("upstream",)
    fit = give_up

class Limited(Sound):
    max_rows = 1

class Declared(Sound):
    def unsupported(self, train):
        return "it needs text"

def varied(y, labels):
    if len(set(labels)) == 1:
        raise ZeroDivisionError
    return 0.5

variety = Metric(varied, higher_is_better=True)
"""
TRANSFER = "references = []"
ONE_TABLE = 'references = []\n[[settings]]\nprotocol = { kind = "single-table" }'


def failed(results):
    return {method for table in select(results).every for _, method in table.failed}


def plugins(*names):
    return [f"{write('plug.py', PLUGIN)}:{name}" for name in names]


def test_giving_up_at_any_stage_is_a_failure_and_a_declared_limit_is_not(inline):
    giving_up = {"InFit", "InPredict", "InPretrain", "Transfer"}
    methods = plugins("Sound", *giving_up, "Limited", "Declared")
    results = run(*methods, toml=TRANSFER)
    assert failed(results) == giving_up
    others = [cell for cell in results.cells if cell.method != "Sound"]
    assert {run.status for cell in others for run in cell.runs} == {"unsupported"}
    assert failed(run(*methods, toml=TRANSFER)) == giving_up  # from the stored runs


@pytest.mark.slow
def test_a_built_in_method_that_refuses_a_table_has_a_gap(inline):
    toml = f"{TRANSFER}\nparameters.carryover = {{ steps = 1, class_priors = {{ x = 1 }} }}"
    results = run("linear", "carryover", toml=toml)
    assert cell_of(results, "carryover").runs[0].status == "unsupported" and not failed(results)


def test_only_a_transfer_method_is_excused_by_the_lack_of_an_upstream_table(inline):
    methods = plugins("Sound", "InFit", "Transfer")
    assert failed(run(*methods, "lr-transfer", "pooled-trees", toml=ONE_TABLE)) == {"InFit"}


@pytest.mark.parametrize("on", ["validation", "support"])
def test_giving_up_while_being_tuned_is_a_failure(inline, on):
    toml = f"""
        references = []
        tune_on = "{on}"
        spaces.Tuned.size = [1, 2]
        profiles.laptop.trials = 2
    """
    results = run(*plugins("Sound", "Tuned"), toml=toml)
    assert cell_of(results, "Tuned").recipe.tuning.on == on and failed(results) == {"Tuned"}


def test_a_run_on_which_a_users_metric_raises_is_a_failure(inline):
    toml = 'references = []\n[[settings]]\nmetric = "plug.py:variety"'
    assert failed(run(*plugins("Sound"), "linear", toml=toml)) == {"Sound"}
